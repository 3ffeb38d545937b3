"""The library does all that the commands do, and nothing that it returns can spoil a later call."""

import copy
import inspect
import pickle
import re
from collections.abc import Sequence
from contextlib import suppress

import pytest

import collab
from collab import schema
from collab.cli.app import PANELS

from support import ROOT

RELEASED_METHODS = """status list show log peek candidates inbox add edit comment delete claim release renew done review
reopen ask ask_help answer broadcast handover remember ticket promote approve reject approvals start pause_mission
resume_mission cancel_mission register team pause resume agents next next_async search plan report archive import_
export validate refusals acting_as undo undoable restore ledger news watch"""
RELEASED_NAMES = """CollabError Criterion Damaged Entry Event Invalid Ledger Listing Memory Mission NotFound Outcome
Phase Plan Problem Project Question Record Refused Status Task Ticket Unavailable init"""


def public_methods():
    return {name: each for name, each in inspect.getmembers(collab.Project, callable) if not name.startswith("_")}


def test_every_command_has_a_method_of_its_name_or_one_that_the_docs_name():
    page = (ROOT / "docs" / "library.md").read_text("utf-8")
    rows = dict(re.findall(r"^\| `collab ([a-z ]+)` \| (.*) \|$", page, re.MULTILINE))
    commands = {name for names in PANELS.values() for name in names}
    assert commands - rows.keys() - public_methods().keys() == set()
    for owner, name in re.findall(r"`(project|collab)\.(\w+)`", " ".join(rows.values())):
        assert callable(getattr(collab.Project if owner == "project" else collab, name))


def test_every_method_is_documented_and_has_no_untyped_keywords():
    for name, method in public_methods().items():
        assert method.__doc__, name
        for parameter in inspect.signature(method).parameters.values():
            assert parameter.kind != parameter.VAR_POSITIONAL, name
            assert parameter.kind != parameter.VAR_KEYWORD or "Unpack[" in str(parameter.annotation), name


def test_the_released_names_stay_and_the_internals_are_gone():
    assert set(RELEASED_METHODS.split()) <= public_methods().keys()
    assert set(RELEASED_NAMES.split()) <= set(collab.__all__)
    assert not {"outlook", "require_merge", "report_merge", "transact", "query"} & set(dir(collab.Project))


def test_a_listing_is_the_sequence_of_its_records(ann):
    assert (len(ann.list()), bool(ann.list()), list(ann.list())) == (0, False, [])
    ann.add([{"title": "One"}, {"title": "Two"}, {"title": "Three"}])
    tasks = ann.list()
    assert isinstance(tasks, Sequence)
    assert (len(tasks), bool(tasks), tasks[-1].title) == (3, True, "Three")
    assert [task.title for task in reversed(tasks)] == ["Three", "Two", "One"]
    assert tasks[1] in tasks and tasks == tasks.records == list(tasks) == ann.list() != tasks[1:]
    assert (tasks[1:].ledger, [task.title for task in tasks[1:]]) == (tasks.ledger, ["Two", "Three"])


@pytest.fixture
def busy(ann, claude, path):
    """A project with something of every kind."""
    settings = "roles:\n  writer: build\nteams:\n  night:\n    developer: '@claude'\n"
    path.write_text(path.read_text("utf-8").replace("project:", f"{settings}project:", 1), "utf-8")
    ann.add([{"title": "Schema", "tags": ["db"]}, {"title": "API", "depends_on": ["Schema"], "fields": {"a": "b"}}])
    ann.add([{"title": "Pay", "needs_approval": ["spend_money"]}, {"title": "Old"}, {"title": "Docs"}])
    ann.done("4"), ann.archive(), claude.claim("1"), claude.ask("Why?"), ann.start("Launch")
    ann.add("Announce", phase=ann.add_phase("First").record.id)
    ann.ticket("bug", "Slow", severity="critical"), ann.remember("Tabs", kind="decision")
    return ann


def test_records_and_ledgers_cannot_be_changed(busy):
    task = busy.list()[0]
    for ledger in (busy.ledger(), busy.list().ledger, busy.add("New").ledger):
        for target, name in ((task, "status"), (task, "title"), (task, "anything"), (ledger, "records")):
            with pytest.raises(AttributeError):
                setattr(target, name, "done")
            with pytest.raises(AttributeError):
                delattr(target, name)
        settings = ledger.settings
        for mapping in (ledger.records, ledger.agents, settings.roles, settings.teams, settings.teams["night"]):
            with pytest.raises(TypeError):
                mapping["new"] = None
            with pytest.raises(TypeError):
                mapping.clear()


def test_a_frozen_record_can_still_be_copied_and_pickled(busy):
    task = busy.show("2").record
    for other in (copy.copy(task), copy.deepcopy(task), pickle.loads(pickle.dumps(task))):
        assert (other.values(), other.history) == (task.values(), task.history)


def parts_of(value):
    """What a caller can reach from a value through documented attributes."""
    if isinstance(value, collab.Ledger):
        return [value.records, value.agents, value.settings, value.events, value.tombstones]
    if isinstance(value, collab.Record):
        return [*value.values().values(), value.history]
    if isinstance(value, collab.Listing):
        return [value.ledger, value.records]
    if isinstance(value, dict):
        return list(value.items())
    return list(value) if isinstance(value, list | tuple | set) else []


def contents(value):
    return [contents(part) for part in parts_of(value)] or repr(value)


def empty_everything(value):
    for part in parts_of(value):
        empty_everything(part)
    if isinstance(value, list | dict | set):
        with suppress(TypeError):
            value.clear()


def test_changing_what_a_read_returned_changes_no_later_answer(busy):
    def read_everything():
        plain = "status list peek candidates inbox log approvals agents last_seen teams tickets archived board graph"
        plain += " report_data show_plan show_plans undoable validate unlisted ledger"
        answers = {name: getattr(busy, name)() for name in plain.split()}
        return answers | {"show": busy.show("2"), "mission": busy.show_mission("1"), "search": busy.search("api")}

    expected = {name: contents(answer) for name, answer in read_everything().items()}
    empty_everything(read_everything())
    assert {name: contents(answer) for name, answer in read_everything().items()} == expected


def test_the_schema_describes_what_the_ledger_takes(ann):
    kinds = {kind.name: kind for kind in schema.kinds()}
    assert {"task", "mission", "bug", "memory"} <= kinds.keys()
    fields = {field.name: field for field in kinds["task"].fields}
    assert (fields["depends_on"].key, fields["depends_on"].type) == ("depends on", list)
    task = ann.add("One").record
    assert (task.priority, task.id) == (fields["priority"].default, f"{kinds['task'].prefix}-001")
    assert [len(ann.list(status=status)) for status in kinds["task"].statuses].count(1) == 1
    types = [schema.value_type(name) for name in ("add_tags", "Estimated Hours", "urgent", "fields", "rationale")]
    assert types == [list, float, bool, dict, None]


def test_a_runner_keeps_its_options_and_previews_its_work(path_in_git):
    ann = collab.Project(path_in_git, "@ann")
    collab.Runner(ann, agents=["@bot=git --version"], attempts=2).save_options()
    preview = collab.Runner(ann, attempts=5).preview()
    assert [(start.agent, start.record.id) for start in preview.starts] == [("@bot", "TASK-001")]
    assert (preview.options.attempts, collab.Runner(ann).last_log()) == (5, None)


def test_a_runner_that_was_interrupted_before_it_began_starts_nothing(ann):
    ann.add("One")
    runner = collab.Runner(ann, agents=["@bot=git --version"])
    runner.interrupt()
    log = runner.run()
    assert (log.state, log.runs, runner.last_log().state) == ("interrupted", 0, "interrupted")
