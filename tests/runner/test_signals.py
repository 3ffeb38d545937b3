"""The real command, interrupted and killed."""

import signal
import subprocess
import sys
import time

import psutil
import pytest

from collab.rules.leases import attempts

from support import COLLAB, cli, git, has_ended, shell_line

WINDOWS = sys.platform == "win32"

HARD_TO_END = """
import os, pathlib, sys, time
pathlib.Path("work.txt").write_bytes(b"half\\n")
if hasattr(os, "setpgrp"):
    os.setpgrp()
pathlib.Path(sys.argv[1]).write_text(f"{os.getppid()} {os.getpid()}\\n")
time.sleep(600)
"""
SUCCESSOR = """
import contextlib, os, sys, collab, psutil
with contextlib.suppress(psutil.NoSuchProcess):
    earlier = psutil.Process(int(sys.argv[1]))
    assert earlier.status() == "zombie" or earlier.create_time() > float(sys.argv[2])
with open("work.txt", "ab") as work:
    work.write(b"whole\\n")
collab.Project().done(os.environ["COLLAB_TASK"])
"""


def agent(folder, code, *arguments):
    (script := folder / "agent.py").write_text(code)
    return shell_line(sys.executable, script, *arguments)


def wait_until(condition, boss=None):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline and (boss is None or boss.poll() is None)
        time.sleep(0.01)


@pytest.fixture
def at_work(owner, tmp_path):
    """A supervisor, its agent's shell, and in that a process that has written a file and is hard to end."""
    owner.add([{"title": "Login"}])
    pid = tmp_path / "pid"
    line = agent(tmp_path, HARD_TO_END, pid) + ("" if WINDOWS else " & wait")
    with subprocess.Popen([COLLAB, "run", "--agent", f"@bot={line}"], stdout=subprocess.PIPE) as boss:
        assert any(b"starts to build" in told for told in boss.stdout)
        wait_until(lambda: pid.exists() and pid.read_text().endswith("\n"), boss)
        shell, worker = (psutil.Process(int(number)) for number in pid.read_text().split())
        yield boss, shell, worker
        boss.terminate()
    if not has_ended(worker):
        worker.kill()


@pytest.mark.skipif(WINDOWS, reason="Windows sends Ctrl-C only to a whole console")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_ends_the_children_and_releases_their_work(at_work, owner, repo, number):
    boss, _, worker = at_work
    boss.send_signal(number)
    assert boss.wait(60) == 130
    assert has_ended(worker)
    task = owner.ledger().find("1")
    assert (task.status, attempts(task)) == ("todo", 0)
    assert git(repo, "show", "collab/TASK-001:work.txt") == "half"


def test_after_a_kill_a_new_run_carries_on_with_one_worker(at_work, owner, repo, tmp_path):
    boss, shell, worker = at_work
    boss.kill()
    boss.wait()
    wait_until(lambda: has_ended(worker if WINDOWS else shell))
    assert WINDOWS or not has_ended(worker)  # Only Windows ends what has left the agent's process group.
    wait_until(lambda: "It was killed, with @bot on TASK-001" in cli("run", "--status").out)
    assert cli("run", "--agent", f"@other={agent(tmp_path, SUCCESSOR, worker.pid, worker.create_time() + 1)}").code == 0
    assert has_ended(worker)
    assert attempts(owner.ledger().find("1")) == 1
    assert git(repo, "show", "collab/integration:work.txt") == "half\nwhole"
