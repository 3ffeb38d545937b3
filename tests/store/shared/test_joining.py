"""`collab share`: a clone joins a shared ledger, leaves it, or changes its remote."""

from datetime import UTC, datetime, timedelta

import pytest

import collab
from collab.api.repository import sharing

from support import cli, connect, git, hand_edit, refused
from support.shared_house import commit, house, join, task


def test_a_clone_that_joins_brings_its_own_work_and_no_shared_id_changes(server, here, still_tracked):
    late = collab.Project(server.clone("late"), "@codex")
    sharing.stop(late.path)
    late.add([{"title": "Sweep"}, {"title": "Mop", "depends_on": ["Sweep"]}])
    late.done(late.claim("3").record.id)
    hand_edit(late.path, "Paint a wall", "Paint all walls")
    commit(late)
    here.add([{"title": "Dig"}])
    hand_edit(here.path, "Build the roof", "Build a roof")
    here.status()
    assert "TASK-004 is now TASK-006" in " ".join(sharing.share(late.path).notes)
    assert late.claim("4").record.title == "Dig"
    assert [task(here, id).title for id in "126"] == ["Build a roof", "Paint all walls", "Sweep"]
    assert (task(here, "3").status, task(here, "4").holder) == ("done", "@codex")
    assert task(here, "5").depends_on == ("TASK-006",)


@pytest.mark.parametrize("here", ["own branch", "tracked"], indirect=True)
def test_a_clone_that_has_not_joined_grants_no_claim_unless_it_chooses_to(server, here):
    here.claim("1")
    late = collab.Project(server.clone("late"), "@codex")
    assert "run `collab share`" in late.status().notices[0]
    for _ in ("packed by the clone", "as a fetch leaves it"):
        with refused("not-joined"):
            late.next()
        git(late.path.parent, "branch", "-rd", "origin/collab-ledger")
        git(late.path.parent, "fetch")
    sharing.stop(late.path)
    assert late.claim("2").record.holder == "@codex"


def test_of_two_claims_that_meet_when_a_clone_joins_the_earlier_stands(server, here, still_tracked):
    here.claim("1")
    late = collab.Project(server.clone("late"), "@codex")
    sharing.stop(late.path)
    collab.Project(late.path, "@codex", clock=lambda: datetime.now(UTC) + timedelta(seconds=5)).claim("1")
    assert "held by @claude, not in_progress, held by @codex" in " ".join(sharing.share(late.path).notes)


def test_a_clone_without_the_file_gets_it(server, here, monkeypatch, still_tracked):
    path = server.clone("bare")
    git(path.parent, "rm", "COLLAB.md")
    monkeypatch.chdir(path.parent)
    assert cli("share", "--json").json["branch"] == "collab-ledger"
    assert path.read_bytes() == here.path.read_bytes()
    path.unlink()
    assert cli("share").code == 0
    assert path.read_bytes() == here.path.read_bytes()


def test_a_shallow_clone_that_has_not_joined_grants_no_claim(server, here, tmp_path):
    git(tmp_path, "clone", "--depth=1", server.url, "shallow")
    shallow = collab.Project(tmp_path / "shallow", "@codex")
    with refused("no-ledger"):
        shallow.next()
    shallow.sync(pull=True)
    with refused("not-joined"):
        shallow.next()


def test_a_ledger_that_is_still_tracked_moves_while_it_is_shared(server, here, there, still_tracked):
    assert cli("move", "--to", "branch", "--file", here.path).code == 0
    git(here.path.parent, "commit", "-m", "Move the ledger")
    git(here.path.parent, "push", "origin", "main")
    there.claim("1")
    git(there.path.parent, "restore", "COLLAB.md")
    git(there.path.parent, "pull")
    here.claim("2")
    there.status()
    assert (there.path.read_bytes(), git(there.path.parent, "status", "--porcelain")) == (here.path.read_bytes(), "")


def test_stopping_keeps_everything_and_sharing_again_merges(server, here, there):
    there.claim("1")
    assert cli("share", "--stop", "--file", here.path).code == 0
    before = server.ledger()
    assert here.next().record.id == "TASK-002"
    assert server.ledger() == before
    assert git(here.path.parent, "for-each-ref", "refs/collab") == ""
    there.done("1")
    sharing.share(here.path)
    assert [task(there, id).status for id in "12"] == ["done", "in_progress"]


@pytest.mark.anyio
async def test_a_server_that_was_running_before_follows(server, here):
    path = server.clone("late")
    async with connect(path, "@codex") as agent:
        await agent.status()
        sharing.share(path)
        here.claim("1")
        assert "TASK-002" in await agent.next()
    assert task(here, "2").holder == "@codex"


def test_a_shallow_clone_and_its_worktree_take_part(server, here, tmp_path):
    git(tmp_path, "clone", "--depth=1", "--single-branch", server.url, "shallow")
    git(tmp_path / "shallow", "worktree", "add", "../side")
    side = join(tmp_path / "side/COLLAB.md", "@codex")
    side.claim("1")
    git(tmp_path / "shallow", "gc", "--prune=now")
    side.done("1")
    assert task(here, "1").status == "done"
    assert git(tmp_path / "side", "status", "--porcelain") == ""


def test_sharing_goes_on_through_a_remote_that_was_renamed(here, there):
    git(here.path.parent, "remote", "rename", "origin", "hub")
    with pytest.raises(collab.Unavailable, match="origin was renamed or removed; run `collab share REMOTE`"):
        here.claim("TASK-001")
    here.comment("TASK-002", "Waited.")
    assert sharing.share(here.path).summary == "In sync with hub/collab-ledger."
    here.claim("TASK-001")
    assert (task(there, "TASK-001").holder, task(there, "TASK-002").history[-1].note) == ("@claude", "Waited.")


@pytest.mark.parametrize("first", [True, False])
def test_a_remote_must_push_to_where_it_fetches_from(server, first):
    path = server.found("here", house)
    if not first:
        join(server.clone("there"))
    git(server.folder, "init", "--bare", "fork.git")
    git(path.parent, "remote", "set-url", "--push", "origin", server.folder / "fork.git")
    with refused("bad-remote"):
        sharing.share(path)
    assert not collab.Project(path).location.sharing.exists()
    git(path.parent, "remote", "set-url", "--push", "origin", server.repository)
    assert join(path).next().record.id == "TASK-001"
