"""Statuses are declared once, rules go by their meaning, and one function changes them."""

import ast
import re
from itertools import product

import pytest

from collab.format.kinds import KINDS, Task
from collab.format.rewrite import compose
from collab.operations.queries import inbox
from collab.operations.tasks import claims, editing, finishing, next_work
from collab.rules.progress import task_counts

from support import ROOT, refused
from support.edits import Copy
from support.extended_schema import with_extended_schema

NAMES = {name for kind in KINDS for name in kind.lifecycle.by_name}
ONLY_STATUSES = {"todo", "in_progress", "resolved", "answered", "outdated", "received"}
"""The other names are also ordinary words of the code: `review` is a kind of work, and `skipped` an outcome."""

MAY_NAME_STATUSES = (
    "collab/format/statuses.py",
    # They translate other tools' words.
    "collab/compat/ai_collab.py",
    "collab/compat/tick.py",
    "collab/importers/readers/",
    "collab/importers/requirements/items.py",
    "collab/importers/fields.py",
    "collab/importers/translation.py",
    # They read the status of other programs.
    "collab/clients/",
)


@pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.prefix)
def test_a_status_changes_only_as_its_lifecycle_allows(ann, kind):
    statuses = kind.lifecycle.by_name
    assert {name for status in statuses.values() for name in status.leads_to} <= statuses.keys()

    def change(old, new):
        record = compose(kind, f"{kind.prefix}-001", {"title": "One", "status": old}, [])
        return ann.session.query(lambda ctx: ctx.set_status(ctx.ledger.put(record), new, {}))

    for old, new in product(statuses, repeat=2):
        if new == old or new in statuses[old].leads_to:
            assert type(change(old, new).status) is str
            assert change(old, new).status == new
        else:
            with refused("bad-transition"):
                change(old, new)


def test_a_change_of_status_ends_the_claim(claude):
    claude.add("Schema")
    claude.claim("TASK-001")
    task = claude.session.query(lambda ctx: ctx.set_status(ctx.ledger.find("TASK-001"), "review", {}))
    assert (task.claimed_by, task.lease, task.claimed_in) == (None, None, None)


def test_no_other_change_of_a_record_can_give_it_a_status(ann):
    ann.add("Schema")
    with pytest.raises(ValueError, match="set_status"):
        ann.session.query(lambda ctx: ctx.change(ctx.ledger.find("TASK-001"), {"status": "done"}))


def test_a_person_can_make_every_transition_that_a_task_has():
    for old, status in Task.lifecycle.by_name.items():
        for new in status.leads_to:
            copy = Copy()
            copy.add("Schema")
            copy.type("status: todo", f"status: {old}")
            if (old, new) == ("review", "done"):
                copy.do("@ann", finishing.review, "TASK-001", approve=True)
            else:
                copy.edit("TASK-001", status=new, note="Why not.", force=True)
            assert copy.ledger.find("TASK-001").status == new


@with_extended_schema
def test_a_new_status_behaves_as_its_category():
    copy = Copy()
    copy.add("Schema")
    copy.do("@claude", finishing.done, "TASK-001", review=True)
    copy.type("status: review", "status: in_qa")
    assert task_counts(copy.ledger) == {"review": 1}
    assert copy.do("@ann", inbox.inbox) == []
    with refused("own-work"):
        copy.do("@claude", claims.claim, "TASK-001")
    with refused("in-review"):
        copy.do("@codex", editing.edit, "TASK-001", status="in_progress")
    taken = copy.do("@gemini", next_work.next_work)
    assert (taken.work, taken.record.status) == ("review", "in_qa")
    assert copy.do("@gemini", finishing.review, approve=True).record.status == "done"


def spelt_statuses(tree):
    """The string literals that stand for a status."""
    for node in ast.walk(tree):
        match node:
            case ast.Constant(value=word) if word in ONLY_STATUSES:
                yield node
            case ast.Compare(left=left, comparators=others) if is_status(left):
                yield from literals(*others)
            case ast.Dict(keys=keys, values=values):
                yield from literals(*(value for key, value in zip(keys, values, strict=True) if key and is_status(key)))
            case ast.keyword(arg="status", value=value):
                yield from literals(value)
            case ast.Assign(targets=[target], value=value) if is_status(target):
                yield from literals(value)
            case ast.Call(func=function, args=arguments) if takes_status(function):
                yield from literals(*arguments)


def is_status(node):
    return re.search(r"\b(status|category)\W*$", ast.unparse(node)) is not None


def takes_status(function):
    return re.search(r"\b(move|set_status|tasks_in)\b", ast.unparse(function)) is not None


def literals(*nodes):
    for node in nodes:
        if isinstance(node, ast.Constant) and node.value in NAMES:
            yield node
        elif isinstance(node, ast.Tuple | ast.List | ast.Set):
            yield from literals(*node.elts)
        elif isinstance(node, ast.IfExp):
            yield from literals(node.body, node.orelse)


@pytest.mark.parametrize(
    "code",
    [
        'task.status == "done"',
        'task.status not in ("review", "blocked")',
        'values["status"] = "paused"',
        'values = {"status": "cancelled"}',
        'edit(ctx, id, status="blocked" if stuck else other)',
        'ctx.set_status(plan, "active", {})',
        'indexes.tasks_in.count(ledger, "review")',
        'WAITING = ("todo",)',
    ],
)
def test_the_search_for_spelt_statuses_finds(code):
    assert list(spelt_statuses(ast.parse(code)))


def test_the_library_spells_statuses_only_in_the_schema_and_where_it_translates():
    """Ask what the status means, as in `task.is_in_review`. To write one, use its name from `statuses`."""
    found = []
    for path in sorted((ROOT / "collab").rglob("*.py")):
        name = path.relative_to(ROOT).as_posix()
        if not name.startswith(MAY_NAME_STATUSES):
            found += [f"{name}: {node.value}" for node in spelt_statuses(ast.parse(path.read_bytes()))]
    assert found == [
        "collab/api/methods/tasks.py: todo",  # A default, which the library reference shows.
        "collab/render/data.py: todo",  # A key of the JSON, and no status.
    ]
