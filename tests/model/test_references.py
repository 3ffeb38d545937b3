"""A reference field needs no code but its line in the table of kinds."""

from pathlib import Path

import collab
from collab.merge import merge
from collab.model.ledger import Ledger
from collab.operations.checks.validation import problems
from collab.operations.tasks import editing, tickets

from support import refused
from support.edits import Copy, errors_in
from support.extended_schema import with_extended_schema


def two_tasks_and_two_bugs():
    copy = Copy()
    copy.add("Old schema")
    copy.do("@ann", tickets.ticket, "bug", "It is slow")
    copy.do("@ann", tickets.ticket, "bug", "It loses rows")
    copy.add("New schema", replaces="task-1", reported_in="bug-1, bug-2")
    return copy


def references(ledger, title):
    task = next(each for each in ledger.records.values() if each.title == title)
    return task.replaces, task.reported_in


@with_extended_schema
def test_a_new_reference_is_checked_when_it_is_set():
    copy = two_tasks_and_two_bugs()
    assert references(copy.ledger, "New schema") == ("TASK-001", ("BUG-001", "BUG-002"))
    with refused("unknown-reference"):
        copy.add("Third schema", replaces="TASK-009")
    with refused("wrong-kind"):
        copy.do("@ann", editing.edit, "TASK-002", reported_in=["TASK-001"])
    copy.do("@ann", editing.edit, "TASK-002", remove_reported_in=["bug-1"])
    assert references(copy.ledger, "New schema") == ("TASK-001", ("BUG-002",))


@with_extended_schema
def test_a_new_reference_is_validated():
    text = two_tasks_and_two_bugs().ledger.to_bytes()
    typed = text.replace(b"replaces: TASK-001", b"replaces: TASK-009").replace(b"BUG-001, ", b"TASK-001, ")
    assert {problem.code for problem in problems(Ledger.parse(typed))} == {"unknown-reference", "wrong-kind"}


@with_extended_schema
def test_a_new_reference_is_unlinked_when_its_target_is_deleted():
    copy = two_tasks_and_two_bugs()
    with refused("referred-to"):
        copy.do("@ann", editing.delete, "TASK-001")
    copy.do("@ann", editing.delete, "TASK-001", force=True)
    copy.do("@ann", editing.delete, "BUG-001", force=True)
    assert references(copy.ledger, "New schema") == (None, ("BUG-002",))


@with_extended_schema
def test_a_new_reference_is_renumbered_in_a_merge():
    base = Copy()
    ours, theirs = base.fork()
    ours.add("Login")
    ours.do("@ann", tickets.ticket, "bug", "It forgets me")
    theirs.add("Old schema")
    theirs.do("@ann", tickets.ticket, "bug", "It is slow")
    theirs.add("New schema", replaces="TASK-001", reported_in="BUG-001")
    merged = merge(base.ledger, ours.ledger, theirs.ledger).ledger
    replaces, (bug,) = references(merged, "New schema")
    assert (merged.find(replaces).title, merged.find(bug).title) == ("Old schema", "It is slow")
    assert not errors_in(merged)


@with_extended_schema
def test_a_new_reference_is_unlinked_when_the_other_side_of_a_merge_deleted_its_target():
    base = Copy()
    base.add("Old schema")
    ours, theirs = base.fork()
    ours.do("@ann", editing.delete, "TASK-001")
    theirs.add("New schema", replaces="TASK-001")
    assert references(merge(base.ledger, ours.ledger, theirs.ledger).ledger, "New schema") == (None, ())


@with_extended_schema
def test_a_new_reference_is_renumbered_in_an_import():
    source = Path("source.md")
    source.write_bytes(two_tasks_and_two_bugs().ledger.to_bytes())
    project = collab.Project(collab.init("COLLAB.md").path, "@ann")
    project.add("Login")
    project.ticket("bug", "It forgets me")
    project.import_(source)
    ledger = project.ledger()
    replaces, bugs = references(ledger, "New schema")
    assert [ledger.find(id).title for id in (replaces, *bugs)] == ["Old schema", "It is slow", "It loses rows"]


@with_extended_schema
def test_a_new_reference_is_read_from_a_table():
    project = collab.Project(collab.init("COLLAB.md").path, "@ann")
    project.add("Login")
    project.ticket("bug", "It is slow")
    project.ticket("bug", "It loses rows")
    rows = 'id,title,replaces,reported in\nTASK-001,Old schema,,\nTASK-002,New schema,TASK-001,"BUG-001, BUG-002"\n'
    Path("tasks.csv").write_text(rows)
    project.import_("tasks.csv")
    replaces, bugs = references(project.ledger(), "New schema")
    assert (project.ledger().find(replaces).title, bugs) == ("Old schema", ("BUG-001", "BUG-002"))
