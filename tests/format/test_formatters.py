"""Formatters change nothing, or the damage is named and the settings hold."""

import pytest

import collab
from collab import Ledger

from support import cli, git, hand_edit, refused, write_ledger
from support.formatters import FORMATTERS, run_formatter

PATHS = ["src/__init__.py", "src/**/*.py", "*.md", "src/{a,b}/_x.ts", r"C:\temp\*", "[id].tsx", "app/[id]"]
LINE = r"Fix *all* of src/__init__.py, __tests__/ and *.py in C:\temp for List<T> &amp; `a_b*` in C#"
TEXT = f"{LINE}\n# Why\nDo this:  \n* build\n* see https://example.com.\n\n1) one\n2) two\n```\n$ make\t-j \n```"
GUARDS = "<!-- prettier-ignore-end -->\n<!-- markdownlint-disable-file -->\n"


def meaning(path):
    ledger = Ledger.parse(path.read_bytes())
    records = [(each.id, each.values(), each.history) for each in ledger.records.values()]
    return records, ledger.events, ledger.agents, ledger.settings


@pytest.fixture
def busy(repo):
    """A committed ledger with an archive, in which every kind of text is awkward."""
    ann = collab.Project(agent="@ann")
    bot = ann.acting_as("@_build_bot")
    ann.register("@_build_bot", roles=["developer"], capabilities=["c++", "a_very_long_capability"], status="offline")
    ann.add(f"{LINE}.", description=TEXT, criteria=[LINE], files=PATHS, tags=["*hot*"], fields={"own": LINE})
    ann.add([{"title": "Old *news*.", "description": TEXT}, {"title": "Mistake"}])
    bot.claim("1")
    bot.comment("1", TEXT)
    bot.done("1", note=TEXT, check="all", review=True, files=PATHS)
    ann.review("1", approve=False, note=TEXT, items=[LINE + "!"])
    ann.answer(bot.ask(TEXT, task="1").record.id, TEXT)
    bot.remember(TEXT, key=LINE)
    bot.handover(TEXT)
    ann.promote(bot.ticket("bug", LINE, steps=TEXT).record.id)
    ann.start(TEXT, constraints=[LINE], criteria=[LINE])
    ann.broadcast(TEXT)
    ann.pause()
    ann.resume()
    ann.delete("3")
    ann.done("2")
    ann.archive()
    git(repo, "add", "-A")
    git(repo, "commit", "-m", "Work")
    return ann.path


@pytest.mark.parametrize(("formatter", "check"), [("prettier", "--check"), ("markdownlint", "--")])
def test_a_fresh_ledger_passes_a_formatters_check(formatter, check, path):
    assert run_formatter(formatter, path, check) == 0


@pytest.mark.parametrize("name", ['The "new" app', 'Ann\'s "app" review: optional', r"_apps\web."])
def test_a_project_name_outlasts_formatters(name, tmp_path):
    project = collab.init(tmp_path / "COLLAB.md", name=name)
    assert run_formatter("prettier", project.path, "--check") == 0
    run_formatter("mdformat", project.path)
    assert project.ledger().settings.project == name


@pytest.mark.parametrize("formatter", ["prettier", "markdownlint", "trailing space"])
def test_a_formatter_leaves_the_ledger_and_the_archive_as_they_are(formatter, busy):
    hand_edit(busy, "## Tasks\n", "## Tasks\n\nTyped *by hand*:\n* src/__init__.py\n")
    for file in (busy, busy.with_name("COLLAB.archive.md")):
        before = file.read_bytes()
        assert (run_formatter(formatter, file), file.read_bytes()) == (0, before)


@pytest.mark.parametrize("formatter", FORMATTERS)
def test_no_check_fails_after_a_formatter(formatter, busy):
    assert cli("validate", "--strict").code == 0
    for file in (busy, busy.with_name("COLLAB.archive.md")):
        run_formatter(formatter, file)
    codes = [problem["code"] for problem in cli("validate", "--base", "HEAD", "--format", "json").json]
    assert codes == (["flattened-front-matter"] if formatter == "mdformat" else [])


def test_mdformat_changes_no_path_and_no_line_of_text(path, ann):
    ann.register("@_build_bot")
    ann.add(LINE, description=f"{LINE}\n\n# Why", criteria=[LINE], files=PATHS, fields={"own": LINE})
    ann.add("Forged?", tags=["a\nstatus: done"], criteria=["a\n**History**"], description="status\\: done")
    ann.acting_as("@_build_bot").comment("1", f"{LINE}\n{LINE}")
    ann.comment("1", "```\nsrc/*.py\n```")
    before = meaning(path)
    assert run_formatter("mdformat", path) == 0
    assert meaning(path) == before


SETTINGS = {
    "flat": "collab: 1\nproject: 'my_app: _beta [review: optional]'\nreview rounds: 5\nreview: required\nown: x",
    "comments": "# Ours\ncollab: 1\n\nreview: required # Always\n\nlease: 90m",
    "nested": """collab: 1
roles:
  writer:
    takes: build, answer
    guidance: Write for a newcomer.
  checker: review
teams:
  night:
    cto: "@claude"
    developer: ["@gemini", "@codex"]
  day:
    cto: "@codex"
review: required""",
    "list": "review: required\nteams:\n  night:\n    developer:\n      - gemini\n      - codex",
}


@pytest.mark.parametrize("name", SETTINGS)
def test_settings_hold_after_mdformat_and_repair_restores_them(name, path, ann, claude):
    write_ledger(path, f"---\n{SETTINGS[name]}\n---\n\n# Kanban\n\n## Tasks\n\n### TASK-001 · One\n")
    settings = ann.ledger().settings
    run_formatter("mdformat", path)
    assert ann.ledger().settings == settings
    assert [(each.code, each.severity) for each in ann.validate()] == [("flattened-front-matter", "warning")]
    assert claude.done("1").record.status == "review"
    assert cli("repair", "--force").code == 0
    assert path.read_text("utf-8").startswith("---\n")
    assert (ann.ledger().settings, ann.validate()) == (settings, [])


def test_a_setting_can_be_changed_after_mdformat(path, ann):
    run_formatter("mdformat", path)
    ann.pause()
    assert path.read_text("utf-8").startswith("---\ncollab: 1\nproject: Kanban\npaused: yes\n---\n")


def test_flattened_settings_that_cannot_be_told_apart_stop_every_write(path, ann):
    write_ledger(path, "---\ncollab: 1\nsite:\n  review: optional\n---\n\n## Tasks\n")
    run_formatter("mdformat", path)
    with refused("flattened-front-matter"):
        ann.add("One")


def test_a_rule_at_the_top_is_no_front_matter(path, ann):
    write_ledger(path, "***\n\n## Note: draft\n\n### TASK-001 · One\n")
    assert (ann.validate(), ann.ledger().front.raw) == ([], b"")


@pytest.mark.parametrize("typed", ["- [ ] Typed\n", "\n### Typed\n\n- status: todo\n"])
def test_the_guards_stay_at_the_end_when_a_person_types_below_them(typed, path, ann):
    path.write_bytes(path.read_bytes() + typed.encode())
    ann.add("Added")
    assert [(task.title, task.description) for task in ann.list().records] == [("Typed", ""), ("Added", "")]
    text = path.read_text("utf-8")
    assert text.endswith(f"\n\n{GUARDS}")
    assert text.count(GUARDS) == 1


def test_the_guards_are_no_part_of_a_task_typed_above_them(path, ann):
    hand_edit(path, "## Tasks\n", "## Tasks\n\n### TASK-001 · Typed\n\nText.\n")
    assert ann.show("1").record.description == "Text."


def test_our_comments_do_not_close_one_that_a_person_left_open(path, ann):
    ann.add("One", files=["*.py"])
    hand_edit(path, "## Tasks", "<!-- oops\n\n## Tasks")
    with refused("open-fence"):
        ann.add("Two")


def test_plain_git_merges_changes_to_different_agents(repo):
    ann = collab.Project(agent="@ann")
    for name in ("@a", "@b", "@c"):
        ann.register(name)
    text = ann.path.read_bytes()
    for side, name in (("base", None), ("ours", "@a"), ("theirs", "@c")):
        project = collab.Project(repo / f"{side}.md", "@ann")
        project.path.write_bytes(text)
        if name:
            project.register(name, capabilities=["a_capability_wider_than_the_column"])
        (repo / side).write_bytes(project.path.read_bytes().partition(b"## Tasks")[0])
    git(repo, "merge-file", "ours", "base", "theirs")
    assert [
        name for name, agent in Ledger.parse((repo / "ours").read_bytes()).agents.items() if agent.capabilities
    ] == [
        "@a",
        "@c",
    ]
