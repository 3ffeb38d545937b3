"""Inputs past a limit are refused quickly in little memory, and those below take time in step with their size.

Times are processor time, which other programs on the machine do not change.
"""

import os
import shutil
import sys
from pathlib import Path

from timing import COLLAB, SERVER, Server, figure, print_table, run

import collab

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from support.oversized_inputs import EXCESSES

CAPPED = ["sh", "-c", f'ulimit -v {2**20} && exec "$@"', "sh"]
"""Runs a command in 1 GB of address space."""
MOST_MS = 2000
STEP, MOST_GROWTH = 4, 8
"""Four times the input takes 4 times as long if the work is linear, and 16 times if it is quadratic."""

_TASK = "## Tasks\n\n### TASK-001 · One\n\n- status: todo\n"
_HISTORY = f"{_TASK}\n**History**\n\n- 2027-01-02 @owner created"
SHAPES = {
    "one line of prose": (f"{_TASK}\n## Notes\n\n", "word ", 12_000_000),
    "one history line of spaces": (_HISTORY, " ", 1_000_000),
    "blank lines in a record": (_TASK, "\n", 1_000_000),
    "blank lines in a history": (f"{_HISTORY}\n", " \n", 1_000_000),
    "bullets": (f"{_TASK}\nText\n\n", "- a\n", 1_000_000),
    "fences": (f"{_TASK}\n", "```\n", 1_000_000),
    "spaces after a heading in a comment": (f"{_TASK}\n<!--\n### TASK-002", " ", 1_000_000),
    "criteria": (f"{_TASK}\n**Acceptance**\n\n", "- [ ] a\n", 400_000),
    "one field, repeated": (_TASK, "- tags: {}\n", 100_000),
    "history lines": (f"{_HISTORY}\n", "- 2027-01-02 @a: {}\n", 100_000),
    "tiny records": (_TASK, "### A-{}\n- status: done\n", 100_000),
    "records with one ID": (_TASK, "### TASK-002\n", 40_000),
    "boxes that become tasks": ("## Tasks\n\n", "- [ ] {}\n", 20_000),
}
"""A ledger's beginning, what is repeated after it, and how often."""


def check(folder):
    """Print the times, and return the violations."""
    return [*_refusals(folder / "limits"), *_shapes(folder / "limits")]


def _anew(folder):
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    return folder / "COLLAB.md"


def _command(folder, *words, prefix=()):
    before = os.times()
    reply = run([*prefix, COLLAB, *words], folder, os.environ).reply
    return reply._replace(ms=(sum(os.times()[2:4]) - sum(before[2:4])) * 1000)


def _tool(folder, tool, arguments, prefix=()):
    def used():
        ticks = Path(f"/proc/{server.process.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
        return sum(map(int, ticks)) * 1000 / os.sysconf("SC_CLK_TCK")

    with Server([*prefix, *SERVER], folder, os.environ) as server:
        before = used()
        return server.call(tool, **arguments)._replace(ms=used() - before)


def _refusals(folder):
    rows = []
    for name, excess in EXCESSES.items():
        collab.init(_anew(folder)).add("First")
        excess.prepare(folder)
        replies = {"the CLI": _command(folder, *excess.command.split(), prefix=CAPPED)}
        if excess.call:
            replies["MCP"] = _tool(folder, *excess.call(), prefix=CAPPED)
        for surface, reply in replies.items():
            if f"[{excess.code}]" not in reply.text or reply.ms > MOST_MS:
                yield f"{name}, through {surface}, took {reply.ms:.0f} ms to answer: {reply.text[-200:].strip()}"
        rows.append([name, *(figure(replies[each].ms) if each in replies else "" for each in ("the CLI", "MCP"))])
    print_table("Refusals in 1 GB, in ms", ["Past the limit", "CLI", "MCP"], rows)


def _shapes(folder):
    rows = []
    for name, (head, piece, count) in SHAPES.items():
        times = []
        for size in (count // STEP, count):
            body = "".join(map(piece.format, range(size))) if "{}" in piece else piece * size
            _anew(folder).write_text(f"{head}{body}end -->\n", "utf-8")
            checked, written = _command(folder, "validate"), _command(folder, "comment", "1", "--note", "Hello")
            shown = written if written.failed else _tool(folder, "show", {"id": "1"})
            if shown.failed or not checked.text:
                yield f"{size:,} × {name} cannot be worked on: {shown.text[-200:].strip()}"
            times.append(checked.ms + written.ms + shown.ms)
        if (growth := times[1] / times[0]) > MOST_GROWTH:
            yield f"{name}: {STEP} times as many take {growth:.1f} times as long"
        rows.append([name, f"{count:,}", figure(times[1]), figure(growth)])
    print_table("Validate, comment and show", ["Shape", "Count", "ms", "Against a quarter"], rows)
