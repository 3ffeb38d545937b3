"""Deeply nested YAML is refused. Each case has a process of its own, as a C parser that overflows ends it."""

import pytest

from support import spawn_cli

NESTED = {"lists": "[" * 30_000 + "]" * 30_000, "maps": "{a: " * 12_000 + "}" * 12_000, "blocks": "- " * 30_000 + "a"}
every_nesting = pytest.mark.parametrize("text", NESTED.values(), ids=NESTED)


@every_nesting
def test_an_import_of_deeply_nested_yaml_is_refused(path, tmp_path, text):
    (tmp_path / "tasks.yml").write_text(text)
    result = spawn_cli("import", "tasks.yml")
    assert result.code == 1
    assert "tasks.yml" in result.err
    assert "nest" in result.err


def test_deeply_nested_front_matter_is_named(path):
    path.write_text(f"---\ncollab: 1\nown:\n  {NESTED['blocks']}\n---\n")
    assert spawn_cli("status", "--json").json["error"]["code"] == "bad-front-matter"
