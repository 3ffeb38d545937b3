"""Adding a task that is already there."""

from concurrent.futures import ThreadPoolExecutor

import pytest

import collab

from support import cli, refused


def test_one_task_sent_three_times_at_once_is_one_task(ann):
    def add(name):
        return collab.Project(ann.path, name).add("Login endpoint", description="With OAuth").record.id

    with ThreadPoolExecutor(3) as pool:
        assert set(pool.map(add, ["@claude", "@codex", "@claude"])) == {"TASK-001"}
    assert len(ann.list().records) == 1


@pytest.mark.parametrize("others", [0, 30], ids=["alone", "in a large batch"])
@pytest.mark.parametrize("title", ["Café <menu> & bar", "  CAFÉ  <menu> & bar.", "Cafe\u0301 <menu> & bar"])
def test_adding_an_open_task_again_returns_it(ann, title, others):
    ann.add("Café <menu> & bar", tags=["a", "b"])
    batch = [{"title": title, "tags": ["b", "a"]}, *({"title": f"Other {number}"} for number in range(others))]
    assert ann.add(batch).record.id == "TASK-001"


@pytest.mark.parametrize("status", ["todo", "done", "cancelled"])
def test_other_content_or_a_finished_title_is_refused_unless_allowed(ann, status):
    ann.add("Login", description="With OAuth")
    ann.edit("1", status=status)
    with refused("duplicate"):
        ann.add("Login", description="With SAML" if status == "todo" else "With OAuth")
    assert cli("add", "Login", "--allow-duplicate", "--json").json["id"] == "TASK-002"


def test_the_same_title_under_another_parent_is_another_task(ann):
    ann.add([{"title": "API"}, {"title": "UI"}])
    assert [ann.add("Write tests", parent=parent).record.id for parent in "121"] == ["TASK-003", "TASK-004", "TASK-003"]


@pytest.mark.parametrize(
    ("first", "second", "near"),
    [
        ("Add the login page", "Implement login pages", True),
        ("Create user tables", "Create the user tables in Postgres", True),
        ("Fix the password reset", "Fix the pasword reset", True),
        ("修复用户登录问题", "修复用户登录问题了", True),
        ("Login endpoint", "Logout endpoint", False),
        ("Import the user list", "Export the user list", False),
        ("Migrate shard 1 of users", "Migrate shard 2 of users", False),
        ("Document the API v1", "Document the API v2", False),
        ("Add login", "Test login", False),
    ],
)
def test_a_near_match_is_created_and_pointed_out(ann, first, second, near):
    ann.add(first)
    added = ann.add(second)
    assert (added.record.id, "resembles TASK-001" in "".join(added.notes)) == ("TASK-002", near)
