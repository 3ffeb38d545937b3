"""Work that waits for a bot that does not come reaches a person, and is still the bot's when it does."""

import pytest

import collab
from collab.operations.queries.project_state import project_state
from collab.rules.roles import Caller

from support import cli, git, hand_edit


@pytest.fixture
def in_review(ann, claude, gemini):
    ann.add("Tables", review="required")
    claude.done("1", note="Made")


def waiting(person):
    return [(need.kind, need.record.id, *need.absent) for need in person.inbox(personal=True)]


def test_a_review_that_nobody_comes_for_reaches_the_owner(in_review, ann, claude, clock):
    clock.advance(seconds=599)
    assert (claude.next().state, waiting(ann)) == ("waiting", [])
    claude.comment("1", "Anybody?")
    clock.advance(seconds=1)
    found = claude.next()
    assert (found.state, "TASK-001 waits for @gemini" in found.summary) == ("needs_person", True)
    assert waiting(ann) == [("review", "TASK-001", "@gemini")]
    ann.review("1", approve=True)
    assert claude.next().state == "finished"


def test_the_bot_still_gets_it_when_it_comes_or_is_started(in_review, ann, gemini, clock):
    clock.advance(days=3)
    assert ann.acting_as(Caller("@gemini", passive=True)).next(peek=True).work == "review"
    assert gemini.next().work == "review"
    assert (ann.session.query(project_state)[0], waiting(ann)) == ("waiting", [])


def test_the_owner_hears_while_others_go_on_working(in_review, ann, claude, clock):
    ann.add("Routes")
    claude.next()
    clock.advance(minutes=10)
    assert (ann.session.query(project_state)[0], waiting(ann)) == ("waiting", [("review", "TASK-001", "@gemini")])


def test_a_reviewer_that_is_busy_or_has_just_been_is_not_absent(in_review, ann, claude, gemini, clock):
    claude.done(ann.add("Routes", review="required").record.id)
    gemini.next()
    clock.advance(hours=1)
    assert waiting(ann) == []
    gemini.review(approve=False, note="No")
    assert waiting(ann) == []


def test_a_reviewer_that_dies_is_missed_though_nobody_writes(in_review, ann, gemini, clock):
    gemini.next()
    clock.advance(hours=2, seconds=1)
    assert waiting(ann) == [("review", "TASK-001", "@gemini")]


@pytest.mark.parametrize(
    ("make", "need"),
    [
        (lambda it: it.ask("Tabs?"), ("answer", "Q-001", "@gemini")),
        (lambda it: it.start("Ship"), ("plan", "MISSION-001", "@gemini")),
        (
            lambda it: it.add([{"title": each, "assigned_to": "@codex"} for each in "AB"]),
            ("build", "TASK-001", "@codex"),
        ),
        (lambda it: it.add([{"title": each} for each in "AB"]), ("build", "TASK-001")),
    ],
)
def test_so_does_work_of_every_kind(make, need, ann, gemini, clock):
    make(ann)
    assert waiting(ann) == []
    clock.advance(minutes=10)
    assert (ann.session.query(project_state)[0], waiting(ann)) == ("needs_person", [need])


def test_without_a_team_ready_tasks_wait_for_nobody(ann, clock):
    ann.add("Tables")
    clock.advance(days=1)
    assert waiting(ann) == []


def test_nobody_is_sent_home_in_the_moment_when_work_is_freed(ann, gemini, clock):
    ann.add("Tables")
    ann.pause()
    clock.advance(hours=1)
    assert waiting(ann) == []
    ann.resume()
    assert gemini.next().state == "waiting"


def test_the_inbox_says_how_to_settle_it(path, gemini):
    collab.Project(path, "@ann", clock=lambda: gemini.clock().replace(year=2020)).add("Tables", assigned_to="@gemini")
    assert "Start @gemini, or run: collab edit TASK-001 --assigned-to NAME" in cli("inbox").out


def test_status_tells_a_person_of_work_on_the_integration_branch(repo, monkeypatch):
    def is_told(agent="@ann"):
        return any("git merge collab/integration" in each for each in collab.Project(agent=agent).status().notices)

    collab.Project().location.make_state().joinpath("runner").mkdir()
    git(repo, "switch", "-c", "collab/integration")
    (repo / "app.py").write_text("pass")
    git(repo, "add", "app.py")
    git(repo, "commit", "-m", "Build")
    git(repo, "switch", "main")
    assert (is_told(), is_told("@claude")) == (True, False)
    with monkeypatch.context() as patched:
        patched.setenv("PATH", "")
        assert is_told()
    git(repo, "merge", "--squash", "collab/integration")
    git(repo, "commit", "-m", "Take")
    assert not is_told()


def test_work_that_was_just_typed_has_not_lain_for_ten_minutes(ann, gemini, clock):
    with ann.path.open("a") as file:
        file.write("\n## Missions\n\n### Make it fast\n\n- status: active\n")
    assert (ann.session.query(project_state)[0], waiting(ann)) == ("waiting", [])
    ann.remember("Any write gives it an ID")
    assert (ann.session.query(project_state)[0], waiting(ann)) == ("waiting", [])
    clock.advance(minutes=10)
    assert waiting(ann) == [("plan", "MISSION-001", "@gemini")]


def test_a_claim_on_a_broken_record_is_no_sign_of_life(in_review, ann, claude, gemini, clock):
    claude.ask("Which database?")
    gemini.next()
    hand_edit(ann.path, "- status: open", "- status: open\n- blocking: perhaps")
    clock.advance(hours=3)
    assert ("review", "TASK-001", "@gemini") in waiting(ann)
