"""A whole run, in which a scripted team builds a program through crashes, hangs and conflicts."""

import itertools
import subprocess
import sys
import threading
import time
from types import SimpleNamespace

import pytest

from collab.runner import jobs
from collab.runner.options import RunSettings
from collab.runner.supervisor import Supervisor

from support import calculator_team, errors, git, shell_line

TESTS = shell_line(sys.executable, "-BSc", "import glob, runpy; [runpy.run_path(p) for p in glob.glob('tests/*.py')]")


def printed(project, *ids):
    """The output behind every history line of these tasks."""
    ledger = project.ledger()
    lines = [(task, entry) for task in map(ledger.find, ids) for entry in task.history]
    return "\n".join(each.text for task, entry in lines for each in project.output(task, entry))


@pytest.mark.slow
def test_a_team_builds_a_program_through_every_mishap(owner, repo, tmp_path, monkeypatch):
    monkeypatch.setenv("MARKS", str(tmp_path))
    owner.register("@lead", roles=["cto"])
    ids = {name: f"TASK-{number:03}" for number, name in enumerate(calculator_team.PIECES, 1)}
    owner.add(
        [
            {"id": ids[name], "title": f"Write the {name}", "depends_on": [ids[need] for need in piece.needs]}
            | {"review": "required" if name in ("roots", "formatter", "command") else None}
            for name, piece in calculator_team.PIECES.items()
        ]
    )
    start = git(repo, "rev-parse", "HEAD")

    # Only the hung run's clock jumps: a short time-out for all would fail on a busy machine.
    def monotonic():
        thread = threading.current_thread()
        if ids["nodes"] in thread.name and (tmp_path / "hang").exists() and not hung:
            hung[thread] = itertools.count(7200, 7200)
        return time.monotonic() + (next(hung[thread]) if thread in hung else 0)

    hung = {}
    monkeypatch.setattr(jobs, "time", SimpleNamespace(time=time.time, monotonic=monotonic))
    agent = shell_line(sys.executable, calculator_team.__file__)
    options = RunSettings(
        [f"@{name}={agent}" for name in ("ada", "bob", "lead")], check=TESTS, parallel=4, max_time=600
    )
    log = Supervisor(owner, options).run()

    assert log.state == "finished", [event.text for event in log.events]
    notes = {name: "\n".join(entry.note for entry in owner.ledger().find(id).history) for name, id in ids.items()}
    assert "MemoryError: the agent crashed" in printed(owner, ids["lexer"])
    assert "timed out" in notes["nodes"]
    assert "Put back: rate limit" in notes["parser"]
    assert "CONFLICT (content): Merge conflict in calc/table.py" in printed(owner, ids["operators"], ids["roots"])
    assert "AssertionError" in printed(owner, ids["formatter"])
    assert not any(word in owner.path.read_text("utf-8") for word in ("MemoryError", "CONFLICT", "AssertionError"))
    assert not errors(owner)

    assert git(repo, "rev-parse", "HEAD") == start
    assert git(repo, "status", "--porcelain") == "M COLLAB.md"
    assert git(repo, "branch", "--format=%(refname:short)").split() == ["collab/integration", "main"]
    git(tmp_path, "clone", "--branch", "collab/integration", repo, "result")
    assert len(list(tmp_path.glob("result/tests/*.py"))) == 12
    subprocess.run(TESTS, shell=True, cwd=tmp_path / "result", check=True)
    program = [sys.executable, "-m", "calc.command", "sqrt(dozen * 3) + 2 * (4 - 1)"]
    assert subprocess.check_output(program, cwd=tmp_path / "result", text=True) == "12\n"
