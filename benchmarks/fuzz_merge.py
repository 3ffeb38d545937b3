"""What must hold for any merge. The input decides what two clones do, by commands and by hand."""

import re
from itertools import count
from random import Random

import atheris
from fuzz_parse import LINES

from collab import Ledger
from collab.errors import Damaged
from collab.format.record import Record
from collab.merge import merge
from collab.model.diff import diff
from collab.model.tombstones import removed_records

from support.edits import Copy, errors_in, work_at_random

LONGEST = 400
WORD = re.compile(rb"w[0-9]{9}")
mutate = None
"""libFuzzer's own changes suit a string of decisions."""


def examples():
    return [Random(seed).randbytes(LONGEST) for seed in range(20)]


class Decisions(Random):
    """Dice that fall as the input says. Large numbers, of which new words are made, never repeat."""

    def __init__(self, data):
        super().__init__(0)
        self._data, self._large = atheris.FuzzedDataProvider(data), count(10**8)

    def random(self):
        return self._data.ConsumeIntInRange(0, 255) / 256

    def randrange(self, stop):
        return next(self._large) if stop > 10**6 else self._data.ConsumeIntInRange(0, stop - 1)

    def choice(self, items):
        return items[self.randrange(len(items))]


def words(ledger):
    return set(WORD.findall(ledger.to_bytes()))


def typed_in(ledger, dice):
    """As careless hands leave a file: lines dropped, repeated, moved, added to and typed anywhere."""
    lines = ledger.to_bytes().split(b"\n")
    for _ in range(dice.randrange(7)):
        at, word = dice.randrange(len(lines)), b" w%d" % dice.randrange(10**9)
        line, other = dice.choice(LINES), dice.choice(lines)
        copied = [lines[at - 2 : at], [other], [other + word]]
        typed = dice.choice([[], [line], [line + word], [line + word], [lines[at] + word], [word], *copied])
        lines[at : at + dice.choice([0, 0, 1, 1, 3])] = typed
        lines = lines or [b""]
    return Ledger.parse(b"\n".join(lines))


def deleted_without_a_base(base, shared, *sides):
    """The words in records that both sides got after the base and one has deleted. No merge can tell which are new."""
    uids = {each.uid for each in shared.records.values()} - {each.uid for each in base.records.values()}
    uids &= {each.uid for side in sides for each in removed_records(side)}
    records = (block for side in sides for block in side.document.layout.blocks if isinstance(block, Record))
    return {word for each in records if each.uid in uids for word in WORD.findall(each.raw)}


def check(data):
    dice, start = Decisions(data), Copy()
    careless = dice.random() < 0.5
    work_at_random(start, dice, dice.randrange(8))
    if careless and dice.random() < 0.5 and not (mangled := typed_in(start.ledger, dice)).document.damage:
        start.ledger = mangled
    base = start.ledger
    # After a squash or a cherry-pick, both sides have work that their base has not.
    if squashed := dice.random() < 0.2:
        work_at_random(start, dice, dice.randrange(4))
    clones = start.fork()
    for clone in clones:
        work_at_random(clone, dice, dice.randrange(7))
    ours, theirs = (typed_in(each.ledger, dice) if careless else each.ledger for each in clones)
    if ours.document.damage or theirs.document.damage:
        return
    options = dice.choice([{}, {}, {"keep_ids": "theirs"}, {"winner": "theirs"}])
    try:
        result = merge(base, ours, theirs, **options)
    except Damaged as refusal:
        assert careless and refusal.code in ("merge-damage", "open-fence")
        return
    merged = result.ledger
    shown = b"\n=========\n".join(side.to_bytes() for side in (base, ours, theirs, merged)).decode()

    lost = (words(ours) | words(theirs)) - words(start.ledger) - words(merged)
    lost -= deleted_without_a_base(base, start.ledger, ours, theirs)
    assert not lost, f"{options} lost {lost}\n{shown}"
    untouched = {word for word in words(base) & words(ours) & words(theirs) if base.to_bytes().count(word) == 1}
    assert untouched <= words(merged), f"{options} dropped {untouched - words(merged)}\n{shown}"
    damage = Ledger.parse(merged.to_bytes()).document.damage
    assert result.conflicts or not damage, f"{options} {damage}\n{shown}"
    same = merge(base, ours, ours).ledger
    # Mixed line ends come out as one kind.
    assert same.to_bytes().splitlines() == ours.to_bytes().splitlines(), (
        f"a change that both made\n{shown}\n=========\n{same.to_bytes().decode()}"
    )
    if careless or squashed:
        return
    assert not (result.conflicts or errors_in(merged)), f"{options} {errors_in(merged)}\n{shown}"
    assert not [clash for clash in result.clashes if clash.field == "text"], f"{options} no rule applied\n{shown}"
    by_uid = {record.uid: record for record in merged.records.values()}
    for change in (*diff(base, ours).records, *diff(base, theirs).records):
        if record := by_uid.get(change.record.uid):
            assert {entry for entry in change.entries if entry.action != "created"} <= set(record.history), shown
    again = merge(base, merged, theirs, **(options | {"keep_ids": "ours"})).ledger
    assert again.to_bytes() == merged.to_bytes(), f"{options}\n{shown}\n=========\n{again.to_bytes().decode()}"
