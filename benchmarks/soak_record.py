"""What the soak's workers were told, and the checks of the ledger against it.

Nothing here uses Collab: the files are read as plain text, and the order of events is that of this process's clock.
"""

import re
import threading
from collections import Counter, defaultdict
from contextlib import contextmanager
from itertools import combinations, count
from math import inf
from typing import NamedTuple

GATES = ("review", "needs_approval", "criteria", "depends_on")
SHORT_LEASE = 2
"""In seconds. The ledger keeps whole ones, so such a lease may end a second sooner."""

RULES = (
    *("held", "not-held", "in-review", "not-in-review", "own-work", "work", "finished", "archived"),
    *("approval", "dependency", "criteria-unmet", "unread", "escalated"),
)
"""The refusals that the workers' calls can earn. Nothing that git or an editor does is a reason for one."""

_WORD = re.compile(r"\bw[0-9]+x\b")
_HEADING = re.compile(r"^(?=#{1,3} )", re.MULTILINE)


class Call(NamedTuple):
    by: str
    surface: str
    verb: str
    id: str | None
    word: str | None
    """What it writes, and nothing else does."""
    arguments: dict
    began: float
    ended: float
    result: str
    """`ok`, `killed`, `idle`, `crashed`, or the code of the refusal."""
    reply: str = ""

    @property
    def may_stand(self):
        return self.result in ("ok", "killed")

    @property
    def is_grant(self):
        return self.verb in ("claim", "next") and self.result == "ok"


class Record:
    """Threads share it."""

    def __init__(self):
        self.calls = []
        self.tasks = {}
        """Each acknowledged task as it was given."""
        self.complaints = []
        """What the person has seen go wrong."""
        self._open = {}
        self._traffic, self._calling, self._lulled = threading.Condition(), 0, False
        self._words, self._guard = count(1), threading.Lock()

    @contextmanager
    def turn(self):
        with self._traffic:
            self._traffic.wait_for(lambda: not self._lulled)
            self._calling += 1
        try:
            yield
        finally:
            with self._traffic:
                self._calling -= 1
                self._traffic.notify_all()

    @contextmanager
    def lull(self):
        """No worker makes a call meanwhile."""
        with self._traffic:
            self._lulled = True
            self._traffic.wait_for(lambda: not self._calling)
        try:
            yield
        finally:
            with self._traffic:
                self._lulled = False
                self._traffic.notify_all()

    def new_word(self):
        return f"w{next(self._words)}x"

    def note(self, call):
        with self._guard:
            self.calls.append(call)
            if call.verb == "add" and call.result == "ok" and call.id:
                self.tasks[call.id] = self._open[call.id] = call.arguments["tasks"][0]
            elif call.result in ("finished", "archived") or (call.result == "ok" and self.finishes(call)):
                self._open.pop(call.id, None)

    def finishes(self, call):
        if "review" in self.tasks.get(call.id, ()):
            return call.verb == "review" and call.arguments["approve"]
        return call.verb == "done"

    def open_count(self):
        return len(self._open)

    def open_tasks(self):
        with self._guard:
            return dict(self._open)

    def some_open_task(self, dice):
        return dice.choice(list(self.open_tasks()) or [None])


def violations(record, ledger, archive):
    """Each broken promise, in words. `ledger` and `archive` are the files' final texts."""
    blocks = {text.split()[1]: text for text in _HEADING.split(f"{archive}\n{ledger}") if text.startswith("### ")}
    by_task = defaultdict(list)
    for call in record.calls:
        if call.result not in ("ok", "killed", "idle", *RULES):
            yield f"{call.result}: {call}"
        if call.id and call.may_stand:
            by_task[call.id].append(call)
    yield from record.complaints
    # Of a record that is in both files, the ledger's counts.
    yield from _lost(
        record, blocks, ledger + "".join(text for id, text in blocks.items() if f"\n### {id} " not in ledger)
    )
    added = Counter(call.id for call in record.calls if call.verb == "add" and call.result == "ok")
    yield from (f"ID given {times} times: {id}" for id, times in added.items() if times > 1)
    yield from _wrongly_refused(record, by_task)
    for id, calls in by_task.items():
        yield from _two_holders(id, calls)
        yield from _granted_again(record, calls)
        if id in record.tasks:
            yield from (f"gate passed: {id} {what}" for what in _gates(record, id, by_task, blocks.get(id, "")))


def _lost(record, blocks, text):
    found = Counter(_WORD.findall(text))
    for call in record.calls:
        allowed = {"ok": {1}, "killed": {0, 1}}.get(call.result, {0})
        if call.word and found[call.word] not in allowed:
            yield f"{'written too often' if found[call.word] else 'lost'}: {call}"
        elif call.word and call.id and call.result == "ok" and call.word not in blocks.get(call.id, ""):
            yield f"in another record: {call}"
        elif call.result == "ok" and record.finishes(call) and call.id in record.tasks:
            yield from [f"not done any more: {call}"] * ("- status: done\n" not in blocks.get(call.id, ""))


def _two_holders(id, calls):
    ending = [call for call in calls if call.verb in ("done", "release", "review")]
    holds = [(call, _held_until(call, calls)) for call in calls if call.is_grant]
    for (one, one_ends), (other, other_ends) in combinations(holds, 2):
        if one.by != other.by and max(one.ended, other.ended) < min(one_ends, other_ends):
            yield f"two holders of {id}: {one} and {other}"
    for claim, until in holds:
        for other in ending:
            if other.by != claim.by and other.result == "ok" and claim.ended < other.began and other.ended < until:
                yield f"two holders of {id}: {claim} and {other}"


def _held_until(claim, calls):
    """An agent holds a task for certain until it begins a call that may give it up, or a short lease may have ended."""
    own = [call for call in calls if call.by == claim.by]
    ends = [call.began for call in own if call.verb in ("done", "release", "review") and call.began > claim.ended]
    ends += [max(call.began, claim.began) + SHORT_LEASE - 1 for call in own if "lease" in call.arguments]
    return min(ends, default=inf)


def _granted_again(record, calls):
    finished = min((call.ended for call in calls if call.result == "ok" and record.finishes(call)), default=inf)
    return (f"granted, though it was finished: {call}" for call in calls if call.is_grant and call.began > finished)


def _wrongly_refused(record, by_task):
    """A lease that has run out holds nobody up."""
    stalled = {}
    for call in record.calls:
        holder = re.search(r"is held by (@\w+)", call.reply) if call.result == "held" else None
        if holder and (claim := stalled.get(holder[1])) and claim.id == call.id:
            woke = min(
                (each.began for each in record.calls if each.by == claim.by and each.began > claim.ended), default=inf
            )
            only = [each for each in by_task[call.id] if each.by == claim.by and each.is_grant] == [claim]
            if only and claim.ended + SHORT_LEASE + 1 < call.began and call.ended < woke:
                yield f"refused, though the lease had run out: {call}"
        if call.is_grant and "lease" in call.arguments:
            stalled[call.by] = call


def _gates(record, id, by_task, text):
    task, calls = record.tasks[id], by_task[id]
    starts = [call.ended for call in calls if call.verb in ("claim", "next", "done") and call.result == "ok"]
    finishes = [call for call in calls if call.verb == "done"]
    is_done = "- status: done\n" in text

    def precedes_start(candidates):
        return not starts or any(call.began < min(starts) for call in candidates)

    if "needs_approval" in task and not precedes_start(call for call in calls if call.verb == "approve"):
        yield "was begun before its approval"
    if (other := task.get("depends_on")) and not precedes_start(filter(record.finishes, by_task.get(other, ()))):
        yield f"was begun before {other} was done"
    if "criteria" in task and is_done and not any("check" in call.arguments for call in finishes):
        yield "is done with its criterion unmet"
    if is_done and not any(map(record.finishes, calls)):
        yield "is done, though nobody finished it or passed it"
    authors = {call.by for call in finishes if call.result == "ok"}
    if any(call.verb == "review" and call.result == "ok" and {call.by} == authors for call in calls):
        yield from ["was reviewed by its author"] * all(call.result == "ok" for call in finishes)
