"""Four writers beside a process that keeps saving edited stale copies.

Run as a script for a race of about so many seconds: `python contention.py SECONDS`.
"""

import itertools
import multiprocessing
import random
import sys
import tempfile
import time
from pathlib import Path

import collab

MARK = "Edit it freely, or use `collab`.\n"


def write(path, number, stop, acknowledged):
    project, made = collab.Project(path, f"@writer{number}"), []
    for count in itertools.count():
        if stop.is_set() and made:
            break
        text = f"w{number}.{count}."
        project.comment(str(1 + count % 3), text) if count % 4 else project.add(text)
        made.append(text)
    acknowledged.put(made)


def save(path, by_rename, saves, stop, acknowledged):
    """Opens the file, types a line of prose or a field, and saves; mostly opens it again at once."""
    chance, made, text = random.Random(1), [], ""
    for count in range(saves):
        if count % 4 != 3:
            text = path.read_bytes().decode()
        time.sleep(chance.uniform(0, 0.06))
        line = f"s{count}."
        if count % 2:
            text = text.replace(MARK, f"{MARK}{line}\n", 1)
        else:
            text = text.replace("- status: todo\n", f"- status: todo\n- note{count}: {line}\n", 1)
        target = path.with_name("buffer~") if by_rename else path
        target.write_bytes(text.encode())
        if by_rename:
            target.replace(path)
        made.append(line)
    stop.set()
    acknowledged.put(made)


def race(folder, by_rename, saves):
    """What was acknowledged or saved, and the ledger in the end."""
    project = collab.init(folder / "COLLAB.md", name="Race")
    project.add(tasks=[{"title": title} for title in ("One", "Two", "Three")])
    context = multiprocessing.get_context("spawn")
    ready, stop, acknowledged = context.Barrier(6), context.Event(), context.Queue()
    jobs = [(write, [number]) for number in range(4)] + [(save, [by_rename, saves])]
    processes = [
        context.Process(target=_run, args=(ready, job, project.path, *options, stop, acknowledged), daemon=True)
        for job, options in jobs
    ]
    for process in processes:
        process.start()
    ready.wait(60)
    made = [text for _ in processes for text in acknowledged.get(timeout=60 + saves)]
    for process in processes:
        process.join()
    return made, project.status().ledger


def _run(ready, job, *arguments):
    ready.wait(60)
    job(*arguments)


if __name__ == "__main__":
    failed = False
    for by_rename in (False, True):
        with tempfile.TemporaryDirectory() as folder:
            made, ledger = race(Path(folder), by_rename, 30 * int(sys.argv[1]))
        text = ledger.to_bytes().decode()
        wrong = {each: text.count(each) for each in made if text.count(each) != 1}
        saves = sum(each.startswith("s") for each in made)
        print(f"{'by rename' if by_rename else 'in place'}: {len(made) - saves} writes, {saves} saves; wrong: {wrong}")
        failed |= bool(wrong)
    sys.exit(failed)
