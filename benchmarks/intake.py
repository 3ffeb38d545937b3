"""What the first call costs after an editor or git has changed a ledger of 10,000 tasks. Prints a Markdown table."""

import os
import statistics
import subprocess
import tempfile
import time
from collections import defaultdict

from ledgers import new_repository, specs, write_ledger
from timing import COLLAB, print_table, run_timed

import collab

ROUNDS = 5
AUTHOR = {f"GIT_{who}_{what}": "bench" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}


def git(folder, *words):
    subprocess.run(["git", *words], cwd=folder, check=True, capture_output=True, env=os.environ | AUTHOR)


def edited(text, number):
    return text.replace(f"### TASK-{number} · ".encode(), f"### TASK-{number} · Typed: ".encode(), 1)


def events(folder, teammate, writer, round):
    """Makes each thing happen, and then yields its name."""
    path, base = folder / "COLLAB.md", 1000 + 100 * round

    def write(count):
        for number in range(count):
            writer.comment(str(base + 4 * number), f"Note {time.monotonic_ns()}")

    write(1)
    yield "Nothing"
    path.write_bytes(edited(buffer := path.read_bytes(), base + 1))
    yield "A save"
    write(20)
    path.write_bytes(edited(buffer, base + 2))
    yield "A save that lacks 20 writes"
    git(folder, "stash")
    yield "A stash"
    write(1)
    git(folder, "commit", "--all", "--message=Work")
    yield "A commit"
    git(folder, "switch", "older")
    yield "A switch"
    git(folder, "switch", "main")
    git(teammate, "pull")
    (teammate / path.name).write_bytes(edited((teammate / path.name).read_bytes(), base + 3))
    git(teammate, "commit", "--all", "--message=Theirs")
    write(1)
    git(folder, "fetch", str(teammate), "main:refs/remotes/origin/main")
    yield "A teammate's commit on main"
    git(folder, "restore", path.name)
    git(folder, "merge", "--ff-only", "origin/main")


def measure(scratch, call):
    folder = new_repository(scratch)
    write_ledger(folder / "COLLAB.md", specs(10_000))
    git(folder, "add", "--all")
    git(folder, "commit", "--message=Start")
    git(folder, "branch", "older")
    git(folder, "clone", ".", str(teammate := folder.with_name(f"{folder.name}-teammate")))
    writer, times = collab.Project(folder, "@bot"), defaultdict(list)
    for round in range(ROUNDS):
        for name in events(folder, teammate, writer, round):
            times[name].append(call(writer))
    return {name: statistics.median(each) for name, each in times.items()}


def in_a_server(project):
    began = time.perf_counter()
    project.show("7")
    return (time.perf_counter() - began) * 1000


def as_a_command(project):
    return run_timed([COLLAB, "show", "7"], project.path.parent)[0]


def main():
    with tempfile.TemporaryDirectory() as scratch:
        server, command = measure(scratch, in_a_server), measure(scratch, as_a_command)
    usual = command["Nothing"]
    rows = [(name, f"{server[name]:.0f}", f"{command[name]:.0f}", f"{command[name] / usual:.1f}") for name in server]
    print_table("The first call after", ["What happened", "Server, ms", "Command, ms", "÷ the usual command"], rows)


if __name__ == "__main__":
    main()
