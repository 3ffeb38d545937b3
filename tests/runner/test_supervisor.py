"""The supervisor in this process, with agents that are lines for the shell."""

import json
import queue
import threading
import time
from contextlib import contextmanager

import pytest

import collab
from collab.rules.leases import attempts
from collab.rules.roles import Caller
from collab.runner import supervisor
from collab.runner.options import Options, read_agent_spec
from collab.runner.supervisor import Supervisor
from collab.store.files.lock import locked
from collab.store.local.name_locks import NameLocks

from support import cli, errors, git, hand_edit, needs_posix_shell, refused

pytestmark = needs_posix_shell

BUILD = 'echo "$COLLAB_AGENT" > "$COLLAB_TASK.txt"; collab done'
LOGGED_OUT = json.dumps({"type": "turn.failed", "error": {"message": "Not logged in"}})


def run(project, *agents, **options):
    return Supervisor(project, Options(agents, **{"max_time": 300} | options)).run()


@contextmanager
def running(project, *agents, **options):
    """Yields a function that waits for the next event with these words in it."""
    events = queue.SimpleQueue()
    boss = Supervisor(project, Options(agents, **options), events.put)
    thread = threading.Thread(target=boss.run)
    thread.start()

    def expect(words):
        while words not in (event := events.get(timeout=60)).text:
            assert event.kind != "ended", event.text
        return event

    try:
        yield expect
    finally:
        boss.interrupt()
        thread.join()


def edit_between_writes(project, old, new):
    """A hand edit that does not race with the supervisor; the store's own tests cover that race."""
    with locked(project.location.write_lock()):
        hand_edit(project.path, old, new)


def add(project, count=1, **values):
    project.add([{"title": title, **values} for title in ("Login", "Search", "Billing", "Export")[:count]])


def task(project, id="1"):
    return project.ledger().find(id)


def printed(project, id):
    return project.output(id)[0].text


def told(story, kind):
    return [event.text for event in story.events if event.kind == kind]


def test_no_agent_starts_without_work_for_it(ann, gemini, tmp_path):
    add(ann)
    story = run(ann, "@bot=collab done", "@gemini=touch started")
    assert (story.state, story.runs) == ("finished", 1)
    assert not (tmp_path / "started").exists()


def test_ledger_text_reaches_the_agent_as_text_and_it_gets_no_other_work(ann, tmp_path):
    title = "Fix $(touch a) `touch b`; touch c"
    ann.add([{"title": title, "description": '\'"; touch d; "'}, {"title": "Other"}])
    run(ann, "@bot=cat > prompt; collab claim 2 2> refusal; collab done; collab next > next", max_iterations=1)
    assert title in (tmp_path / "prompt").read_text()
    assert "not-started-for" in (tmp_path / "refusal").read_text()
    assert "Stop now" in (tmp_path / "next").read_text()
    assert not list(tmp_path.glob("[abcd]"))


UNTIL_STOP = "until grep -q STOP COLLAB.md; do sleep 0.05; done"


def test_what_the_prompt_showed_is_read_and_a_later_comment_is_not(ann, tmp_path):
    add(ann)
    ann.comment("1", "Use the standard library")
    with running(ann, f"@bot={UNTIL_STOP}; collab done 2> first; collab done") as expect:
        expect("starts to build")
        ann.comment("1", "STOP, no regex")
        expect("completed TASK-001")
    assert "STOP, no regex" in (tmp_path / "first").read_text()
    assert "standard library" not in (tmp_path / "first").read_text()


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
    story = run(ann, "@bot=echo cannot use $SOME_API_KEY")
    assert (story.state, story.runs, task(ann).status) == ("needs_person", 3, "blocked")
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
    story = run(ann, "@bot=echo unknown flag; exit 2", attempts=1)
    assert task(ann, "4").status == "todo"
    assert "@bot is out" in story.events[-1].text


@pytest.mark.parametrize("agent", ["no-such-program", f"echo '{LOGGED_OUT}'; exit 1"])
def test_an_agent_that_cannot_start_costs_no_attempt_and_others_go_on(ann, agent):
    add(ann)
    story = run(ann, f"@broken={agent}", "@bot=collab done")
    assert (story.state, story.runs, attempts(task(ann))) == ("finished", 2, 1)


def test_a_spent_quota_rests_one_agent_while_the_other_works(ann):
    add(ann, 2)
    story = run(ann, "@poor=echo Quota exceeded.; exit 75", "@bot=collab done", attempts=1)
    assert story.state == "finished"
    assert "@poor rests for 5 min 0 s." in told(story, "note")


def test_rate_limits_use_up_no_attempts(ann):
    add(ann)
    story = run(ann, "@bot=exit 75", attempts=1, backoff=0.01, max_iterations=4)
    assert (story.state, story.runs, task(ann).status, attempts(task(ann))) == ("limit", 4, "todo", 0)


def test_a_failed_test_that_mentions_a_rate_limit_is_a_failure(ann):
    add(ann)
    story = run(ann, "@bot=echo FAILED: got 429 Too Many Requests; exit 1", backoff=0.01, max_iterations=5)
    assert (story.state, story.runs, task(ann).status) == ("needs_person", 3, "blocked")


def test_a_hang_is_ended(ann):
    add(ann)
    run(ann, "@bot=sleep 60", timeout=0.05, attempts=1)
    assert "timed out" in task(ann).last("released").note


def test_the_time_limit_releases_what_is_under_way(ann):
    add(ann)
    assert run(ann, "@bot=sleep 60", max_time=0.2).state == "limit"
    assert (task(ann).status, attempts(task(ann))) == ("todo", 0)


def test_an_agent_that_lingers_is_ended_and_its_work_counts(owner, repo, monkeypatch):
    monkeypatch.setattr(supervisor, "LINGER_SECONDS", 0)
    add(owner)
    assert run(owner, f"@bot={BUILD}; sleep 600").state == "finished"
    assert git(repo, "show", "collab/integration:TASK-001.txt") == "@bot"


def test_a_task_that_a_person_takes_back_stops_its_agent(ann):
    add(ann)
    with running(ann, "@bot=sleep 600") as expect:
        expect("starts")
        ann.edit("1", status="cancelled", force=True)
        expect("no longer holds")
        assert expect("finished").state == "finished"


@pytest.mark.parametrize("then", ["collab done", "exit 1"])
def test_work_goes_on_when_git_moves_its_claim_out_of_the_file(owner, repo, tmp_path, then):
    add(owner)
    git(repo, "commit", "-am", "Plan")
    wait = f"until [ -e {tmp_path}/go ]; do sleep 0.02; done"
    with running(owner, f"@bot=if [ -e once ]; then collab done; else touch once; {wait}; {then}; fi") as expect:
        expect("starts")
        with locked(owner.location.write_lock()):
            git(repo, "stash")
        (tmp_path / "go").touch()
        expect("@bot submitted")
        expect("is on collab/integration")
    assert git(repo, "show", "collab/integration:once") == ""


def test_the_lease_is_kept_alive(ann, clock, codex):
    add(ann)
    with running(ann, "@bot=sleep 600") as expect:
        expect("starts")
        for _ in range(3):
            before = task(ann).lease
            clock.advance(hours=1)
            ann.comment("1", f"At {clock()}")
            deadline = time.monotonic() + 30
            while task(ann).lease == before and time.monotonic() < deadline:
                time.sleep(0.01)
        assert codex.next().record is None


def test_watch_waits_for_work_and_pause_holds_it(ann):
    with running(ann, "@bot=collab done", watch=True) as expect:
        expect("no tasks yet")
        ann.pause()
        add(ann)
        expect("paused")
        assert task(ann).status == "todo"
        ann.resume()
        expect("completed TASK-001")


def test_a_damaged_ledger_is_waited_for(ann):
    with running(ann, "@bot=collab done", watch=True) as expect:
        expect("no tasks yet")
        edit_between_writes(ann, "collab: 1", "collab: 99")
        expect("cannot be used")
        edit_between_writes(ann, "collab: 99", "collab: 1")
        add(ann)
        expect("completed TASK-001")


@pytest.mark.parametrize(("parallel", "most"), [(None, 2), (1, 1), (3, 3)])
def test_parallel_is_the_number_of_runs_at_a_time(ann, parallel, most):
    add(ann, 4)
    story = run(ann, "@ada=exit 75", "@bob=exit 75", parallel=parallel, max_iterations=4, backoff=0.001)
    steps = [{"started": 1, "postponed": -1}.get(event.kind, 0) for event in story.events]
    assert max(sum(steps[:end]) for end in range(len(steps))) == most


def test_a_window_and_a_run_of_one_name_never_share_a_task(ann):
    add(ann, 2)
    early, late = NameLocks(ann.location), NameLocks(ann.location)
    ann.with_session(ann.session.seated(early, Caller("@bot"))).next()
    with running(ann, "@bot=sleep 600") as expect:
        expect("@bot-2 starts to build TASK-002")
        assert ann.with_session(ann.session.seated(late, Caller("@bot"))).next().record is None
    early.close()
    late.close()


@pytest.mark.parametrize(
    ("setup", "reason"),
    [
        (lambda ann: ann.claim("1"), "TASK-001 (@ann)"),
        (lambda ann: ann.acting_as("@bot").claim("1"), "claimed outside this run"),
        (lambda ann: ann.edit("1", assigned_to="@other"), "No agent of this run"),
        (lambda ann: ann.edit("1", needs_approval=["spend_money"]), "approval"),
        (lambda ann: ann.pause(), "paused"),
    ],
)
def test_it_says_why_a_person_is_needed(ann, setup, reason):
    add(ann)
    setup(ann)
    story = run(ann, "@bot=false")
    assert (story.state, story.runs) == ("needs_person", 0)
    assert reason in story.events[-1].text


def test_it_waits_for_an_agent_outside_the_run(ann, claude):
    ann.add([{"title": "Login"}, {"title": "Search", "depends_on": ["Login"]}])
    claude.next()
    with running(ann, "@bot=collab done") as expect:
        expect("outside this run")
        claude.done()
        expect("completed TASK-002")


def test_the_reviewer_sees_all_the_work_and_the_author_gets_it_back(owner, repo):
    owner.register("@lead", roles=["cto"])
    add(owner, review="required")
    author = "collab done; sleep 0.2; echo round >> work.txt"
    lead = """test "$(git show HEAD:work.txt | wc -l)" -eq 2 && V=--approve; collab review 1 ${V:---changes} -n "$$" """
    story = run(owner, f"@bot={author}", f"@lead={lead}", prepare="echo $COLLAB_TASK >> ready.txt")
    assert (story.state, story.runs) == ("finished", 4)
    assert git(repo, "diff", "--name-only", "main", "collab/integration") == "work.txt"


def test_work_sent_back_to_an_agent_that_is_not_there_goes_to_another(owner):
    add(owner, review="required")
    run(owner, f"@ada={BUILD}")
    owner.review("1", approve=False, note="Again.")
    run(owner, f"@bob={BUILD}")
    assert task(owner).last("submitted").by == "@bob"


def test_a_check_that_never_passes_blocks_the_task_and_keeps_the_work(owner, repo):
    add(owner)
    story = run(owner, f"@bot={BUILD} -n $$", check="echo 2 tests failed; false", attempts=2)
    assert (story.state, story.runs, task(owner).status) == ("needs_person", 2, "blocked")
    assert printed(owner, "Q-1") == "2 tests failed"
    assert git(repo, "rev-parse", "collab/integration") == git(repo, "rev-parse", "main")
    assert git(repo, "show", "collab/TASK-001:TASK-001.txt") == "@bot"


def test_a_failed_preparation_starts_no_agent_and_blocks_no_task(owner, tmp_path):
    add(owner)
    story = run(owner, f"@bot=touch {tmp_path}/started", prepare="echo no network; exit 1", attempts=2)
    assert (story.state, story.runs, task(owner).status) == ("needs_person", 2, "todo")
    assert "no network" in story.events[-1].text
    assert not (tmp_path / "started").exists()


def test_an_author_who_broke_the_preparation_can_mend_it(owner):
    owner.add([{"title": "Login"}])
    agent = "@bot=if grep -q 'could not be readied'; then rm bad; collab done; else touch bad; fi"
    run(owner, agent, max_iterations=1)
    assert run(owner, agent, prepare="test ! -f bad").state == "finished"


def test_a_mistyped_check_is_not_blamed_on_the_agent(owner):
    add(owner)
    story = run(owner, f"@bot={BUILD}", check="npmm test")
    assert (story.state, story.runs) == ("needs_person", 1)
    assert "npmm" in story.events[-1].text
    story = run(owner, f"@bot={BUILD}", check="true")
    assert (story.state, story.runs) == ("finished", 0)


def test_it_names_the_reviewer_who_is_not_in_the_run(ann, gemini):
    add(ann, review="required")
    assert "add @gemini with --agent" in run(ann, "@bot=collab done").events[-1].text


def test_what_a_reviewer_changes_is_kept_but_not_merged(owner, repo):
    owner.register("@rev", roles=["reviewer"])
    add(owner, review="required")
    reviewer = '@rev=echo unreviewed > "$COLLAB_TASK.txt"; collab review "$COLLAB_TASK" --approve'
    assert run(owner, f"@bot={BUILD}", reviewer).state == "finished"
    assert git(repo, "show", "collab/integration:TASK-001.txt") == "@bot"
    aside = git(repo, "branch", "--list", "collab/TASK-001-review-*").strip()
    assert git(repo, "show", f"{aside}:TASK-001.txt") == "unreviewed"


def test_the_users_checkout_is_left_as_it_was(owner, repo):
    add(owner)
    (repo / "draft.txt").write_text("mine")
    git(repo, "add", "draft.txt")
    before = git(repo, "status", "--porcelain", "--branch")
    assert run(owner, f"@bot={BUILD}").state == "finished"
    assert git(repo, "status", "--porcelain", "--branch") == before


def test_nothing_is_merged_while_the_user_is_on_the_integration_branch(owner, repo):
    add(owner)
    story = run(owner, f"@bot=git -C {repo} switch -q collab/integration; {BUILD}")
    assert (story.state, task(owner).status) == ("needs_person", "review")
    git(repo, "switch", "main")
    assert run(owner, "@bot=false").state == "finished"


def test_only_one_supervisor_works_on_a_ledger(ann):
    with running(ann, "@bot=true", watch=True) as expect:
        expect("no tasks yet")
        with refused("already-running"):
            run(ann, "@other=true")
        assert cli("run", "--status", "--json").json["state"] == "running"


def test_a_dry_run_changes_nothing(owner, repo):
    add(owner, 2)
    before = owner.path.read_bytes()
    rows = cli("run", "--dry-run", "--json", "--agent", "@bot=touch ran", "--parallel", 3).json["agents"]
    assert [(row["task"], row["branch"]) for row in rows] == [(id, f"collab/{id}") for id in ("TASK-001", "TASK-002")]
    assert owner.path.read_bytes() == before
    assert git(repo, "branch") == "* main"


def test_the_command_tells_the_story_with_costs(owner):
    add(owner)
    result = json.dumps({"type": "result", "total_cost_usd": 1.25})
    assert cli("run", "--status").code == 3
    assert cli("run", "--save", "--agent", f"@bot={BUILD}; echo '{result}'").code == 0
    done = cli("run")
    assert done.code == 0
    assert "$1.25]" in done.out
    assert "git merge collab/integration" in done.out
    assert set(done.out.splitlines()) <= set(cli("run", "--status").out.splitlines())
    owner.add([{"title": "Search"}])
    assert cli("run", "--agent", "@bot=false").code == 4


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        (["--agent", "@bot"], "bad-agent"),
        (["--agent", "./agent.sh"], "bad-agent"),
        (["--agent", "@bot=a", "--agent", "@Bot=b"], "bad-agent"),
        (["--agent", "@ann=true"], "person-name"),
        (["--agent", "@bot=true", "--check", "true"], "no-repository"),
        (["--agent", "@bot=true", "--timeout", "soon"], "usage"),
        ([], "no-agents"),
    ],
)
def test_bad_options_are_refused(path, arguments, code):
    assert cli("run", "--json", *arguments).json["error"]["code"] == code


def test_a_repository_without_a_commit_is_refused(tmp_path):
    git(tmp_path, "init")
    collab.init()
    assert cli("run", "--json", "--agent", "@bot=true").json["error"]["code"] == "no-commit"


def test_how_agents_are_named():
    assert read_agent_spec("Claude")[:2] == ("@claude", "claude")
    assert read_agent_spec("@lead = codex: --model 'a b'")[:3] == ("@lead", "codex", ("--model", "a b"))
    assert read_agent_spec("@bot=claude -p --x=1").command == "claude -p --x=1"


def test_work_that_is_reported_as_failed_is_kept_apart(owner, repo):
    add(owner)
    story = run(owner, f"@bot={BUILD} --outcome failed", check="false")
    assert (story.state, task(owner).outcome, task(owner).last("merged")) == ("finished", "failed", None)
    assert told(story, "failed") == ["@bot reported that the work on TASK-001 failed"]
    assert story.events[-1].text.endswith("TASK-001 failed.")
    assert told(story, "merged") == told(story, "passed") == []
    assert "merged" not in cli("run", "--status").out
    assert git(repo, "diff", "--name-only", "collab/integration", "collab/TASK-001") == "TASK-001.txt"


def test_failed_work_that_a_reviewer_accepts_is_not_merged(owner, repo):
    owner.register("@rev", roles=["reviewer"])
    add(owner, review="required")
    story = run(owner, "@bot=collab done --outcome failed", "@rev=collab review 1 --approve")
    assert (story.state, task(owner).status, task(owner).last("merged")) == ("finished", "done", None)
    assert told(story, "failed")[-1] == "@rev accepted that the work on TASK-001 failed"
    assert not list(repo.glob(".collab/worktrees/*"))


def test_the_report_counts_checks_conflicts_and_reviews_apart(owner):
    add(owner, review="required")
    owner.acting_as("@ada").done("1")
    owner.review("1", approve=False, note="Merged with collab/integration, --check exited with code 1.")
    owner.edit("1", status="cancelled", force=True)
    owner.add([{"title": "Search"}, {"title": "Billing"}])
    clashing = 'echo "$COLLAB_TASK" > same.txt; until [ -e ../TASK-002 -a -e ../TASK-003 ]; do sleep 0.01; done'
    run(owner, f"@bot={clashing}; collab done", parallel=2, max_iterations=2)
    run(owner, "@bot=echo both > same.txt; collab done -n $$", check="false", attempts=2)
    assert "1 sent back by a reviewer, 2 by a failed check, 1 by a merge conflict." in owner.report()


def test_work_whose_branch_is_missing_is_not_called_done(owner, repo):
    add(owner, review="required")
    run(owner, f"@bot={BUILD}")
    git(repo, "branch", "--move", "collab/TASK-001", "elsewhere")
    owner.review("1", approve=True)
    story = run(owner, "@bot=false")
    assert (story.state, task(owner).status) == ("needs_person", "review")
    assert "collab/TASK-001 is not in this clone" in story.events[-1].text


def test_a_task_that_is_broken_by_hand_holds_up_no_other(ann, tmp_path):
    ann.add([{"title": "Login", "priority": "high"}, {"title": "Search"}])
    agent = "@bot=while [ ! -f go ]; do sleep 0.01; done; collab done"
    with running(ann, agent, watch=True) as expect:
        expect("starts")
        edit_between_writes(ann, "priority: high", "priority: hihg")
        (tmp_path / "go").touch()
        expect("completed TASK-002")
        edit_between_writes(ann, "priority: hihg", "priority: high")
        expect("completed TASK-001")


def test_work_that_comes_back_to_a_resting_agent_goes_to_another(ann):
    add(ann, 2, review="required")
    ann.edit("2", assigned_to="@poor")
    ann.acting_as("@poor").done("1")
    with running(ann, "@poor=echo Quota exceeded.; exit 75", "@bot=collab done") as expect:
        expect("@poor rests")
        ann.review("1", approve=False, note="Again.")
        assert expect("starts").agent == "@bot"


def test_a_mission_is_planned_built_and_closed_on_the_merged_code(owner, repo):
    owner.register("@lead", roles=["cto"])
    owner.start("Ship it", criteria=["the file exists"])
    plan = 'collab add Login --mission "$COLLAB_TASK"'
    lead = f'if [ "$COLLAB_WORK" = plan ]; then {plan}; else test -f TASK-001.txt && collab done --check all; fi'
    story = run(owner, f"@bot=mkdir __pycache__; touch __pycache__/a.pyc; {BUILD}", f"@lead={lead}")
    assert (story.state, story.runs) == ("finished", 3)
    assert git(repo, "diff", "--name-only", "main", "collab/integration") == "TASK-001.txt"
    assert not list(repo.glob(".collab/worktrees/*"))


def test_a_token_that_an_agent_prints_is_masked_in_its_output(ann):
    add(ann)
    assert run(ann, f"@bot=echo got collab_{'ab' * 32}", attempts=1).state == "needs_person"
    assert printed(ann, "Q-1") == "got [token]"
