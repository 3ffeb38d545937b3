"""Plans and role prompts over MCP."""

import pytest

from support import connect

PRD = "# Shop\n## Phase 1: Catalogue\n- [x] Repository\n- [ ] Products\n## Phase 2: Checkout\n- [ ] Cart\n"


@pytest.fixture
def document(path):
    file = path.with_name("PROJECT_REQUIREMENTS.md")
    file.write_text("\ufeff" + PRD, encoding="utf-8")
    return file


@pytest.mark.anyio
async def test_the_plan_tool(path, document, tmp_path_factory):
    outside = tmp_path_factory.mktemp("outside") / "PRD.md"
    outside.write_text(PRD)
    async with connect(path, "@claude") as claude:
        assert await claude.plan() == "There are no missions.\nThere is no plan."
        assert "Nothing was written" in await claude.plan(action="create", dry_run=True)
        assert "outside-project" in await claude.refusal("plan", file=str(outside))
        assert "Created PLAN-001" in await claude.plan(file=document.name)
        await claude.plan(action="add", title="Beta", description="Invite ten people.", before="PHASE-002")
        await claude.plan(action="edit", id="PHASE-003", criteria="ten came")
        assert "Invite ten people.\nCriteria:\n1. [ ] ten came" in await claude.show(id="PHASE-003")
        await claude.plan(action="skip", id="PHASE-003")
        assert "PHASE-002 is open now" in await claude.plan(action="advance", id="PHASE-001")
        assert "Started MISSION-001" in await claude.plan(objective="Fix it", criteria=["fixed"], urgent=True)
        assert "held back by the urgent MISSION-001" in await claude.plan(action="show")
        assert await claude.plan(action="pause", id="MISSION-001") == "MISSION-001 is paused."
        assert "start takes no file" in await claude.refusal("plan", objective="x", file="a.md")
        assert "bad-value" in await claude.refusal("plan", objective="x", max_iterations=-1)

        for uri, expected in {
            "missions": "MISSION-001 [paused]",
            "missions/MISSION-001": "1. [ ] fixed",
            "plans": "PHASE-003 [skipped]",
            "plans/PLAN-001": "  TASK-003 [ready] Cart",
        }.items():
            assert expected in (await claude.client.read_resource(f"collab://{uri}")).contents[0].text


@pytest.mark.anyio
async def test_replies_about_a_large_plan_are_bounded_and_say_what_is_left(path, document):
    document.write_text("".join(f"## Phase {n}: {'word ' * 30}\n" + "- [ ] step\n" * 25 for n in range(1, 101)))
    async with connect(path, "@claude") as claude:
        for reply in (await claude.plan(action="create"), await claude.plan()):
            assert len(reply) < 7500
            assert "more" in reply.rpartition("\n")[2]


@pytest.mark.anyio
async def test_a_prompt_starts_an_agent_in_each_role(ann, path):
    ann.register("@claude")
    async with connect(path, "@claude") as claude:
        names = [each.name for each in (await claude.client.list_prompts()).prompts]
        assert names == ["cto", "project_manager", "architect", "developer", "qa_engineer"]
        texts = {name: (await claude.client.get_prompt(name)).messages[0].content.text for name in names}
        assert "register" not in texts["developer"]
        assert 'name "@claude-cto" and roles ["cto"]' in texts["cto"]
        await claude.register(name="@claude-cto", roles=["cto"])
        ann.start("Add dark mode")
        assert "@claude-cto is planning MISSION-001" in await claude.next(agent="@claude-cto")
