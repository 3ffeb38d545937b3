"""Merges, rebases and cherry-picks by real git, with the driver installed."""

import os
import shutil
from random import Random

import pytest

from collab.api.repository.driver_setup import driver_is_installed, install_driver
from collab.api.repository.repository import Repository

from support import BIN, cli, errors, git, hand_edit, refused
from support.clones import add_chain, assert_chain, two_clones
from support.edits import Copy, work_at_random


@pytest.fixture
def clones(tmp_path, clock):
    return two_clones(tmp_path, clock)


def test_ten_linked_tasks_survive_and_the_holder_is_told(clones):
    one, two = clones
    add_chain(one, "Ours")
    add_chain(two, "Theirs")
    two.ann.done("TASK-001")
    two.acting_as("@claude").claim("TASK-004")
    one.commit(), two.commit()

    assert two.pull()
    assert not errors(two.ann)
    assert_chain(two, "Ours"), assert_chain(two, "Theirs")
    assert two.task("Ours aaaa").id == "TASK-004", "the IDs of origin/main stay"
    moved = two.task("Theirs aaaa")
    assert (moved.id, moved.holder, moved.history[-1].detail) == ("TASK-009", "@claude", "from TASK-004")
    claude = two.acting_as("@claude")
    with refused("renumbered"):
        claude.done("TASK-004")
    assert claude.news() == ["A merge renumbered TASK-004 to TASK-009."]
    assert two.ann.add("Next").record.id == "TASK-014"


def test_fields_merge_and_a_removed_tag_stays_removed(clones):
    one, two = clones
    one.ann.edit("TASK-001", tags=["kept"], fields={"sprint": "3"})
    two.ann.edit("TASK-001", title="Tables", priority="high", tags=["old", "kept", "new"])
    one.commit(), two.commit()
    assert two.pull()
    task = two.task("Tables")
    assert (task.tags, task.priority, task.fields) == (("kept", "new"), "high", {"sprint": "3"})


def test_a_rebase_follows_renumbered_tasks_through_every_commit(clones):
    one, two = clones
    add_chain(one, "Ours", 2)
    one.commit()
    first = two.ann.add("Login").record.id
    two.commit()
    two.ann.add("Logout", depends_on=[first])
    two.ann.comment(first, "Started")
    two.commit()
    assert two.pull("--rebase")
    assert_chain(two, "Ours", 2)
    assert two.task("Ours aaaa").id == "TASK-004"
    assert two.task("Logout").depends_on == (two.task("Login").id,)
    assert two.task("Login").last("commented").note == "Started"
    assert not errors(two.ann)


def test_a_cherry_picked_change_is_not_applied_again_by_the_merge(clones):
    one, two = clones
    one.ann.add("Login")
    one.ann.comment("TASK-001", "Once")
    two.ann.add("Search")
    one.commit(), two.commit()
    two.git("fetch", "-q")
    two.git("cherry-pick", "origin/main")
    picked = two.text()
    two.git("branch", "-f", "other", "origin/main")
    two.git("remote", "remove", "origin")
    two.git("merge", "--no-edit", "other")
    assert two.text() == picked
    assert picked.count("Once") == picked.count("Login") == 1


def test_only_overlapping_prose_is_left_with_markers(clones):
    one, two = clones
    for clone, word in ((one, "gladly"), (two, "never")):
        hand_edit(clone.path, "freely", word)
        clone.ann.add(f"Task {word}")
        clone.commit()
    assert not two.pull()
    assert two.text().count("<<<<<<<") == 1
    assert two.text().index(">>>>>>>") < two.text().index("## Agents")
    assert len(two.ann.ledger().records) == 5
    assert cli("resolve", "--file", two.path).code == 4

    head, _, rest = two.text().partition("<<<<<<<")
    two.path.write_bytes(f"{head}Agreed.\n{rest.partition('>>>>>>> theirs')[2]}".encode())
    assert cli("resolve", "--file", two.path).code == 0
    two.git("commit", "--no-edit")
    assert "Agreed." in two.text()
    assert not errors(two.ann)


def test_without_collab_the_ordinary_merge_runs(clones, monkeypatch):
    one, two = clones
    one.ann.comment("TASK-001", "First")
    two.ann.comment("TASK-003", "Third")
    one.commit(), two.commit()
    folders = [each for each in os.environ["PATH"].split(os.pathsep) if not shutil.which("collab", path=each)]
    assert str(BIN) not in folders
    monkeypatch.setenv("PATH", os.pathsep.join(folders))
    assert two.pull()
    one.ann.edit("TASK-002", title="Login"), two.ann.edit("TASK-002", title="Search")
    one.commit(), two.commit()
    assert not two.pull()
    assert all(text in two.text() for text in ("First", "Third", "Login", "Search", "<<<<<<<"))


def test_a_damaged_side_gets_the_ordinary_merge(clones):
    one, two = clones
    hand_edit(one.path, "## Agents", "```\n\n## Agents")
    two.ann.comment("TASK-003", "Third")
    one.commit(), two.commit()
    assert two.pull()
    assert "```" in two.text() and "Third" in two.text()


def test_archives_merge_even_if_both_sides_archived_one_id(clones):
    one, two = clones
    for clone, name in ((one, "Login"), (two, "Search")):
        id = clone.ann.add(name).record.id
        clone.ann.done(id)
        clone.ann.add(f"After {name}", depends_on=[id])
        clone.ann.archive()
        clone.commit()
    assert two.pull()
    assert not errors(two.ann)
    for name in ("Login", "Search"):
        assert two.ann.show(two.task(f"After {name}").depends_on[0]).record.title == name


def test_a_new_task_does_not_take_the_id_of_one_archived_elsewhere(clones):
    one, two = clones
    two.ann.done(two.ann.add("Login").record.id)
    two.ann.archive()
    one.ann.add("Search")
    one.commit(), two.commit()
    assert two.pull()
    assert (two.ann.show("TASK-004").record.title, two.task("Search").id) == ("Login", "TASK-005")


@pytest.mark.parametrize("seed", range(3))
def test_random_work_in_two_clones_converges(clones, seed):
    one, two = clones
    random = Random(seed)
    for clone, copy in zip(clones, Copy(one.path.read_bytes(), one.clock()).fork(), strict=True):
        work_at_random(copy, random, 25)
        clone.path.write_bytes(copy.ledger.to_bytes())
        clone.commit()
    assert two.pull()
    assert not errors(two.ann)
    for parent in ("HEAD^1", "HEAD^2"):
        assert cli("validate", two.path, "--base", parent).code == 0


def test_installing_changes_only_gits_own_folder_and_can_be_taken_back(tmp_path):
    git(tmp_path, "init", "-q")
    ledgers = [tmp_path / "COLLAB.md", tmp_path / ("a 'b' [c]" if os.name == "nt" else 'a "b" [c]*') / "PLAN.md"]
    ledgers[1].parent.mkdir()
    assert install_driver(ledgers[0], dry_run=True)
    assert not driver_is_installed(Repository(ledgers[0]))
    for path in ledgers:
        assert install_driver(path)
        assert install_driver(path) == []
    assert git(tmp_path, "status", "--porcelain") == ""
    install_driver(ledgers[0], remove=True)
    assert [driver_is_installed(Repository(path)) for path in ledgers] == [False, True]
    install_driver(ledgers[1], remove=True)
    assert "collab" not in (tmp_path / ".git" / "config").read_text()


def test_init_installs_the_driver(repo):
    assert driver_is_installed(Repository(repo / "COLLAB.md"))
