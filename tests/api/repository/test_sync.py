"""`collab sync`, against a bare repository in a folder."""

import pytest

from collab.errors import Refused

from support import cli, errors, git, hand_edit
from support.clones import add_chain, assert_chain, two_clones


@pytest.fixture
def clones(tmp_path, clock, monkeypatch):
    one, two = two_clones(tmp_path, clock, driver=False)
    git(tmp_path, "clone", "-q", "--bare", "one", "hub.git")
    one.git("remote", "add", "origin", tmp_path / "hub.git")
    two.git("remote", "set-url", "origin", tmp_path / "hub.git")
    monkeypatch.chdir(two.folder)
    return one, two


def test_the_ledger_is_committed_alone_with_a_message_that_says_what_changed(clones):
    _, two = clones
    (two.folder / "code.py").write_text("staged\n")
    two.git("add", "code.py")
    two.ann.done("TASK-001", note="Fixes #12 [skip ci]")
    two.ann.add("Search")
    assert cli("sync").code == 0
    assert two.git("show", "--name-only", "--format=%s") == "collab: finish TASK-001; add TASK-004\n\nCOLLAB.md"
    assert "@ann completed: Fixes issue #12 (skip ci)" in two.git("show", "-s", "--format=%b")
    assert two.git("status", "--porcelain") == "A  code.py"
    assert cli("sync").out == "Nothing to commit.\n"


def test_a_new_archive_is_committed_with_the_ledger(clones):
    _, two = clones
    two.ann.done("TASK-001")
    two.ann.archive()
    assert two.ann.commit().subject == "collab: archive TASK-001 (Schema)"
    assert two.git("status", "--porcelain") == ""


def test_init_creates_the_repository(path):
    assert cli("sync", "--json").json["error"]["code"] == "no-repository"
    assert cli("sync", "--init", "-m", "Begin").code == 0
    assert git(path.parent, "show", "--name-only", "--format=%s") == "Begin\n\nCOLLAB.md"


@pytest.mark.parametrize("rebase", ["false", "true"])
def test_pull_and_push_need_no_driver(clones, rebase):
    one, two = clones
    two.git("config", "pull.rebase", rebase)
    add_chain(one, "First", 2), add_chain(two, "Second", 2)
    assert cli("sync", "--push", "--file", one.path).code == 0
    assert cli("sync", "--push", "--json").json["error"]["code"] == "behind"
    result = cli("sync", "--pull", "--push")
    assert "Pushed to origin/main." in result.out
    assert "id: TASK-004 → TASK-006" in result.out
    assert cli("sync", "--pull", "--file", one.path).code == 0
    assert one.text() == two.text()
    assert_chain(one, "First", 2), assert_chain(one, "Second", 2)
    assert not errors(one.ann)
    assert bool(two.git("rev-list", "--merges", "HEAD")) == (rebase == "false")


def test_a_pull_that_conflicts_in_other_files_is_taken_back(clones):
    one, two = clones
    for clone in clones:
        (clone.folder / "code.py").write_text(clone.folder.name)
        clone.ann.add(f"From {clone.folder.name}")
        clone.commit()
    one.git("push", "-q", "origin", "main")
    before = two.text()
    error = cli("sync", "--pull", "--json").json["error"]
    assert (error["code"], "code.py" in error["message"]) == ("conflict", True)
    assert (two.git("status", "--porcelain"), two.text()) == ("", before)


def test_a_new_branch_is_pushed_under_its_own_name(clones):
    _, two = clones
    two.git("switch", "-qc", "feature", "origin/main")
    two.ann.add("Search")
    assert cli("sync", "--pull", "--push").code == 0
    assert two.git("rev-parse", "origin/feature") == two.git("rev-parse", "HEAD") != two.git("rev-parse", "origin/main")


@pytest.mark.parametrize(
    ("arguments", "code"),
    [(["--push", "--remote", "nowhere"], "no-remote"), (["--push", "--branch=--force"], "bad-value")],
)
def test_a_bad_destination_is_refused_before_anything_is_committed(clones, arguments, code):
    _, two = clones
    two.ann.add("Search")
    assert cli("sync", "--json", *arguments).json["error"]["code"] == code
    assert two.git("status", "--porcelain") == "M COLLAB.md"


def test_a_damaged_ledger_is_not_committed(clones):
    _, two = clones
    hand_edit(two.path, "## Tasks", "<<<<<<< ours\n## Tasks")
    assert cli("sync", "--json").json["error"]["code"] == "conflict-marker"


def test_from_a_worktree_the_live_ledger_is_committed(clones, tmp_path, monkeypatch):
    _, two = clones
    two.git("worktree", "add", "-q", tmp_path / "side")
    monkeypatch.chdir(tmp_path / "side")
    cli("add", "Search")
    assert cli("sync").code == 0
    assert "Search" in two.git("show", "main:COLLAB.md")
    assert "Search" not in two.git("show", "side:COLLAB.md")


@pytest.mark.parametrize("rebase", ["false", "true"])
def test_prose_that_conflicts_takes_the_pull_back(clones, rebase):
    one, two = clones
    two.git("config", "pull.rebase", rebase)
    hand_edit(one.path, "freely", "gladly"), hand_edit(two.path, "freely", "never")
    cli("sync", "--push", "--file", one.path)
    before = two.text()
    assert cli("sync", "--pull", "--json").json["error"]["code"] == "conflict"
    assert (two.git("status", "--porcelain"), two.text()) == ("", before)


def test_what_is_staged_stays_staged_through_a_pull(clones):
    one, two = clones
    one.ann.add("Login"), two.ann.add("Search")
    cli("sync", "--push", "--file", one.path)
    (two.folder / "code.py").write_text("staged\n")
    two.git("add", "code.py")
    (two.folder / "code.py").write_text("and more\n")
    assert cli("sync", "--pull").code == 0
    assert (two.git("status", "--porcelain"), two.git("show", ":code.py")) == ("AM code.py", "staged")
    assert two.git("ls-tree", "--name-only", "HEAD") == "COLLAB.md"


@pytest.mark.parametrize("kept", ["staged", "autostash"])
def test_a_pull_leaves_uncommitted_changes_to_a_file_that_it_would_change(clones, kept):
    one, two = clones
    (one.folder / "code.py").write_text("first\n")
    one.commit()
    two.git("pull", "-q", one.folder)
    (one.folder / "code.py").write_text("theirs\n")
    one.commit()
    one.git("push", "-q", "origin", "main")
    (two.folder / "code.py").write_text("mine\n")
    if kept == "staged":
        two.git("add", "code.py")
        (two.folder / "code.py").write_text("first\n")
    two.git("config", "merge.autoStash", "true")
    before = two.git("status", "--porcelain"), two.git("log")
    error = cli("sync", "--pull", "--json").json["error"]
    assert (error["code"], error["message"].endswith(": code.py")) == ("uncommitted", True)
    assert (two.git("status", "--porcelain"), two.git("log")) == before


def test_a_pull_rebases_as_the_branch_is_set_to(clones):
    one, two = clones
    one.ann.add("Login")
    cli("sync", "--push", "--file", one.path)
    two.git("switch", "-qc", "side")
    two.ann.add("Search")
    two.commit()
    two.git("switch", "-q", "main")
    two.git("merge", "-q", "--no-ff", "-m", "Take the side", "side")
    two.git("config", "branch.main.rebase", "merges")
    assert cli("sync", "--pull").code == 0
    assert two.git("log", "--merges", "--format=%s") == "Take the side"
    assert (two.task("Login").id, two.task("Search").id, errors(two.ann)) == ("TASK-004", "TASK-005", [])


def test_an_undo_does_not_mistake_the_record_that_a_pull_gave_its_id(clones):
    one, two = clones
    one.ann.add("Login"), two.ann.add("Search")
    cli("sync", "--push", "--file", one.path), cli("sync", "--pull")
    for force in (False, True):
        with pytest.raises(Refused, match="TASK-004 is another record now") as refusal:
            two.ann.undo(force=force)
        assert "--force" not in refusal.value.hint


@pytest.mark.parametrize("committed", [False, True])
def test_a_ledger_that_git_has_moved_is_not_offered_for_restoring(clones, committed):
    _, two = clones
    two.ann.add("Search")
    (two.folder / "docs").mkdir()
    two.git("mv", "COLLAB.md", "docs")
    if committed:
        two.commit()
    assert cli("list", "--json").json["error"]["hint"].startswith("git has moved it to docs/COLLAB.md: ")


def test_a_first_push_sets_the_upstream_so_that_git_push_works(clones):
    _, two = clones
    two.git("switch", "-c", "feature")
    two.ann.add("Search")
    assert cli("sync", "--push").code == 0
    two.git("commit", "--allow-empty", "-m", "Code")
    two.git("push")
    assert two.git("rev-parse", "origin/feature") == two.git("rev-parse", "HEAD")


def test_a_push_keeps_an_upstream_and_sets_none_of_another_name(clones):
    _, two = clones
    two.git("switch", "-c", "tracking", "--track", "origin/main")
    assert cli("sync", "--push").code == 0
    two.git("switch", "-c", "loose", "--no-track")
    assert cli("sync", "--push", "--branch", "other").code == 0
    upstreams = two.git("for-each-ref", "--format=%(refname:short)=%(upstream:short)", "refs/heads").split()
    assert {"tracking=origin/main", "loose="} <= set(upstreams)
