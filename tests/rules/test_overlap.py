"""Tasks that touch the same files."""

from pathlib import PurePosixPath

import pytest
from hypothesis import given
from hypothesis import strategies as st

from collab.rules.overlap import _first_shared, may_match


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
