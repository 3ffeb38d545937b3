"""Whether two paths or globs can mean the same file."""

from pathlib import PurePosixPath

import pytest
from hypothesis import given
from hypothesis import strategies as st

from collab.text.globs import first_overlap, may_match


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
    assert bool(first_overlap((first,), (second,))) == bool(first_overlap((second,), (first,))) == shared


@given(st.lists(st.sampled_from(["src", "db", "ui"]), max_size=4), st.data())
def test_two_globs_that_match_one_file_overlap(folders, data):
    def glob():
        parts = [data.draw(st.sampled_from([name, "*", f"{name[0]}*", "**"])) for name in folders]
        return str(PurePosixPath(*parts, data.draw(st.sampled_from(["a.py", "*.py", "a.*", "*", "**", "?.py"]))))

    assert may_match(glob(), glob())
