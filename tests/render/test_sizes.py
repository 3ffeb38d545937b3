"""Replies stay short, however large the ledger and its texts."""

from datetime import UTC, datetime

import pytest

from collab.format.history import Entry
from collab.format.kinds import Bug, Memory, Question, Task
from collab.format.rewrite import compose
from collab.mcp_server import server

from support import connect

HUGE = "A long account of the database work. " * 2800


def crowded(path):
    """3,000 records of every kind that a team makes. The first of each group has 100 KB of text, or more."""
    now = datetime.now(UTC)
    asked, submitted = Entry(now, "@claude", "created", detail="(aaaaaaaa)"), Entry(now, "@codex", "submitted", "Made")
    groups = [
        (Task, 1000, {"tags": ["db"]}, []),
        (Task, 300, {"status": "review"}, [submitted]),
        (Task, 200, {"needs_approval": "spend_money"}, []),
        (Bug, 300, {"severity": "critical"}, []),
        (Question, 200, {"to": "@ann"}, [asked]),
        (Question, 200, {"status": "answered", "answer": "Yes. " * 40, "about": "TASK-001"}, [asked]),
        (Memory, 800, {"type": "decision", "tags": ["db"]}, []),
    ]
    counts, text = {}, path.read_bytes()
    for kind, count, values, history in groups:
        records = [f"\n## {kind.section}".encode()]
        for place in range(count):
            counts[kind] = number = counts.get(kind, 0) + 1
            own = {"title": f"Database matter {number} " + "with a long title " * (5 if place else 500)}
            if not place:
                own |= {"description": HUGE, "criteria": [f"Point {each} " * 20 for each in range(200)]}
                own |= {"answer": HUGE} if "answer" in values else {}
            log = [*history, *[Entry(now, "@codex", "commented", HUGE)] * (not place)]
            records.append(compose(kind, f"{kind.prefix}-{number:03}", values | own, log).raw)
        text += b"\n\n".join(records) + b"\n"
    path.write_bytes(text)


@pytest.mark.anyio
async def test_at_3000_records_every_reply_fits_without_being_cut(ann, gemini, monkeypatch):
    monkeypatch.setattr(server, "REPLY_LIMIT", 10**9)  # The last resort would hide a reply that is too long.
    crowded(ann.path)
    assert len(ann.ledger().records) == 3000
    ann.broadcast(HUGE)
    calls = [
        ("status", {}),
        ("claim", {"id": "1"}),
        ("next", {}),
        ("status", {}),
        ("list", {}),
        ("list", {"query": "databases", "limit": 1000}),
        *(("list", {"kind": kind}) for kind in ("ticket", "question", "memory")),
        *(("show", {"id": id}) for id in ("1", "BUG-1", "Q-201", "MEM-1")),
        ("done", {"id": "1"}),
        ("ask", {"text": HUGE, "blocking": True}),
        ("next", {"agent": "@gemini"}),
        ("answer", {"agent": "@gemini", "id": "Q-401", "text": HUGE}),
        ("claim", {"agent": "@gemini", "id": "1001"}),
        ("status", {"agent": "@gemini"}),
        ("review", {"agent": "@gemini", "id": "1001", "verdict": "changes", "note": HUGE}),
        ("next", {"agent": "@codex"}),
        ("done", {"id": "1", "check": "all", "note": HUGE, "next": True}),
        ("release", {"note": HUGE, "to": "@other"}),
        ("next", {"agent": "@other"}),
        ("ticket", {"promote": "BUG-1"}),
        ("remember", {"text": HUGE, "key": "db"}),
        ("add", {"tasks": [{"title": f"New {number}"} for number in range(500)]}),
        ("validate", {}),
    ]
    async with connect(ann.path, "@claude") as agent:
        for tool, arguments in calls:
            failed, reply = await agent.call(tool, **arguments)
            assert failed == (arguments == {"id": "1"} and tool == "done"), reply
            assert len(reply) <= (3000 if tool == "status" else 8000), tool
