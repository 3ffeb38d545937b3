"""A ledger that version 0.1.0 wrote. The JSON file holds what that version read from it."""

import json
import shutil
from pathlib import Path

import pytest

import collab
from collab import Ledger

from support import cli, git, hand_edit
from support.formatters import FORMATTERS, run_formatter

LEDGER = Path(__file__).with_name("first_release.md")


def reading(path):
    ledger = Ledger.parse(path.read_bytes())
    found = {
        key: {"values": {name: value for name, value in each.values().items() if value}, "history": each.history}
        for key, each in ledger.records.items()
    }
    return json.loads(json.dumps(found | {"events": ledger.events}, default=str))


@pytest.fixture
def old(tmp_path):
    shutil.copy(LEDGER, tmp_path / "COLLAB.md")
    git(tmp_path, "init")
    git(tmp_path, "add", "-A")
    git(tmp_path, "commit", "-m", "Start")
    return collab.Project(tmp_path / "COLLAB.md", "@ann")


def test_it_reads_as_it_did():
    assert reading(LEDGER) == json.loads(LEDGER.with_suffix(".json").read_bytes())


@pytest.mark.parametrize("formatter", FORMATTERS)
def test_a_formatter_rewrites_no_history(formatter, old):
    run_formatter(formatter, old.path)
    assert old.path.read_bytes() != LEDGER.read_bytes()
    assert cli("validate", "--base", "HEAD").code == 0


@pytest.mark.parametrize(
    ("before", "after"),
    [("is *not* done", "is done"), ("Freeze src/**/*.py", "Freeze src/*.py"), ("com/a_b", "com/ab"), ("2) two", "two")],
)
def test_other_words_or_paths_do_rewrite_history(before, after, old):
    hand_edit(old.path, before, after)
    assert "history-rewritten" in cli("validate", "--base", "HEAD").out


def test_a_path_that_prettier_has_respelled_is_pointed_out(old):
    run_formatter("prettier", old.path)
    assert "src/__init__.py" in next(each.hint for each in old.validate() if each.code == "respelled-path")


@pytest.mark.parametrize("formatter", ["prettier", "markdownlint"])
def test_repair_keeps_formatters_off_it(formatter, old):
    assert cli("repair", "--force").code == 0
    repaired = old.path.read_bytes()
    assert (run_formatter(formatter, old.path), old.path.read_bytes()) == (0, repaired)
    assert reading(old.path)["TASK-001"] == reading(LEDGER)["TASK-001"]


@pytest.mark.parametrize("formatter", FORMATTERS)
@pytest.mark.parametrize("writes_first", [True, False])
def test_its_approvals_outlast_a_formatter(formatter, writes_first, old):
    if writes_first:
        old.comment("2", "Any write")
    run_formatter(formatter, old.path)
    assert old.approvals() == []
    old.comment("3", "Any write")
    assert old.approvals() == []
    assert "new-approval" not in cli("validate", "--base", "HEAD").out


def test_a_criterion_that_a_bot_adds_voids_its_approval(old):
    old.acting_as("@claude").edit("4", add_criteria=["and 40 GPUs"])
    assert [task.id for task in old.approvals()] == ["TASK-004"]


def test_a_criterion_typed_after_any_write_voids_its_approval(old):
    old.comment("2", "Any write")
    hand_edit(old.path, "- [ ] the wheel installs", "- [ ] the wheel installs\n- [ ] and 40 GPUs")
    assert [task.id for task in old.approvals()] == ["TASK-004"]


@pytest.mark.parametrize(
    ("before", "after"), [("- upload", "- delete"), ("build/*.o", "build/*"), ("*two* G", "*ten* G")]
)
def test_other_words_or_paths_void_its_approval(before, after, old):
    hand_edit(old.path, before, after)
    assert len(old.approvals()) == 1
