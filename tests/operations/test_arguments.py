"""An argument is used or refused: never dropped, and never taken for something else."""

import pytest

from support import connect, hand_edit, refused


@pytest.mark.parametrize("more", [{"outcome": "failed"}, {"review": True}, {"actual_hours": 2}])
def test_a_mission_is_not_closed_by_a_call_that_says_otherwise(ann, gemini, more):
    ann.start("Ship")
    with refused("task-only"):
        gemini.done("MISSION-1", **more)


def test_setting_the_status_that_another_holds_it_in_is_no_claim(ann, claude, codex):
    ann.add("Tables")
    claude.edit("1", status="in_progress")
    with refused("held"):
        codex.edit("1", status="in_progress")
    assert ann.edit("1", status="in_progress", priority="high").record.holder == "@claude"


@pytest.mark.parametrize("status", ["", None])
def test_an_empty_status_reopens_nothing(ann, status):
    ann.add("Tables")
    ann.done("1")
    with refused("bad-value"):
        ann.edit("1", status=status)


def test_the_note_of_an_edit_is_kept_when_only_other_tasks_change(ann):
    ann.add([{"title": "Tables"}, {"title": "Docs"}])
    assert ann.edit("1", blocks=["2"], note="First this").record.history[-1].note == "First this"


def test_done_without_an_id_means_the_task_and_not_a_question(ann, claude):
    ann.add("Tables")
    claude.next()
    claude.claim(ann.ask("Tabs?", to="@claude").record.id)
    assert claude.done().record.id == "TASK-001"


def test_a_title_that_two_tasks_of_a_batch_have_names_neither(ann):
    batch = [{"title": "API"}, {"title": "UI"}, {"title": "Tests", "parent": "API"}, {"title": "Tests", "parent": "UI"}]
    with refused("ambiguous-reference"):
        ann.add([*batch, {"title": "Ship", "depends_on": ["Tests"]}])
    assert len(ann.add(batch).records) == 4


@pytest.mark.parametrize("title", ["1", "#1", "TASK-001", "task-1"])
@pytest.mark.parametrize("link", ["depends_on", "blocks", "parent", "when"])
def test_a_title_that_is_also_an_existing_id_names_neither(ann, title, link):
    ann.add("Tables")
    with refused("ambiguous-reference"):
        ann.add([{"title": title}, {"title": "Ship", link: f"{title} is done" if link == "when" else title}])
    added = ann.add([{"title": title, "ref": "new"}, {"title": "Ship", "depends_on": ["new"]}])
    assert added.records[1].depends_on == ("TASK-002",)


def test_a_batch_whose_titles_are_their_own_ids_can_be_repeated(ann):
    batch = [{"title": "1"}, {"title": "2", "depends_on": ["1"]}]
    assert [ann.add(batch).records[1].id for _ in range(2)] == ["TASK-002"] * 2


def test_a_chosen_ref_wins_over_an_existing_id(ann):
    ann.add("Tables")
    added = ann.add([{"title": "API", "ref": "1"}, {"title": "Ship", "depends_on": ["1", "TASK-001"]}])
    assert added.records[1].depends_on == ("TASK-002", "TASK-001")


def test_an_id_of_a_batch_can_be_spelt_in_any_way(ann):
    added = ann.add([{"title": "API", "id": "KAN-002"}, {"title": "Tests", "parent": "kan-2"}])
    assert added.records[1].parent == "KAN-002"


def test_a_repeat_that_blocks_more_is_no_repeat(ann):
    ann.add([{"title": "Tables"}, {"title": "Docs"}])
    with refused("duplicate"):
        ann.add("Tables", blocks=["2"])
    assert {ann.add("Index", blocks=["2"]).record.id for _ in range(2)} == {"TASK-003"}


def test_a_new_task_cannot_close_a_circle_through_a_typed_dependency(ann):
    ann.add("Tables")
    hand_edit(ann.path, "- status: todo", "- status: todo\n- depends on: KAN-1")
    with refused("cycle"):
        ann.add("Schema", id="KAN-1", depends_on="1")


@pytest.mark.parametrize("name", ["id", "ref", "blocks", "depends_on", "when", "parent"])
@pytest.mark.parametrize("value", [True, 1.5, {"a": 1}, [["a"]]])
def test_a_link_of_the_wrong_type_is_refused(ann, name, value):
    with refused("bad-value"):
        ann.add([{"title": "Tables", name: value}])


def test_a_link_can_be_a_number(ann):
    ann.add("Tables")
    assert ann.add([{"title": "Docs", "depends_on": 1}]).record.depends_on == ("TASK-001",)


def test_a_recipient_that_nobody_knows_is_pointed_out(ann, claude):
    ann.add("Tables")
    claude.next()
    assert "@codxe is not a listed agent" in claude.release("1", to="codxe").notes[0]


@pytest.mark.anyio
async def test_a_release_without_an_id_says_what_is_still_held(ann, path):
    ann.add("Tables")
    async with connect(path, "@claude") as agent:
        await agent.next()
        assert "You still hold TASK-001" in await agent.release(note="Half way")


@pytest.mark.anyio
async def test_two_values_for_one_field_are_refused(ann, path):
    ann.add("Tables")
    async with connect(path, "@claude") as agent:
        assert "given twice" in await agent.refusal("edit", id="1", priority="high", set={"priority": "low"})
        assert "given twice" in await agent.refusal("ticket", type="bug", title="Slow", details={"title": "Fast"})


@pytest.mark.anyio
@pytest.mark.parametrize("to", ["@everyone", "Everyone"])
async def test_everyone_can_be_spelt_like_any_name(path, to):
    async with connect(path, "@claude") as agent:
        assert await agent.ask(text="Main is frozen.", to=to) == "Everyone will be told."


def test_a_bot_cannot_make_a_task_wait_for_a_merge_that_nobody_will_make(ann, claude):
    ann.add("Tables")
    for call in (lambda: claude.edit("1", merge_into="main"), lambda: claude.add("Docs", merge_into="main")):
        with refused("person-only"):
            call()


def test_a_misspelt_assignee_is_pointed_out(ann):
    note = "@claud is not a listed agent. Did you mean @claude?"
    assert ann.add("Tables", assigned_to="claud").notes == (note,)
    assert ann.edit("1", assigned_to="claude").notes == ()
    assert ann.edit("1", assigned_to="claud").notes == (note,)


def test_a_list_can_gain_and_lose_single_items(ann):
    ann.add([{"title": "A"}, {"title": "B"}, {"title": "C", "tags": "db, Auth", "depends_on": "A"}])
    task = ann.edit("3", add_tags=["ui", "DB"], remove_tags="auth", add_depends_on="2", remove_depends_on="1").record
    assert (task.tags, task.depends_on) == (("db", "ui"), ("TASK-002",))


@pytest.mark.anyio
async def test_a_call_without_an_id_means_what_the_caller_holds(ann, gemini, path):
    ann.add("Tables", review="required")
    async with connect(path, "@claude") as claude, connect(path, "@gemini") as cto:
        assert "holds no task" in await claude.refusal("comment", note="Half way")
        await claude.next()
        assert await claude.comment(note="Half way") == "Commented on TASK-001."
        await claude.ask(text="Tabs?")
        await claude.done(summary="Made")
        await cto.next()
        assert await cto.answer(text="Spaces") == "Answered Q-001."
        assert "submitted: Made" in await cto.next()
        assert "it is done" in await cto.review(verdict="approve")


@pytest.mark.parametrize(("role", "meant"), [("cot", ["cto"]), ("architekt", ["architect"]), ("backend", [])])
def test_a_misspelt_role_is_pointed_out(ann, role, meant):
    assert [note.split()[-1].rstrip("?") for note in ann.register("@gemini", roles=[role]).notes] == meant
    assert [problem.hint for problem in ann.validate()] == [f"did you mean {each!r}?" for each in meant]
