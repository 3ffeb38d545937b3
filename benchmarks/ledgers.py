"""The tasks that every benchmark uses, and a ledger that holds them."""

import json
import random
import subprocess
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from collab import Entry, Task
from collab.format.ids import derived_uid
from collab.format.rewrite import compose

_WORDS = """account api audit billing cache chart config deploy editor email export filter import index invoice
login metrics migration parser payment profile queue report schema search session settings sync token upload"""
_VERBS = "Add Build Check Document Fix Measure Refactor Remove Review Test"
_HEAD = "---\ncollab: 1\nproject: Benchmark\n---\n\n# Benchmark\n\n## Tasks"


class Spec(NamedTuple):
    number: int
    title: str
    description: str
    priority: str
    depends_on: tuple[int, ...]
    notes: tuple[str, ...]
    done: bool


def specs(count, seed=1):
    """Tasks with a description, up to two dependencies and four notes. The first three tenths are done."""
    dice, words = random.Random(seed), _WORDS.split()

    def sentence(length):
        return " ".join(dice.choices(words, k=length)).capitalize() + "."

    return [
        Spec(
            number,
            f"{dice.choice(_VERBS.split())} the {' '.join(dice.sample(words, 3))} {number}",
            sentence(16),
            dice.choice(("high", "medium", "medium", "low")),
            tuple(sorted(dice.sample(range(1, number), min(number - 1, dice.randrange(3))))),
            tuple(sentence(6) for _ in range(4)),
            number <= count * 0.3,
        )
        for number in range(1, count + 1)
    ]


def startable(tasks):
    """The numbers of the tasks that wait for nothing."""
    done = {task.number for task in tasks if task.done}
    return [task.number for task in tasks if not task.done and done.issuperset(task.depends_on)]


def new_repository(scratch):
    folder = Path(tempfile.mkdtemp(dir=scratch))
    subprocess.run(["git", "init", "--quiet", "--initial-branch=main"], cwd=folder, check=True)
    return folder


def write_requirements(path, phases, items, links=0):
    """A requirements document with so many items a phase. Each depends on about `links` of the 50 before it."""
    dice, lines = random.Random(1), ["# Requirements"]
    for place, task in enumerate(specs(phases * items)):
        if place % items == 0:
            lines.append(f"\n## Phase {place // items + 1}: Stage {place // items + 1}\n")
        recent = range(max(1, task.number - 50), task.number)
        earlier = dice.sample(recent, min(len(recent), int(links + dice.random())))
        lines.append(f"- [ ] T{task.number}: {task.title}")
        if earlier:
            lines.append(f"  - Depends on: {', '.join(f'T{number}' for number in earlier)}")
    path.write_text("\n".join(lines) + "\n")
    return path


def write_issues(path, count):
    """The tasks as Beads exports them, about 1 KB each."""
    with path.open("w") as file:
        for task in specs(count):
            id, at = f"bd-{task.number}", "2026-06-01T09:00:00Z"
            issue = {
                "id": id,
                "title": task.title,
                "description": task.description,
                "status": "closed" if task.done else "open",
                "priority": task.number % 5,
                "issue_type": "task",
                "created_at": at,
                "updated_at": at,
                "dependencies": [
                    {"issue_id": id, "depends_on_id": f"bd-{number}", "type": "blocks"} for number in task.depends_on
                ],
                "comments": [{"issue_id": id, "author": "ann", "text": note, "created_at": at} for note in task.notes],
            }
            print(json.dumps(issue), file=file)
    return path


def write_ledger(path, tasks):
    start, records = datetime(2026, 6, 1, tzinfo=UTC), []
    for task in tasks:
        at = start + timedelta(minutes=task.number)
        history = [Entry(at, "@planner", "created", detail=f"({derived_uid(task.title)})")]
        history += [Entry(at, "@planner", "commented", note) for note in task.notes]
        values = {
            "title": task.title,
            "description": task.description,
            "status": "done" if task.done else "todo",
            "priority": task.priority,
            "depends_on": [f"TASK-{number:03}" for number in task.depends_on],
        }
        records.append(compose(Task, f"TASK-{task.number:03}", values, history).raw)
    path.write_bytes(b"\n\n".join([_HEAD.encode(), *records]) + b"\n")
    return path
