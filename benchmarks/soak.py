"""Sixteen agents work on one ledger among kills, expired leases, hand edits, stale saves and git. Needs Linux.

The ledger is checked against a separate record of what was acknowledged. Then inputs at the limits are timed.
"""

import argparse
import json
import os
import shutil
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from random import Random

import soak_limits
from soak_person import OWNER, Person, set_up
from soak_record import Record, violations
from soak_workers import Cli, Http, HttpServer, Library, Mcp, Worker
from timing import isolated, print_table

from collab import Project

OWN_PROCESS = [Library] * 5 + [Cli] * 3 + [Mcp] * 4
OVER_HTTP = 4
MOST_MEMORY = 1.25
"""At any time, against a new server of the same kind that takes in a few saves and merges on the final ledger."""
OWN_BRANCH_EVERY = 3
"""With every third seed, the ledger is on its own branch."""


def soak(folder, operations, seed):
    """Print the counts, and return the violations."""
    names = [f"@bot{chr(ord('a') + number)}" for number in range(len(OWN_PROCESS) + OVER_HTTP)]
    own_branch = seed % OWN_BRANCH_EVERY == 0
    checkouts, record = set_up(folder, names, own_branch), Record()
    owner = Project(checkouts[0], OWNER)

    def over_http(name, server):
        return Http(name, server, owner.create_token(name)[1])

    surfaces = [kind(names[at], checkouts[at % 4]) for at, kind in enumerate(OWN_PROCESS)]
    servers = [HttpServer(each) for each in checkouts[:2]]
    clients = [over_http(name, servers[at % 2]) for at, name in enumerate(names[-OVER_HTTP:])]
    workers = [Worker(each, record, Random(f"{seed} {each.name}")) for each in (*surfaces, *clients)]
    # The others are never killed, and their memory is watched.
    mortals, watched = [*surfaces[:-2], servers[0]], {"stdio": surfaces[-2:], "HTTP": servers[1:]}
    person = Person(checkouts[0], record, mortals, Random(seed), own_branch)
    fresh = {"stdio": Mcp("@fresh", checkouts[1]), "HTTP": HttpServer(checkouts[1])}
    began = time.monotonic()
    try:
        memory = work([person, *workers], record, operations, watched)
        seconds, counted = time.monotonic() - began, list(record.calls)
        person.settle()
        newcomers = [Worker(each, record, Random(seed)) for each in (fresh["stdio"], over_http("@late", fresh["HTTP"]))]
        baselines = working_memory(fresh, newcomers, person)
    finally:
        for each in (*surfaces, *servers, *fresh.values()):
            each.close()
        (folder / "record.json").write_text(json.dumps({"calls": record.calls, "person": person.diary}))

    person.check_files()
    files = [
        path.read_text("utf-8") if path.exists() else "" for path in (person.path, person.project.location.archive)
    ]
    found = list(violations(record, *files))
    found += [f"invalid: {each}" for each in person.project.validate() if each.severity == "error"]
    for kind, baseline in baselines.items():
        if (most := max(memory[kind])) > baseline * MOST_MEMORY:
            found.append(f"a server on {kind} has grown to {most:.0f} MB, where a new one needs {baseline:.0f} MB")

    counts = {
        "Operations": f"{len(counted):,} in {seconds:.0f} s",
        "By surface": tally(Counter(call.surface for call in counted)),
        "Milliseconds: median, 99th percentile, most": latencies(counted),
        "Acknowledged": tally(Counter(call.verb for call in counted if call.result == "ok")),
        "Not acknowledged": tally(Counter(call.result for call in counted if call.result != "ok")),
        "The person": tally(person.counts),
        "Expired leases": "".join(files).count("@collab expired"),
        "Renumbered": files[0].count("@collab renumbered"),
        "Ledger and archive": " and ".join(f"{len(text.encode()) // 1024:,} KB" for text in files),
        **{f"Server on {kind}, by tenths": in_megabytes(memory[kind], baselines[kind]) for kind in memory},
        "Violations": len(found),
    }
    print_table(f"Soak, seed {seed}{', on its own branch' * own_branch}", ["What", "Count"], counts.items())
    return found


def work(actors, record, operations, watched):
    """Run until so many calls have been made. Returns the memory of each kind's largest server after each tenth."""
    memory, running, stopped = {kind: [] for kind in watched}, [], False

    def until():
        return stopped or len(record.calls) >= operations or any(each.done() for each in running)

    with ThreadPoolExecutor(len(actors)) as pool:
        running += [pool.submit(actor.run, until) for actor in actors]
        try:
            for tenth in range(1, 11):
                while len(record.calls) < operations * tenth / 10 and not until():
                    time.sleep(0.1)
                for kind, servers in watched.items():
                    memory[kind].append(max((each.megabytes() for each in servers if each.process), default=0))
        finally:
            stopped = True
    for each in running:
        each.result()
    return memory


def working_memory(servers, workers, person):
    """The most that each new server needs for the work that the others have done all along.

    A server keeps the room that its largest call has taken, and the largest are those that take in a merge.
    """
    most = dict.fromkeys(servers, 0)
    for act in (person.hand_edit, person.merge) * 2:
        for (kind, server), worker in zip(servers.items(), workers, strict=True):
            for step in range(16):
                if step == 8:
                    act(None)
                worker.step()
            most[kind] = max(most[kind], server.megabytes())
    return most


def latencies(calls):
    times = sorted((call.ended - call.began) * 1000 for call in calls)
    return ", ".join(f"{times[at]:,.0f}" for at in (len(times) // 2, len(times) * 99 // 100, -1))


def in_megabytes(sizes, baseline):
    return f"{', '.join(f'{each:.0f}' for each in sizes)} MB; a new one {baseline:.0f} MB"


def tally(counts):
    return ", ".join(f"{name.replace('_', ' ')} {count:,}" for name, count in counts.most_common())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--operations", type=int, default=20_000)
    parser.add_argument("--seed", type=int, default=1, help="for the choices; the timing differs from run to run")
    parser.add_argument("--only", choices=["work", "limits"])
    options = parser.parse_args()
    folder = Path(tempfile.mkdtemp(prefix="collab-soak-"))
    environment = isolated(folder / "home")
    os.environ.clear()
    os.environ.update(environment)

    found = soak(folder, options.operations, options.seed) if options.only != "limits" else []
    found += soak_limits.check(folder) if options.only != "work" else []
    if found:
        sys.exit("\n".join(["", *found[:30], f"{len(found):,} violations. The files are kept in {folder}."]))
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
