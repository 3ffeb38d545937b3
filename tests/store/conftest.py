import pytest

from support.ledger_in_git import commit, project


@pytest.fixture
def path(repo, clock):
    """In place of the usual one: a ledger in git, with three committed tasks."""
    project(repo, "@ann", clock).add(tasks=[{"title": title} for title in ("One", "Two", "Three")])
    commit(repo, "Plan")
    return repo / "COLLAB.md"
