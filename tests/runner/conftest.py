"""The runner's tests share an owner on the real clock."""

import pytest

import collab


@pytest.fixture
def owner(repo):
    return collab.Project(repo / "COLLAB.md", "@ann")
