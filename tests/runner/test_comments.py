"""A person's comment that comes after a task was handed in holds its merge."""

from datetime import UTC, datetime

import pytest

from collab.rules.leases import attempts

from support import git, hand_edit, needs_posix_shell
from support.runs import run

pytestmark = needs_posix_shell

STOP = "STOP do not merge"
BUILD = '@bot=echo same > "$COLLAB_TASK.txt"; collab done'
APPROVE = "@gemini=collab review $COLLAB_TASK --approve"


def actions(project):
    return [entry.action for entry in project.ledger().find("1").history]


def is_merged(repo):
    return "TASK-001.txt" in git(repo, "ls-tree", "--name-only", "collab/integration")


@pytest.fixture
def reviewed(owner):
    """A task that a person has approved, and that waits for a run to merge it."""
    owner.register("@gemini", roles=["reviewer"])
    owner.add("Login", review="required")
    run(owner, BUILD)
    owner.review("1", approve=True, note="Good work")


def test_a_comment_during_the_check_sends_the_task_back_at_no_cost(owner, repo, tmp_path):
    owner.add("Login")
    once = tmp_path / "once"
    check = f"test -e {once} || {{ touch {once}; COLLAB_FILE={owner.path} collab comment 1 @ann '{STOP}'; }}"
    run(owner, BUILD, check=check, max_iterations=1, attempts=1)
    assert (owner.ledger().find("1").finished, is_merged(repo)) == (False, False)
    assert run(owner, f"@bot=cat > {tmp_path}/prompt; collab done", attempts=1).state == "finished"
    assert STOP in (tmp_path / "prompt").read_text()
    assert (is_merged(repo), attempts(owner.ledger().find("1"))) == (True, 1)


def test_the_note_of_an_approving_verdict_holds_nothing(reviewed, owner):
    assert run(owner, BUILD).state == "finished"
    assert "declined" not in actions(owner)


@pytest.mark.parametrize(
    ("edit", "holds"),
    [
        ({"add_criteria": ["It logs out"]}, True),
        ({"description": "With a passkey"}, True),
        ({"priority": "low"}, False),
    ],
)
def test_an_edit_holds_the_merge_if_it_asks_for_other_work(edit, holds, reviewed, owner):
    owner.edit("1", **edit)
    assert run(owner, f"{BUILD} --check all").state == "finished"
    assert ("declined" in actions(owner)) == holds


def test_unchanged_code_is_not_reviewed_again_though_other_work_was_merged(reviewed, owner, repo):
    owner.comment("1", STOP)
    (repo / "other.txt").write_text("Other work")
    git(repo, "add", "other.txt")
    git(repo, "commit", "-m", "Other work")
    assert run(owner, BUILD).state == "finished"
    assert (actions(owner).count("declined"), is_merged(repo)) == (1, True)


def test_changed_code_is_reviewed_again_and_no_round_is_used(reviewed, owner, repo):
    hand_edit(owner.path, "\n---\n", "\nreview_rounds: 1\n---\n")
    owner.comment("1", "Rename it")
    change = "@bot=echo new > TASK-001.txt; collab done"
    assert (run(owner, change).state, is_merged(repo)) == ("needs_person", False)
    assert run(owner, change, APPROVE).state == "finished"


def test_a_comment_that_the_reviewer_has_read_holds_nothing(owner):
    owner.register("@gemini", roles=["reviewer"])
    owner.add("Login", review="required")
    run(owner, BUILD)
    owner.comment("1", "Mind the colours")
    assert run(owner, BUILD, APPROVE).state == "finished"
    assert "declined" not in actions(owner)


@pytest.mark.parametrize("is_typed", [False, True])
def test_a_comment_on_the_ticket_holds_the_merge_that_would_resolve_it(is_typed, owner, tmp_path):
    owner.ticket("bug", "Crash")
    owner.promote("BUG-1", review="required")
    run(owner, BUILD)
    owner.review("1", approve=True)
    if is_typed:  # A date without a time reads as earlier than the submission.
        today = datetime.now(UTC).date()
        hand_edit(owner.path, "promoted to TASK-001\n", f"promoted to TASK-001\n- {today} @ann: {STOP}\n")
    else:
        owner.comment("BUG-1", STOP)
    assert run(owner, f"@bot=cat > {tmp_path}/prompt; collab done").state == "finished"
    assert STOP in (tmp_path / "prompt").read_text()
    assert actions(owner).count("declined") == 1
