"""A run goes on whatever a person does with git meanwhile. Here the agent's command plays the person too."""

import shlex

from collab.runner.options import RunSettings
from collab.runner.supervisor import Supervisor
from collab.store.integration_branch import INTEGRATION

from support import git, needs_posix_shell

pytestmark = needs_posix_shell

BUILD = 'echo built > "$COLLAB_TASK.txt"'


def run(owner, command):
    Supervisor(owner, RunSettings([f"@bot={command}"], max_time=300)).run()


def test_a_switch_to_an_older_branch_stops_no_work_and_the_file_is_up_to_date_at_the_end(repo, owner):
    git(repo, "branch", "older")
    owner.add(tasks=[{"title": "Roof"}, {"title": "Wall"}])
    git(repo, "commit", "-am", "Plan")
    switch = f"git -C {shlex.quote(str(repo))} switch --discard-changes older"
    run(owner, f"{switch} && {BUILD} && collab done && {switch}")
    assert (repo / "COLLAB.md").read_text("utf-8").count("- status: done") == 2
    assert git(repo, "branch", "--show-current") == "older"
    assert {"TASK-001.txt", "TASK-002.txt"} <= set(git(repo, "ls-tree", "--name-only", INTEGRATION).split())


def test_a_report_is_taken_while_a_rebase_is_stopped(tmp_path, repo, owner):
    owner.add("Roof")
    git(repo, "commit", "-am", "Plan")
    starts = tmp_path / "starts"
    stop = f"git -C {shlex.quote(str(repo))} rebase --autostash --exec false HEAD~1"
    run(owner, f"echo started >> {shlex.quote(str(starts))}; {stop}; {BUILD} && collab done")
    assert "rebase in progress" in git(repo, "status")
    assert (starts.read_text(), owner.ledger().find("1").status) == ("started\n", "done")
    assert git(repo, "show", f"{INTEGRATION}:TASK-001.txt") == "built"
    git(repo, "rebase", "--continue")
    owner.list()
    assert "- status: done" in (repo / "COLLAB.md").read_text("utf-8")
