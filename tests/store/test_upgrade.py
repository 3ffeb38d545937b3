"""Clones as the first release left them. That release wrote every file in `released/`.

`local` has writes that are not committed, a journal, a token and saved run options. In `shared`, a comment waits
to be sent. Another clone of the first release has claimed TASK-004 on the hub since.
"""

import shutil
import subprocess
from datetime import UTC, datetime
from pathlib import Path

import pytest

from collab.api.repository import sharing
from collab.runner.options import saved_options

from support import cli, errors, git, hand_edit, refused
from support.ledger_in_git import is_clean, notes, project, record, titles

RELEASED = Path(__file__).with_name("released")
TOKEN = "collab_0a4ff3d0facf585e7dda626c50e1f3d2775158bc8be7f4e8883a69baf5ef86fa"


def import_commits(folder, stream):
    subprocess.run(["git", "fast-import", "--quiet"], cwd=folder, input=stream.read_bytes(), check=True)


@pytest.fixture
def hub(tmp_path, clock):
    clock.now = datetime(2027, 1, 2, 21, 0, tzinfo=UTC)
    git(tmp_path, "init", "--bare", "hub.git")
    import_commits(tmp_path / "hub.git", RELEASED / "hub.fast-export")
    return tmp_path / "hub.git"


def released_clone(hub, name):
    folder = hub.with_name(name)
    git(hub.parent, "clone", hub, folder)
    for file in (RELEASED / name).glob("*.md"):
        shutil.copy(file, folder)
    shutil.copytree(RELEASED / name / "state", folder / ".git" / "collab" / "COLLAB.md")
    return folder


@pytest.fixture
def local(hub):
    git(hub, "branch", "-D", "collab-ledger")
    return released_clone(hub, "local")


@pytest.fixture
def shared(hub):
    folder = released_clone(hub, "shared")
    import_commits(folder, RELEASED / "shared" / "waiting.fast-export")
    return folder


def test_the_ledger_reads_as_it_was_and_its_claims_and_approvals_hold(local, clock):
    ann, codex = project(local, "@ann", clock), project(local, "@codex", clock)
    assert (notes(ann, "2"), errors(ann)) == (["Half way"], [])
    assert (local / "COLLAB.md").read_bytes() == (RELEASED / "local" / "COLLAB.md").read_bytes()
    with refused("held"):
        codex.claim("2")
    assert codex.claim("3").record.holder == "@codex"


def test_what_was_not_committed_outlasts_a_stash_and_new_writes_can_be_undone(local, clock):
    ann = project(local, "@ann", clock)
    ann.add("Stairs")
    git(local, "stash")
    ann.undo()
    assert (notes(ann, "2"), list(titles(ann).values())) == (["Half way"], ["Wall", "Floor", "Door", "Gate"])


def test_a_task_comes_back_from_the_archive(local):
    assert cli("reopen", "1", "--file", local).code == 0
    assert record(project(local, "@ann"), "1").title == "Roof"


def test_tokens_and_run_options_are_kept(local):
    ann = project(local, "@ann")
    ann.add("Stairs")
    assert ann.verify_token(TOKEN).agent == "@remote"
    options = saved_options(ann.location)
    assert (list(options.agents), options.check, options.attempts) == (["@bot=collab done"], "true", 2)


@pytest.mark.parametrize("before", ["nothing", "a hand edit", "a stash"])
def test_a_shared_ledger_sends_what_was_waiting_and_hears_of_the_others(hub, shared, clock, before):
    if before == "a hand edit":
        hand_edit(shared / "COLLAB.md", "· Gate", "· Iron gate")
    elif before == "a stash":
        git(shared, "stash")
    codex = project(shared, "@codex", clock)
    with refused("held"):
        codex.claim("4")
    codex.claim("5")
    sent = git(hub, "show", "collab-ledger:COLLAB.md")
    assert [sent.count(each) for each in ("Sent later", "by: @claude", "by: @gemini", "by: @codex")] == [1] * 4
    assert ("Iron gate" in sent) == (before == "a hand edit")
    assert (shared / "COLLAB.md").read_text("utf-8").strip() == sent
    assert git(shared, "status", "--porcelain") == "M COLLAB.md"


def test_a_new_clone_joins_and_leaves_the_file_tracked_for_the_older_ones(tmp_path, hub, clock):
    git(tmp_path, "clone", hub, "new")
    sharing.share(tmp_path / "new" / "COLLAB.md")
    assert record(project(tmp_path / "new", "@ann", clock), "4").holder == "@gemini"
    git(tmp_path / "new", "restore", "COLLAB.md")
    assert is_clean(tmp_path / "new")
