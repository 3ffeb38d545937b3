"""Every command and tool on ledgers unlike the benchmark's, and the large one-off jobs. Prints Markdown tables.

Each shape is also walked at a fifth of its size. Work in proportion to the ledger then grows about 5 times.
"""

import argparse
import shutil
import subprocess
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from ledgers import new_repository, specs, write_issues, write_ledger, write_requirements
from timing import COLLAB, checked, figure, isolated, print_table, run
from tour import walk_commands, walk_tools

import collab

STEP = 5


def plain(ledger, size):
    write_ledger(ledger, specs(size))


def long_texts(ledger, size):
    """Forty tasks, each with a description and four notes of `size` bytes."""

    def long(sentence):
        return (f"{sentence}\n" * size)[:size].strip()

    tasks = [
        task._replace(description=long(task.description), notes=tuple(map(long, task.notes))) for task in specs(40)
    ]
    write_ledger(ledger, tasks)


def many_notes(ledger, size):
    first, *rest = specs(100)
    notes = tuple(task.description for task in specs(size))
    write_ledger(ledger, [first._replace(notes=notes, done=False, priority="urgent"), *rest])


def chain(ledger, size):
    links = [(), *((number,) for number in range(1, size))]
    write_ledger(
        ledger, [task._replace(depends_on=link, done=False) for task, link in zip(specs(size), links, strict=True)]
    )


def phases(ledger, size):
    write_ledger(ledger, [])
    document = write_requirements(ledger.with_name("requirements.md"), size, 10)
    subprocess.run([COLLAB, "plan", "create", document], cwd=ledger.parent, check=True, capture_output=True)


def copied(source, ledger, _):
    shutil.copyfile(source, ledger)


SHAPES = {
    "tasks": (plain, 50_000, "{:,} tasks"),
    "texts": (long_texts, 50_000, "Texts of {:,} bytes"),
    "notes": (many_notes, 5_000, "{:,} notes on a task"),
    "chain": (chain, 10_000, "A chain of {:,}"),
    "phases": (phases, 200, "{:,} phases"),
}


def prepare(build, ledger, size):
    """Write the ledger, and return the task that is next in it."""
    build(ledger, size)
    return collab.Project(ledger, agent="@bot").peek().record.id


class Bench:
    def __init__(self, scratch, builder):
        self.scratch, self.env, self.builder = scratch, isolated(scratch / "home"), builder

    def git(self, folder, *arguments):
        subprocess.run(["git", *arguments], cwd=folder, env=self.env, check=True, capture_output=True)

    def collab(self, folder, *arguments):
        return checked(run([COLLAB, *arguments], folder, self.env).reply, arguments)

    def committed(self, ledger):
        folder = new_repository(self.scratch)
        shutil.copyfile(ledger, folder / "COLLAB.md")
        self.git(folder, "add", "COLLAB.md")
        self.git(folder, "commit", "--message", "Start")
        return folder

    def built(self, build, size):
        # In another process, whose memory does not count towards that of the commands.
        ledger = new_repository(self.scratch) / "COLLAB.md"
        return ledger, self.builder.submit(prepare, build, ledger, size).result()

    def walk(self, build, size):
        ledger, task = self.built(build, size)
        commands, peak = walk_commands(self.committed(ledger), self.env, task)
        tools, longest = walk_tools(self.committed(ledger), self.env, task)
        return {
            "Commands": {
                **commands,
                "*ledger, MB*": ledger.stat().st_size / 1e6,
                "*peak memory, MB, never below this script's*": peak,
            },
            "Tools": {**tools, "*longest reply, characters*": longest},
        }


def compare_shapes(bench, shapes, files):
    columns, pairs = {}, {}
    for build, size, title in shapes:
        small, large = bench.walk(build, size // STEP), bench.walk(build, size)
        if build is plain:
            columns[title.format(size // STEP)] = small
        columns[title.format(size)], pairs[title.format(size)] = large, (small, large)
    columns |= {file.name: bench.walk(partial(copied, file), None) for file in files}

    for way in ("Commands", "Tools") if columns else ():
        rows = []
        for name in next(iter(columns.values()))[way]:
            growth = max((large[way][name] / small[way][name] for small, large in pairs.values()), default=0)
            cells = [figure(each[way][name]) for each in columns.values()]
            rows.append([name, *cells, f"{growth:.1f} ×" if growth else ""])
        print_table(f"{way} on other shapes, ms", ["", *columns, "Most growth"], rows)


def one_off_jobs(bench):
    """The name of each job, its target and its time, in milliseconds."""
    ledger, task = bench.built(plain, 10_000)
    folder = bench.committed(ledger)
    yield "`validate`, 10,000 tasks", 1_000, bench.collab(folder, "validate").ms

    for number in range(1, 21):
        bench.collab(folder, "comment", str(number * 400), "-n", "A note that a stale editor will overwrite")
    ours = shutil.copyfile(folder / "COLLAB.md", folder / "ours.md")
    shutil.copyfile(ledger, folder / "COLLAB.md")
    after_save = bench.collab(folder, "comment", task, "-n", "The next write")
    assert (folder / "COLLAB.md").read_text().count("stale editor will") == 20
    yield "A write after a save that lacks 20 writes, 10,000 tasks", 1_000, after_save.ms

    theirs = folder / "theirs.md"
    theirs.write_bytes(ledger.read_bytes().replace(b"priority: low", b"priority: lowest"))
    merging = bench.collab(folder, "merge-driver", ledger, ours, theirs, "COLLAB.md")
    yield "A merge, 10,000 tasks, a quarter of them changed", 2_000, merging.ms

    for name, target, write, command in (
        (
            "A plan of 2,000 tasks with 7,000 dependencies",
            1_000,
            partial(write_requirements, phases=20, items=100, links=3.5),
            "plan create source.md",
        ),
        ("An import of 3,000 issues", 2_000, partial(write_issues, count=3_000), "import issues.jsonl"),
        ("An import of 30,000 issues", 20_000, partial(write_issues, count=30_000), "import issues.jsonl"),
    ):
        folder = new_repository(bench.scratch)
        bench.collab(folder, "init")
        write(folder / command.split()[-1])
        yield name, target, bench.collab(folder, *command.split()).ms


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="*", help="more ledgers to walk through; they are only copied")
    parser.add_argument("--only", choices=[*SHAPES, "files", "jobs"], nargs="+", default=[*SHAPES, "jobs"])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, ProcessPoolExecutor(1) as builder:
        bench = Bench(Path(scratch), builder)
        compare_shapes(bench, [SHAPES[name] for name in options.only if name in SHAPES], options.files)
        if "jobs" in options.only:
            rows = [[name, figure(ms), figure(target)] for name, target, ms in one_off_jobs(bench)]
            print_table("Large jobs, ms", ["Job", "Time", "Target"], rows)


if __name__ == "__main__":
    main()
