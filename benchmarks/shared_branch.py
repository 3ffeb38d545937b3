"""The ledger on a git remote, through `git daemon` on loopback.

`cost` compares a claim with a bare fetch, commit and push. `race` has eight clones, two to a name, finish
200 tasks: once in peace, and once while clients and the server are killed in the middle of pushes.
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from ledgers import specs, write_ledger

import collab
from collab.api.repository import sharing

sys.path.append(str(Path(__file__).parent.parent / "tests"))

from support.shared_clones import GitServer, Race, git

MAX_RATIO = 1.5


@contextmanager
def team(size, tasks):
    with tempfile.TemporaryDirectory() as folder:
        server = GitServer(Path(folder))
        try:
            paths = [server.found("clone0", lambda path: write_ledger(path, tasks))]
            paths += [server.clone(f"clone{number}") for number in range(1, size)]
            for path in paths:
                sharing.share(path)
            yield server, paths
        finally:
            server.stop()


def open_tasks(count):
    return [task._replace(done=False, depends_on=()) for task in specs(count)]


def seconds(action, *arguments):
    start = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - start


def bare_write(path):
    git(path.parent, "fetch", "origin")
    git(path.parent, "merge", "--ff-only", "origin/main")
    with path.open("a") as file:
        file.write("- One more line.\n")
    git(path.parent, "commit", "-am", "Claim")
    git(path.parent, "push", "origin", "main")


def claim_by_command(path, id):
    command = [Path(sys.executable).with_name("collab"), "claim", id, "@bot", "--file", path]
    subprocess.run(command, check=True, capture_output=True)


def cost(tasks=1000, rounds=15):
    """Each is timed alone, and taking turns with a second clone, whose write it must first take in."""
    met = True
    with team(2, open_tasks(tasks)) as (_, paths), team(2, open_tasks(tasks)) as (other_server, _):
        plain, ids = [other_server.clone(name) for name in ("plain0", "plain1")], map(str, range(1, tasks))
        projects = [collab.Project(path, "@bot") for path in paths]
        ways = {
            "bare git": lambda side: bare_write(plain[side]),
            "library or server": lambda side: projects[side].claim(next(ids)),
            "command": lambda side: claim_by_command(paths[side], next(ids)),
        }
        for setting, sides in (("alone", [0]), ("in turns", [0, 1])):
            times = {name: [] for name in ways}
            for _ in range(rounds):
                for name, way in ways.items():
                    times[name] += [seconds(way, side) for side in sides]
            bare = median(times["bare git"])
            for name, each in times.items():
                print(f"{tasks} tasks, {setting}, {name}: {median(each) * 1000:.0f} ms, {median(each) / bare:.2f} x")
            met &= median(times["library or server"]) <= MAX_RATIO * bare
    return met


def race(tasks=200, clones=8):
    for dice in (None, random.Random(1)):
        with team(clones, open_tasks(tasks)) as (server, paths):
            contest = Race(server, paths)
            elapsed = seconds(contest.run, dice)
            assert contest.check() == tasks
            shares = sorted(len(set(ids)) for ids in contest.receipts("claimed").values())
            failures = Counter(code for codes in contest.receipts("failed").values() for code in codes)
            print(
                f"{clones} clones finished {tasks} tasks once each in {elapsed:.0f} s ({2 * tasks / elapsed:.1f} "
                f"writes/s, {shares[0]} to {shares[-1]} tasks a clone), with {contest.kills} clients killed and "
                f"{contest.stops} server stops; calls that failed: {dict(failures) or 'none'}"
            )
    return True


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=("cost", "race"))
    parser.add_argument("--tasks", type=int)
    options = parser.parse_args()
    who = {f"GIT_{role}_{part}": "bench" for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")}
    os.environ.update(who, GIT_CONFIG_GLOBAL=os.devnull)
    met = {"cost": cost, "race": race}[options.what](*filter(None, [options.tasks]))
    sys.exit(0 if met else f"A claim costs more than {MAX_RATIO} times bare git.")


if __name__ == "__main__":
    main()
