"""`collab board` and other views, on a terminal and in a pipe."""

import io
from datetime import UTC, datetime

from rich.cells import cell_len
from rich.console import Console

from collab.cli.kanban import read_kanban
from collab.render.columns import Filters

from support import cli, spawn_cli, terminal


def drawn(project, width, height):
    screen = Console(file=io.StringIO(), width=width, height=height)
    screen.print(read_kanban(project, Filters(), height))
    return screen.file.getvalue()


def test_a_pipe_gets_every_task_in_the_order_of_work(ann, claude, clock):
    clock.now = datetime.now(UTC)  # The command goes by the real time.
    ann.add([{"title": "Later", "depends_on": ["Low"]}, {"title": "Low", "priority": "low"}, {"title": "Usual"}])
    ann.add("Held", tags=["db"])
    claude.claim("4", reserve=True)
    assert cli("board").out.splitlines()[:7] == [
        "Backlog (0)",
        "To do (3)",
        "  TASK-003 [ready] Usual",
        "  TASK-002 [ready] Low (low)",
        "  TASK-001 [waiting] Later",
        "In progress (1)",
        "  TASK-004 [claimed @claude] Held (#db)",
    ]
    for flags in (("--who", "claude"), ("--tag", "DB")):
        assert [task["id"] for column in cli("board", "--json", *flags).json for task in column["tasks"]] == [
            "TASK-004"
        ]
    assert cli("board", "--port", "8000").code == 2


def test_the_kanban_fits_any_window_and_gives_true_totals(ann, claude):
    title = "[bold]漢字の題名 \x1b[2J and a long title that has to wrap more than once, number"
    ann.add([{"title": f"{title} {number}", "priority": "urgent"} for number in range(60)], allow_duplicate=True)
    claude.claim("1")
    claude.done("2")
    claude.done("3", review=True)
    ann.edit("4", status="blocked", note="No keys")
    ann.edit("5", status="backlog")
    for width, height in ((30, 10), (60, 20), (80, 24), (118, 9), (120, 30), (250, 70)):
        text = drawn(ann, width, height)
        assert len(text.splitlines()) < height
        assert max(map(cell_len, text.splitlines())) <= width
        assert "To do 55" in text
        assert "\x1b" not in text
    assert "[bold]漢字" in text


def test_watch_follows_changes_and_damage_on_a_terminal(ann, path):
    with terminal("board", "--watch", env={"COLUMNS": "120", "LINES": "20"}) as screen:
        screen.read_until("No tasks to show")
        ann.add("Tables")
        screen.read_until("Tables")
        whole = path.read_bytes()
        path.write_bytes(b"\xff" + whole)
        screen.read_until("error[")
        path.write_bytes(whole.replace(b"Tables", b"Views"))
        screen.read_until("Views")


def test_a_long_line_of_the_graph_wraps_beside_the_lanes(ann, monkeypatch):
    ann.add([{"title": "Create the tables and all of their indexes"}, {"title": "Docs", "depends_on": ["TASK-001"]}])
    monkeypatch.setenv("COLUMNS", "40")
    monkeypatch.setattr("collab.cli.output.on_terminal", lambda: True)
    assert cli("graph").out.splitlines()[:4] == [
        "◆ TASK-001 [ready] Create the tables and",
        "│ all of their indexes",
        "│",
        "◆ TASK-002 [waiting] Docs",
    ]


def test_the_list_of_commands_gives_each_one_line(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    listing = spawn_cli("--help").out.partition("Start ─")[2]
    assert "import" in listing
    assert not [line for line in listing.splitlines() if line.startswith("│  ")]


def test_the_inbox_names_the_command_that_resumes_a_mission(ann):
    ann.start("Ship it")
    assert cli("mission", "pause", "MISSION-001").code == 0
    step = cli("inbox").out.partition("Run: collab ")[2]
    assert cli(*step.split()).code == 0
    assert ann.show("MISSION-001").record.status == "active"
