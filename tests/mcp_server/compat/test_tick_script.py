"""Scripts written for Tick's command line run with Collab's."""

import io
import shlex
import sys
from pathlib import Path
from subprocess import PIPE, Popen

import collab

from support import COLLAB, cli, errors, git

SCRIPT = Path(__file__).with_name("tick_script.sh")


def test_a_script_written_for_tick_runs_with_collab_in_its_place(tmp_path, monkeypatch):
    """In this process, as a hundred starts would take seconds."""
    git(tmp_path, "init", "--bare", "origin.git")
    git(tmp_path, "clone", "origin.git", "shop")
    monkeypatch.chdir(tmp_path / "shop")
    last = None
    for line in SCRIPT.read_text().splitlines():
        match shlex.split(line, comments=True):
            case ["expect", text]:
                assert text in last.out, last
            case ["printf", "--", text, ">", file]:
                Path(file).write_text(text.replace("\\n", "\n"))
            case ["tick", *arguments]:
                piped = arguments[-2:-1] == ["<"]
                given = Path(arguments[-1]).read_bytes() if piped else b""
                monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(given)))
                last = cli(*(arguments[:-2] if piped else arguments))
                assert last.code == 0, (line, last)
            case other:
                assert not other
    assert not errors(collab.Project())
    committed = git(tmp_path / "origin.git", "ls-tree", "--name-only", "main").split()
    assert committed == ["COLLAB.archive.md", "COLLAB.md"]


def test_commit_is_off_unless_asked_for_and_takes_the_ledger_alone(repo):
    (repo / "staged.txt").write_text("mine")
    git(repo, "add", "staged.txt")
    cli("add", "One")
    assert git(repo, "rev-list", "--count", "HEAD") == "1"
    cli("add", "Two", "--commit")
    assert git(repo, "show", "--name-only", "--format=").split() == ["COLLAB.md"]


def test_skip_workflow_skips_no_gate(ann):
    ann.add("Reviewed", review="required")
    ann.add("Deploy", needs_approval=["publish_or_deploy"])
    assert [cli("done", id, "@bot", "--skip-workflow").code for id in "12"] == [0, 1]
    assert [task.status for task in ann.list().records] == ["review", "todo"]


def test_watch_takes_an_interval_and_a_filter(ann):
    with Popen([COLLAB, "watch", "-i", "0.05", "-f", "done"], stdout=PIPE, stderr=PIPE, text=True) as watch:
        try:
            watch.stderr.readline()
            ann.add("Passed over")
            ann.done(ann.add("Shown").record.id)
            assert "TASK-002" in watch.stdout.readline()
        finally:
            watch.terminate()


def test_the_filters_of_list_narrow_each_other(ann):
    ann.add([{"title": "Free"}, {"title": "Waits", "depends_on": ["Free"]}, {"title": "Stuck"}])
    ann.edit("3", status="blocked", note="No key")
    assert cli("list", "-b", "-f", "ids").out.split() == ["TASK-002", "TASK-003"]
    assert cli("list", "-b", "-s", "todo", "-f", "ids").out.split() == ["TASK-002"]
    assert cli("list", "--ready", "-s", "blocked", "-f", "ids").out.split() == []
