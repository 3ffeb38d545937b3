"""What each trick for speed gains: the same work with the trick, and with it switched off. Prints a Markdown table.

A trick whose gain this does not show should be removed. Name some of them as arguments to measure only those.
"""

import ast
import resource
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from ledgers import new_repository, specs, write_ledger
from timing import ENVIRONMENT, figure, print_table

import collab

ROUNDS = 5


class Work(NamedTuple):
    """Python code that runs in a process of its own, in the folder of a ledger with so many tasks."""

    title: str
    tasks: int
    timed: str
    untimed: str = ""


class Trick(NamedTuple):
    name: str
    switch_off: str
    work: Work


def command(line, tasks):
    code = f"sys.argv[1:] = {line.split()!r}\nfrom collab.cli.main import main\nmain()"
    return Work(f"`collab {line}`", tasks, code)


def on_each_record(title, expression, imports=""):
    untimed = (
        f"{imports}\nfrom collab.model.ledger import Ledger\nledger = Ledger.parse(open('COLLAB.md', 'rb').read())"
    )
    return Work(title, 10_000, f"[{expression} for record in ledger.records.values()]", untimed)


def calls(title, each_round):
    """As in a server, which has read the ledger before."""
    warm = "import collab\nproject = collab.Project(agent='@bot')\nproject.status()"
    return Work(title, 10_000, f"for number in range(20): {each_round}", warm)


def loaded_by_status(folder):
    """The library's modules that `collab status` loads."""
    code = "import sys\nfrom collab.cli.app import run\nrun(['status'])\nprint(*sys.modules, file=sys.stderr)"
    done = subprocess.run([sys.executable, "-c", code], cwd=folder, env=ENVIRONMENT, capture_output=True, text=True)
    root = Path(collab.__file__).parent
    files = {name: root.joinpath(*name.split(".")[1:]).with_suffix(".py") for name in done.stderr.split()}
    return {
        name: ast.parse(file.read_bytes())
        for name, file in files.items()
        if name.startswith("collab.") and file.exists()
    }


def compile_every_pattern(modules):
    """Code that compiles each constant which these modules hand to a function of `re`."""
    lines = {"import importlib, re": None}
    for name, tree in modules.items():
        for node in ast.walk(tree):
            match node:
                case ast.Call(ast.Attribute(ast.Name("re")), [ast.Name(constant), *_]) if constant.isupper():
                    lines[f"re.compile(importlib.import_module({name!r}).{constant})"] = None
    return "\n".join(lines)


def import_everything(modules):
    """Code that imports all that these modules import inside their functions."""
    lines = set()
    for tree in modules.values():
        functions = (node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef))
        nodes = (node for function in functions for node in ast.walk(function))
        lines.update(ast.unparse(node) for node in nodes if isinstance(node, ast.Import | ast.ImportFrom))
    return "\n".join(sorted(lines))


def tricks(modules):
    small, large = command("status", 100), command("status", 10_000)
    quiet = "gc.set_threshold(200_000)\n"  # As the command does before it imports anything.
    record = "from collab.format.record import Record\n"
    return [
        Trick("Rare patterns compiled at first use", quiet + compile_every_pattern(modules), small),
        Trick("Imports inside functions", quiet + import_everything(modules), small),
        Trick("Public names imported at first use", quiet + "from collab import *", small),
        Trick("Fewer garbage collections in a command", "gc.set_threshold = lambda *_: None", large),
        Trick("Exit without freeing objects", "os._exit = sys.exit", large),
        Trick(
            "Usual fields read by one pattern",
            "from collab.format import record\nrecord.Record._usual_values = lambda *_: None",
            large,
        ),
        Trick(
            "Usual uid read by one pattern",
            record + "Record.written_uid = property(Record._find_written_uid)",
            on_each_record("Every uid", "record.written_uid"),
        ),
        Trick(
            "First time read without the history",
            record + "Record.age = property(lambda record: record.history[0].at)",
            on_each_record("Every first time", "record.age"),
        ),
        Trick(
            "Last time read without the history",
            record + "Record.last_stamp = Record.updated",
            on_each_record("Every last time", "record.last_stamp"),
        ),
        Trick(
            "Bytes skimmed before a history is parsed",
            "from collab.format import skim\n"
            "for name in [name for name in vars(skim) if 'may_' in name]: setattr(skim, name, lambda *_: True)",
            command("next @bot --peek", 10_000),
        ),
        Trick(
            "Quick test before the search for secrets",
            "from collab.text import secret_shapes\nsecret_shapes.may_hold_secret = lambda _: True",
            on_each_record(
                "Searching every record",
                "any(find_secrets(record.raw.decode()))",
                "from collab.text.secret_shapes import find_secrets",
            ),
        ),
        Trick(
            "Views updated, not rebuilt",
            "from collab.model.ledger import Ledger\nLedger.inherit_views = lambda *_: None",
            calls("20 claims and releases", "project.release(project.next().record.id)"),
        ),
        Trick(
            "Fewer garbage collections in a server",
            "gc.set_threshold = gc.freeze = lambda *_: None",
            Work(
                "Reading every history",
                10_000,
                "[record.history for record in collab.Project(agent='@bot').ledger().records.values()]",
                "import collab, collab.mcp_server.server\ngc.set_threshold(20_000)\ngc.freeze()",
            ),
        ),
    ]


def cpu_time(work, folder, switch_off=""):
    """In milliseconds, until the process has ended."""
    mark = "print(time.process_time(), file=sys.stderr, flush=True)" if work.untimed else "print(0, file=sys.stderr)"
    code = "\n".join(["import gc, os, sys, time", switch_off, work.untimed, mark, work.timed, "os._exit(0)"])
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run([sys.executable, "-c", code], cwd=folder, env=ENVIRONMENT, capture_output=True, text=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if done.returncode:
        sys.exit(done.stderr)
    total = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return (total - float(done.stderr.split()[0])) * 1000


def main(scratch, wanted):
    folders = {tasks: new_repository(scratch) for tasks in (100, 10_000)}
    for tasks, folder in folders.items():
        write_ledger(folder / "COLLAB.md", specs(tasks))
    rows = []
    for name, switch_off, work in tricks(loaded_by_status(folders[100])):
        if wanted and not any(word.lower() in name.lower() for word in wanted):
            continue
        folder = folders[work.tasks]
        pairs = [(cpu_time(work, folder), cpu_time(work, folder, switch_off)) for _ in range(ROUNDS)]
        with_it, without = map(min, zip(*pairs, strict=True))
        rows.append([name, f"{work.title}, {work.tasks:,} tasks", figure(with_it), figure(without)])
    print_table("Tricks, in ms of CPU time", ["Trick", "Work", "With", "Without"], rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(scratch, sys.argv[1:])
