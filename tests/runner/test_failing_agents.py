"""What a run does when an agent fails, hangs, cannot start or has used up its quota."""

import json

import pytest

from collab.rules.leases import attempts
from collab.runner import supervisor

from support import errors, git, needs_posix_shell, refused
from support.runs import BUILD, add, printed, run, running, task, told

pytestmark = needs_posix_shell


LOGGED_OUT = json.dumps({"type": "turn.failed", "error": {"message": "Not logged in"}})


UNTIL_STOP = "until grep -q STOP COLLAB.md; do sleep 0.05; done"


def test_the_runner_reads_no_comment_for_an_agent_that_failed(ann):
    add(ann)
    with running(ann, f"@bot={UNTIL_STOP}; exit 1", max_iterations=1) as expect:
        expect("starts to build")
        ann.comment("1", "STOP")
        expect("failed TASK-001")
    assert (task(ann).holder, ann.refusals()) == (None, [])
    with refused("unread"):
        ann.acting_as("@bot").done("1")


def test_the_ledger_decides_and_not_the_exit_code(ann):
    add(ann)
    assert run(ann, "@bot=collab done; exit 9").state == "finished"


def test_repeated_failure_asks_a_person_whose_answer_starts_it_again(ann, monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", "sk-very-secret")
    add(ann)
    log = run(ann, "@bot=echo cannot use $SOME_API_KEY")
    assert (log.state, log.runs, task(ann).status) == ("needs_person", 3, "blocked")
    assert "cannot use $SOME_API_KEY" in printed(ann, "Q-1")
    assert b"very-secret" not in ann.path.read_bytes()
    assert run(ann, "@bot=false").runs == 0

    ann.answer("Q-1", "Use the other key.")
    assert run(ann, "@bot=grep -q 'the other key' && collab done").state == "finished"
    assert not errors(ann)


def test_failures_are_counted_across_runs_and_unblocking_withdraws_the_question(ann):
    add(ann)
    assert [run(ann, "@bot=false", max_iterations=2).state for _ in range(2)] == ["limit", "needs_person"]
    ann.edit("1", status="todo")
    assert run(ann, "@bot=false", max_iterations=2).state == "limit"
    assert task(ann, "Q-1").status == "cancelled"


@pytest.mark.parametrize(("agent", "runs"), [('collab comment 1 -n "Step $$"', 3), ("collab release 1", 1)])
def test_an_agent_that_never_finishes_is_not_started_for_ever(ann, agent, runs):
    add(ann)
    assert run(ann, f"@bot={agent}", attempts=1).runs == runs
    assert task(ann).status == "blocked"


def test_a_review_that_keeps_failing_leaves_the_work_in_review(ann, claude, gemini):
    add(ann, review="required")
    claude.done("1")
    assert run(ann, "@gemini=false").runs == 3
    assert task(ann).status == "review"
    ann.review("1", approve=True)
    assert run(ann, "@gemini=false").state == "finished"


def test_an_agent_that_fails_at_everything_does_not_block_everything(ann):
    add(ann, 4)
    log = run(ann, "@bot=echo unknown flag; exit 2", attempts=1)
    assert task(ann, "4").status == "todo"
    assert "@bot is disabled" in log.events[-1].text


@pytest.mark.parametrize("agent", ["no-such-program", f"echo '{LOGGED_OUT}'; exit 1"])
def test_an_agent_that_cannot_start_costs_no_attempt_and_others_go_on(ann, agent):
    add(ann)
    log = run(ann, f"@broken={agent}", "@bot=collab done")
    assert (log.state, log.runs, attempts(task(ann))) == ("finished", 2, 1)


def test_a_spent_quota_rests_one_agent_while_the_other_works(ann):
    add(ann, 2)
    log = run(ann, "@poor=echo Quota exceeded.; exit 75", "@bot=collab done", attempts=1)
    assert log.state == "finished"
    assert "@poor waits for 5 min 0 s." in told(log, "note")


def test_rate_limits_use_up_no_attempts(ann):
    add(ann)
    log = run(ann, "@bot=exit 75", attempts=1, backoff=0.01, max_iterations=4)
    assert (log.state, log.runs, task(ann).status, attempts(task(ann))) == ("limit", 4, "todo", 0)


def test_a_failed_test_that_mentions_a_rate_limit_is_a_failure(ann):
    add(ann)
    log = run(ann, "@bot=echo FAILED: got 429 Too Many Requests; exit 1", backoff=0.01, max_iterations=5)
    assert (log.state, log.runs, task(ann).status) == ("needs_person", 3, "blocked")


def test_a_hang_is_ended(ann):
    add(ann)
    run(ann, "@bot=sleep 60", timeout=0.05, attempts=1)
    assert "timed out" in task(ann).last("released").note


def test_an_agent_that_lingers_is_ended_and_its_work_counts(owner, repo, monkeypatch):
    monkeypatch.setattr(supervisor, "LINGER_SECONDS", 0)
    add(owner)
    assert run(owner, f"@bot={BUILD}; sleep 600").state == "finished"
    assert git(repo, "show", "collab/integration:TASK-001.txt") == "@bot"


def test_work_that_comes_back_to_a_resting_agent_goes_to_another(ann):
    add(ann, 2, review="required")
    ann.edit("2", assigned_to="@poor")
    ann.acting_as("@poor").done("1")
    with running(ann, "@poor=echo Quota exceeded.; exit 75", "@bot=collab done") as expect:
        expect("@poor waits")
        ann.review("1", approve=False, note="Again.")
        assert expect("starts").agent == "@bot"
