"""The remote is a real `git daemon` that is down, silent, refusing or killed, and no acknowledged write is lost."""

import random
import socket
from datetime import UTC, datetime, timedelta

import pytest

import collab
from collab.api.repository import sharing
from collab.store.shared import store

from support import LONG, cli, git, needs_posix_shell, refused
from support.shared_clones import GitServer, Race
from support.shared_house import house, task


@pytest.fixture
def server(tmp_path):
    server = GitServer(tmp_path)
    yield server
    server.close()


def test_offline_a_clone_reads_and_comments_but_grants_nothing(server, here, there):
    here.claim("1")
    here.status(), here.status()
    there.comment("1", "From there")
    server.stop()
    for write in (lambda: here.claim("2"), lambda: here.add([{"title": "Dig"}]), lambda: here.done("1")):
        with refused("offline") as caught:
            write()
        assert "refused" in caught.value.message
    assert len(here.list().records) == 3
    assert "under a minute ago" in here.news()[0]
    tomorrow = collab.Project(here.path, "@codex", clock=lambda: datetime.now(UTC) + timedelta(days=1))
    tomorrow.comment("1", "From here")
    assert "waits" in tomorrow.news()[0]
    git(here.path.parent, "reset", "--hard")
    server.start()
    here.status()
    assert [entry.note for entry in task(there, "1").history[2:]] == ["From there", "From here"]
    assert task(there, "1").holder == "@claude"


def test_a_remote_that_never_answers_holds_up_nothing(here, monkeypatch):
    monkeypatch.setattr(store, "FETCH_SECONDS", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        git(here.path.parent, "remote", "set-url", "origin", f"git://127.0.0.1:{silent.getsockname()[1]}/x")
        assert any("no answer" in notice for notice in here.status().notices)
        assert here.news() == []


@needs_posix_shell
def test_git_gets_no_terminal_to_ask_on(here, tmp_path):
    ssh = tmp_path / "ssh"
    ssh.write_bytes(b'#!/bin/sh\nread password < /dev/tty || echo "No terminal $GIT_TERMINAL_PROMPT" >&2; exit 255\n')
    ssh.chmod(0o755)
    git(here.path.parent, "config", "core.sshCommand", ssh)
    git(here.path.parent, "remote", "set-url", "origin", "ssh://127.0.0.1/x")
    with refused("offline") as caught:
        here.claim("1")
    assert "No terminal 0" in caught.value.message


@pytest.mark.parametrize("when", ["pre-receive", 'reference-transaction; [ "$1" = committed ] || exit 0'])
@needs_posix_shell
def test_a_push_whose_answer_is_lost_is_found_out(server, here, when):
    name, _, condition = when.partition("; ")
    server.hook(name, f'{condition}\nrm "$0"; kill -9 $PPID')
    assert here.claim("1").summary == "@claude claimed TASK-001."
    assert not (server.repository / "hooks" / name).exists()
    assert server.ledger().count("@claude claimed") == 1


@needs_posix_shell
def test_a_push_that_cannot_be_found_out_is_not_acknowledged(server, here, monkeypatch):
    monkeypatch.setattr(store, "DEADLINE_SECONDS", 0.2)
    moved = server.repository.with_name("away.git")
    server.hook("reference-transaction", f'[ "$1" = committed ] || exit 0\nrm "$0"; mv "$PWD" {moved}; kill -9 $PPID')
    with refused("unconfirmed"):
        here.claim("1")
    moved.rename(server.repository)
    assert task(here, "1").holder == "@claude"
    assert here.news() == ["The unconfirmed `claim` by @claude did go through."]


def test_a_remote_that_refuses_says_why(server, here):
    server.hook("pre-receive", "echo This branch is protected; exit 1")
    with refused("push-refused") as caught:
        here.claim("1")
    assert "This branch is protected" in caught.value.message
    assert task(here, "1").holder is None


@pytest.mark.parametrize("damage", [("-f", "collab-ledger", "collab-ledger~1"), ("-D", "collab-ledger")])
def test_what_the_branch_loses_is_sent_again(server, here, there, damage):
    here.claim("1")
    git(server.repository, "branch", *damage)
    there.comment("2", "Blue")
    here.status()
    assert (task(there, "1").holder, task(here, "2").history[-1].note) == ("@claude", "Blue")


def test_sharing_needs_a_remote_that_answers(server, repo):
    with refused("no-remote"):
        sharing.share()
    git(repo, "remote", "add", "upstream", server.url)
    server.hook("pre-receive", "exit 1")
    with refused("push-refused"):
        sharing.share()
    server.stop()
    with refused("offline"):
        sharing.share()
    assert cli("add", "Still mine").code == 0


@pytest.mark.slow
def test_clones_race_while_clients_and_the_server_are_killed(server):
    steps = 12 if LONG else 6
    first = server.found("clone0", lambda path: house(path, [f"Step {number}" for number in range(steps)]))
    paths = [first, *(server.clone(f"clone{number}") for number in (1, 2, 3))]
    for path in paths:
        sharing.share(path)
    race = Race(server, paths)
    race.run(random.Random(1), pause=0.2, most=steps)
    assert race.check() == steps
    assert race.kills
