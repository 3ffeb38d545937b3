"""A runner in a second clone starts no work whose code is in the first."""

import shutil

import pytest

import collab
from collab.runner.options import RunSettings
from collab.runner.startup import preview
from collab.runner.supervisor import Supervisor

from support import git, needs_posix_shell

pytestmark = needs_posix_shell

BUILD = '@bot=ls > "$COLLAB_TASK.txt"; collab done'


def run(project, *agents, **options):
    return Supervisor(project, RunSettings(agents or [BUILD], max_time=300, **options)).run()


def second_clone(owner, repo):
    """After the first clone has built TASK-001: the same ledger, and the main branch alone."""
    run(owner, max_iterations=1)
    other = repo.with_name("other")
    git(repo.parent, "clone", "--no-local", "--single-branch", repo, other)
    shutil.copy(owner.path, other)
    return collab.Project(other / "COLLAB.md", "@ann")


@pytest.mark.parametrize("how", ["merge", "squash", "squash with a message of its own"])
def test_a_task_waits_until_the_code_of_its_prerequisite_has_come(owner, repo, how):
    owner.add([{"title": "Lib"}, {"title": "App", "depends_on": ["Lib"]}, {"title": "Docs"}])
    second = second_clone(owner, repo)
    other = second.path.parent
    assert [start.record.id for start in preview(second, RunSettings([BUILD]))[0]] == ["TASK-003"]
    log = run(second)
    assert (log.state, log.runs, second.ledger().find("2").status) == ("needs_person", 1, "todo")
    assert "TASK-002 needs the code of TASK-001" in log.events[-1].text

    git(other, "merge", "collab/integration")
    if how == "squash":
        git(repo, "merge", "--squash", "collab/integration")
        git(repo, "commit", "-m", "Add the library", "-m", "* TASK-001: Lib")
        git(other, "pull", "--no-rebase", "--no-edit")
    else:
        git(other, "fetch", "origin", "collab/integration")
        git(other, "merge", "--no-edit" if how == "merge" else "--squash", "FETCH_HEAD")
        git(other, "commit", "--allow-empty", "-m", "Take the work")
    assert run(second).state == "finished"
    assert "TASK-001.txt" in git(other, "show", "collab/integration:TASK-002.txt")


@pytest.mark.parametrize(
    "tasks",
    [
        [{"title": "Lib"}, {"title": "Epic", "depends_on": ["Lib"]}, {"title": "Part", "parent": "Epic"}],
        [{"title": "Lib", "parent": "Epic"}, {"title": "Epic"}],
        [{"title": "Lib"}, {"title": "App", "when": "TASK-001 is succeeded"}],
        [{"title": "Lib", "review": "required"}],
    ],
)
def test_whatever_builds_on_code_that_is_elsewhere_waits(owner, repo, tasks):
    owner.add(tasks)
    second = second_clone(owner, repo)
    second.register("@rev", roles=["reviewer"])
    log = run(second, BUILD, "@rev=false")
    assert (log.state, log.runs) == ("needs_person", 0)
    assert " clone" in log.events[-1].text


def test_a_later_phase_waits_for_the_code_of_an_earlier_one(owner, repo):
    (repo / "plan.md").write_text("# App\n\n## Phase 1: Base\n\n- [ ] Lib\n\n## Phase 2: Top\n\n- [ ] Screens\n")
    owner.plan(repo / "plan.md")
    log = run(second_clone(owner, repo))
    assert (log.state, log.runs) == ("needs_person", 0)
    assert "needs the code of TASK-001" in log.events[-1].text


def test_rework_without_the_earlier_branch_is_told_to_do_the_whole_task(owner, repo, tmp_path):
    owner.add("Lib", review="required")
    second = second_clone(owner, repo)
    for project, told in ((owner, False), (second, True)):
        project.review("1", approve=False, note="Rename it.")
        run(project, f"@bot=cat > {tmp_path}/prompt; collab done -n Renamed")
        assert ("Do the whole task" in (tmp_path / "prompt").read_text()) == told
