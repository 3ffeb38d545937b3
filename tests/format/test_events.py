"""Every event reads back as it was written, and a line that fits none still reads."""

import copy
import pickle
import random
from datetime import UTC, datetime

import pytest

from collab.format import events
from collab.format.event_forms import HistoryEvent
from collab.format.events import ALL_EVENTS
from collab.format.history import Entry, read_entry

from support.edits import Copy

AT = datetime(2027, 1, 2, 3, 4, 5, tzinfo=UTC)
WORDS = ["TASK-001", "@ann", "feature/x_y", "é€日本", "a:b", "`code`", "*.py", "<div>", "&amp;", "(x)", "{y}", "…", "7"]


def hexadecimal(rng, length):
    return "".join(rng.choices("0123456789abcdef", k=length))


def uid(rng):
    return "".join(rng.choices("abcdefghijklmnopqrstuvwxyz234567", k=8))


def any_text(rng):
    return " ".join(rng.choices(WORDS, k=rng.randint(1, 3)))


def record_id(rng):
    return f"{rng.choice(['TASK', 'Q', 'bd'])}-{rng.randint(1, 2000):03}"


def agent_name(rng):
    return rng.choice(["@ann", "@claude-2", "@_bot"])


SPECIAL = {
    "uid": uid,
    "digest": uid,
    "id": record_id,
    "to": agent_name,
    "name": agent_name,
    "type": lambda rng: rng.choice(["bot", "human"]),
    "commit": lambda rng: hexadecimal(rng, rng.randint(7, 64)),
    "checksums": lambda rng: tuple(rng.getrandbits(32) for _ in range(rng.randint(1, 30))),
    "records": lambda rng: tuple(events.RecordName(record_id(rng), uid(rng)) for _ in range(rng.randint(1, 30))),
}


def any_value(rng, value):
    if value.name in SPECIAL:
        return SPECIAL[value.name](rng)
    if value.default is None:
        return rng.choice([1, 2, 999, 1000, rng.randint(1, 999_999)])
    if value.default == ():
        return tuple(any_text(rng) for _ in range(rng.randint(1, 4)))
    return any_text(rng)


def values_for(rng, event, form):
    return {name: any_value(rng, event.declared[name]) for name in form.placeholders} | form.implied if form else {}


def reread(entry):
    return read_entry(entry.to_text().encode())


@pytest.mark.parametrize("event", ALL_EVENTS.values(), ids=ALL_EVENTS)
def test_an_event_reads_back_with_the_values_that_it_was_given(event):
    rng = random.Random(event.word)
    for detail in [None, *(form for form in event.details if form.is_written)]:
        for note in [None, *event.notes]:
            for _ in range(20):
                values = values_for(rng, event, detail) | values_for(rng, event, note)
                written = event(**values).signed(AT, "@ann", "" if note else rng.choice(["", "Why:\n- so", "x"]))
                read = reread(written)
                assert (type(read), read) == (event, written)
                expected = {name: value.default for name, value in event.declared.items()} | values
                assert {name: getattr(read, name) for name in event.declared} == expected, written


@pytest.mark.parametrize("event", ALL_EVENTS.values(), ids=ALL_EVENTS)
def test_an_event_is_documented_and_every_value_has_a_form(event):
    assert event.__doc__
    assert {name for form in (*event.details, *event.notes) for name in form.names} == set(event.declared)
    assert not set(event.declared) & set(dir(HistoryEvent))


# What the first release wrote. Ledgers keep these lines for ever, and other clones may still run that release.
LINES = {
    "created (abcd2345)": events.Created(uid="abcd2345"),
    "created (abcd2345): from PRD.md (zzzz2222)": events.Created(uid="abcd2345", source="PRD.md", digest="zzzz2222"),
    "commented as a handover to @bob": events.Commented(is_handover=True, to="@bob"),
    "edited title, depends on": events.Edited(fields=("title", "depends on")),
    "edited merge into": events.Edited(fields=("merge into",)),
    "edited tags: by hand (0000000a 00000001)": events.Edited(fields=("tags",), by_hand=True, checksums=(10, 1)),
    "unlinked from TASK-001, TASK-002": events.Unlinked(ids=("TASK-001", "TASK-002")),
    "unlinked from TASK-001, which was deleted": events.Unlinked(ids=("TASK-001",), cause="deletion"),
    "imported from a.csv": events.Imported(source="a.csv", comments=0),
    "imported from a.csv with 1,200 comments": events.Imported(source="a.csv", comments=1200),
    "imported from a with 2 comments with 0 comments": events.Imported(source="a with 2 comments", comments=0),
    "imported 1 comment from a.csv": events.Imported(source="a.csv", comments=1, only_comments=True),
    "released to @bob": events.Released(to="@bob"),
    "released after an unfinished run": events.Released(run="unfinished"),
    "postponed after a failed start": events.Postponed(run="failed start"),
    "left untried": events.Left(run="untried"),
    "expired lease of @bob": events.Expired(holder="@bob", branch=""),
    "expired lease of @bob on branch main": events.Expired(holder="@bob", branch="main"),
    "forced TASK-001: although it is held by @bob": events.Forced(id="TASK-001", holder="@bob"),
    "forced: although it waits for TASK-001": events.Forced(obstacle="waits for TASK-001"),
    "submitted with failure": events.Submitted(failed=True),
    "completed": events.Completed(failed=False),
    "skipped as its document dropped it": events.Skipped(dropped_by_document=True),
    "cancelled with MISSION-001": events.Cancelled(along_with="MISSION-001"),
    "declined with 1000 action items": events.Declined(item_count=1000),
    "declined the merge": events.Declined(merge_failure="other"),
    "declined for a comment, with code 12ab": events.Declined(held_code="12ab"),
    "merged as 1234567": events.Merged(commit="1234567"),
    "authorised deploy on behalf of bo": events.Authorised(actions=("deploy",), on_behalf_of="bo"),
    "voided the approval": events.Voided(on_behalf_of=""),
    "waiting for help with TASK-002": events.Waiting(subtask="TASK-002"),
    "asked after TASK-001 was cancelled": events.Asked(about="TASK-001", status="cancelled"),
    "iterated with 1 task": events.Iterated(tasks=1),
    "paused after 5 iterations": events.Paused(iterations=5),
    "resolved by TASK-001, TASK-002": events.Resolved(tasks=("TASK-001", "TASK-002")),
    "renumbered TASK-002 to TASK-003: held by @bob": events.Renumbered(
        former_id="TASK-002", new_id="TASK-003", holder="@bob"
    ),
    "undid import of TASK-001": events.Undid(verb="import", ids="TASK-001"),
    "deleted TASK-001 (abcd2345) below Sprint 3": events.Deleted(id="TASK-001", uid="abcd2345", below="Sprint 3"),
    "deleted TASK-001 (abcd2345) by undoing add": events.Deleted(id="TASK-001", uid="abcd2345", undone_verb="add"),
    "switched to team qa: The default team is cto @a": events.Switched(team="qa", default_team="cto @a"),
}


@pytest.mark.parametrize("line", LINES)
def test_the_wording_of_a_line_does_not_change(line):
    written = LINES[line].signed(AT, "@ann")
    assert written.to_text() == f"- 2027-01-02T03:04:05Z @ann {line}"
    assert reread(written) == written


def typed(line):
    return read_entry(f"- 2027-01-02 @ann {line}".encode())


def test_a_line_with_an_unknown_action_is_a_plain_entry():
    entry = typed("pondered the plan: at length")
    assert (type(entry), entry.action, entry.detail, entry.note) == (Entry, "pondered", "the plan", "at length")


def test_a_known_action_in_other_words_keeps_them_and_states_no_values():
    entry = typed("Declined for now: too slow")
    assert isinstance(entry, events.Declined) and entry.is_by_reviewer
    assert (entry.values, entry.detail, entry.note) == ({}, "for now", "too slow")


@pytest.mark.parametrize(
    ("detail", "uid"), [("task-1", ""), ("task-1 for good", ""), ("task-1 (abcd2345) for good", "abcd2345")]
)
def test_a_typed_tombstone_names_its_record(detail, uid):
    entry = typed(f"deleted {detail}")
    assert (entry.id, entry.key, entry.uid) == ("task-1", "TASK-001", uid)


def test_a_note_cannot_forge_the_values_of_a_detail():
    entry = reread(events.Declined().signed(AT, "@ann", "after a conflict"))
    assert entry.merge_failure is None


def test_a_line_has_the_class_of_its_action_however_it_is_made():
    entry = Entry(AT, "@ann", "expired", detail="lease of @bob")
    assert entry == (AT, "@ann", "expired", "", "lease of @bob")
    for each in (entry, entry._replace(by="@bob"), copy.deepcopy(entry), pickle.loads(pickle.dumps(entry))):
        assert isinstance(each, events.Expired) and each.holder == "@bob"
    assert type(entry.with_action_of(events.Commented())) is events.Commented


def test_a_line_cannot_be_changed():
    with pytest.raises(AttributeError):
        typed("expired lease of @bob").holder = "@ann"


def test_values_that_no_form_holds_are_not_dropped_silently():
    with pytest.raises(TypeError):
        events.Released(to="@bob", run="failed")


def test_a_change_of_status_cannot_be_logged_with_an_event_that_merges_would_not_recognise():
    copy = Copy()
    copy.add("Schema")

    def park(ctx):
        return ctx.set_status(ctx.ledger.find("1"), "backlog", {}, ctx.entry(events.Commented(), "Later"))

    with pytest.raises(TypeError, match="StatusEvent"):
        copy.do("@ann", park)
