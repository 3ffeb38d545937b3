"""`collab archive`."""

import pytest

import collab
from collab.store.files import atomic

from support import cli, errors, git, hand_edit, refused, write_ledger


@pytest.fixture
def shelf(path):
    return path.with_name("COLLAB.archive.md")


def test_archived_records_are_whole_and_still_count(ann, claude, path, shelf):
    ann.add("Schema", description="Two tables.", fields={"sprint": "3"})
    ann.add("API", depends_on=["TASK-001"])
    raw = claude.done("TASK-001", note="In.").record.raw
    assert [record.id for record in ann.archive().records] == ["TASK-001"]
    assert raw in shelf.read_bytes() and raw not in path.read_bytes()
    assert cli("show", "1", "--json").json["description"] == "Two tables."
    assert [record["id"] for record in cli("archived", "-l", "5", "--json").json] == ["TASK-001"]
    ann.edit("TASK-002", priority="high")
    assert claude.next().record.id == "TASK-002"
    assert not ann.validate()


def test_the_highest_id_is_not_used_again(ann):
    ann.done(ann.add("Schema").record.id)
    ann.archive()
    assert ann.add("API").record.id == "TASK-002"


def test_before_status_and_dry_run_choose(ann, clock, path):
    for title in ("Old", "Dropped", "New"):
        ann.add(title)
    ann.done("1"), ann.edit("2", status="cancelled")
    clock.advance(days=40)
    ann.done("3")
    before = path.read_bytes()

    def chosen(**options):
        return [record.title for record in ann.archive(dry_run=True, **options).records]

    assert chosen(before="30d") == chosen(before="2027-01-10") == ["Old", "Dropped"]
    assert chosen(statuses=["done"]) == ["Old", "New"]
    assert path.read_bytes() == before
    with refused("bad-value"):
        chosen(statuses=["todo"])
    assert [each["title"] for each in cli("archive", "-s", "cancelled", "--json").json] == ["Dropped"]


GROUPS = """
    ## Missions

    ### MISSION-001 · Open
    - status: active
    ### MISSION-002 · Over
    - status: done

    ## Plans

    ### PLAN-001 · Open
    - status: active
    - phases: PHASE-001, PHASE-002
    ### PHASE-001 · First
    - status: done
    ### PHASE-002 · Second
    - status: todo
    ### PLAN-002 · Over
    - status: done
    - phases: PHASE-003
    ### PHASE-003 · Only
    - status: todo

    ## Tasks

    ### TASK-001 · Of an open mission
    - status: done
    - mission: MISSION-001
    ### TASK-002 · Of a finished mission
    - status: done
    - mission: MISSION-002
    ### TASK-003 · Of an open plan
    - status: done
    - phase: PHASE-001
    ### TASK-004 · Of a finished plan
    - status: done
    - phase: PHASE-003
    ### TASK-005 · Open parent
    - status: todo
    ### TASK-006 · Its subtask
    - status: done
    - parent: TASK-005
    """


def test_what_is_counted_from_the_file_stays(ann, path):
    write_ledger(path, GROUPS)
    outcome = ann.archive()
    assert [each.id for each in outcome.records] == ["MISSION-002", "PLAN-002", "PHASE-003", "TASK-002", "TASK-004"]
    assert "TASK-001, TASK-003, TASK-006" in outcome.notes[0]
    assert not errors(ann)


def test_an_answer_stays_until_it_is_no_news(ann, claude, clock):
    ann.answer(claude.ask("Which port?", to="@ann").record.id, "8080")
    assert not ann.archive().records
    clock.advance(days=31)
    assert [record.id for record in ann.archive().records] == ["Q-001"]


def test_line_ends_and_prose_between_records_stay(ann, path, shelf):
    ann.done(ann.add("Schema").record.id)
    hand_edit(path, "@ann completed", "@ann completed\n\nMy own remark.")
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    ann.archive()
    assert b"My own remark." in path.read_bytes()
    assert shelf.read_bytes().count(b"\n") == shelf.read_bytes().count(b"\r\n")


def crash_at(monkeypatch, name):
    write = atomic._write

    def crashing(spare, data, like):
        if spare.name == f".{name}.tmp":
            raise SystemExit
        write(spare, data, like)

    monkeypatch.setattr(atomic, "_write", crashing)


@pytest.mark.parametrize("victim", ["COLLAB.archive.md", "COLLAB.md"])
def test_a_crash_at_either_file_loses_nothing(ann, path, shelf, monkeypatch, victim):
    ann.done(ann.add("Schema").record.id)
    with monkeypatch.context() as patched, pytest.raises(SystemExit):
        crash_at(patched, victim)
        ann.archive()
    fresh = collab.Project(path, "@ann")
    assert [record.title for record in fresh.list().records] == ["Schema"]
    assert not errors(fresh)
    fresh.archive()
    assert [each.read_text("utf-8").count("· Schema") for each in (path, shelf)] == [0, 1]


def test_a_damaged_or_missing_archive_is_named(ann, shelf):
    ann.done(ann.add("Schema").record.id)
    ann.archive()
    ann.done(ann.add("API").record.id)
    hand_edit(shelf, "## Tasks", "<<<<<<< ours\n## Tasks")
    assert [problem.code for problem in errors(ann)] == ["bad-archive"]
    with refused("conflict-marker"):
        ann.archive()
    shelf.unlink()
    assert [problem.code for problem in errors(ann)] == ["no-archive"]


@pytest.mark.parametrize("reopen", [lambda it: it.reopen("1"), lambda it: it.edit("1", status="To Do")])
def test_an_archived_task_is_reopened_whole(reopen, ann, claude, shelf):
    ann.add("Schema", description="Two tables.", criteria=["up"], fields={"sprint": "3"})
    ann.add("API", depends_on="1")
    old = claude.done("1", note="In.", check="all").record
    ann.archive()
    new = reopen(ann).record
    assert (new.values(), new.history[:-2]) == (old.values() | {"status": "todo"}, old.history)
    assert "Schema" not in shelf.read_text() and not ann.validate()
    assert [claude.next().record.id, ann.acting_as("@codex").next().record] == ["TASK-001", None]


def test_a_refused_reopening_leaves_it_there_and_an_undo_leaves_it_done(ann, path, shelf):
    ann.done(ann.add("Schema").record.id)
    ann.archive()
    before = path.read_bytes(), shelf.read_bytes()
    with refused("bad-value"):
        ann.reopen("1", status="review")
    with refused("archived"):
        ann.edit("1", title="Other")
    assert (path.read_bytes(), shelf.read_bytes()) == before
    ann.reopen("1")
    ann.undo()
    assert [task.status for task in ann.list().records] == ["done"]


def test_what_is_counted_with_a_task_comes_back_with_it(ann, path):
    write_ledger(path, GROUPS)
    ann.archive()
    assert ann.reopen("4").notes == ("Back from the archive with it: PLAN-002, PHASE-003.",)
    assert list(ann.ledger().archive().records) == ["MISSION-002", "TASK-002"]
    assert not errors(ann)


def test_what_was_skipped_for_its_outcome_waits_for_it_again(ann, claude):
    ann.add([{"title": "Migrate"}, {"title": "Roll back", "when": "Migrate is failed"}])
    claude.done("1")
    ann.archive()
    ann.reopen("1")
    assert [task.id for task in claude.done("1", outcome="failed").freed] == ["TASK-002"]


@pytest.mark.parametrize(("victim", "status"), [("COLLAB.md", "done"), ("COLLAB.archive.md", "todo")])
def test_a_crash_while_reopening_loses_nothing(ann, path, shelf, monkeypatch, victim, status):
    ann.done(ann.add("Schema").record.id)
    ann.archive()
    with monkeypatch.context() as patched, pytest.raises(SystemExit):
        crash_at(patched, victim)
        ann.reopen("1")
    fresh = collab.Project(path, "@ann")
    assert (fresh.show("1").record.status, errors(fresh)) == (status, [])


@pytest.fixture
def committed(repo):
    """A person, in a repository whose one task is archived."""
    ann = collab.Project()
    ann.done(ann.add("Schema").record.id)
    ann.archive()
    git(repo, "add", "-A")
    git(repo, "commit", "-m", "Archive")
    return ann


def test_a_reopening_that_git_discards_comes_back(committed, repo):
    committed.reopen("1")
    git(repo, "checkout", "--", ".")
    assert (committed.show("1").record.status, errors(committed)) == ("todo", [])


def test_so_do_the_records_that_came_with_it(committed, repo):
    committed.add([{"title": "Launch"}, {"title": "Upload", "parent": "Launch"}])
    committed.done("3"), committed.done("2")
    committed.archive()
    git(repo, "commit", "-am", "Archive more")
    committed.reopen("3")
    git(repo, "checkout", "--", ".")
    assert [(task.id, task.status) for task in committed.list().records] == [("TASK-002", "done"), ("TASK-003", "todo")]


def test_a_task_that_is_reopened_and_deleted_stays_deleted(committed):
    committed.reopen("1")
    committed.delete("1")
    hand_edit(committed.path, "# Kanban", "# Board")
    with refused("not-found"):
        committed.show("1")


@pytest.mark.parametrize("there", ["archives another", "reopens it", "archives it again"])
def test_a_reopened_task_merges(there, committed, repo, tmp_path, clock):
    git(tmp_path, "clone", repo, "other")
    clock.now = committed.clock()
    other = collab.Project(tmp_path / "other", clock=clock)
    committed.reopen("1", note="Mine")
    clock.advance(hours=1)
    id = (other.add("API") if there == "archives another" else other.reopen("1")).record.id
    if there != "reopens it":
        other.done(id)
        other.archive()
    for folder in (repo, tmp_path / "other"):
        git(folder, "commit", "-am", "Work")
    git(repo, "pull", "--no-rebase", tmp_path / "other")
    task = committed.ledger().records["TASK-001"]
    assert (task.status, b"Mine" in task.raw, errors(committed)) == ("todo", True, [])
    assert cli("validate", "--base", "HEAD^").code == 0
