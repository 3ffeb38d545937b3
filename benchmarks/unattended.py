"""How soon `collab run` starts an agent once a task is freed, and what it costs while nothing happens.

The floor is a bare `git worktree add` in the same repository. It needs a POSIX shell.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
from ledgers import specs, write_ledger

from collab import Project
from collab.rules.roles import Caller

ROUNDS = 15
IDLE_SECONDS = 15


def git(folder, *words):
    subprocess.run(["git", "-c", "user.name=A", "-c", "user.email=a@example.com", *words], cwd=folder, check=True)


def share_of_a_core(pid):
    process = psutil.Process(pid)
    before = sum(process.cpu_times()[:2])
    time.sleep(IDLE_SECONDS)
    return (sum(process.cpu_times()[:2]) - before) / IDLE_SECONDS


def worktree_seconds(folder, number):
    began = time.perf_counter()
    git(folder, "worktree", "add", "-q", folder.parent / f"floor-{number}")
    return time.perf_counter() - began


def measure(count, folder):
    folder.mkdir()
    owner = Project(write_ledger(folder / "COLLAB.md", specs(count)), Caller("@owner", person=True))
    # A tester is offered only the tasks below, and has to look past all the others.
    owner.register("@bot", type="bot", roles=["qa_engineer"])
    git(folder, "init", "-q")
    git(folder, "add", ".")
    git(folder, "commit", "-qm", "Begin")
    os.mkfifo(bell := folder.parent / "bell")
    agent = f"@bot=echo > {bell}; exec sleep 600"
    command = [Path(sys.executable).with_name("collab"), "run", "--watch", "--agent", agent]
    waits = []
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as supervisor:
        try:
            time.sleep(3)
            idle = share_of_a_core(supervisor.pid)
            for number in range(ROUNDS):
                task = {"title": f"Try {number}", "work": "test", "status": "backlog"}
                id = owner.add([task], allow_duplicate=True).record.id
                time.sleep(0.5)
                owner.edit(id, status="todo")
                began = time.perf_counter()
                bell.read_bytes()
                waits.append(time.perf_counter() - began)
                if number == ROUNDS - 1:
                    busy = share_of_a_core(supervisor.pid)
                owner.edit(id, status="cancelled", force=True)
        finally:
            supervisor.terminate()
    floor = statistics.median(worktree_seconds(folder, number) for number in range(5))
    print(f"| {count:,} | {statistics.median(waits) * 1000:.0f} ms | {floor * 1000:.0f} ms | {idle:.1%} | {busy:.1%} |")


if __name__ == "__main__":
    print("| Tasks | Freed to started, worktree included | A bare worktree | Idle | While an agent works |")
    print("| ---: | ---: | ---: | ---: | ---: |")
    for size in map(int, sys.argv[1:] or (100, 1000, 10000)):
        with tempfile.TemporaryDirectory() as scratch:
            measure(size, Path(scratch, "project"))
