"""What an approval covers, what voids it, and what does not."""

import pytest

from support import cli, hand_edit
from support.formatters import FORMATTERS, run_formatter

TEXT = "Do *this*:\n* build src/__init__.py\n* run `rm dist/*`\n\n1. Pay 40\n2. Delete old_logs"


@pytest.fixture
def approved(ann):
    """TASK-002 is approved. It waits for TASK-001, and has the subtask TASK-003."""
    bot = ann.acting_as("@claude")
    bot.add("Get quotes")
    bot.add("Buy a GPU.", description=TEXT, criteria=["one GPU"], needs_approval=["spend_money"], depends_on="1")
    bot.edit("2", files=["orders/*.csv"], fields={"budget": "900"})
    bot.add("Fill in the form", parent="2")
    ann.approve("2")


def waiting(project):
    return [task.id for task in project.approvals()]


VOIDING = {
    "a criterion": lambda bot: bot.edit("2", add_criteria=["and 40 GPUs"]),
    "files": lambda bot: bot.edit("2", add_files=["prod/*"]),
    "a custom field": lambda bot: bot.edit("2", fields={"budget": "90000"}),
    "a mark that formatters exchange": lambda bot: bot.edit("2", description=TEXT.replace("old_", "old*")),
    "a dropped prerequisite": lambda bot: bot.edit("2", depends_on=[]),
    "a new subtask": lambda bot: bot.add("Order 40 more", parent="2"),
    "a deeper subtask": lambda bot: bot.add("Order 40 more", parent="3"),
    "a reworded subtask": lambda bot: bot.edit("3", title="Order 40 more"),
    "a task moved below it": lambda bot: bot.edit(bot.add("Order 40 more").record.id, parent="2"),
}


@pytest.mark.parametrize("change", VOIDING)
def test_a_bot_that_changes_what_gets_done_voids_the_approval(change, approved, ann, claude):
    outcome = VOIDING[change](claude)
    assert "That voids the approval of TASK-002: a person must approve it again." in outcome.notes
    assert waiting(ann) == ["TASK-002"]
    assert ann.show("2").record.last("voided")
    ann.approve("2")
    assert waiting(ann) == []


def test_asking_for_help_below_an_approved_task_voids_the_approval(approved, ann, claude):
    claude.done("1")
    claude.claim("3")
    claude.ask_help("Order 40 more", task="3")
    assert waiting(ann) == ["TASK-002"]


def test_doing_the_work_and_being_sent_back_keep_the_approval(approved, ann, claude):
    claude.edit("2", priority="high", tags=["hardware"])
    claude.add("Sell the old one", parent="2", needs_approval=["send_external_message"])
    ann.reject("4")
    claude.done("1")
    claude.done("3")
    claude.done("2", check="all", review=True)
    ann.review("2", approve=False, note="Nearly", items=["Keep the *receipt*"])
    assert waiting(ann) == []
    assert claude.next().record.id == "TASK-002"


def test_a_person_can_add_a_subtask_under_an_approval(approved, ann):
    ann.add("Order a cable", parent="2")
    assert waiting(ann) == []


def test_undoing_the_change_brings_the_approval_back(approved, ann, claude, real_time):
    claude.edit("3", title="Order 40 more")
    assert cli("undo", "@claude").code == 0
    assert (waiting(ann), ann.show("3").record.title) == ([], "Fill in the form")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("- [ ] one GPU", "- [ ] one GPU\n- [ ] and 40 GPUs"),
        ("Pay 40", "Pay 400"),
        ("dist/*", "dist/**"),
        ("dist/*", "dist/ *"),
        ("__init__", "__main__"),
        ("orders/*", "*"),
        ("old_logs", "old logs"),
    ],
)
def test_other_words_or_paths_typed_by_hand_void_the_approval(old, new, approved, path, ann):
    hand_edit(path, old, new)
    assert waiting(ann) == ["TASK-002"]


@pytest.mark.parametrize("formatter", FORMATTERS)
def test_no_formatter_voids_an_approval_even_without_the_guards(formatter, approved, path, ann, claude):
    claude.done("1")
    claude.done("3")
    claude.done("2", check="all", review=True)
    ann.review("2", approve=False, note="Nearly:\n* there", items=["Keep the *receipt*", "See https://example.com"])
    hand_edit(path, "<!-- prettier-ignore-start -->\n", "")
    hand_edit(path, "<!-- markdownlint-disable-file -->\n", "")
    run_formatter(formatter, path)
    assert waiting(ann) == []


@pytest.mark.parametrize("command", [["approvals"], ["inbox"], ["approve", "2"]])
def test_a_person_is_shown_all_that_the_approval_covers(command, approved, ann, real_time):
    ann.approve("2", withdraw=True)
    shown = cli(*command).out
    for line in ("2. Delete old_logs", "Criterion: one GPU", "Files: orders/*.csv", "budget: 900", "Fill in the form"):
        assert line in shown
