"""What git and editors do to the archive loses no archived record."""

import pytest

from support import errors, git
from support.ledger_in_git import Editor, commit, is_clean, record, titles


@pytest.mark.parametrize(
    "loss", ["clean -fdx", "commit -am Ledger; reset --hard; clean -fdx", "stash; clean -fd; stash pop"]
)
def test_archived_records_stay_when_git_cleans_the_archive_away(repo, path, ann, loss):
    ann.add("Four", depends_on=["1"])
    ann.done("1")
    ann.done("4")
    ann.archive()
    for command in loss.split("; "):
        git(repo, *command.split())

    assert (record(ann, "4").status, record(ann, "1").status) == ("done", "done")
    ann.comment("2", "This writes both files")
    assert (b"TASK-004" in ann.location.archive.read_bytes(), errors(ann)) == (True, [])


def test_archived_records_stay_when_the_archive_alone_is_put_back_to_its_last_commit(repo, path, ann):
    ann.done("1")
    ann.archive()
    commit(repo)
    ann.done("2")
    ann.archive()
    git(repo, "checkout", "--", "COLLAB.archive.md")
    assert (record(ann, "2").status, "TASK-001" in ann.ledger().records) == ("done", False)


def test_removing_a_record_from_the_archive_by_hand_stands(path, ann):
    ann.done("1")
    ann.done("2")
    ann.archive()
    Editor(ann.location.archive).cut("TASK-001").save()
    assert list(ann.ledger().archive().records) == ["TASK-002"]


@pytest.mark.parametrize("how", ["reset", "stale save"])
def test_what_the_archive_shows_does_not_stand_for_the_writes_before_it(repo, path, ann, claude, how):
    old = path.read_bytes()
    claude.comment("1", "Before")
    claude.add("Four")
    claude.done("4")
    ann.archive()
    git(repo, "reset", "--hard") if how == "reset" else path.write_bytes(old)
    assert (record(ann, "1").history[-1].note, record(ann, "4").status, len(titles(ann))) == ("Before", "done", 3)


def test_an_archive_that_is_committed_on_another_branch_counts_and_dirties_no_tree(repo, path, ann):
    ann.done("1")
    commit(repo)
    git(repo, "switch", "-c", "side")
    ann.archive()
    commit(repo)
    git(repo, "switch", "main")
    assert (list(ann.ledger().archive().records), is_clean(repo)) == (["TASK-001"], True)
