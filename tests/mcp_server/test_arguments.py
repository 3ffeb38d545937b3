"""Arguments as models send them: blanks, lists inside strings, and numbers for text."""

import json

import pytest

from collab.mcp_server.arguments import read_arguments
from collab.mcp_server.compat import toolset
from collab.mcp_server.tools import TOOLSET

from support import cli, connect, refused

pytestmark = [pytest.mark.anyio, pytest.mark.usefixtures("real_time")]

BLANKS = {"string": "", "integer": 0, "number": 0, "boolean": False, "array": [], "object": {}}
VALUES = {"description": "Parse it.", "tags": ["db"], "depends_on": ["1"], "assigned_to": "@claude", "priority": "high"}


@pytest.fixture
def full(ann):
    """TASK-002, with something to lose."""
    ann.add("Lexer")
    return ann.add("Parser", **VALUES, criteria=["It parses"], estimated_hours=2, fields={"sprint": "11"}).record


def blank(schema):
    return (
        {name: blank(each) for name, each in schema["properties"].items()}
        if "properties" in schema
        else BLANKS[schema["type"]]
    )


@pytest.mark.parametrize("tools", ["collab", "tick", "ai-collab", "bridge"])
def test_every_tool_takes_a_blank_for_an_argument_that_was_left_out(tools):
    def example(schema):
        if "properties" in schema:
            return {name: example(schema["properties"][name]) for name in schema.get("required", ["title"])}
        plain = {"array": lambda: [example(schema["items"])], "object": dict}.get(schema["type"], lambda: "1")
        return schema["enum"][0] if "enum" in schema else plain()

    for tool in (TOOLSET if tools == "collab" else toolset(tools)).tools:
        schema = tool.describe({}).input_schema
        needed = {name: example(schema["properties"][name]) for name in schema.get("required", ())}
        for filler in (blank(schema), dict.fromkeys(schema["properties"]), dict.fromkeys(schema["properties"], "")):
            read = {name: value for name, value in tool.checked(filler | needed).items() if value is not False}
            assert {name: read[name] for name in read if read[name] != tool.parameters[name].default} == needed


@pytest.mark.parametrize("filler", ["", " ", None, [], [""], {}, 0, False, "null", "None", "none", "N/A"])
async def test_blanks_wipe_nothing(filler, full, ann, path):
    names = ("title", "description", "status", "priority", "tags", "assigned_to", "depends_on", "parent", "check")
    async with connect(path, "@claude") as agent:
        others = {"set": dict.fromkeys(("criteria", "estimated_hours", "files"), filler), "fields": {"sprint": ""}}
        await agent.edit(id="2", **dict.fromkeys((*names, "clear", "agent"), filler), **others, note="Seen")
    after = ann.show("2").record
    assert (after.values(), after.history[-1].by) == (full.values(), "@claude")


@pytest.mark.parametrize(
    "filler", ["[]", "{}", '""', "''", '"null"', '["none"]', ["[]"], [","], "```json\n[]\n```", "-\n-"]
)
async def test_a_blank_inside_quotes_or_brackets_wipes_nothing(filler, full, ann, path):
    before = ann.edit("2", parent=ann.add("Compiler").record.id).record
    names = ("title", "description", "tags", "assigned_to", "depends_on", "parent")
    async with connect(path, "@claude") as agent:
        await agent.show(id="2")
        await agent.edit(id="2", **dict.fromkeys(names, filler), note="Seen")
    assert ann.show("2").record.values() == before.values()


@pytest.mark.parametrize(
    ("tools", "tool", "arguments", "hint"),
    [
        ("collab", "edit", {"id": "2", "priority": 0}, "give urgent"),
        ("collab", "edit", {"id": "2", "priority": 0, "title": None, "description": ""}, "give urgent"),
        ("collab", "edit", {"id": "2", "set": {"priority": 0}, "note": "Now"}, "give urgent"),
        ("collab", "edit", {"id": "2", "check": 0, "note": "Ticked"}, "from 1"),
        ("collab", "add", {"tasks": [{"title": "API"}, {"title": "Tests", "parent": 0, "priority": 0}]}, "from 1"),
        ("collab", "add", {"tasks": [{"title": "API"}, {"title": "Tests", "depends_on": 0}]}, "from 1"),
        ("collab", "add", {"tasks": [{"title": "API", "ref": 0}, {"title": "Tests", "depends_on": [0]}]}, "in quotes"),
        ("collab", "ticket", {"type": "bug", "title": "Crash", "priority": 0}, "give urgent"),
        ("tick", "tick_add", {"title": "API", "priority": 0}, "give urgent"),
        ("bridge", "create_task", {"title": "API", "priority": 0}, "give 1"),
    ],
)
async def test_a_zero_that_may_be_meant_is_refused(tools, tool, arguments, hint, full, path):
    before = path.read_bytes()
    async with connect(path, "@claude", TOOLSET if tools == "collab" else toolset(tools)) as agent:
        assert hint in await agent.refusal(tool, **arguments)
    assert path.read_bytes() == before


@pytest.mark.parametrize("tools", ["collab", "tick", "ai-collab", "bridge"])
def test_a_zero_for_every_optional_argument_is_never_refused(tools):
    for tool in (TOOLSET if tools == "collab" else toolset(tools)).tools:
        schema = tool.describe({}).input_schema
        optional = schema["properties"].keys() - schema.get("required", ())
        annotations = {name: tool.parameters[name].annotation for name in optional}
        assert not any(read_arguments(dict.fromkeys(optional, 0), annotations, ()).values())


async def test_a_zero_among_other_blanks_is_a_blank(ann, path):
    schema = next(tool for tool in TOOLSET.tools if tool.name == "add").describe({}).input_schema
    task = blank(schema["properties"]["tasks"]["items"]) | {"title": "Filled", "priority": 0, "parent": 0}
    async with connect(path, "@claude") as agent:
        await agent.add(tasks=[task])
        await agent.list(offset=0)
    assert (ann.show("1").record.priority, ann.show("1").record.parent) == ("medium", None)


@pytest.mark.parametrize("bullet", ["- a", "* a\n", "  - [ ] a", "1. a"])
async def test_a_single_bullet_is_a_list_of_one(bullet, ann, path):
    async with connect(path, "@claude") as agent:
        await agent.add(tasks=[{"title": "- a", "criteria": bullet, "tags": bullet, "files": "-a.py"}])
    task = ann.show("1").record
    assert (task.title, task.criteria, task.tags, task.files) == ("- a", (("a", False),), ("a",), ("-a.py",))


async def test_a_zero_in_a_list_is_refused_and_not_dropped(full, path):
    async with connect(path, "@claude") as agent:
        tasks = [{"title": "Schema"}, {"title": "Login", "depends_on": [0]}]
        assert "does not exist" in await agent.refusal("add", tasks=tasks)
        assert "from 1" in await agent.refusal("edit", id="2", check=[0], note="Ticked")


@pytest.mark.parametrize(
    "packed", ["  - a\n  - b\n", "- [ ] a\n- [ ] b", '```json\n["a", "b"]\n```', json.dumps('["a", "b"]')]
)
async def test_a_list_is_read_when_indented_fenced_or_quoted_twice(packed, ann, path):
    async with connect(path, "@claude") as agent:
        await agent.add(tasks=[{"title": "Schema", "criteria": packed}])
    assert [each.text for each in ann.show("1").record.criteria] == ["a", "b"]


async def test_blanks_inside_a_batch_are_left_out(ann, path):
    schema = next(tool for tool in TOOLSET.tools if tool.name == "add").describe({}).input_schema
    async with connect(path, "@claude") as agent:
        await agent.add(tasks=[blank(schema["properties"]["tasks"]["items"]) | {"title": "Filled"}])
    plain = ann.add("Plain").record
    assert ann.show("1").record.values() == plain.values() | {"title": "Filled"}


async def test_clearing_is_explicit(full, ann, path):
    async with connect(path, "@claude") as agent:
        assert "`clear`" in await agent.refusal("edit", id="2", description="")
        assert "'tgas'" in await agent.refusal("edit", id="2", clear=["tgas"])
        assert "also to be cleared" in await agent.refusal("edit", id="2", clear=["tags"], tags=["api"])
        assert "only a person" in await agent.refusal("edit", id="2", clear=["criteria"])
        await agent.edit(id="2", clear='["description", "tags", "Sprint"]', tags=[], fields={"team": "core"})
        await agent.register(capabilities=["sql"])
        await agent.register(capabilities=[], status="idle")
        assert ann.ledger().agents["@claude"].capabilities == ("sql",)
        await agent.register(clear=["capabilities"])
    task = ann.show("2").record
    assert (task.description, task.tags, task.fields, task.depends_on) == ("", (), {"team": "core"}, ("TASK-001",))
    assert ann.ledger().agents["@claude"].capabilities == ()


async def test_the_other_sets_clear_explicitly_too(full, ann, path):
    ann.ticket("bug", "Crash", description="At start", steps="Start it", components=["db"])
    async with connect(path, "@claude", toolset("tick")) as agent:
        await agent.tick_edit(taskId="2", description="", tags=[], clear=["assignedTo", "dependsOn"])
    async with connect(path, "@claude", toolset("ai-collab")) as agent:
        updates = {"description": "", "data": json.dumps({"stepsToReproduce": "", "actualBehavior": "null"})}
        await agent.update_ticket(ticketId="BUG-1", updates=updates, clear=["affectedComponents"])
    task, bug = ann.show("2").record, ann.show("BUG-1").record
    assert (task.description, task.tags, task.assigned_to, task.depends_on) == ("Parse it.", ("db",), None, ())
    assert (bug.description, bug.steps, bug.actual, bug.components) == ("At start", "Start it", "null", ())


def test_commands_and_the_library_clear_by_name_or_with_an_empty_value(full, ann):
    assert cli("edit", "2", "--clear", "depends-on,sprint", "--clear", "criteria", "-d", "").code == 0
    task = ann.edit("2", tags=[], clear=["priority"]).record
    assert (task.depends_on, task.fields, task.criteria, task.description) == ((), {}, (), "")
    assert (task.tags, task.priority) == ((), "medium")
    with refused("no-title"):
        ann.edit("2", clear=["title"])


def test_a_command_reads_a_json_list(ann):
    assert cli("add", "Parser", "--tags", '["db", "a, b"]', "--json").json["tags"] == ["db", "a, b"]
    assert cli("edit", "1", "--tags", '["db",').code == 1


@pytest.mark.parametrize("files", ['[ "a.py", "b.py" ]', "['a.py', 'b.py']", "a.py\nb.py"])
def test_a_command_reads_a_list_however_it_is_written(files, ann):
    assert cli("add", "Parser", "--files", files, "--json").json["files"] == ["a.py", "b.py"]


def test_a_batch_keeps_the_spelling_of_its_numbers(ann, tmp_path):
    batch = tmp_path / "batch.json"
    batch.write_text('[{"title": 1.10, "tags": [2.10], "fields": {"python": 3.10}, "estimated_hours": 1.50}]')
    cli("add", "--batch", batch)
    task = ann.show("1").record
    assert (task.title, task.tags, task.fields, task.estimated_hours) == ("1.10", ("2.10",), {"python": "3.10"}, 1.5)


@pytest.mark.parametrize("criteria", [['["One", "Two"]'], "- One\n- Two", "1. One\n\n2. Two\n"])
async def test_a_wrapped_or_a_markdown_list_is_read(criteria, ann, path):
    async with connect(path, "@claude") as agent:
        await agent.add(tasks=[{"title": "Parser", "criteria": criteria}])
    assert [each.text for each in ann.show("1").record.criteria] == ["One", "Two"]


@pytest.mark.parametrize("wrap", [str, lambda text: [text], "```\n{}\n```".format])
@pytest.mark.parametrize(
    "packed", ["['a b', 'c']", '("a b", "c")', '"a b", "c"', "- a b\n- c", "+ a b\n+ c", "1. a\n   b\n2. c"]
)
async def test_every_form_of_list_is_read_in_every_wrapping(packed, wrap, ann, path):
    async with connect(path, "@claude") as agent:
        await agent.add(tasks=[{"title": "Parser", "criteria": wrap(packed), "tags": wrap(packed)}])
    task = ann.show("1").record
    assert ([each.text for each in task.criteria], task.tags) == (["a b", "c"], ("a b", "c"))


@pytest.mark.parametrize("text", ['"a" is shown', '"a"', "(a, b) is a pair", "(1, 2)", "```\nmake\n```", "- a\n  - b"])
async def test_a_criterion_that_only_resembles_a_list_stays_whole(text, ann, path):
    async with connect(path, "@claude") as agent:
        await agent.add(tasks=[{"title": "One", "criteria": text}, {"title": "Two", "criteria": [text]}])
    assert [task.criteria for task in ann.list().records] == [((text, False),)] * 2


@pytest.mark.parametrize("zero", [0, 0.0, "0", "0.0"])
async def test_a_zero_for_an_amount_wipes_nothing(zero, full, ann, path):
    async with connect(path, "@claude") as agent:
        await agent.edit(id="2", set={"estimated_hours": zero}, note="Seen")
    assert ann.show("2").record.estimated_hours == 2


async def test_a_flag_is_not_taken_for_a_number(full, ann, path):
    async with connect(path, "@claude") as agent:
        assert "takes a number" in await agent.refusal("claim", id="1", lease=True)
        assert "takes a number" in await agent.refusal("edit", id="1", set={"estimated_hours": True})


async def test_the_other_sets_read_ids_separated_by_commas(full, ann, path):
    async with connect(path, "@gemini", toolset("ai-collab")) as agent:
        task = {"taskId": "KAN-1", "title": "API", "specification": "", "dependsOn": "TASK-001, TASK-002"}
        action = {"type": "create_task", "task": task, "review": {"taskId": "", "actionItems": []}}
        await agent.process_autonomous_action(action=action)
        assert ann.show("KAN-1").record.depends_on == ("TASK-001", "TASK-002")
        await agent.reset_task_dependencies(taskIds="KAN-1, TASK-002")
    assert [task.depends_on for task in ann.list().records] == [(), (), ()]


@pytest.mark.parametrize("pack", [json.dumps, repr])
async def test_lists_and_objects_inside_strings_are_read(pack, ann, path):
    task = {"title": "Parser", "tags": pack(["db", "a, b"]), "criteria": pack(["One", "Two"]), "fields": pack({"a": 1})}
    async with connect(path, "@claude") as agent:
        await agent.add(tasks=pack([task, pack({"title": "API", "depends_on": pack(["Parser"])})]))
        await agent.edit(id=1, check=pack([2]), set=pack({"add_tags": pack(["new"]), "actual_hours": 1.5}))
    first, second = ann.list().records
    assert (first.tags, first.criteria) == (("db", "a, b", "new"), (("One", False), ("Two", True)))
    assert (first.fields, first.actual_hours, second.depends_on) == ({"a": "1"}, 1.5, ("TASK-001",))


async def test_the_other_sets_read_lists_inside_strings(ann, path):
    task = {"taskId": "KAN-1", "title": "Parser", "specification": "", "acceptanceCriteria": '["One", "Two"]'}
    async with connect(path, "@gemini", toolset("ai-collab")) as agent:
        action = {"type": "create_task", "task": json.dumps(task), "review": {}, "answer": ""}
        await agent.process_autonomous_action(action=json.dumps(action))
        await agent.update_project_state(component="db", state='{"load": 1.10, "tables": [], "note": ""}')
        assert '{"load":1.1,"tables":[],"note":""}' in await agent.get_project_state()
    assert [each.text for each in ann.show("KAN-1").record.criteria] == ["One", "Two"]


async def test_text_stays_text(ann, path):
    task = {"title": "null", "description": '["a", "b"]', "criteria": "[x] is shown", "fields": {"n": 0, "v": "none"}}
    async with connect(path, "@claude") as agent:
        await agent.add(tasks=[task, {"title": "Other"}])
        assert (await agent.list(query="null")).endswith("\n1 in all.")
        assert "no valid JSON" in await agent.refusal("edit", id="1", tags='["db", "api"')
        await agent.done(id="2", tests="None", next="false")
    first, second = ann.list().records
    assert (first.description, first.criteria[0].text) == ('["a", "b"]', "[x] is shown")
    assert (first.fields, first.holder, second.history[-1].note) == ({"n": "0", "v": "none"}, None, "- Tests: None")


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("done", {"id": 1.10}),
        ("done", {"id": "1", "commit": 12345678901234567890}),
        ("edit", {"id": "1", "depends_on": [1.10]}),
        ("edit", {"id": "1", "set": {"add_depends_on": 1.10}}),
        ("edit", {"id": "1", "fields": {"python": 3.10}}),
        ("add", {"tasks": [{"title": "New", "parent": 1.10}]}),
        ("ticket", {"type": "bug", "title": "Old", "details": {"expected": 3.10}}),
    ],
)
async def test_a_number_that_could_be_misread_is_refused(tool, arguments, ann, path):
    ann.add([{"title": "Whole"}, {"title": "First", "id": "TASK-001.1"}, {"title": "Tenth", "id": "TASK-001.10"}])
    before = path.read_bytes()
    async with connect(path, "@claude") as agent:
        assert "in quotes" in await agent.refusal(tool, **arguments)
    assert path.read_bytes() == before


@pytest.mark.parametrize("packed", ['`["a", "b"]`', '```json ["a", "b"] ```', ['`["a", "b"]`'], ['["a"]', '["b"]']])
async def test_a_list_is_read_as_inline_code_and_in_pieces(packed, ann, path):
    async with connect(path, "@claude") as agent:
        await agent.add(tasks=[{"title": "Parser", "tags": packed, "criteria": packed}])
    task = ann.show("1").record
    assert (task.tags, [each.text for each in task.criteria]) == (("a", "b"), ["a", "b"])


@pytest.mark.parametrize("priority", [-1, "-1", -3])
async def test_a_negative_priority_does_not_lose_its_sign(priority, full, ann, path):
    async with connect(path, "@claude") as agent:
        assert "urgent" in await agent.refusal("edit", id="2", priority=priority)
    assert ann.show("2").record.priority == "high"
