"""A view that was updated from version to version says what a rebuild says, after any writes and hand edits."""

import gc
import importlib
import pkgutil
import random
import re
from collections import Counter
from contextlib import suppress
from datetime import timedelta

import pytest

import collab
from collab.errors import CollabError
from collab.format.record import Record
from collab.model import indexes
from collab.model.ledger import Ledger, View
from collab.operations.queries import status
from collab.rules import critical_path, dependencies, mentions, queue, revoked_claims, waiting

from support import LONG

BOTS = ["@claude", "@codex", "@gemini"]
REQUIREMENTS = (
    "# Shop\n\n## Phase 1\n\n- [ ] Cart\n- [ ] Prices\n\n## Phase 2\n\n- [ ] Pay\n\n## Phase 3\n\n- [ ] Ship\n"
)


def plain(value):
    """With each record as its text, since two parses make different objects."""
    if isinstance(value, Record):
        return value.raw
    if isinstance(value, dict):
        return {key: plain(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [plain(inner) for inner in value]
    return value


def is_equal(ledger, updated, rebuilt):
    return plain(updated) == plain(rebuilt)


def is_superset(ledger, updated, rebuilt):
    return updated >= rebuilt


def sorts_alike(ledger, updated, rebuilt):
    return sorted(ledger.records, key=updated.get) == sorted(ledger.records, key=rebuilt.get)


def is_no_lower(ledger, updated, rebuilt):
    return all(updated[prefix] >= number for prefix, number in rebuilt.items())


def has_every_mention(ledger, updated, rebuilt):
    return all(
        key in updated.get(name, ())
        for name, keys in rebuilt.items()
        for key in keys & ledger.records.keys()
        if b"Ask @" + name in ledger.records[key].raw
    )


def agrees_where_both_know(ledger, updated, rebuilt):
    return all(updated[key] == rebuilt[key] for key in updated.keys() & rebuilt.keys())


def has_same_links(ledger, updated, rebuilt):
    return updated.keys() == rebuilt.keys() and all(Counter(updated[key]) == Counter(rebuilt[key]) for key in updated)


def has_same_groups(ledger, updated, rebuilt):
    return [sorted(plain(group)) for group in updated] == [sorted(plain(group)) for group in rebuilt]


def is_as_long(ledger, updated, rebuilt):
    return len(updated.keys) == len(rebuilt.keys)


def is_as_heavy(ledger, updated, rebuilt):
    sizes = [(len(path), [count for _, count in bottlenecks]) for path, bottlenecks in (updated, rebuilt)]
    return sizes[0] == sizes[1]


LOOSER_COMPARISONS = {
    # Lists in no particular order.
    dependencies.open_links: has_same_links,
    queue._urgency_groups: has_same_groups,
    # Of several that tie, any is right.
    critical_path._path: is_as_long,
    status._path_and_bottlenecks: is_as_heavy,
    # A cache, which its users fill.
    waiting._passed_down: agrees_where_both_know,
    # Filters, which may keep a candidate that has gone.
    indexes._classes: is_superset,
    revoked_claims._candidates: is_superset,
    mentions._by_name: has_every_mention,
    # A deleted record may leave a gap.
    indexes.places: sorts_alike,
    indexes.highest_numbers: is_no_lower,
}


@pytest.fixture(scope="module")
def views():
    """Every view that the library declares, so that a new one is tested too."""
    for module in pkgutil.walk_packages(collab.__path__, "collab."):
        if module.name.split(".")[1] in ("model", "rules", "operations", "render"):
            importlib.import_module(module.name)
    gc.unfreeze()  # Or `get_objects` would leave out what was imported before the tests began.
    found = [each for each in gc.get_objects() if type(each) is View]
    gc.freeze()
    assert sum(bool(view.update) for view in found) > 20
    return found


class Team:
    """Takes random steps. Many are refused, which is a step too."""

    def __init__(self, person, rng):
        self.person, self.rng = person, rng

    def bot(self):
        return self.person.acting_as(self.rng.choice(BOTS))

    def id(self, prefix="TASK"):
        return self.rng.choice([key for key in self.person.ledger().records if key.startswith(prefix)] or ["NONE-1"])

    def link(self):
        name, prefix = self.rng.choice(
            [("parent", "TASK"), ("mission", "M"), ("phase", "PHASE"), ("depends_on", "TASK")]
        )
        return {name: [self.id(prefix)] if name == "depends_on" else self.id(prefix)}

    def write(self):
        person, bot, rng = self.person, self.bot(), self.rng
        title = f"Work {rng.getrandbits(40):x}"
        steps = [
            lambda: person.add(title, priority=rng.choice(["low", "medium", "urgent"])),
            lambda: person.add(title, **self.link()),
            lambda: person.add(title, **self.link(), tags=["linked"]),
            lambda: person.edit(self.id(), **self.link()),
            lambda: person.edit(self.id(), status=rng.choice(["todo", "backlog", "blocked", "cancelled"])),
            lambda: person.delete(self.id()),
            lambda: person.reopen(self.id()),
            lambda: person.release(self.id(), force=True),
            lambda: person.start(title, urgent=rng.random() < 0.3),
            lambda: person.pause_mission(self.id("M")),
            lambda: person.resume_mission(self.id("M")),
            lambda: person.answer(self.id("Q"), "Yes"),
            lambda: person.remember(title),
            lambda: person.undo(),
            lambda: bot.next(),
            lambda: bot.claim(self.id()),
            lambda: bot.done(),
            lambda: bot.done(self.id()),
            lambda: bot.ask(title, task=self.id(), blocking=True),
            lambda: bot.comment(self.id(), f"Ask {rng.choice(BOTS)}"),
        ]
        with suppress(CollabError):
            rng.choice(steps)()

    def edit_by_hand(self):
        rng, path = self.rng, self.person.path
        pieces = re.split(r"(?m)^(?=##+ )", path.read_text(encoding="utf-8").rstrip("\n") + "\n\n")
        tasks = [place for place, piece in enumerate(pieces) if piece.startswith("### TASK-")]
        if not tasks:
            return
        one, other = rng.choice(tasks), rng.choice(tasks)
        match rng.randrange(6):
            case 0:
                pieces[one], pieces[other] = pieces[other], pieces[one]
            case 1:
                del pieces[one]
            case 2:
                pieces.insert(one, f"### TASK-{rng.randrange(100, 200)} · Typed\n\n- status: todo\n\n")
            case 3:
                pieces[one] = re.sub(r"status: \w+", f"status: {rng.choice(['todo', 'done', 'dnoe'])}", pieces[one])
            case _:  # It may close a cycle.
                field = f"- {rng.choice(['depends on', 'parent'])}: {self.id()}\n"
                pieces[one] = re.sub(r"(- status: .*\n)", rf"\1{field}", pieces[one], count=1)
        path.write_text("".join(pieces), encoding="utf-8")


@pytest.mark.parametrize("seed", range(300 if LONG else 4))
def test_every_view_agrees_with_a_rebuild(ann, clock, views, seed):
    rng = random.Random(seed)
    team = Team(ann, rng)
    ann.path.with_name("PROJECT_REQUIREMENTS.md").write_text(REQUIREMENTS)
    ann.plan()
    updates = 0
    for step in range(150):
        clock.now += timedelta(seconds=rng.choice([0, 1, 600]))
        team.edit_by_hand() if rng.random() < 0.2 else team.write()
        ledger = ann.ledger()
        fresh = Ledger.parse(ledger.to_bytes())
        # A view that is skipped gets several versions' changes at once.
        for view in rng.sample(views, len(views) * 2 // 3):
            updates += bool(view.update and view in ledger.views and ledger.views[view][1])
            rebuilt = view(fresh)
            agrees = LOOSER_COMPARISONS.get(view, is_equal)
            assert agrees(ledger, view(ledger), rebuilt), (step, view.build, view(ledger), rebuilt)
    assert updates > 200
