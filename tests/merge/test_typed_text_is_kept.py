"""Whatever a person typed on either side is in the merged ledger, or else in its history."""

import pytest

from collab import Ledger, Task
from collab.merge import merge, merge_record
from collab.operations.tasks import claims, editing
from collab.operations.team import agents

from support import refused
from support.edits import Copy

TABLE = "| Agent | Type | Roles | Capabilities |\n| --- | --- | --- | --- |\n"
ANN, GEMINI = "| @ann | human | owner | |\n", "| @gemini | bot | cto | |\n"


def forked(**values):
    start = Copy()
    start.add("One", **values)
    return start.ledger, *start.fork()


def merged_both_ways(base, one, two, **options):
    return [merge(base, a.ledger, b.ledger, **options).ledger for a, b in ((one, two), (two, one))]


@pytest.mark.parametrize("removed", [TABLE + ANN + GEMINI, TABLE, TABLE.partition("\n")[0] + "\n"])
def test_a_new_agent_outlives_the_removal_of_the_table_or_its_header(removed):
    base, one, two = forked()
    one.type(removed, "")
    two.do("@ann", agents.register, "@claude", capabilities=["sql"])
    for ledger in merged_both_ways(base, one, two):
        assert b"| @claude | bot | developer | sql |" in ledger.to_bytes()


def test_text_after_the_last_column_stays():
    base, one, two = forked()
    one.type(GEMINI, "| @gemini | bot | cto | | away in May\n")
    two.do("@ann", agents.register, "@claude")
    for ledger in merged_both_ways(base, one, two):
        assert b"| @gemini | bot | cto | | away in May\n" in ledger.to_bytes()


def test_a_removed_agent_stays_removed_and_the_history_keeps_the_other_sides_change():
    base, one, two = forked()
    one.type(GEMINI, "")
    two.type(GEMINI, "| @gemini | bot | cto | sql |\n")
    for ledger in merged_both_ways(base, one, two):
        assert ("@gemini" in ledger.agents, ledger.events[-1].note) == (False, "| @gemini | bot | cto | sql |")


def test_an_indented_description_does_not_become_part_of_a_field_that_comes_in():
    base, one, two = forked(tags=["old"])
    one.type("\n\n- status: todo\n- tags: old", "\n  typed")
    two.edit("1", tags=["new"])
    for ledger in merged_both_ways(base, one, two):
        assert (ledger.find("1").description, ledger.find("1").tags) == ("typed", ("new",))


def test_text_typed_into_an_older_copy_is_kept_in_the_history():
    _, newer, older = forked(description="first")
    newer.edit("1", description="second")
    older.type("first", "typed")
    for ledger in merged_both_ways(None, newer, older):
        assert (ledger.find("1").description, ledger.find("1").last("overruled").note) == ("second", "typed")


def test_text_below_a_copied_created_line_stays():
    base, one, two = forked()
    created = base.find("1").created.to_text()
    one.type(created, f"{created}\n{created}\n\ntyped\n\n- 2027-01-02 @ann: later")
    two.do("@ann", editing.comment, "1", "Hello")
    for ledger in merged_both_ways(base, one, two):
        assert b"\ntyped\n" in ledger.to_bytes()


def test_typing_on_the_created_line_saves_a_record_from_deletion():
    base, one, two = forked()
    created = base.find("1").created.to_text()
    one.type(created, f"{created}: asked for by sales")
    two.do("@ann", editing.delete, "1")
    for ledger in merged_both_ways(base, one, two):
        assert ledger.find("1").created.note == "asked for by sales"


def test_a_leftover_claim_that_loses_is_kept_in_the_history():
    base, one, two = forked()
    one.type("- status: todo", "- status: cancelled\n- claimed by: @claude")
    two.type("- status: todo", "- status: cancelled\n- claimed by: @codex")
    for ledger in merged_both_ways(base, one, two):
        assert b"@claude" in ledger.find("1").raw and b"@codex" in ledger.find("1").raw


def test_a_record_merges_though_its_section_gives_it_another_kind_on_one_side():
    text = "## {}\n\n### MEM-001 · One\n\n- tags: {}\n- files: {}\n"
    sides = (("Memory", "a", "x"), ("Tasks", "a, b", "y"), ("Memory", "a, c", "z"))
    ledger = merge(*(Ledger.parse(text.format(*side).encode()) for side in sides)).ledger
    assert (ledger.find("MEM-001").tags, ledger.find("MEM-001").files) == (("a", "b", "c"), ("y", "z"))


def test_typing_saves_from_deletion_a_task_that_each_side_adopted():
    start = Copy()
    start.type("## Agents", "## Tasks\n\n- [ ] Jotted\n\n## Agents")
    one, two = start.fork()
    one.add("Other")
    one.type("- status: todo", "- status: todo\n- sprint: 3")
    two.do("@ann", editing.delete, "1")
    for ledger in merged_both_ways(start.ledger, one, two):
        assert {task.title: task.fields for task in ledger.of_kind(Task)} == {
            "Jotted": {"sprint": "3"},
            "Other": {},
        }


def test_a_remark_below_a_claim_that_loses_is_kept_in_the_history():
    base, one, two = forked()
    one.do("@codex", claims.claim, "1")
    one.type("- claimed in: one main", "- claimed in: one main\n  on the laptop")
    two.edit("1", status="cancelled")
    for ledger in merged_both_ways(base, one, two):
        assert (ledger.find("1").status, b"on the laptop" in ledger.find("1").raw) == ("cancelled", True)


def test_an_unreadable_status_is_kept_when_a_gate_replaces_it():
    base, one, two = forked()
    one.type("- status: todo", "- status: nearly\n- status: done")
    two.edit("1", review="required")
    for ledger in merged_both_ways(base, one, two):
        assert b"nearly" in ledger.find("1").raw


def test_renumbering_keeps_a_link_that_cannot_be_read():
    base, one, two = forked()
    one.add("Ours")
    two.add("Theirs")
    two.add("Later", depends_on=["2"])
    two.type("- depends on: TASK-002", "- depends on: TASK-002\n- depends on: the big release?")
    assert b"the big release?" in merge(base, one.ledger, two.ledger).ledger.to_bytes()


def test_a_broken_record_keeps_its_link_to_a_deleted_one():
    base, one, two = forked()
    one.do("@ann", editing.delete, "1")
    two.add("Later", depends_on=["1"])
    two.type("- depends on: TASK-001", "- depends on: TASK-001\n- depends on: the big release?")
    assert b"- depends on: the big release?" in merge(base, one.ledger, two.ledger).ledger.to_bytes()


def test_the_history_keeps_whom_a_task_was_to_return_to():
    base, one, two = forked()
    one.type("- status: todo", "- status: todo\n- returns to: @codex")
    two.edit("1", status="cancelled")
    for ledger in merged_both_ways(base, one, two):
        assert b"@codex" in ledger.find("1").raw


def test_two_new_sections_of_agents_keep_the_prose_of_both():
    base, ours, theirs = (
        Ledger.parse(b"# Kanban\n" + text)
        for text in (b"", b"\n## Agents\n\nShort.\n", b"\n## Agents\n\nMuch longer.\n")
    )
    merged = merge(base, ours, theirs).ledger.to_bytes()
    assert b"Short." in merged
    assert b"Much longer." in merged


@pytest.mark.parametrize(
    "shape", [b"## History\n\n%s\n", b"## History\n\n- 2027-01-02 @ann: a\n\n%s\n\n- 2027-01-03 @ann: b\n"]
)
def test_two_new_histories_keep_the_prose_of_both(shape):
    base, ours, theirs = (
        Ledger.parse(b"# Kanban\n\n" + text) for text in (b"", shape % b"Short.", shape % b"Much longer.")
    )
    merged = merge(base, ours, theirs).ledger.to_bytes()
    assert b"Short." in merged
    assert b"Much longer." in merged


def test_a_holder_typed_into_an_older_copy_is_kept_in_the_history():
    start = Copy()
    start.add("One")
    older = start.ledger.to_bytes().replace(b"- status: todo", b"- status: in_progress\n- claimed by: @typed")
    start.do("@claude", claims.claim, "1")
    assert b"@typed" in merge(None, start.ledger, Ledger.parse(older)).ledger.to_bytes()


def test_of_two_values_that_cannot_be_read_the_history_keeps_the_loser():
    base, one, two = forked()
    one.type("- status: todo", "- status: todo\n- estimate: a morning")
    two.type("- status: todo", "- status: todo\n- estimate: some weeks")
    for ledger in merged_both_ways(base, one, two):
        assert b"a morning" in ledger.to_bytes()
        assert b"some weeks" in ledger.to_bytes()


def test_text_typed_after_a_squash_is_kept_though_the_other_side_has_edited_since():
    base = Copy().ledger
    _, main, branch = forked(description="Deploy on Friday.")
    main.edit("1", description="Deploy on Monday.")
    branch.type("Deploy on", "Do not deploy on")
    merged = merged_both_ways(base, main, branch)
    alone = merge_record(None, main.ledger.find("1"), branch.ledger.find("1"))[0]
    for task in (alone, *(ledger.find("1") for ledger in merged)):
        assert (task.description, task.last("overruled").note) == ("Deploy on Monday.", "Do not deploy on Friday.")
    assert merge(base, merged[0], branch.ledger).ledger.to_bytes() == merged[0].to_bytes()


def test_a_status_typed_after_a_squash_is_kept_in_the_history():
    _, main, branch = forked()
    main.do("@claude", claims.claim, "1")
    branch.type("status: todo", "status: cancelled")
    for ledger in merged_both_ways(Copy().ledger, main, branch):
        assert ledger.find("1").last("overruled").note == "- status: cancelled"


def test_a_word_that_the_record_has_elsewhere_is_kept_too():
    base, one, two = forked(description="Not yet.", criteria=["a", "b"])
    one.type("- [ ] a\n", "- [ ] a\n\nNot yet!\n\n")
    two.type("- [ ] a\n", "- [ ] c\n")
    one.type("- [ ] a", "- [x] a")
    for ledger in merged_both_ways(base, one, two):
        assert b"Not yet!" in ledger.find("1").raw


def test_a_line_that_neither_side_removed_stays():
    start = Copy()
    start.add("One", description="Text.")
    start.type("\n\n## History", "\n\nA remark.\n\n## History")
    base = start.ledger
    start.edit("1", description="Other text.")
    one, two = start.fork()
    one.edit("1", description="Third text.")
    two.type("**History**", "**History** so far")
    for ledger in merged_both_ways(base, one, two):
        assert b"A remark." in ledger.to_bytes()


def test_typing_on_a_line_of_a_deleted_record_is_kept():
    base, one, two = forked(description="Text.")
    one.do("@ann", editing.delete, "1")
    two.type("\n\n## History", "\n- 2027-01-02T10:00:00Z @ann unlinked from TASK-002 as agreed\n\n## History")
    for ledger in merged_both_ways(base, one, two):
        assert "as agreed" in ledger.events[-1].note


def test_two_sides_that_only_together_do_damage_are_not_merged():
    texts = (
        b"# Top\n\nText.\n\n## Notes\n",
        b"---\n# Top\n\nText.\n\n## Notes\n",
        b"# Top\n\nText.\n\n## Notes\n---\n",
    )
    with refused("merge-damage"):
        merge(*map(Ledger.parse, texts))
