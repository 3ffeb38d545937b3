"""What is done for speed gives the same result as the long way."""

import random

from collab.format.kinds import Mission, Task
from collab.format.values import write_time
from collab.store.files.contents import has_contents

LINES = [
    *("- status: todo", "- status: done", "- status: In Progress", "- status: soon", "- status:", "- Status: done"),
    *("- priority: high", "- tags: a, b", "- tags: c", "- claimed by: @ann", "- due: never", "- colour: red"),
    *("- depends on: TASK-001", "- depends on: TASK-002, task-3, TASK-002", "- depends on: 4 and 5", "- depends on: ?"),
    *("- depends on: TASK-001 ", "- depends on:", "- blocked by: TASK-009", "- blocked by: none", "- no field", "- "),
]
TEXTS = [
    *("", " ", "Text", "Note: text", "status: done", "priority：low", "  - TASK-007", "  more", "- tags: d", "漢字"),
    *("**History**", "**tags**: e", "\xa0status: done", f"tags{' ' * 44}: f", "Long " * 12 + "status: done"),
]


def read(kind, raw):
    record = kind(raw, "TASK-010")
    names = (*kind.table.by_name, "faults", "has_fields", "finished", "holder")
    return {name: getattr(record, name) for name in names}


def test_fields_as_we_write_them_are_read_like_any_others(monkeypatch):
    dice, cases = random.Random(1), []
    for _ in range(20_000):
        fields = [dice.choice(LINES[:3]), *dice.choices(LINES, k=dice.randrange(4))]
        dice.shuffle(fields)
        lines = ["### TASK-010 · Title", "", *fields, "", *dice.choices(TEXTS, k=dice.randrange(3))]
        cases.append((dice.choice((Task, Mission)), dice.choice(("\n", "\r\n")).join(lines).encode()))
    assert sum(bool(kind(raw, "TASK-010")._usual_values(raw)) for kind, raw in cases) > 500
    quick = [read(*case) for case in cases]
    monkeypatch.setattr("collab.format.record.Record._usual_values", lambda *_: None)
    for case, result in zip(cases, quick, strict=True):
        assert result == read(*case), case


HISTORY_LINES = [
    *("- 2027-01-02T09:00:00Z @ann created", "- 2027-01-03T10:00:00Z @bot claimed", "* 2027-01-04T09:00:00Z @bot left"),
    *("- 2027-01-03 @ann: typed", "- 2027-01-05 09:30 ann commented", "  - 2027-01-03T12:00:00+09:00 @ann: abroad"),
    *("- ask Bob", "- 2 things", "- 2027-13-45 @ann: no date", "  > - 2030-01-01T00:00:00Z @bot quoted", "", "Prose"),
]


def test_the_first_and_the_latest_time_are_those_of_the_history_however_it_is_typed():
    dice = random.Random(1)
    for _ in range(3000):
        label = dice.choice(("**History**", "**History:**", "#### History", "No history"))
        lines = [
            "### TASK-010 · Title",
            "",
            "- status: todo",
            "",
            "Text",
            "- 2031-01-01T00:00:00Z @ann said",
            "",
            label,
        ]
        lines += ["", *dice.choices(HISTORY_LINES, k=dice.randrange(5))]
        task = Task(dice.choice(("\n", "\r\n")).join(lines).encode(), "TASK-010")
        times = [write_time(entry.at).encode() for entry in task.history]
        assert (task.age, task.last_stamp) == (times[0] if times else b"~", max(times, default=b"")), task.raw


def test_a_file_is_compared_to_its_last_byte(tmp_path):
    path, data = tmp_path / "file", b"x" * 300_000
    assert not has_contents(path, b"")
    path.write_bytes(data)
    assert has_contents(path, data)
    for other in (data[:-1], data + b"x", data[:-1] + b"y", b"y" + data[1:], b""):
        assert not has_contents(path, other)


def test_a_key_without_a_colon_is_text_whatever_was_read_before():
    for _ in range(2):
        task = Task(b"### TASK-001 \xc2\xb7 Check\n\n- status: todo\n- tags\n- priority: high\n\nText", "TASK-001")
        assert (task.priority, task.description) == ("medium", "- tags\n- priority: high\n\nText")


def test_the_mark_is_that_of_the_history_however_it_is_typed():
    dice = random.Random(1)
    created = [f"- 2027-01-02T09:00:00Z @ann created ({mark * 8})" for mark in "ab"]
    lines = [*created, "- 2027-01-02 @ann created (cccccccc)", "**History**", "**History**", "", "```", "<!--", "Text"]
    for _ in range(5_000):
        task = Task("\n".join(["### TASK-010 · Title", *dice.choices(lines, k=6)]).encode(), "TASK-010")
        assert task.written_uid == task._find_written_uid(), task.raw
