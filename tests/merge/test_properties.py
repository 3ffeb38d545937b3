"""Random work in two clones."""

import re
from random import Random

import pytest

from collab.format.kinds import Task
from collab.merge import merge
from collab.model.diff import diff
from collab.model.ledger import Ledger
from collab.model.references import links_of
from collab.rules import review_stages

from support import LONG
from support.edits import Copy, errors_in, work_at_random

SEEDS = range(3000) if LONG else [*range(80), 144, 500, 675, 765, 812, 1016, 1041, 2065]


def words(ledger):
    return set(re.findall(rb"w[0-9]{4,}", ledger.to_bytes()))


def diverged(seed):
    random, base = Random(seed), Copy()
    work_at_random(base, random, 14)
    one, two = base.fork()
    work_at_random(one, random, random.randrange(14))
    work_at_random(two, random, random.randrange(14))
    return base.ledger, one.ledger, two.ledger


@pytest.mark.parametrize("seed", SEEDS)
def test_nothing_is_lost_and_the_ledger_is_valid(seed):
    base, ours, theirs = diverged(seed)
    result = merge(base, ours, theirs)
    merged = result.ledger
    assert not result.conflicts
    assert not errors_in(merged)
    assert (words(ours) | words(theirs)) - words(base) <= words(merged)

    by_uid = {record.uid: record for record in merged.records.values()}
    for side in (ours, theirs):
        for change in diff(base, side).records:
            record = by_uid.get(change.record.uid)
            if change.after is None or record is None:
                assert record is None or record.last("overruled")
                continue
            assert {entry for entry in change.entries if entry.action != "created"} <= set(record.history)

    sides = [{record.uid: (side, record) for record in side.records.values()} for side in (ours, theirs)]
    for mark, record in by_uid.items():
        versions = [side[mark] for side in sides if mark in side]
        meant = {(name, side.find(ref).uid) for side, each in versions for name, ref, _ in links_of(each)}
        assert {(name, merged.find(ref).uid) for name, ref, _ in links_of(record)} <= meant
        if record.holder:
            assert (record.holder, record.claimed_in) in [(each.holder, each.claimed_in) for _, each in versions]
        if isinstance(record, Task) and record.status == "done" and all(each.status != "done" for _, each in versions):
            pytest.fail(f"nobody finished {record.id}")
        if isinstance(record, Task) and record.status == "review" and review_stages.stage(merged, record) is None:
            assert any(review_stages.stage(side, each) is None for side, each in versions)


@pytest.mark.parametrize("seed", SEEDS)
def test_merging_a_change_twice_changes_nothing(seed):
    base, ours, theirs = diverged(seed)
    merged = merge(base, ours, theirs).ledger
    for again in (merge(base, merged, theirs), merge(theirs, merged, theirs), merge(base, merged, merged)):
        assert again.ledger.to_bytes().decode() == merged.to_bytes().decode()
    assert merge(base, base, theirs).ledger.to_bytes().decode() == theirs.to_bytes().decode()
    assert merge(base, ours, base).ledger.to_bytes().decode() == ours.to_bytes().decode()


def mangled(ledger, random):
    """As careless hands leave a file: lines dropped, repeated, moved and typed anywhere."""
    lines = ledger.to_bytes().split(b"\n")
    for _ in range(random.randrange(1, 4)):
        at, word = random.randrange(4, len(lines)), b"w%d" % random.randrange(10**8, 10**9)
        typed = [word, b"### " + word, b"## " + word, b"- %s: x" % word, b"- [ ] " + word, b"- status: " + word, b"---"]
        lines[at : at + random.choice([0, 0, 1, 3])] = random.choice([[], [random.choice(typed)], lines[at - 2 : at]])
    return Ledger.parse(b"\n".join(lines))


@pytest.mark.parametrize("seed", SEEDS)
def test_careless_typing_is_not_lost_either(seed):
    random, base = Random(seed), diverged(seed)[1]
    ours, theirs = mangled(base, random), mangled(base, random)
    for options in ({}, {"winner": "theirs"}):
        merged = merge(base, ours, theirs, **options).ledger
        assert (words(ours) | words(theirs)) - words(base) <= words(merged)
