"""`collab diff`."""

import re

import mistune
import pytest

import collab

from support import cli, git


@pytest.fixture
def owner(repo, clock):
    project = collab.Project(repo / "COLLAB.md", "@ann", clock=clock)
    project.add("Schema")
    project.add("Deploy", needs_approval=["publish_or_deploy"])
    project.comment("TASK-001", "Keep this")
    git(repo, "commit", "-qam", "Plan")
    return project


def test_diff_tells_the_changes_by_task(owner):
    claude = owner.acting_as("@claude")
    claude.show("1")
    claude.done("1", note="Tables are in.")
    owner.edit("2", priority="high", fields={"sprint": "3"})
    owner.add("Search", depends_on=["1"])
    assert cli("diff").out.splitlines()[:10] == [
        "TASK-001 finished: Schema",
        "  status: todo → done",
        "  @claude claimed",
        "  @claude completed: Tables are in.",
        "TASK-003 added: Search",
        "  depends on: TASK-001",
        "TASK-002 changed: Deploy",
        "  priority: medium → high",
        "  sprint: none → 3",
    ]
    changed = cli("diff", "--json").json["records"][2]
    assert (changed["id"], changed["fields"]["priority"]) == ("TASK-002", {"from": "medium", "to": "high"})


def test_text_in_a_markdown_diff_stays_text(owner):
    title = "<img src=x> [a](https://example.com) **b** `c` @bob@eve #12 | _d_"
    owner.add(title)
    html = mistune.create_markdown(escape=False, plugins=["url"])(cli("diff", "--format", "markdown").out)
    assert set(re.findall(r"<(\w+)", html)) == {"h3", "p", "strong", "ul", "li", "code"}
    assert "@" not in re.sub(r"<code>.*?</code>", "", html)
