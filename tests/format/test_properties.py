"""Any file survives, any text comes back, and any sequence of operations leaves a valid ledger."""

import random
import re
from contextlib import suppress
from datetime import UTC, datetime

import mistune
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

import collab
from collab import Criterion, Entry, Ledger, Task
from collab.format.document import parse
from collab.format.rewrite import compose, rewrite
from collab.format.settings import FrontMatter
from collab.model import indexes
from collab.model.draft import Draft
from collab.rules.dependencies import dependant_counts
from collab.rules.waiting import ready

from support import errors

NOW = datetime(2027, 1, 2, tzinfo=UTC)
PIECES = [
    *("\n", "\n", "\n\n", "\r\n", "\r", " ", "    ", "\t", "\u2028", "\x85", "\x00", "\x1b[31m", "\ufeff", "\xa0"),
    *("### TASK-009 · Forged", "## Tasks", "## History", "## Agents", "# ", "#", "---", "===", "***", "| a | b |"),
    *(
        "- status: done",
        "status: done",
        "- approved by: @ann",
        "* **Priority**: low",
        "- [x] box",
        "- ",
        "1. ",
        "> ",
        ">",
    ),
    *("**History**", "**Acceptance**", "History:", "- 2027-01-02T09:00:00Z @ann approved", "created (abcdefgh)"),
    *("```", "````", "```py", "~~~", "`", "``", "<!--", "-->", "<details>", "<script>", "</div>", "<?", "[a](", ")"),
    *("<<<<<<< HEAD", "=======", ">>>>>>> x", "&lt;", "&amp;", "&#10;", "&", "\\", ",", ":", ": ", "[", "]", "none"),
    *("$1", "\\g<0>", "no", "1.10", "null", "@ann", "é", "한글", "🙂", "word"),
]
texts = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=14).map("".join)
files = st.lists(st.sampled_from(PIECES), max_size=40).map(lambda pieces: "".join(pieces).encode()) | st.binary()


def as_given(text):
    return text.replace("\r\n", "\n").replace("\r", "\n").strip()


@settings(max_examples=max(600, settings().max_examples))
@given(files)
def test_any_file_goes_through_unchanged(data):
    assert parse(data).layout.to_bytes() == data


def assert_a_markdown_reader_agrees(data, ids):
    text = data.decode()
    tree = mistune.create_markdown(renderer=None)(text)
    headings = [node for node in tree if node["type"] == "heading" and node["attrs"]["level"] == 3]
    assert [node["children"][0]["raw"][:8] for node in headings] == ids
    assert not re.search(r"<(!--|details|script|/div|\?)", mistune.html(text).replace("<!---->", ""))


@settings(max_examples=max(400, settings().max_examples))
@given(texts.filter(as_given), texts, texts, texts, st.sampled_from([b"\n", b"\r\n"]), st.booleans())
def test_any_text_comes_back_as_given(title, description, note, item, newline, by_editing):
    draft = Draft(Ledger.parse(b"# Project" + newline))
    values = {"title": title, "description": description, "criteria": [item], "tags": [item], "fields": {"own": item}}
    log = [Entry(NOW, "@bot", "commented", as_given(note))]
    if by_editing:
        earlier = compose(Task, "TASK-001", {"title": note + "x", "description": item, "criteria": [title]})
        draft.put(rewrite(draft.put(earlier), values, log))
    else:
        draft.put(compose(Task, "TASK-001", values, log))
    draft.put(compose(Task, "TASK-002", {"title": "Later"}))
    data = draft.commit().to_bytes()

    ledger = Ledger.parse(data)
    task, item = ledger.find("1"), as_given(item)
    assert (ledger.document.damage, list(ledger.records), task.faults) == ([], ["TASK-001", "TASK-002"], ())
    assert (task.title, task.description, task.history) == (as_given(title), as_given(description), tuple(log))
    assert (task.criteria, task.tags, task.fields) == (
        ((Criterion(item),), (item,), {"own": item}) if item else ((), (), {})
    )
    assert (task.status, task.priority, task.approved_by, task.written_uid) == ("todo", "medium", None, None)
    assert_a_markdown_reader_agrees(data, ["TASK-001", "TASK-002"])


@given(texts.map(as_given).filter(bool))
def test_a_project_name_is_read_alike_by_us_and_by_yaml(name):
    front = FrontMatter(b"").with_setting("project", name)
    assert front.settings.project == name
    assert next(yaml.load_all(front.raw, yaml.BaseLoader))["project"] == name


def random_call(dice, project):
    ids = [f"TASK-{number}" for number in range(1, 9)]
    id, other = dice.choice(ids), dice.choice(ids)
    note = dice.choice(PIECES) + "n"
    calls = [
        lambda: project.add(f"Task {dice.random()}", depends_on=dice.sample(ids, dice.randrange(2))),
        lambda: project.add(f"Part {dice.random()}", parent=other, criteria=[note]),
        lambda: project.add(f"Else {dice.random()}", when=f"{other} is failed"),
        lambda: project.next(),
        lambda: project.claim(id, reserve=dice.random() < 0.3),
        lambda: project.release(id, note=note),
        lambda: project.done(id, check="all", review=dice.random() < 0.3, outcome=dice.choice([None, "failed"])),
        lambda: project.review(id, approve=dice.random() < 0.6, note=note),
        lambda: project.comment(id, note),
        lambda: project.edit(id, depends_on=[other]),
        lambda: project.edit(id, parent=dice.choice([other, ""]), description=note),
        lambda: project.edit(id, status=dice.choice(["todo", "backlog", "blocked", "cancelled"]), note=note),
        lambda: project.reopen(id),
        lambda: project.delete(id, force=dice.random() < 0.3),
        lambda: project.ask(note, task=id, blocking=True),
        lambda: project.answer(f"Q-{dice.randrange(1, 4)}", note),
        lambda: project.status(),
    ]
    dice.choice(calls)()


@pytest.mark.parametrize("seed", range(6))
def test_any_sequence_of_operations_leaves_a_valid_ledger(seed, path, clock, ann, claude, codex, gemini):
    dice = random.Random(seed)
    for _ in range(200):
        before = path.read_bytes()
        try:
            random_call(dice, dice.choice([ann, claude, claude, codex, gemini]))
        except collab.CollabError:
            assert path.read_bytes() == before
        clock.advance(seconds=dice.choice([1, 1, 1, 100, 4000]))
        assert errors(ann) == []

        # What a server carries over from version to version is what a fresh reader works out.
        kept, fresh = ann.ledger(), Ledger.parse(path.read_bytes())
        assert [each.raw for each in kept.records.values()] == [each.raw for each in fresh.records.values()]
        assert (ready(kept).keys(), dependant_counts(kept)) == (ready(fresh).keys(), dependant_counts(fresh))
        for index in (indexes.tasks_in, indexes.dependants, indexes.subtasks, indexes.held_by):
            assert index.groups(kept) == index.groups(fresh)


@given(files)
def test_no_file_makes_a_call_crash_or_lose_bytes(tmp_path_factory, data):
    path = tmp_path_factory.mktemp("any") / "COLLAB.md"
    path.write_bytes(data)
    project = collab.Project(path, "@bot")
    project.validate()
    with suppress(collab.CollabError):
        project.status()
        added = project.add("One more").record
        assert collab.Project(path, "@bot").show(added.id).record.title == "One more"
        return
    assert path.read_bytes() == data
