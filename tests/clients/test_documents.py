"""Edits to a client's JSON, TOML and Markdown files keep the rest, and can be taken back exactly."""

import json
import tomllib
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from collab.clients.edits import ListItemEdit, PermissionEdit, TableEdit, TextBlockEdit
from collab.clients.settings_files import JsonSettings

JSON, TOML = Path("settings.json"), Path("config.toml")
SERVER = {"command": "collab-mcp", "args": ["--agent", "ann"]}
EDITS = [TableEdit(JSON, ("servers", "collab"), SERVER), ListItemEdit(JSON, ("rules", "deny"), "collab approve")]

TYPED = [
    '{"a":1}',
    '{"servers": {"other": {"command": "x"}}}\n',
    '{\n\t"servers": {\n\t\t"other": {} // mine\n\t},\n\t"rules": {"deny": ["rm"]}\n}\n',
    '// top\n{\n  /* a "quote" and a } */\n  "url": "http://x//y", // why\n  "list": [1, 2,],\n}\n',
    '{\n    "servers": {\n        // none yet\n    }\n}',
    '{\n  "rules": {\n    "deny": [\n      "a", // first\n      "b" // last\n    ]\n  }\n}\n',
    '{"text": "caf\\u00e9 é \\" ,] /* no comment */", "number": 1.10}\n',
    "{\n  // only a comment\n}\n",
]


@pytest.mark.parametrize("edit", EDITS)
@pytest.mark.parametrize("text", TYPED)
def test_an_edit_only_adds_and_is_taken_back_exactly(text, edit):
    after = edit.apply(text)
    rest = iter(after)
    assert after != text
    assert all(character in rest for character in text)
    assert edit.apply(after) == after
    assert edit.revert(after) == text


words = st.text('ab"\\/*,:]}é \n', max_size=4)
values = st.recursive(
    st.booleans() | st.integers() | words,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(words, inner, max_size=3),
    max_leaves=8,
)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.dictionaries(words, values, min_size=1, max_size=4), st.sampled_from([None, 0, 2, "\t"]), st.data())
def test_any_json_keeps_its_meaning(value, indent, data):
    text = json.dumps(value, indent=indent)
    after = EDITS[0].apply(text)
    assert json.loads(after) == value | {"servers": {"collab": SERVER}}
    assert EDITS[0].revert(after) == text
    document, key = JsonSettings(after), data.draw(st.sampled_from(sorted(value)))
    document.delete((key,))
    assert json.loads(document.text) == {k: v for k, v in json.loads(after).items() if k != key}


def test_deleting_never_slides_a_bracket_into_a_comment():
    document = JsonSettings('{"a": 1, // note\n"b": 2}')
    document.delete(("b",))
    assert document.value() == {"a": 1}
    assert "// note" in document.text


@pytest.mark.parametrize(
    "text",
    [
        '# mine\nmodel = "x"  # why\n',
        '[mcp_servers.other]\ncommand = "x"\n\n# About the next table\n[tui]\ntheme = "dark"\n',
        'mcp_servers = { other = { command = "x" } }\n',
        'mcp_servers.other.command = "x"\nmodel = "y"\n',
        '[mcp_servers.a]\ncommand = "x"\n[tui]\nb = 1\n[mcp_servers.c]\ncommand = "y"\n',
        'model = "x"',
    ],
)
def test_toml_keeps_its_comments_and_settings(text):
    edit = TableEdit(TOML, ("mcp_servers", "collab"), SERVER)
    after = edit.apply(text)
    expected = tomllib.loads(text)
    expected.setdefault("mcp_servers", {})["collab"] = SERVER
    assert tomllib.loads(after) == expected
    assert edit.apply(after) == after
    assert edit.revert(after).split() == text.split()


def test_a_comment_below_our_toml_table_survives_removal():
    edit = TableEdit(TOML, ("mcp_servers", "collab"), SERVER)
    text = edit.apply("") + "\n# My theme\n[tui]\ntheme = 1\n"
    assert edit.revert(text).strip() == "# My theme\n[tui]\ntheme = 1"


def test_a_bare_permission_keeps_its_meaning():
    after = PermissionEdit(JSON, ("permission", "bash", "collab approve*"), "deny").apply('{"permission": "ask"}')
    assert json.loads(after) == {"permission": {"*": "ask", "bash": {"collab approve*": "deny"}}}


@pytest.mark.parametrize("text", ["", "# Mine\n", "# Mine", "# Mine\n\n\n", "\n"])
def test_a_block_is_taken_back_exactly(text):
    block = TextBlockEdit(Path("AGENTS.md"), "Use the tools.")
    assert block.revert(block.apply(text)) == text


def test_a_block_is_renewed_where_it_stands():
    text = TextBlockEdit(Path("AGENTS.md"), "Old.").apply("Above.\n") + "\nBelow.\n"
    after = TextBlockEdit(Path("AGENTS.md"), "New \\1.").apply(text)
    assert after == TextBlockEdit(Path("AGENTS.md"), "New \\1.").apply("Above.\n") + "\nBelow.\n"


def test_half_a_block_is_refused():
    with pytest.raises(ValueError, match="collab:end"):
        TextBlockEdit(Path("AGENTS.md"), "New.").apply("<!-- collab:begin -->\nMy own notes.\n")
