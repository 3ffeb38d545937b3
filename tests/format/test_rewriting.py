"""A change to one part of a record leaves the text around it alone, or is refused."""

import pytest

from collab import Criterion, Ledger, Task
from collab.format.rewrite import rewrite
from collab.operations.tasks import editing

from support import refused
from support.edits import Copy


def test_a_new_criterion_leaves_an_indented_remark_alone():
    task = Task(b"### TASK-001 One\n**Acceptance**\n  a remark\n- old", "TASK-001")
    task = rewrite(task, {"criteria": ["new"]})
    assert task.criteria == (Criterion("new"),)
    assert b"\n  a remark" in task.raw


def test_text_that_only_looks_like_a_heading_is_no_section():
    copy = Copy(b"##History\ntyped\n")
    copy.add("One")
    assert copy.ledger.find("1").raw == Ledger.parse(copy.ledger.to_bytes()).find("1").raw


def test_a_field_that_is_added_above_indented_ones_does_not_swallow_them():
    copy = Copy(b"### TASK-001 One\n  - own: value\n")
    copy.edit("1", priority="high")
    task = Ledger.parse(copy.ledger.to_bytes()).find("1")
    assert (task.faults, task.priority, task.fields) == ((), "high", {"own": "value"})


@pytest.mark.parametrize("below", [b"\n> quoted", b"\n\n    code", b"\n\n  - nested"])
def test_the_first_history_line_does_not_take_in_what_stands_below_the_label(below):
    copy = Copy(b"### TASK-001 One\n\n**History**" + below + b"\n")
    copy.do("@ann", editing.comment, "1", "Hello")
    assert [entry.note for entry in copy.ledger.find("1").history] == ["", "Hello"]
    assert below in copy.ledger.to_bytes()


def test_a_change_that_would_not_read_back_is_refused():
    task = Task(b"### TASK-001 One\n**Acceptance**\n- [ ] one\n**History**\n**Acceptance**\n- [ ] two", "TASK-001")
    with refused("would-garble"):
        rewrite(task, {"criteria": []})


def test_a_line_that_breaks_a_record_outlives_a_change_of_its_field():
    task = Task(b"### TASK-001 One\n- depends on: the release?\n- depends on: 2", "TASK-001")
    assert rewrite(task, {"depends_on": ["TASK-003"]}).raw == task.raw.replace(b"on: 2", b"on: TASK-003")


def test_a_part_below_the_history_leaves_with_its_record():
    copy = Copy()
    copy.add("One")
    copy.add("Two")
    copy.type("\n\n## History", "\n\n**Acceptance**\n\n- [ ] of the second\n\n## History")
    copy.do("@ann", editing.delete, "2")
    assert b"of the second" not in copy.ledger.to_bytes()


def test_a_deletion_does_not_turn_prose_into_fields_of_the_record_above():
    copy = Copy(b"### TASK-001 One\n\n### TASK-002 Two\n\n**History**\n\n- 2027-01-02 @ann: a\n\nStatus: done\n")
    copy.type("Two\n", "Two\n- status: todo\n")
    with refused("would-garble"):
        copy.do("@ann", editing.delete, "2")


def test_a_deletion_that_would_damage_the_file_is_refused():
    copy = Copy(b"---\n### TASK-001 One\n- status: todo\n**History**\n- 2027-01-02 @ann: a\n\nGoal: ship\n")
    with refused("would-garble"):
        copy.do("@ann", editing.delete, "1")


def test_a_stray_carriage_return_is_no_indent_for_a_new_field():
    copy = Copy(b"### One\n\restimate: 2\n")
    copy.edit("1", priority="high")
    assert not Ledger.parse(copy.ledger.to_bytes()).document.damage
