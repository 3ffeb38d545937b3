"""Tickets, and their promotion to tasks."""

import pytest

from collab.format.kinds import TICKETS

from support import cli, connect, errors, hand_edit, refused


@pytest.mark.parametrize("type", TICKETS)
def test_each_type_has_its_prefix_and_an_option_for_each_of_its_fields(ann, claude, type):
    kind = TICKETS[type]
    values = {name: f"Text of {name}" for name in kind.parts}
    values |= {"severity": "low", "components": "ui"} if type == "bug" else {"effort": "2 days"}
    options = [word for name, text in values.items() for word in (f"--{name.replace('_', '-')}", text)]
    ticket = cli("ticket", "add", "Slow", "--type", type, "-t", "a,b", "-c", "Fast", *options, "--json").json
    assert (ticket["id"], ticket["type"], ticket["tags"]) == (f"{kind.prefix}-001", type, ["a", "b"])
    assert all(ticket[name] in (text, [text]) for name, text in values.items())
    assert claude.next().record is None
    cleared = [word if word.startswith("--") else "" for word in options]
    edited = cli("ticket", "edit", ticket["id"], *cleared, "--title", "Slower", "--json").json
    assert (edited["title"], [name for name in kind.parts if edited[name]]) == ("Slower", [])
    assert not errors(ann)


def test_a_field_of_another_type_is_refused(path):
    assert (
        cli("ticket", "add", "Slow", "--type", "debt", "--severity", "low", "--json").json["error"]["code"]
        == "unknown-field"
    )


def test_the_list_filters_and_status_shows_what_is_critical(ann, claude):
    ann.ticket("bug", "Data is lost", severity="critical")
    ann.ticket("bug", "A typo")
    ann.ticket("enhancement", "Dark mode")
    cli("ticket", "edit", "BUG-2", "--status", "closed")
    for options, ids in ((["--type", "feature"], ["ENH-001"]), (["-s", "open", "--type", "bug"], ["BUG-001"])):
        assert [each["id"] for each in cli("ticket", "list", *options, "--json").json] == ids
    assert [each.id for each in claude.status().critical_tickets] == ["BUG-001"]


def test_a_repeat_is_the_same_ticket(claude):
    assert {claude.ticket("bug", title, steps="Click").record.id for title in ("Crash", "crash.")} == {"BUG-001"}
    with refused("duplicate"):
        claude.ticket("bug", "Crash", steps="Type")


@pytest.mark.anyio
async def test_finishing_the_promoted_task_resolves_the_ticket(ann):
    async with connect(ann.path, "@claude") as agent:
        await agent.ticket(type="bug", title="Crash", details={"severity": "critical", "steps": "Click twice"})
        for _ in range(2):
            assert "TASK-001" in await agent.ticket(promote="BUG-001")
        assert "Click twice" in await agent.next()
        assert "BUG-001 was resolved" in await agent.done(note="Fixed")
    assert ann.show("1").record.priority == "urgent"


def test_a_ticket_is_open_again_if_its_task_comes_to_nothing(ann):
    ann.ticket("bug", "Crash")
    ann.done(ann.promote("BUG-1").record.id)
    assert ann.edit("BUG-1", status="open").record.status == ann.show("BUG-1").record.status == "open"
    assert cli("ticket", "promote", "BUG-1", "--title", "Crash, once more", "--json").json["id"] == "TASK-002"
    ann.edit("2", status="cancelled")
    assert ann.show("BUG-1").record.status == "open"


def test_a_ticket_and_its_link_can_be_typed_by_hand(ann):
    ann.add("Fix it")
    hand_edit(ann.path, "- status: todo\n", "- status: todo\n- Ticket: bug-7\n")
    with ann.path.open("a") as file:
        file.write("\n## Tickets\n\n### BUG-7: Crash\n\n* Severity: Critical\n\n**Steps:** Click twice\n")
    assert [each.steps for each in ann.status().critical_tickets] == ["Click twice"]
    ann.done("1")
    assert ann.show("BUG-7").record.status == "resolved"


def test_a_ticket_follows_its_task_when_that_is_reopened(ann):
    ann.ticket("bug", "Crash")
    ann.done(ann.promote("BUG-1").record.id)

    ann.reopen("1")
    assert ann.show("BUG-1").record.status == "in_progress"
    ann.done("1", note="Again")
    assert ann.show("BUG-1").record.status == "resolved"
