"""The docs are true: references match the code, examples print what is shown, and links lead somewhere."""

import re
import runpy
import shlex
import sys
from types import SimpleNamespace

import pytest
from typer._click import Context
from typer.core import TyperGroup

import collab
from collab.cli import app

from support import ROOT

examples = SimpleNamespace(**runpy.run_path(str(ROOT / "docs" / "examples.py")))
PAGES = [*examples.PAGES, ROOT / "CHANGELOG.md", ROOT / "benchmarks" / "README.md"]
GUIDES = sorted((ROOT / "docs" / "guides").glob("*.md"))

needs_posix_shell = pytest.mark.skipif(sys.platform == "win32", reason="the examples are for a POSIX shell")


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```$", page.read_text("utf-8"))


def for_each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.relative_to(ROOT).as_posix())


def with_blocks(*languages):
    return for_each([page for page in PAGES if any(blocks(page, language) for language in languages)])


def test_the_references_are_up_to_date():
    generator = runpy.run_path(str(ROOT / "docs" / "generate.py"))
    for name in generator["PAGES"]:
        assert (ROOT / "docs" / name).read_text("utf-8") == generator["render"](name), "run `make docs`"


@needs_posix_shell
@with_blocks("sh", "console")
def test_shell_examples_run_and_print_what_is_shown(page, tmp_path):
    text = page.read_text("utf-8")
    assert text == examples.with_real_output(text, tmp_path), "run `make docs`"


@needs_posix_shell
def test_stale_output_is_replaced_but_another_time_is_not(tmp_path):
    page = "```console\n$ echo new\n{}\n$ echo 2027-01-02T09:15:40Z\n2031-05-06T07:08:09Z\n```\n"
    assert examples.with_real_output(page.format("old"), tmp_path) == page.format("new")


@needs_posix_shell
@pytest.mark.parametrize(
    "block", ["console\n$ false", "console\n$ true  # exits 1", "console\n$ true\nerror[held]: no", "sh\nfalse\ntrue"]
)
def test_an_example_that_exits_otherwise_than_stated_fails(block, tmp_path):
    with pytest.raises(RuntimeError):
        examples.with_real_output(f"```{block}\n```\n", tmp_path)


@for_each([ROOT / "docs" / "tutorial.md", *GUIDES])
def test_the_tutorial_and_each_guide_show_checked_output(page):
    assert any(step.output_span for step in examples.steps_of(page.read_text("utf-8")))


@for_each([page for page in PAGES if "<!-- not run" in page.read_text("utf-8")])
def test_commands_that_cannot_run_here_are_at_least_understood(page):
    not_run = [block["body"] for block in examples.BLOCK.finditer(page.read_text("utf-8")) if block["not_run"]]
    for line in re.findall(r"(?m)^\$ collab (.*)", "".join(not_run).replace("\\\n", " ")):
        words = shlex.split(re.split(r" [|>&]", line)[0], comments=True)
        command = app.build()
        while isinstance(command, TyperGroup) and words:
            command = command.get_command(Context(command), words.pop(0))
            assert command, line
        command.make_context("collab", words)


@with_blocks("python")
def test_python_examples_run(page, capsys):
    exec("\n".join(blocks(page, "python")), {})
    assert capsys.readouterr().out


def test_example_ledgers_are_valid(tmp_path):
    (tmp_path / "COLLAB.md").write_text(blocks(ROOT / "docs" / "format.md", "markdown")[0], "utf-8")
    for path in (tmp_path / "COLLAB.md", ROOT / "examples" / "kanban.md"):
        project = collab.Project(path)
        assert project.validate() == []
        assert len(project.ledger().records) > 1


@for_each(PAGES)
def test_links_lead_somewhere(page):
    prose = re.sub(r"(?ms)^```.*?^```$|`[^`\n]*`", "", page.read_text("utf-8"))
    for file, _, anchor in (link.partition("#") for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose)):
        target = page.parent / file if file else page
        assert target.exists(), file
        headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8")) if anchor else []
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text("utf-8")
    pages = [page.relative_to(ROOT).as_posix() for page in PAGES if page != ROOT / "README.md"]
    assert [page for page in pages if f"]({page})" not in readme] == []


def test_pages_that_the_source_names_exist():
    sources = [file for folder in ("collab", "cli", "mcp_server") for file in (ROOT / folder).rglob("*.py")]
    for file in [*sources, ROOT / "COLLAB.md"]:
        for page in re.findall(r"\b(?:docs|benchmarks)/[\w/-]+\.md\b", file.read_text("utf-8")):
            assert (ROOT / page).exists(), f"{file} names {page}"


def test_every_path_in_the_architecture_page_exists():
    text = (ROOT / "docs" / "architecture.md").read_text("utf-8")
    paths = re.findall(r"`((?:collab|cli|mcp_server|tests)/[^`]*)`", text)
    assert len(paths) > 30
    assert [path for path in paths if not (ROOT / path).exists()] == []
