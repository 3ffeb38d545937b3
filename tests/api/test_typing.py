"""The library's types say what it does."""

import inspect
import re
import subprocess
import sys
from typing import get_args

import pytest

import collab
from collab import results
from collab.api.values import RecordChanges, TaskValues, TicketValues
from collab.format.kinds import KINDS, TICKETS
from collab.operations.tasks.edit_gates import refuse_managed_fields

from support import ROOT

EXACT_TYPES = """
from typing import assert_type

import collab
from collab import Listing, Mission, Outcome, Record, Task
from collab.results import Synced

project = collab.Project()
assert_type(project.add("A"), Outcome[Task])
assert_type(project.add("A").record, Task)
assert_type(project.add([{"title": "A"}]).records, tuple[Task, ...])
assert_type(project.next().record, Record | None)
assert_type(project.next().records, tuple[Record, ...])
assert_type(project.list(tag="a")[0], Task)
assert_type(project.list(kind="mission")[:2], Listing[Mission])
assert_type(project.list(query="a"), Listing[Record])
assert_type(project.acting_as("@a").sync(), Synced)
"""
MISTAKES = [
    'project.add("A", priorty="high")',
    'project.add([{"title": "A", "depends": ["B"]}])',
    'project.add([{"priority": "high"}])',
    'project.edit("1", asigned_to="@a")',
    'project.ticket("bug", "A", severty="low")',
    'project.promote("BUG-1", misson="1")',
    'project.claim("1", reserved=True)',
    'project.claim("1", lease="soon")',
    'project.list(statuses="open")',
    "project.next().record.id",
    'project.add("A").record.titel',
    'project.move("elsewhere")',
    "project.outlook()",
    "collab.Runner(project, paralel=2)",
    "collab.Projet()",
]


def test_the_documented_examples_pass_mypy_and_mistakes_do_not(tmp_path):
    """One run for all, as mypy must first read the library. It uses the cache of `make lint`."""
    sources = {"exact_types.py": EXACT_TYPES}
    for number, page in enumerate([ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]):
        if blocks := re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL):
            sources[f"{page.stem.replace('-', '_')}_{number}.py"] = "\n".join(blocks)
    assert any(name.startswith("library") for name in sources)
    sources["mistakes.py"] = "\n".join(["import collab", "project = collab.Project()", *MISTAKES])
    for name, text in sources.items():
        (tmp_path / name).write_text(text, "utf-8")

    command = [sys.executable, "-m", "mypy", "--strict", *(tmp_path / name for name in sources)]
    output = subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout
    errors = {(name, int(line)) for name, line in re.findall(r"(\w+\.py):(\d+): error", output)}
    assert errors == {("mistakes.py", line) for line in range(3, 3 + len(MISTAKES))}, output


@pytest.mark.parametrize("module", [collab, results])
def test_type_checkers_and_python_see_the_same_names(module):
    source = inspect.getsource(module)
    imported = {name: home for home, name in re.findall(r"from ([\w.]+) import (\w+) as \2", source)}
    assert {*imported, *results.__all__} == set(module.__all__)
    for name, home in imported.items():
        assert getattr(module, name) is getattr(__import__(home, fromlist=[name]), name)


def can_be_set(name):
    try:
        refuse_managed_fields({name: None})
    except collab.Refused:
        return False
    return True


@pytest.mark.parametrize(
    ("keywords", "kinds"), [(TaskValues, [collab.Task]), (TicketValues, TICKETS.values()), (RecordChanges, KINDS)]
)
def test_every_value_that_a_caller_can_set_is_a_typed_keyword(keywords, kinds):
    names = {name for kind in kinds for name in (*kind.table.by_name, *kind.parts) if can_be_set(name)}
    assert names - keywords.__annotations__.keys() == set(), "add them to collab/api/values.py"


def test_an_outcome_has_the_kind_of_record_that_its_method_declares(ann, claude):
    called, public = set(), {name: getattr(collab, name) for name in collab.__all__}

    def call(project, name, *arguments, **options):
        outcome = getattr(project, name)(*arguments, **options)
        declared = getattr(collab.Project, name).__annotations__["return"]
        (wanted,) = get_args(eval(declared, public) if isinstance(declared, str) else declared)
        assert all(isinstance(each, wanted) for each in (outcome.record, *outcome.records)), name
        called.add(name)
        return outcome.record and outcome.record.id

    call(claude, "next"), call(claude, "peek"), call(claude, "renew"), call(ann, "archive")
    task = call(ann, "add", "Pay", needs_approval=["spend_money"])
    call(ann, "approve", task), call(ann, "edit", task, priority="high"), call(ann, "comment", task, "Soon")
    call(claude, "show", task), call(claude, "claim", task), call(claude, "release", task)
    call(claude, "done", task, review=True), call(ann, "review", task, approve=True), call(ann, "reopen", task)
    call(ann, "reject", task), call(ann, "delete", task), call(ann, "delete", task), call(ann, "undo")
    promoted = call(ann, "promote", call(ann, "ticket", "bug", "Slow"))
    claude.claim(promoted)
    call(ann, "answer", call(claude, "ask", "Why?"), "Because.")
    call(claude, "ask_help", "Measure it", capability="sql")
    call(ann, "broadcast", "Hello"), call(ann, "handover", "Over"), call(ann, "remember", "Tabs")
    call(ann, "register", "@bob"), call(ann, "team", "default"), call(ann, "pause"), call(ann, "resume")
    mission = call(ann, "start", "Launch")
    call(ann, "pause_mission", mission), call(ann, "resume_mission", mission), call(ann, "cancel_mission", mission)
    call(ann, "add_phase", "First")
    phase = call(ann, "add_phase", "Second")
    call(ann, "edit_phase", phase, title="Last"), call(ann, "skip_phase", phase), call(ann, "reopen_phase", phase)
    call(ann, "advance_plan"), call(ann, "pause_plan"), call(ann, "resume_plan"), call(ann, "cancel_plan")

    methods = {name: getattr(collab.Project, name) for name in dir(collab.Project) if not name.startswith("_")}
    returns = {name: str(getattr(each, "__annotations__", {}).get("return")) for name, each in methods.items()}
    assert called == {name for name, declared in returns.items() if "Outcome" in declared} - {"next_async"}
