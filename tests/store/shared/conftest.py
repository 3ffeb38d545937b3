"""A remote, and two clones that share a ledger through it."""

import time
from types import SimpleNamespace

import pytest

from collab.api.repository import sharing
from collab.store.shared import push_timing, replica

from support import git
from support.shared_clones import GitFolder
from support.shared_house import house, join


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    """A busy machine must not pass for a slow remote, which is left alone for a while."""
    monkeypatch.setattr(replica, "_SLOW_SECONDS", 60)


@pytest.fixture(autouse=True)
def without_taking_turns(monkeypatch):
    """Clones in one process write one after another, so a pause to let the others push would only cost time."""
    monkeypatch.setattr(push_timing, "time", SimpleNamespace(time=time.time, sleep=lambda seconds: None))


@pytest.fixture
def server(tmp_path):
    return GitFolder(tmp_path)


@pytest.fixture
def here(server, request, monkeypatch):
    """The first clone. It has moved the ledger to its own branch, unless the test uses `still_tracked`."""
    path = server.found("here", house)
    is_tracked = "still_tracked" in request.fixturenames or getattr(request, "param", "") == "tracked"
    with monkeypatch.context() as patched:
        if is_tracked:
            patched.setattr(sharing, "set_layout", lambda *arguments, **options: None)
        project = join(path)
    if not is_tracked:
        git(path.parent, "commit", "-m", "Move the ledger")
        git(path.parent, "push", "origin", "main")
    return project


@pytest.fixture
def still_tracked():
    """The first version shared a ledger and left it tracked with the code."""


@pytest.fixture
def there(server, here):
    """Another clone, with an agent of the same name."""
    return join(server.clone("there"))
