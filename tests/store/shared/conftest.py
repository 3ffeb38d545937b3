import pytest

from collab.store.shared import replica


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    """A busy machine must not pass for a slow remote, which is left alone for a while."""
    monkeypatch.setattr(replica, "_SLOW_SECONDS", 60)
