"""How a run prepares, checks, reviews and merges an agent's work."""

from support import cli, git, needs_posix_shell
from support.runs import BUILD, add, printed, run, task, told

pytestmark = needs_posix_shell


def test_the_reviewer_sees_all_the_work_and_the_author_gets_it_back(owner, repo):
    owner.register("@lead", roles=["cto"])
    add(owner, review="required")
    author = "collab done; sleep 0.2; echo round >> work.txt"
    lead = """test "$(git show HEAD:work.txt | wc -l)" -eq 2 && V=--approve; collab review 1 ${V:---changes} -n "$$" """
    log = run(owner, f"@bot={author}", f"@lead={lead}", prepare="echo $COLLAB_TASK >> ready.txt")
    assert (log.state, log.runs) == ("finished", 4)
    assert git(repo, "diff", "--name-only", "main", "collab/integration") == "work.txt"


def test_work_sent_back_to_an_agent_that_is_not_there_goes_to_another(owner):
    add(owner, review="required")
    run(owner, f"@ada={BUILD}")
    owner.review("1", approve=False, note="Again.")
    run(owner, f"@bob={BUILD}")
    assert task(owner).last("submitted").by == "@bob"


def test_a_check_that_never_passes_blocks_the_task_and_keeps_the_work(owner, repo):
    add(owner)
    log = run(owner, f"@bot={BUILD} -n $$", check="echo 2 tests failed; false", attempts=2)
    assert (log.state, log.runs, task(owner).status) == ("needs_person", 2, "blocked")
    assert printed(owner, "Q-1") == "2 tests failed"
    assert git(repo, "rev-parse", "collab/integration") == git(repo, "rev-parse", "main")
    assert git(repo, "show", "collab/TASK-001:TASK-001.txt") == "@bot"


def test_a_failed_preparation_starts_no_agent_and_blocks_no_task(owner, tmp_path):
    add(owner)
    log = run(owner, f"@bot=touch {tmp_path}/started", prepare="echo no network; exit 1", attempts=2)
    assert (log.state, log.runs, task(owner).status) == ("needs_person", 2, "todo")
    assert "no network" in log.events[-1].text
    assert not (tmp_path / "started").exists()


def test_an_author_who_broke_the_preparation_can_mend_it(owner):
    owner.add([{"title": "Login"}])
    agent = "@bot=if grep -q 'could not be prepared'; then rm bad; collab done; else touch bad; fi"
    run(owner, agent, max_iterations=1)
    assert run(owner, agent, prepare="test ! -f bad").state == "finished"


def test_a_mistyped_check_is_not_blamed_on_the_agent(owner):
    add(owner)
    log = run(owner, f"@bot={BUILD}", check="npmm test")
    assert (log.state, log.runs) == ("needs_person", 1)
    assert "npmm" in log.events[-1].text
    log = run(owner, f"@bot={BUILD}", check="true")
    assert (log.state, log.runs) == ("finished", 0)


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
    log = run(owner, f"@bot=git -C {repo} switch -q collab/integration; {BUILD}")
    assert (log.state, task(owner).status) == ("needs_person", "review")
    git(repo, "switch", "main")
    assert run(owner, "@bot=false").state == "finished"


def test_work_that_is_reported_as_failed_is_kept_apart(owner, repo):
    add(owner)
    log = run(owner, f"@bot={BUILD} --outcome failed", check="false")
    assert (log.state, task(owner).outcome, task(owner).last("merged")) == ("finished", "failed", None)
    assert told(log, "failed") == ["@bot reported that the work on TASK-001 failed"]
    assert log.events[-1].text.endswith("TASK-001 failed.")
    assert told(log, "merged") == told(log, "passed") == []
    assert "merged" not in cli("run", "--status").out
    assert git(repo, "diff", "--name-only", "collab/integration", "collab/TASK-001") == "TASK-001.txt"


def test_failed_work_that_a_reviewer_accepts_is_not_merged(owner, repo):
    owner.register("@rev", roles=["reviewer"])
    add(owner, review="required")
    log = run(owner, "@bot=collab done --outcome failed", "@rev=collab review 1 --approve")
    assert (log.state, task(owner).status, task(owner).last("merged")) == ("finished", "done", None)
    assert told(log, "failed")[-1] == "@rev accepted that the work on TASK-001 failed"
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
    log = run(owner, "@bot=false")
    assert (log.state, task(owner).status) == ("needs_person", "review")
    assert "collab/TASK-001 is not in this clone" in log.events[-1].text


def test_a_mission_is_planned_built_and_closed_on_the_merged_code(owner, repo):
    owner.register("@lead", roles=["cto"])
    owner.start("Ship it", criteria=["the file exists"])
    plan = 'collab add Login --mission "$COLLAB_TASK"'
    lead = f'if [ "$COLLAB_WORK" = plan ]; then {plan}; else test -f TASK-001.txt && collab done --check all; fi'
    log = run(owner, f"@bot=mkdir __pycache__; touch __pycache__/a.pyc; {BUILD}", f"@lead={lead}")
    assert (log.state, log.runs) == ("finished", 3)
    assert git(repo, "diff", "--name-only", "main", "collab/integration") == "TASK-001.txt"
    assert not list(repo.glob(".collab/worktrees/*"))
