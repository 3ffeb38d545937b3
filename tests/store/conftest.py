"""The store is tested with a ledger in git."""

import pytest


@pytest.fixture
def path(path_in_git):
    return path_in_git
