"""Merges that ran without the driver, as those of GitHub's button do."""

import re

import pytest

from collab.api.repository.driver_setup import install_driver

from support import cli, errors, hand_edit, refused
from support.clones import add_chain, assert_chain, two_clones


@pytest.fixture
def clones(tmp_path, clock, monkeypatch):
    one, two = two_clones(tmp_path, clock, driver=False)
    monkeypatch.chdir(two.folder)
    return one, two


@pytest.fixture
def conflicted(clones):
    """Two pull requests have each added linked tasks. The first is merged, and the second conflicts."""
    one, two = clones
    add_chain(one, "First", 3), add_chain(two, "Second", 3)
    one.commit(), two.commit()
    assert not two.pull()
    return two


def assert_whole(clone):
    assert not errors(clone.ann)
    assert_chain(clone, "First", 3), assert_chain(clone, "Second", 3)
    assert clone.task("First aaaa").id == "TASK-004"


def accept_both(clone):
    clone.path.write_bytes(re.sub(r"(?m)^[<=>]{7}.*\n", "", clone.text()).encode())


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (lambda ann: ann.comment("TASK-001", "A note"), lambda ann: ann.edit("TASK-002", title="Routes")),
        (lambda ann: ann.claim("TASK-003"), lambda ann: ann.add("Search")),
        (lambda ann: ann.add("Search"), lambda ann: ann.done("TASK-003")),
        (lambda ann: ann.delete("TASK-002"), lambda ann: ann.claim("TASK-003")),
        (lambda ann: ann.comment("TASK-003", "A note"), lambda ann: ann.remember("Use tabs")),
    ],
)
def test_edits_to_different_records_merge_without_the_driver(clones, ours, theirs):
    one, two = clones
    ours(one.ann), theirs(two.ann)
    one.commit(), two.commit()
    assert two.pull()
    assert not errors(two.ann)


def test_markers_refuse_writes_and_ci_names_their_lines(conflicted):
    conflicted.commit()
    with refused("conflict-marker"):
        conflicted.ann.add("More")
    line = conflicted.text().partition("<<<<<<<")[0].count("\n") + 1
    result = cli("validate", "--format", "github")
    assert result.code == 1
    assert f"::error file=COLLAB.md,line={line},title=conflict-marker::" in result.out


def test_resolve_gives_the_drivers_bytes(conflicted):
    before = conflicted.text()
    assert "TASK-004 is now TASK-007" in cli("resolve", "--dry-run").out
    assert conflicted.text() == before
    assert cli("resolve").code == 0
    resolved = conflicted.text()
    conflicted.git("commit", "--no-edit")
    assert_whole(conflicted)
    assert cli("resolve").out == "Nothing to resolve.\n"

    conflicted.git("reset", "-q", "--hard", "HEAD^")
    install_driver(conflicted.path)
    assert conflicted.pull()
    assert conflicted.text() == resolved


@pytest.mark.parametrize("mend", [accept_both, lambda clone: None], ids=["both accepted", "markers"])
@pytest.mark.parametrize("committed", [False, True])
def test_two_pull_requests_end_up_whole(conflicted, mend, committed):
    mend(conflicted)
    if committed:
        conflicted.commit()
        hand_edit(conflicted.path, "· Schema", "· Tables")
        conflicted.commit("Later")
    assert cli("resolve").code == 0
    assert_whole(conflicted)
    assert conflicted.ann.show("TASK-001").record.title == ("Tables" if committed else "Schema")


def test_the_main_branch_keeps_its_ids_after_the_second_pull_request_is_merged(clones, monkeypatch):
    one, _ = clones
    monkeypatch.chdir(one.folder)
    for name in ("First", "Second"):
        one.git("switch", "-qc", name, "main")
        (one.folder / ".git" / "collab").rename(one.folder / ".git" / f"state-of-{name}")
        add_chain(one, name, 3)
        one.commit()
    one.git("switch", "-q", "main")
    one.git("merge", "--no-ff", "--no-edit", "First")
    one.git("switch", "-q", "Second")
    one.git("merge", "main", check=False)
    accept_both(one)
    one.commit()
    one.git("switch", "-q", "main")
    one.git("merge", "--no-ff", "--no-edit", "Second")
    assert cli("validate").code == 1
    assert cli("resolve").code == 0
    assert_whole(one)


def test_a_side_that_was_thrown_away_comes_back(conflicted):
    conflicted.git("checkout", "--ours", "COLLAB.md")
    conflicted.commit()
    assert cli("resolve").code == 0
    assert_whole(conflicted)


def test_what_was_typed_during_the_conflict_stays(conflicted):
    hand_edit(conflicted.path, "· Schema", "· Tables")
    assert cli("resolve").code == 0
    assert_whole(conflicted)
    assert conflicted.task("Tables").id == "TASK-001"


def test_typing_that_cannot_be_placed_is_not_lost(conflicted):
    accept_both(conflicted)
    hand_edit(conflicted.path, "· First bbbb", "· Something else")
    before = conflicted.text()
    assert cli("resolve", "--json").json["error"]["code"] == "edited-in-merge"
    assert conflicted.text() == before
    assert cli("resolve", "--force").code == 0
    assert_whole(conflicted)


def test_a_clean_ordinary_merge_that_closed_a_cycle_is_mended(clones):
    one, two = clones
    one.ann.edit("TASK-001", depends_on=["TASK-003"]), two.ann.edit("TASK-003", depends_on=["TASK-001"])
    one.commit(), two.commit()
    assert two.pull()
    assert [problem.code for problem in errors(two.ann)] == ["cycle"]
    assert cli("resolve").code == 0
    assert not errors(two.ann)


@pytest.mark.parametrize("style", ["merge", "diff3"])
def test_markers_alone_are_enough_outside_git(conflicted, tmp_path, style):
    conflicted.git("checkout", f"--conflict={style}", "COLLAB.md")
    copy = tmp_path / "COLLAB.md"
    copy.write_bytes(conflicted.path.read_bytes().replace(b"\n", b"\r\n"))
    assert cli("resolve", "--file", copy).code == 0
    assert cli("validate", copy).code == 0
    assert len(cli("list", "--json", "--file", copy).json) == 9
    assert copy.read_bytes().count(b"\n") == copy.read_bytes().count(b"\r\n")


def test_a_rebase_goes_on_after_resolve(clones):
    one, two = clones
    add_chain(one, "First", 3), add_chain(two, "Second", 3)
    one.commit(), two.commit()
    assert not two.pull("--rebase")
    assert cli("resolve").code == 0
    two.git("-c", "core.editor=true", "rebase", "--continue")
    assert_whole(two)


def test_an_id_that_a_clean_ordinary_merge_doubled_is_named_and_mended(clones):
    one, two = clones
    hand_edit(one.path, "### TASK-001", "### TASK-004 · Typed\n\n- status: todo\n\n### TASK-001")
    add_chain(two, "Second", 3)
    one.commit(), two.commit()
    assert two.pull()
    assert [problem.code for problem in errors(two.ann)] == ["duplicate-id"]
    assert cli("resolve").code == 0
    assert_chain(two, "Second", 3)
    assert two.ann.show("TASK-004").record.title == "Typed"


def test_an_id_that_a_squash_doubled_is_mended_with_its_links(clones):
    one, two = clones
    hand_edit(one.path, "### TASK-001", "### TASK-004 · Typed\n\n- status: todo\n\n### TASK-001")
    one.ann.edit("TASK-002", depends_on=["TASK-004"])
    add_chain(two, "Second", 3)
    one.commit(), two.commit()
    assert two.pull()
    two.git("reset", "-q", "--soft", "origin/main")
    two.commit("Squashed")
    assert cli("resolve").code == 0
    assert not errors(two.ann)
    assert_chain(two, "Second", 3)
    assert two.task("API").depends_on == (two.task("Typed").id,) == ("TASK-004",)


def test_errors_that_no_merge_explains_are_not_passed_over(clones):
    hand_edit(clones[1].path, "- status: todo", "- status: todo\n- status: done")
    assert cli("resolve", "--json").json["error"]["code"] == "no-merge"
