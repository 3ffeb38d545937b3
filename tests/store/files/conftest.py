import pytest

import collab


@pytest.fixture
def path(tmp_path):
    """These tests need no git: a new ledger outside it."""
    return collab.init(tmp_path / "COLLAB.md", name="Kanban").path
