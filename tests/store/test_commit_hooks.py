"""Real pre-commit, which takes unstaged changes out of the tree while its hooks run, and fails if a file changes."""

import json
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import count

import pytest

from support import COLLAB, cli, git, hand_edit, needs_posix_shell, refused
from support.ledger_in_git import commit, is_clean, notes, project, record

pytestmark = [needs_posix_shell, pytest.mark.usefixtures("real_time")]


@pytest.fixture
def install(repo, path, tmp_path, monkeypatch):
    """Gives a function that commits and installs one hook, which runs a line for the shell."""
    monkeypatch.setenv("PRE_COMMIT_HOME", str(tmp_path / "pre-commit"))

    def install(line):
        hook = {"id": "lint", "name": "lint", "language": "system", "entry": "sh -c", "args": [line]}
        hook |= {"pass_filenames": False, "always_run": True}
        (repo / ".pre-commit-config.yaml").write_text(json.dumps({"repos": [{"repo": "local", "hooks": [hook]}]}))
        (repo / "code.txt").write_text("")
        (repo / "draft.txt").write_text("")
        commit(repo)
        pre_commit(repo, "install")

    return install


def pre_commit(repo, *arguments):
    done = subprocess.run([sys.executable, "-m", "pre_commit", *arguments], cwd=repo, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def commit_code(repo, text):
    (repo / "code.txt").write_text(text)
    git(repo, "add", "code.txt")
    git(repo, "commit", "-m", "Code")


@contextmanager
def busy_agents(repo):
    """One waits for work and one writes, until the block ends. Gives the notes that were acknowledged."""
    stop, written = threading.Event(), []

    def write():
        agent = project(repo, "@claude")
        for number in count():
            agent.comment("1", f"Note {number}")
            written.append(f"Note {number}")
            if stop.wait(0.03):
                return

    project(repo, "@ann").pause()
    command = [COLLAB, "next", "@codex", "--wait", "600"]
    with subprocess.Popen(command, cwd=repo, stdout=subprocess.DEVNULL) as waiting, ThreadPoolExecutor() as pool:
        writing = pool.submit(write)
        try:
            yield written
            assert waiting.poll() is None
        finally:
            stop.set()
            waiting.kill()
        writing.result()


def test_commits_beside_busy_agents_go_through_and_no_unstaged_code_leaves_the_tree(repo, path, ann, install):
    install("sleep 0.2")
    like_git_lfs = repo / ".git" / "hooks" / "post-checkout"
    like_git_lfs.write_text("#!/bin/sh\nsleep 0.1\n")
    like_git_lfs.chmod(0o755)
    with busy_agents(repo) as written:
        for number in "123":
            (repo / "draft.txt").write_text(number)
            commit_code(repo, number)
            assert (repo / "draft.txt").read_text() == number
    assert notes(ann, "1") == written
    assert path.read_bytes() == ann.ledger().to_bytes()


@pytest.mark.parametrize("call", ["list", "comment 3 -n Meanwhile"])
def test_a_typed_gate_and_a_typed_approval_hold_through_a_commit(repo, path, ann, claude, install, call):
    ann.edit("1", needs_approval="spend_money")
    install(f"collab {call} --as @codex && ! collab claim 2 --as @codex")
    hand_edit(path, "spend_money\n", "spend_money\n- approved by: @ann\n")
    hand_edit(path, "· Two\n\n- status: todo\n", "· Two\n\n- status: todo\n- needs approval: spend_money\n")
    ann.list()
    commit_code(repo, "1")
    with refused("approval"):
        claude.claim("2")
    claude.claim("1")
    assert record(ann, "1").holder == "@claude"


@pytest.mark.parametrize("options", [[], ["--all-files"]], ids=["staged", "all files"])
def test_hooks_that_are_run_by_hand_pass_beside_busy_agents(repo, path, ann, install, options):
    install("sleep 0.3")
    with busy_agents(repo) as written:
        pre_commit(repo, "run", *options)
    assert notes(ann, "1") == written
    assert path.read_bytes() == ann.ledger().to_bytes()


def test_sync_commits_under_the_hooks_beside_busy_agents(repo, path, ann, install):
    install("collab validate COLLAB.md")
    (repo / "draft.txt").write_text("Unstaged")
    with busy_agents(repo) as written:
        result = cli("sync")
        assert result.code == 0, result
    assert (notes(ann, "1"), (repo / "draft.txt").read_text()) == (written, "Unstaged")
    git(repo, "restore", "draft.txt")
    assert cli("sync").code == 0
    assert is_clean(repo)
    assert written[-1] in git(repo, "show", "HEAD:COLLAB.md")
