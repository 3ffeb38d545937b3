"""The docs are true: references match the code, commands run, and links lead somewhere."""

import re
import runpy
import shlex
import shutil
import subprocess
import sys

import pytest
from typer._click import Context
from typer.core import TyperGroup

import collab
from collab.cli import app

from support import ROOT, git

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```$", page.read_text("utf-8"))


def with_blocks(language):
    return pytest.mark.parametrize(
        "page", [page for page in PAGES if blocks(page, language)], ids=lambda page: page.name
    )


def test_the_references_are_up_to_date():
    generator = runpy.run_path(str(ROOT / "docs" / "generate.py"))
    for name in generator["PAGES"]:
        assert (ROOT / "docs" / name).read_text("utf-8") == generator["render"](name), "run `make docs`"


@pytest.mark.skipif(sys.platform == "win32", reason="the examples are for a POSIX shell")
@with_blocks("sh")
def test_shell_examples_run(page, tmp_path):
    git(tmp_path, "init")
    shutil.copy(ROOT / "examples" / "TODO.md", tmp_path)
    done = subprocess.run(["bash", "-exc", "\n".join(blocks(page, "sh"))], input="", capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-1500:]


@with_blocks("console")
def test_commands_that_cannot_run_here_are_at_least_understood(page):
    for line in re.findall(r"(?m)^\$ collab (.*)", "".join(blocks(page, "console")).replace("\\\n", " ")):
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


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"(?ms)^```.*?^```$|`[^`\n]*`", "", page.read_text("utf-8"))
    for file, _, anchor in (link.partition("#") for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose)):
        target = page.parent / file if file else page
        assert target.exists(), file
        headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8")) if anchor else []
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]
