"""Where the journal meets a ledger that is, or was, shared through a remote."""

import os
import sys
from types import SimpleNamespace

import pytest

import collab
from collab.api.repository import sharing

from support import cli, git, refused
from support.ledger_in_git import project, record, titles


@pytest.fixture(autouse=True)
def remote(tmp_path, repo, path):
    git(tmp_path, "clone", "--bare", repo, "remote.git")
    git(repo, "remote", "add", "origin", tmp_path / "remote.git")
    sharing.share(path)


def test_neither_init_nor_a_missing_file_sends_an_empty_ledger_to_the_team(path, ann):
    with refused("shared"):
        collab.init(force=True)
    path.unlink()
    assert (len(titles(ann)), ann.restore(), path.exists()) == (3, [], True)


@pytest.mark.parametrize("journalled", [True, False])
@pytest.mark.usefixtures("real_time")
def test_what_was_written_while_shared_comes_back_afterwards(repo, path, ann, journalled):
    if not journalled:
        ann.location.journal.unlink()
    project(repo, "@claude").claim("1")
    ann.add("Four")
    sharing.stop(path)
    git(repo, "reset", "--hard")
    assert (record(ann, "1").holder, titles(ann)["TASK-004"]) == ("@claude", "Four")


def test_status_and_doctor_name_the_branch(path):
    assert "shared through origin/collab-ledger" in cli("status").out
    checks = [each for each in cli("doctor", "--json").json if each["name"] == "git"]
    assert [(each["result"], each["message"]) for each in checks] == [
        ("ok", "the ledger is shared through origin/collab-ledger")
    ]


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere the host name is not asked")
def test_a_disk_image_under_another_host_name_is_another_worker_while_shared(repo, path, monkeypatch):
    project(repo, "@claude").claim("1")
    monkeypatch.setattr(os, "uname", lambda: SimpleNamespace(nodename="twin"))
    with refused("held"):
        project(repo, "@claude").done("1")
    sharing.stop(path)
    assert project(repo, "@claude").done("1").record.status == "done"
