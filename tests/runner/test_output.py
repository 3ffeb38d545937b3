"""What programs print stays out of the ledger, and reaches those who need it from the local logs."""

import json
import shutil
import stat

import pytest

import collab
from collab.board.pages import page
from collab.runner import run_log

from support import cli, connect, git, needs_posix_shell
from support.runs import run
from support.toolset_clients import speaking

pytestmark = needs_posix_shell

BUILD = "@bot=echo $$ > work.txt; collab done -n $$"
PRINT = "echo hunter$((1 + 1))"
PROVIDER_ERROR = json.dumps({"type": "turn.failed", "error": {"message": "Rate limit for hunter2"}})


@pytest.fixture
def project(owner):
    owner.add("Login")
    return owner


@pytest.mark.parametrize(
    ("agent", "options", "line"),
    [
        (f"@bot={PRINT}; exit 3", {}, "released after a failed run: The run failed: it exited with code 3."),
        (
            f"@bot=collab comment 1 -n $$ > /dev/null; {PRINT}",
            {"max_iterations": 1},
            "released after an unfinished run",
        ),
        (BUILD, {"check": "PW=hunter2; echo $PW; false"}, "after a failed check: Merged with collab/integration, --ch"),
        (BUILD, {"prepare": f"{PRINT}; test ! -e work.txt", "check": "true"}, "--prepare exited with code 1."),
    ],
)
def test_the_ledger_says_what_failed_and_the_logs_what_was_printed(project, agent, options, line):
    run(project, agent, attempts=1, **options)
    assert line in project.path.read_text()
    assert "hunter2" not in project.path.read_text()
    assert [each.text for each in project.output("1")] == ["hunter2"]


@pytest.mark.parametrize(
    ("agent", "options"),
    [(f"@bot=echo '{PROVIDER_ERROR}'; exit 1", {}), (BUILD, {"prepare": f"{PRINT}; false"})],
)
def test_work_that_is_put_back_untried_quotes_no_program(project, agent, options):
    told = run(project, agent, max_iterations=1, **options)
    assert project.ledger().find("1").last("postponed")
    assert "hunter2" not in project.path.read_text()
    assert any("hunter2" in event.text for event in told.events)


@pytest.mark.parametrize(
    ("agent", "options"), [(BUILD, {"prepare": f"{PRINT}; exit 2"}), (f"@bot={PRINT}; exit 127", {})]
)
def test_a_failed_start_reaches_the_inbox_and_the_next_prompt(project, tmp_path, agent, options):
    run(project, agent, **options)
    assert "hunter2" not in project.path.read_text()
    assert [cli(*words).out.count("hunter2") for words in (["inbox"], ["show", "1"])] == [1, 1]
    (card,) = page(project, {"view": "home"}, [])["data"]["needs"]
    assert (card["raised"]["action"], card["output"][0]["text"]) == ("postponed", "hunter2")
    assert run(project, f"@bot=cat > {tmp_path}/prompt; collab done", attempts=1).state == "finished"
    assert "hunter2" in (tmp_path / "prompt").read_text()
    assert project.inbox() == []


def test_a_check_that_cannot_be_run_reaches_the_inbox(project):
    for _ in range(2):
        run(project, BUILD, check="hunter2", attempts=1)
    assert (project.path.read_text().count("Not merged"), "hunter2" in project.path.read_text()) == (1, False)
    assert [need.reason for need in project.inbox(personal=True)] == ["could not be merged by `collab run`"]
    assert "not found" in project.output("1")[0].text
    assert run(project, BUILD, check="true").state == "finished"


def test_a_failed_start_does_not_hide_the_crash_before_it(project):
    run(project, "@bot=echo crashed; exit 1", max_iterations=1)
    run(project, "@bot=echo not found; exit 127")
    assert [each.text for each in project.output("1")] == ["crashed", "not found"]


def test_an_error_of_git_stays_out_of_the_ledger(project, repo):
    git(repo, "branch", "collab/TASK-001/hunter2")
    run(project, BUILD, attempts=1)
    assert "hunter2" not in project.path.read_text()
    assert "collab/TASK-001/hunter2" in project.output("Q-1")[0].text


def test_a_conflict_reaches_the_author_and_not_the_ledger(project, repo):
    project.add("Search")
    wait = "until [ -e ../TASK-001 -a -e ../TASK-002 ]; do sleep 0.01; done"
    run(project, f"@bot=echo $COLLAB_TASK > hunter2; {wait}; collab done", parallel=2, max_iterations=2)
    assert "declined after a conflict" in project.path.read_text()
    assert "hunter2" not in project.path.read_text()
    (printed,) = project.output("1") + project.output("2")
    assert "Merge conflict in hunter2" in printed.text


def test_the_author_is_prompted_with_the_check_and_with_its_last_crash(project, tmp_path):
    run(project, BUILD, check=f"{PRINT}; false", max_iterations=1)
    run(project, "@bot=echo out of $((2 * 4)) GB; exit 1", max_iterations=1)
    run(project, "@bot=exit 75", max_iterations=1)
    assert run(project, f"@bot=cat > {tmp_path}/prompt; collab done").state == "finished"
    prompt = (tmp_path / "prompt").read_text()
    assert "hunter2" in prompt
    assert "out of 8 GB" in prompt
    assert project.output("1") == []


@pytest.mark.anyio
async def test_an_agent_in_a_window_gets_the_end_of_the_output(project):
    run(project, BUILD, check=f"seq -f '%0250g' 99; {PRINT}; false", max_iterations=1)
    async with connect(project.path, "@bot") as bot:
        for reply in (await bot.show(id="1"), await bot.claim(id="1"), await bot.next()):
            assert "hunter2" in reply
            assert len(reply) <= 8000


def test_a_person_sees_the_output_with_the_question(project):
    run(project, BUILD, check=f"{PRINT}; false", attempts=1)
    for words in (["inbox"], ["show", "Q-1"], ["show", "1"]):
        assert cli(*words).out.count("hunter2") == 1
    assert cli("show", "1", "--json").json["output"][0]["text"] == "hunter2"
    assert cli("inbox", "--json").json[0]["output"][0]["text"] == "hunter2"


def test_another_clone_says_that_it_lacks_the_log(project, repo, tmp_path, monkeypatch):
    run(project, BUILD, check=f"{PRINT}; false", attempts=1)
    (tmp_path / "other").mkdir()
    shutil.copy(project.path, tmp_path / "other")
    monkeypatch.chdir(tmp_path / "other")
    assert [each.text for each in collab.Project().output("1")] == [None]
    assert "The log of the failed check is not in this clone." in cli("inbox").out


def test_logs_are_private_and_stay_while_their_task_is_open(project, monkeypatch):
    monkeypatch.setattr(run_log, "KEPT_RUNS", 2)
    first = run(project, BUILD, check=f"{PRINT}; false", attempts=1).folder
    assert stat.S_IMODE(first.stat().st_mode) == 0o700
    later = [run(project, BUILD).folder for _ in range(3)]
    assert [folder.exists() for folder in (first, *later)] == [True, False, True, True]
    assert project.output("1")[0].text == "hunter2"
    project.edit("1", status="cancelled")
    run(project, BUILD)
    assert not first.exists()


@pytest.mark.anyio
async def test_other_systems_tools_get_the_end_of_the_output(project):
    run(project, BUILD, check=f"seq -f '%0250g' 99; {PRINT}; false", max_iterations=1)
    async with speaking("bridge", project.path) as bridge:
        assert "hunter2" in (await bridge.claim_next_task(agent_id="bot"))["output"]
    async with speaking("ai-collab", project.path, "@bot") as bot:
        assert "hunter2" in (await bot.get_task_status(taskId="TASK-001"))["output"]
