"""When a run starts an agent, what it tells it, and when it waits or stops."""

import json
import time

import pytest

from collab.rules.leases import attempts
from collab.rules.roles import Caller
from collab.store.files.lock import locked
from collab.store.local.name_locks import NameLocks

from support import cli, git, needs_posix_shell
from support.runs import BUILD, add, edit_between_writes, printed, run, running, task

pytestmark = needs_posix_shell


def test_no_agent_starts_without_work_for_it(ann, gemini, tmp_path):
    add(ann)
    log = run(ann, "@bot=collab done", "@gemini=touch started")
    assert (log.state, log.runs) == ("finished", 1)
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


def test_the_time_limit_releases_what_is_under_way(ann):
    add(ann)
    assert run(ann, "@bot=sleep 60", max_time=0.2).state == "limit"
    assert (task(ann).status, attempts(task(ann))) == ("todo", 0)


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
    log = run(ann, "@ada=exit 75", "@bob=exit 75", parallel=parallel, max_iterations=4, backoff=0.001)
    steps = [{"started": 1, "postponed": -1}.get(event.kind, 0) for event in log.events]
    assert max(sum(steps[:end]) for end in range(len(steps))) == most


def test_a_window_and_a_run_of_one_name_never_share_a_task(ann):
    add(ann, 2)
    early, late = NameLocks(ann.location), NameLocks(ann.location)
    ann.with_session(ann.session.with_name_lock(early, Caller("@bot"))).next()
    with running(ann, "@bot=sleep 600") as expect:
        expect("@bot-2 starts to build TASK-002")
        assert ann.with_session(ann.session.with_name_lock(late, Caller("@bot"))).next().record is None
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
    log = run(ann, "@bot=false")
    assert (log.state, log.runs) == ("needs_person", 0)
    assert reason in log.events[-1].text


def test_it_waits_for_an_agent_outside_the_run(ann, claude):
    ann.add([{"title": "Login"}, {"title": "Search", "depends_on": ["Login"]}])
    claude.next()
    with running(ann, "@bot=collab done") as expect:
        expect("outside this run")
        claude.done()
        expect("completed TASK-002")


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


def test_a_token_that_an_agent_prints_is_masked_in_its_output(ann):
    add(ann)
    assert run(ann, f"@bot=echo got collab_{'ab' * 32}", attempts=1).state == "needs_person"
    assert printed(ann, "Q-1") == "got [token]"
