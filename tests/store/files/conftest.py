"""These tests are about the file system, so they use a real disk, and they need no git."""

import tempfile
from pathlib import Path

import pytest

import collab


@pytest.fixture
def tmp_path():
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        yield Path(folder).resolve()


@pytest.fixture
def path(tmp_path):
    return collab.init(tmp_path / "COLLAB.md", name="Kanban").path
