"""Adding a task again, and tasks that touch the same files."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import PurePosixPath

import pytest
from hypothesis import given
from hypothesis import strategies as st

import collab
from collab.rules.overlap import _first_shared, may_match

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


@pytest.mark.parametrize(
    ("first", "second", "shared"),
    [
        ("src/a.py", "./SRC\\a.py", True),
        ("src", "src/db/a.py", True),
        (".github", ".github/workflows/ci.yml", True),
        ("docs/v1.2", "docs/v1.2/a.md", True),
        ("src/*.py", "src/a*", True),
        ("src/**", "src/db/a.py", True),
        ("**/test_*.py", "tests", True),
        ("src/**/*.py", "**/db/*", True),
        ("app/[id]/page.tsx", "app/[id]/page.tsx", True),
        (".", "a.py", True),
        ("src/a.py", "src/ab.py", False),
        ("src/api", "src/api2/a.py", False),
        ("src/*.py", "src/*.ts", False),
        ("*.py", "src/a.py", False),
        ("**/*.py", "docs/a.md", False),
        ("src/**/*.py", "src/**/*.css", False),
        ("**/api/*.py", "src/db/a.py", False),
    ],
)
def test_which_paths_overlap(first, second, shared):
    assert may_match(first, second) == may_match(second, first) == shared
    assert bool(_first_shared((first,), (second,))) == bool(_first_shared((second,), (first,))) == shared


@given(st.lists(st.sampled_from(["src", "db", "ui"]), max_size=4), st.data())
def test_two_globs_that_match_one_file_overlap(folders, data):
    def glob():
        parts = [data.draw(st.sampled_from([name, "*", f"{name[0]}*", "**"])) for name in folders]
        return str(PurePosixPath(*parts, data.draw(st.sampled_from(["a.py", "*.py", "a.*", "*", "**", "?.py"]))))

    assert may_match(glob(), glob())


def test_next_avoids_an_overlap_and_claim_names_it(ann, claude, codex):
    files = {"Schema": "src/db/**", "Index": "src/db/users.py", "Docs": "docs"}
    ann.add([{"title": title, "files": [path]} for title, path in files.items()])
    assert (claude.next().record.id, codex.next().record.id) == ("TASK-001", "TASK-003")
    third = ann.acting_as("@third")
    assert third.next().notes == ("TASK-002 shares files with TASK-001.",)
    assert third.claim("2").notes == ("@claude is working on src/db/** too, for TASK-001.",)
