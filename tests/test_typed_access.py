"""Only `collab/format/` knows how history lines are worded and what bytes a record has."""

import ast

import pytest

from collab.format.events import ALL_EVENTS

from support import ROOT

OTHER_ACTIONS = {
    "collab/clients/setup.py",  # What happens to a client's file.
    "cli/commands/setup.py",
    "collab/importers/items.py",  # Another tool's words, before they are a history line.
}
BYTE_WORK = (
    "collab/merge/",
    "collab/store/",
    "collab/model/draft.py",  # It splices the changed blocks into the file.
    "collab/model/redaction_checks.py",  # Redaction masks a text wherever it stands.
    "collab/api/redaction.py",
    "collab/render/patch.py",  # A patch of the file.
)
DECIDING = tuple(f"collab/{folder}/" for folder in ("model", "merge", "rules", "operations", "store", "runner"))
"""These may only put an action or a detail into a message. Other modules may also hand it on whole."""
HANDING_ON = "collab/operations/queries/history.py"
TAKING_APART = {
    "get",
    "match",
    "fullmatch",
    "search",
    "findall",
    "finditer",
    "sub",
    "split",
    "startswith",
    "key",
    "find",
}
TAKING_EVENTS = {"last", "entry", "repeats", "is_retry"}


def sources():
    for folder in ("collab", "cli", "mcp_server"):
        for path in sorted((ROOT / folder).rglob("*.py")):
            name = path.relative_to(ROOT).as_posix()
            if not name.startswith("collab/format/"):
                yield name, path.read_text("utf-8")


def name_of(call):
    return getattr(call.func, "attr", None) or getattr(call.func, "id", "")


def is_only_shown(node, parents, may_hand_on):
    """Whether the value goes into a text, or is handed on whole."""
    user = parents[node]
    if isinstance(user, ast.FormattedValue):
        return True
    if isinstance(user, ast.Call):
        if name_of(user) in TAKING_APART:
            return False
        return may_hand_on or isinstance(parents[user], ast.FormattedValue)
    if isinstance(user, ast.Tuple | ast.IfExp | ast.BoolOp | ast.keyword):
        return may_hand_on and is_only_shown(user, parents, may_hand_on)
    return may_hand_on and isinstance(user, ast.Dict | ast.Assign | ast.Return)


def untyped_uses(source, may_hand_on=False):
    """The lines that look into an action or a detail, or that name an event by a string."""
    tree = ast.parse(source)
    parents = {child: node for node in ast.walk(tree) for child in ast.iter_child_nodes(node)}
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute) and node.attr in ("action", "detail"):
            is_called = getattr(parents[node], "func", None) is node
            if not is_called and not is_only_shown(node, parents, may_hand_on):
                yield node.lineno
        elif isinstance(node, ast.Call) and name_of(node) in {*TAKING_EVENTS, "Entry"}:
            if any(isinstance(each, ast.Constant) and each.value in ALL_EVENTS for each in node.args):
                yield node.lineno
        elif isinstance(node, ast.MatchClass) and {"action", "detail"} & set(node.kwd_attrs):
            yield node.lineno


def test_no_module_compares_an_action_or_takes_a_detail_apart():
    found = [
        f"{name}:{line}"
        for name, source in sources()
        if name not in OTHER_ACTIONS
        for line in untyped_uses(source, name == HANDING_ON or not name.startswith(DECIDING))
    ]
    assert found == [], "use the classes and values of collab.format.events"


@pytest.mark.parametrize("may_hand_on", [False, True])
@pytest.mark.parametrize(
    "source",
    [
        "entry.action == 'claimed'",
        "entry.action in MOVES",
        "(entry.action, entry.by) == ('paused', SYSTEM)",
        "{entry.action for entry in history}",
        "WORDS[entry.action]",
        "WORDS.get(entry.action)",
        "entry.detail.removeprefix('to ')",
        "entry.detail[3:]",
        "PATTERN.fullmatch(entry.detail)",
        "record.last('claimed')",
        "ctx.entry('claimed')",
        "Entry(now, SYSTEM, 'shared')",
        "match entry.action:\n  case 'claimed': pass",
        "match entry:\n  case Entry(action='claimed'): pass",
    ],
)
def test_the_check_notices(source, may_hand_on):
    assert list(untyped_uses(source, may_hand_on))


def test_raw_bytes_are_read_only_where_the_job_is_bytes():
    found = [
        f"{name}:{node.lineno}"
        for name, source in sources()
        if not name.startswith(BYTE_WORK)
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.Attribute) and node.attr == "raw"
    ]
    assert found == [], "give the block an accessor in collab/format/"
