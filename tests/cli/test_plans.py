"""`collab plan`, `collab mission` and `collab report`."""

import mistune
import pytest

from collab.render.report import report, report_markdown

from support import cli

PRD = "# Shop\n## Phase 1: Catalogue\n- [x] Repository\n- [ ] Products\n## Phase 2: Checkout\n- [ ] Cart\n"


@pytest.fixture
def document(path):
    file = path.with_name("PROJECT_REQUIREMENTS.md")
    file.write_text("\ufeff" + PRD, encoding="utf-8")
    return file


def test_plan_commands(path, document):
    preview = cli("plan", "create", "--dry-run").out
    assert "Would create PLAN-001 with 2 phases and 3 tasks, 1 of them done." in preview
    assert "  TASK-003 [waiting] Cart" in preview
    assert cli("plan", "show", "--json").json["error"]["code"] == "no-plan"
    assert len(cli("plan", "create", document.name, "--json").json["added"]) == 5
    assert cli("plan", "create").out == "PLAN-001 already matches its document.\n"
    for arguments in (["edit", "--add", "Launch"], ["edit", "3", "--before", "2", "--title", "Beta"], ["advance"]):
        assert cli("plan", *arguments).code == 0
    assert cli("plan", "edit", "2", "--skip").out == "Skipped PHASE-002 and TASK-003.\n"
    shown = cli("plan", "show", "--json").json
    assert [(each["id"][-1], each["state"]) for each in shown["phases"]] == [
        ("1", "done"),
        ("3", "open"),
        ("2", "skipped"),
    ]
    assert "  TASK-002 [ready] Products" in cli("plan", "show").out
    assert [cli("plan", verb).out for verb in ("pause", "resume", "cancel")] == [
        f"PLAN-001 is {status}.\n" for status in ("paused", "active", "cancelled")
    ]
    assert (cli("plan", "edit").code, cli("plan", "create", "missing.md").code, cli("validate").code) == (2, 1, 0)


def test_mission_commands(path):
    made = cli("start", "Fix a, b", "-c", "a, b work", "--constraint", "today", "--urgent", "--json").json
    assert (made["criteria"][0]["text"], made["constraints"], made["max_iterations"]) == ("a, b work", "- today", 50)
    assert cli("mission", "list").out == "MISSION-001 [active] Fix a, b (0/4): urgent\n"
    assert "  TASK-001 [ready] Analyse: Fix a, b" in cli("mission", "show", "1").out
    assert len(cli("mission", "show", "MISSION-001", "--json").json["tasks"]) == 4
    statuses = [cli("mission", verb, "1", "--json").json["status"] for verb in ("pause", "resume", "cancel")]
    assert statuses == ["paused", "active", "cancelled"]
    assert [cli("start", *bad).code for bad in ([" "], ["x", "--max-iterations", "0"])] == [1, 1]


def test_a_report_covers_its_period_and_keeps_text_as_text(ann, claude, clock, document):
    claude.done(ann.add("Long ago").record.id)
    clock.advance(days=9)
    ann.add([{"title": "![x](http://a) <b>"}, {"title": "Try"}, {"title": "Unwanted"}, {"title": "Begun"}])
    claude.done("2", note="# Shipped")
    claude.done("3", outcome="failed", note="No luck.")
    ann.edit("4", status="cancelled")
    claude.claim("5")
    found = ann.session.query(report)
    assert [[each.record.id for each in part] for part in (found.done, found.failed, found.dropped)] == [
        ["TASK-002"],
        ["TASK-003"],
        ["TASK-004"],
    ]
    page = mistune.html(report_markdown(found))
    assert "TASK-002 ![x](http://a) &lt;b&gt; (@claude): # Shipped" in page
    assert ("Long ago" not in page, "4 added" in page, "TASK-005 Begun (@claude)" in page) == (True, True, True)
    assert len(ann.session.query(lambda ctx: report(ctx, since="30d", until="2d")).done) == 1


def test_the_report_names_the_phases_that_ended(path, document):
    cli("plan", "create")
    cli("done", "2")
    assert "## Missions and phases completed\n\n- PHASE-001 Phase 1: Catalogue\n" in cli("report").out
    assert cli("report", "--json").json["progress"][0]["finished"] == 1
    assert cli("report", "--since", "soon").code == 1
