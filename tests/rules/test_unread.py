"""Unread changes: the next reply carries them, and a write that would pass over one is refused once."""

import zlib
from functools import partial

import pytest

import collab
from collab.format.kinds import KINDS, TICKETS
from collab.mcp_server.compat import toolset
from collab.operations.plans import phases
from collab.operations.tasks.edit_gates import _MANAGED
from collab.operations.team.decision_receipts import require_version, version_of
from collab.rules.roles import Caller
from collab.rules.unread import unread_comments
from collab.runner import delayed_merges

from support import cli, connect, hand_edit, refused

STOP = "STOP, no regex"


@pytest.fixture
def held(ann, claude):
    values = {"description": "Parse it.", "tags": ["db"], "criteria": ["It parses"], "fields": {"sprint": "11"}}
    ann.add("Parser", **values)
    claude.next()


def refused_once(call, *shown):
    with refused("unread") as caught:
        call()
    assert all(text in caught.value.message for text in shown), caught.value.message
    return call()


# Verdicts and answers


@pytest.mark.parametrize("verb", ["approve", "reject"])
def test_a_request_that_was_reworded_since_it_was_listed_is_read_again(verb, ann, claude):
    claude.add("Deploy", needs_approval="publish_or_deploy", description="To staging")
    cli("approvals")
    claude.edit("1", description="To production")
    refused_once(lambda: getattr(ann, verb)("1"), "To production")


def test_an_approval_waits_for_a_field_that_was_added_since_it_was_listed(ann, claude):
    claude.add("Rent a server", needs_approval="spend_money")
    cli("approvals")
    claude.edit("1", fields={"gpus": "40"})
    refused_once(lambda: ann.approve("1"), "gpus")


def test_a_rewording_with_the_same_checksum_is_read_again(ann, claude):
    assert zlib.crc32(b"plumless") == zlib.crc32(b"buckeroo")
    claude.add("Deploy", needs_approval="publish_or_deploy", description="plumless")
    cli("approvals")
    version = version_of(ann.ledger(), ann.ledger().find("1"), "@ann")
    claude.edit("1", description="buckeroo")
    with refused("unread"):
        ann.session.query(lambda ctx: require_version(ctx, "1", version))
    refused_once(lambda: ann.approve("1"), "buckeroo")


@pytest.mark.parametrize("listing", [["approvals"], ["approvals", "--json"], ["inbox"], ["show", "1"]])
@pytest.mark.parametrize("decision", [["approve", "1"], ["reject", "1"], ["approve", "1", "--by", "@bob"]])
def test_a_decision_waits_for_a_subtask_that_was_added_since(listing, decision, real_time, ann, claude):
    ann.register("@bob", type="human")
    claude.add("Deploy", needs_approval="publish_or_deploy")
    cli(*listing)
    claude.add("Drop the database", parent="1")
    cli("show", "1")
    first, second = (cli(*decision) for _ in range(2))
    assert (first.code, "Drop the database" in first.err, second.code) == (1, True, 0)


def test_an_approval_does_not_wait_for_subtasks_that_were_listed_or_are_ones_own(real_time, ann, claude):
    claude.add("Deploy", needs_approval="publish_or_deploy")
    cli("approvals")
    claude.add("Build the image", parent="1")
    cli("approvals")
    ann.add("Tell the users", parent="1")
    assert ann.approve("1").record.approved_by


def test_an_answer_waits_for_the_new_wording_of_its_question(ann, claude):
    claude.ask("May I delete the cache?", to="owner")
    cli("inbox")
    claude.edit("Q-1", title="May I delete the database?")
    refused_once(lambda: ann.answer("Q-1", "Yes"), "the database")


@pytest.mark.parametrize("listing", [["inbox"], ["inbox", "--json"], ["approvals"]])
def test_a_request_that_was_listed_again_is_read(listing, real_time, ann, claude):
    claude.add("Deploy", needs_approval="publish_or_deploy", description="To staging", priority="high")
    cli(*listing)
    claude.edit("1", description="To production")
    assert "To production" in cli(*listing).out
    assert ann.edit("1", priority="low").record.priority == "low"
    assert ann.approve("1").record.approved_by


def test_a_verdict_waits_for_a_submission_that_replaced_the_one_read(ann, claude):
    ann.add("Tables", review="required")
    claude.done("1", note="Made them")
    ann.show("1")
    claude.edit("1", status="todo")
    claude.done("1", note="Dropped them")
    assert refused_once(lambda: ann.review("1", approve=True), "Dropped them").record.status == "done"


# Comments


@pytest.mark.parametrize(
    "finish",
    [
        lambda bot: bot.done(check="all"),
        lambda bot: bot.done(outcome="failed"),
        lambda bot: bot.edit("1", status="done", check="all"),
        lambda bot: bot.edit("1", status="review", check="all"),
        lambda bot: bot.edit("1", status="cancelled"),
        lambda bot: bot.release("1"),
        lambda bot: bot.delete("1"),
    ],
)
def test_no_way_of_finishing_passes_over_a_persons_comment(finish, held, ann, claude):
    ann.comment("1", STOP)
    refused_once(lambda: finish(claude), "@ann", STOP)
    assert claude.news() == []


@pytest.mark.parametrize("approve", [True, False])
def test_no_verdict_passes_over_a_persons_comment(approve, held, ann, claude, gemini):
    claude.done(check="all", review=True)
    gemini.next()
    ann.comment("1", STOP)
    refused_once(lambda: gemini.review(approve=approve, note="Seen"), STOP)


def test_no_answer_or_breakdown_passes_over_a_persons_comment(ann, claude, gemini):
    claude.ask("Which port?")
    ann.start("Ship it")
    for id, finish in [("Q-1", lambda: gemini.answer(None, "80")), ("MISSION-1", lambda: gemini.add("Build"))]:
        gemini.next()
        ann.comment(id, STOP)
        refused_once(finish, STOP)


def test_no_phase_is_closed_and_no_ticket_promoted_over_a_persons_comment(ann, gemini):
    cli("plan", "edit", "--add", "Launch")
    ann.comment("PHASE-1", STOP)
    refused_once(lambda: gemini.session.transact(phases.advance, "plan"), STOP)
    ann.ticket("bug", "Crash")
    ann.comment("BUG-1", STOP)
    refused_once(lambda: gemini.promote("BUG-1"), STOP)


@pytest.fixture(params=["BUG-001", "TASK-001", "PHASE-001", "PLAN-001", "MISSION-001"])
def whole(request, ann, gemini):
    """The ID of a record whose tasks are Lexer and Parser."""
    kind = request.param.partition("-")[0]
    make, link = {
        "BUG": (lambda: ann.ticket("bug", "Crash"), {"ticket": "BUG-1"}),
        "TASK": (lambda: ann.add("Compiler"), {"parent": "1"}),
        "PHASE": (lambda: cli("plan", "edit", "--add", "Launch"), {"phase": "PHASE-1"}),
        "PLAN": (lambda: cli("plan", "edit", "--add", "Launch"), {"phase": "PHASE-1"}),
        "MISSION": (lambda: ann.start("Ship it"), {"mission": "MISSION-1"}),
    }[kind]
    make()
    ann.add([{"title": title, "id": f"T-{number}", **link} for number, title in enumerate(("Lexer", "Parser"), 1)])
    return request.param


def test_a_comment_on_what_a_task_is_part_of_is_told_to_its_holder(whole, ann, claude):
    claude.claim("T-1")
    ann.comment(whole, STOP)
    claude.status()
    assert (claude.news(), claude.news()) == ([f"@ann commented on {whole}: {STOP}"], [])


@pytest.mark.parametrize("finish", [lambda bot: bot.done("T-2"), lambda bot: bot.edit("T-2", status="done")])
def test_only_the_last_task_is_refused_for_a_comment_on_what_it_is_part_of(finish, whole, ann, claude):
    ann.comment(whole, STOP)
    assert claude.done("T-1").record.finished
    assert refused_once(lambda: finish(claude), whole, STOP).record.finished


def test_a_comment_on_a_ticket_comes_with_its_task_and_is_then_read(real_time, ann):
    ann.ticket("bug", "Crash")
    ann.promote("BUG-1")
    ann.comment("BUG-1", f"{STOP}\nSee the log")
    taken = cli("claim", "1", "@claude")
    assert (taken.out.count(STOP), taken.err.count(STOP), cli("done", "@claude").code) == (1, 0, 0)


def test_a_comment_on_a_task_in_review_is_told_to_its_author(held, ann, claude):
    claude.done(check="all", review=True)
    ann.comment("1", STOP)
    author = ann.acting_as("@claude")
    author.status()
    assert (author.news(), author.news()) == ([f"@ann commented on TASK-001: {STOP}"], [])


def test_the_note_with_which_a_person_hands_work_on_is_a_comment(held, ann, claude):
    ann.edit("1", status="blocked", note="Wait", force=True)
    ann.edit("1", status="todo", note=STOP)
    refused_once(lambda: claude.done("1", check="all"), STOP)
    ann.claim(ann.add("Lexer").record.id)
    ann.release("2", note=STOP)
    refused_once(lambda: claude.done("2"), STOP)


def test_a_persons_reason_for_blocking_is_a_comment(held, ann, claude):
    ann.edit("1", status="blocked", note=STOP, force=True)
    ann.edit("1", status="todo")
    refused_once(lambda: claude.done("1", check="all"), STOP)


@pytest.mark.parametrize(("note", "told"), [([], []), (["-n", STOP], [f"@ann left a note on TASK-001: {STOP}"])])
def test_the_holder_of_a_subtask_is_told_the_reason_for_blocking_if_there_is_one(note, told, real_time, ann, claude):
    ann.add([{"title": "Compiler"}, {"title": "Lexer", "parent": "Compiler"}])
    claude.claim("2")
    assert cli("edit", "1", "--status", "blocked", *note).code == 0
    assert news_of(claude) == told


@pytest.mark.parametrize("action", ["claimed", "skipped", "tested", "approved", "says"])
def test_a_persons_note_is_a_comment_whatever_the_event(action, held, claude, path):
    hand_edit(path, "@claude claimed", f"@ann {action}: {STOP}\n- 2026-01-01T00:00:00Z @claude claimed")
    refused_once(lambda: claude.done("1", check="all"), STOP)


def test_a_persons_summary_of_their_work_is_no_comment(ann, gemini):
    ann.add("Tables", review="required")
    ann.done("1", note="Made them")
    assert gemini.review("1", approve=True).record.is_done


def test_the_asker_is_told_the_note_of_a_persons_edit(ann, claude):
    claude.ask("Tabs?", to="owner")
    ann.edit("Q-1", title="Tabs in YAML?", note=STOP)
    assert f"@ann left a note on Q-001: {STOP}" in news_of(claude)


def test_a_comment_on_a_question_is_told_to_its_asker(ann, claude):
    claude.ask("Which one?", to="owner")
    ann.comment("Q-1", "Which what?")
    claude.status()
    assert (claude.news(), claude.news()) == (["@ann commented on Q-001: Which what?"], [])


def news_of(project):
    """The news of a new call that writes nothing."""
    caller = project.acting_as(project.caller.name)
    caller.status()
    return caller.news()


def test_a_comment_on_an_answer_is_told_to_all_who_got_the_answer(held, ann, claude, gemini):
    ann.answer(gemini.ask("Which database?", task="1", to="@ann").record.id, "Postgres")
    assert all(map(news_of, (claude, gemini)))
    ann.comment("Q-1", "Sorry, SQLite")
    for bot in (claude, gemini):
        assert (news_of(bot), news_of(bot)) == (["@ann commented on Q-001: Sorry, SQLite"], [])


def test_the_asker_is_told_why_a_question_was_cancelled(held, ann, claude):
    claude.ask("Which database?", to="@ann", blocking=True)
    ann.edit("Q-1", status="cancelled", note="Use what is there")
    assert news_of(claude) == ["@ann left a note on Q-001: Use what is there"]


def test_the_reply_to_done_has_the_news_about_what_the_task_is_part_of(whole, ann, claude):
    claude.claim("T-1")
    ann.comment(whole, STOP)
    claude.done()
    assert claude.news() == [f"@ann commented on {whole}: {STOP}"]


def test_the_reply_to_done_has_an_answer_about_the_mission(ann, claude, codex):
    ann.start("Ship it")
    codex.ask("Which database?", task="MISSION-1", to="@ann")
    claude.next()
    ann.answer("Q-1", "SQLite")
    claude.done()
    assert "SQLite" in claude.news()[0]


def test_the_last_task_to_be_handed_in_is_refused_while_the_others_are_in_review(whole, ann, claude):
    claude.done("T-1", review=True)
    ann.comment(whole, STOP)
    refused_once(lambda: claude.done("T-2", review=True), whole, STOP)


@pytest.mark.parametrize(
    "end", [lambda bot: bot.edit("BUG-1", status="closed"), lambda bot: bot.delete("BUG-1", force=True)]
)
def test_a_ticket_does_not_take_its_task_along_over_a_comment(end, ann):
    ann.register("@bob", type="human")
    ann.ticket("bug", "Crash")
    ann.promote("BUG-1")
    ann.comment("TASK-1", STOP)
    refused_once(lambda: end(ann.acting_as("@bob")), "TASK-001", STOP)


def test_the_reason_for_a_pause_or_a_cancellation_is_a_comment(ann, claude):
    ann.start("Ship it")
    claude.next()
    ann.pause_mission("1", note="Leave the schema alone")
    assert news_of(claude) == ["@ann left a note on MISSION-001: Leave the schema alone"]
    ann.resume_mission("1")
    ann.edit("1", status="cancelled", note=STOP, force=True)
    ann.reopen("1")
    refused_once(lambda: claude.done("1"), STOP)


def test_a_comment_is_told_once_and_is_then_read(held, ann, claude, codex):
    ann.comment("1", STOP)
    assert (claude.news(), claude.news(), codex.news()) == ([f"@ann commented on TASK-001: {STOP}"], [], [])
    assert claude.done(check="all").record.finished


def test_a_bots_comment_is_told_but_stops_nothing(held, claude, codex):
    codex.comment("1", "Mind the schema")
    assert claude.done(check="all").record.finished
    assert claude.news() == ["@codex commented on TASK-001: Mind the schema"]


def test_a_comment_counts_if_it_is_typed_reworded_or_from_an_unlisted_person(held, path, claude):
    hand_edit(path, "@claude claimed", "@claude claimed\n- 2027-01-02 @bob: Wait")
    claude.status()
    assert claude.news() == ["@bob commented on TASK-001: Wait"]
    hand_edit(path, "@bob: Wait", f"@bob: {STOP}")
    refused_once(lambda: claude.done(check="all"), STOP)


@pytest.fixture
def unlisted(ann):
    """A person who has cloned the project, and is not in its table of agents."""
    return ann.acting_as(Caller("@newcomer", person=True))


@pytest.mark.parametrize("statuses", [[], ["blocked", "todo"], ["cancelled", "todo"], ["backlog", "todo"]])
def test_any_note_by_an_unlisted_person_counts_as_a_comment(statuses, held, unlisted, claude):
    for status in statuses:
        unlisted.edit("1", status=status, note=STOP, force=True)
    if not statuses:
        unlisted.edit("1", priority="high", note=STOP)
    refused_once(lambda: claude.done("1", check="all"), STOP)


def test_a_person_does_not_overrule_an_unlisted_person_unawares(ann, unlisted):
    ann.add("Parser")
    unlisted.edit("1", status="cancelled")
    refused_once(lambda: ann.edit("1", status="todo"), "cancelled")


def test_an_unlisted_name_that_gives_back_work_is_taken_for_a_bot(ann):
    ann.add("Parser")
    worker = ann.acting_as("@worker")
    worker.claim("1")
    worker.release("1", note="Half way")
    assert unread_comments(ann.ledger(), ann.ledger().find("1"), "@claude", {}) == []


@pytest.mark.parametrize("write", [{"note": STOP}, {"description": STOP}, {"priority": "high", "note": STOP}])
def test_an_unlisted_person_delays_a_merge_but_its_unlisted_author_does_not(write, ann, unlisted):
    def delays(ctx):
        return delayed_merges.unread_comments(ctx, task, ann.location)

    task, worker = ann.add("Parser").record, ann.acting_as("@worker")
    unlisted.claim("1")
    unlisted.release("1")
    worker.claim("1")
    worker.done("1", review=True)
    worker.comment("1", "By the way, the tests pass")
    assert ann.session.query(delays) == []
    unlisted.edit("1", **write)
    assert [entry.by for _, entry in ann.session.query(delays)] == ["@newcomer"]


def test_what_came_with_the_work_is_read_but_not_by_one_who_never_looked(ann, claude, codex):
    for task in ann.add([{"title": "One"}, {"title": "Two"}]).records:
        ann.comment(task.id, STOP)
    claude.claim("1")
    assert (claude.news(), claude.done().record.finished) == ([], True)
    refused_once(lambda: codex.done("2"), STOP)


def test_a_mention_is_told_once_wherever_it_is(ann, claude, codex, clock, path):
    ann.add([{"title": "One"}, {"title": "Two", "description": "### Not a record"}])
    assert codex.news() == []
    claude.comment("2", "Not ann@codex.org or @codex-2, but\nask @Codex.")
    claude.comment("1", "Only ann@codex.org, @codex/sdk and @codex-2")
    fresh = collab.Project(path, "@codex", clock=clock)
    fresh.status()
    assert fresh.news() == ["@claude commented on TASK-002: Not ann@codex.org or @codex-2, but\nask @Codex."]
    ann.comment("1", "@codex?")
    assert (codex.news(), codex.news()) == (["@ann commented on TASK-001: @codex?"], [])


@pytest.mark.parametrize(
    "note",
    [
        "The key was returned to @codex",
        "Is the lease of @codex over?",
        "At 10:00Z @codex should look",
        "Parser | @codex | Monday",
        "Now:\n- assigned to: @codex",
        "Ask @gemini/@codex",
        "Hmm...@codex...can you look?",
        "One more thing--@codex--please",
        "请@codex看一下",
    ],
)
def test_a_mention_is_told_whatever_words_come_before_it(note, ann, codex):
    ann.add("Parser")
    ann.comment("1", note)
    codex.status()
    assert codex.news() == [f"@ann commented on TASK-001: {note}"]


def test_an_answer_about_any_ancestor_travels_with_a_subtask(real_time, ann, claude, gemini):
    ann.add([{"title": "Epic"}, {"title": "Story", "parent": "Epic"}])
    ann.add([{"title": "Schema", "parent": "2"}, {"title": "API", "parent": "2"}])
    claude.next()
    ann.answer(gemini.ask("Which database?", task="1", to="@ann").record.id, "Postgres")
    claude.status()
    assert claude.news() == ['About TASK-001: Q-001 ("Which database?") was answered by @ann: Postgres']
    assert "Which database? Answer: Postgres" in cli("next", "@codex").out


def test_a_send_back_is_told_to_an_author_who_has_other_work(held, ann, claude, gemini):
    ann.add("Other")
    claude.done(check="all", review=True)
    claude.next()
    gemini.review("1", approve=False, note="Nearly")
    assert claude.news() == ["@gemini sent back TASK-001: Nearly"]


def test_an_answer_about_a_mission_travels_with_its_tasks(real_time, ann, claude, gemini):
    ann.start("Ship it")
    gemini.next()
    gemini.add([{"title": "Schema"}, {"title": "API"}])
    claude.next()
    ann.answer(gemini.ask("Which database?", task="MISSION-1", to="@ann").record.id, "Postgres")
    assert claude.news() == ['About MISSION-001: Q-001 ("Which database?") was answered by @ann: Postgres']
    later = cli("next", "@codex")
    assert ("Which database? Answer: Postgres" in later.out, later.err) == (True, "")


# Values

TWO_VALUES = {
    "priority": ("high", "low"),
    "severity": ("high", "low"),
    "work": ("design", "test"),
    "review": ("required", "qa"),
    "needs_approval": ("spend_money", "modify_production"),
    "when": ("TASK-002 is done", "TASK-002 is failed"),
    "depends_on": ("TASK-002", ""),
    "parent": ("TASK-002", ""),
    "about": ("TASK-002", ""),
    "mission": ("MISSION-001", ""),
    "phase": ("PHASE-001", ""),
    "ticket": ("BUG-001", ""),
    "estimated_hours": (1, 2),
    "actual_hours": (1, 2),
    "max_iterations": (7, 8),
    "due_date": ("2030-01-01", "2030-01-02"),
    "urgent": (True, False),
    "blocking": (True, False),
    "type": ("fact", "decision"),
}
"""For each field that does not take just any word."""


@pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.prefix)
def test_no_value_that_can_be_set_is_replaced_unseen(kind, ann, claude):
    ann.register("@bob", type="human")
    bob = ann.acting_as("@bob")
    ann.add([{"title": "Lexer"}, {"title": "Parser"}])
    ann.start("Ship it")
    ann.add_phase("Launch")
    ann.ticket(kind.type if kind in TICKETS.values() else "bug", "Crash")
    claude.ask("Tabs?", to="owner")
    ann.remember("Use tabs")
    id = f"{kind.prefix}-001"
    for name in ("title", "description", "criteria", *kind.parts, *kind.table.by_name):
        if name == "status" or name in _MANAGED:
            continue
        theirs, mine = TWO_VALUES.get(name, ("theirs", "mine"))
        ann.show(id)
        bob.edit(id, {name: theirs})
        refused_once(partial(ann.edit, id, {name: mine}), "has changed since you read it")


@pytest.mark.parametrize(
    ("old", "new", "mine"),
    [
        ("Parse it.", "Parse it.\nKeep comments.", {"description": "Mine"}),
        ("Parse it.", "Keep comments.", {"description": ""}),
        ("Parser", "Parser that keeps comments", {"title": "Mine"}),
        ("tags: db", "tags: db, comments", {"tags": ["db", "mine"]}),
        ("It parses", "It parses\n- [x] It keeps comments", {"criteria": ["It parses", "Mine"]}),
        ("It parses", "It parses\n- [ ] It keeps comments", {"check": "all"}),
        ("sprint: 11", "sprint: comments", {"fields": {"sprint": "13"}}),
        ("sprint: 11", "sprint: 11\n- team: comments", {"fields": {"Team": "mine"}}),
    ],
)
def test_a_value_changed_by_hand_is_not_replaced_unseen(old, new, mine, held, claude, path):
    hand_edit(path, old, new)
    claude.status()
    assert "TASK-001, which you hold, has changed" in claude.news()[0]
    refused_once(lambda: claude.edit("1", **mine), "comments")
    assert claude.news() == []


@pytest.mark.parametrize(
    ("theirs", "mine"), [("cancelled", "in_progress"), ("done", "blocked"), ("blocked", "todo"), ("backlog", "todo")]
)
def test_a_status_that_stopped_the_work_is_not_replaced_unseen(theirs, mine, held, ann, claude):
    ann.edit("1", status=theirs, note="Not now", force=True)
    refused_once(lambda: claude.edit("1", status=mine, note="Half way"), f"status is now:\n  {theirs}")


def test_a_status_that_one_has_read_or_set_is_replaced_at_once(held, ann, claude):
    claude.edit("1", status="blocked", note="No key")
    claude.edit("1", status="todo")
    ann.edit("1", status="backlog", force=True)
    claude.show("1")
    assert claude.edit("1", status="todo").record.status == "todo"


def test_a_tick_that_was_removed_is_told_and_not_put_back_unseen(held, ann, claude):
    claude.edit("1", check="1")
    ann.edit("1", uncheck="1")
    assert "@ann edited TASK-001, which you hold: criteria" in news_of(claude)[0]
    refused_once(lambda: claude.done(check="all"), "[ ] It parses")


def test_a_number_unticks_no_criterion_that_has_taken_its_place(held, ann, claude):
    ann.edit("1", criteria=["It lexes", "It parses"], check="all")
    refused_once(lambda: claude.edit("1", uncheck="1"), "It lexes")


def test_a_person_is_stopped_by_another_persons_status_but_not_by_a_bots(held, ann, claude):
    ann.register("@bob", type="human")
    claude.edit("1", status="blocked", note="No key")
    ann.edit("1", status="backlog")
    ann.acting_as("@bob").edit("1", status="cancelled")
    refused_once(lambda: ann.edit("1", status="todo"), "cancelled")


def test_starting_or_remembering_again_replaces_no_field_unseen(ann):
    ann.register("@bob", type="human")
    ann.start("Ship it")
    ann.remember("Use tabs")
    bob = ann.acting_as("@bob")
    bob.edit("MISSION-1", max_iterations=7)
    bob.edit("MEM-1", type="decision")
    refused_once(lambda: ann.start("Ship it", max_iterations=8), "7")
    refused_once(lambda: ann.remember("Use tabs", kind="fact"), "decision")


def test_done_does_not_replace_hours_unseen(held, ann, claude):
    ann.edit("1", actual_hours=5)
    refused_once(lambda: claude.done(check="all", actual_hours=1), "5")


def test_a_part_of_a_ticket_is_not_replaced_unseen(ann, claude):
    claude.ticket("bug", "Crash", steps="Start it")
    ann.edit("BUG-1", steps="Start it twice")
    refused_once(lambda: claude.edit("BUG-1", steps="Run it"), "steps, edited by @ann, is now:\n  Start it twice")


def test_a_memory_is_not_replaced_over_anothers_version(claude, codex):
    claude.remember("Postgres", key="database")
    codex.remember("Postgres 16", key="database")
    refused_once(lambda: claude.remember("SQLite", key="database"), "Postgres 16")


def test_one_who_never_read_a_memory_does_not_drop_anothers_new_version(claude, codex, gemini):
    claude.remember("Postgres", key="database")
    codex.remember("Postgres 16", key="database")
    refused_once(lambda: gemini.remember("SQLite", key="database"), "edited by @codex", "Postgres 16")


def test_a_refusal_names_who_passed_a_task_on(ann, codex):
    ann.add("Parser")
    ann.edit("1", assigned_to="@codex")
    codex.claim("1")
    codex.release("1", note="Yours", to="@gemini")
    refused_once(lambda: ann.edit("1", assigned_to="@claude"), "assigned to, edited by @codex")


def test_one_refusal_shows_all_that_is_in_the_way(held, ann, claude):
    ann.edit("1", description="Use a parser.", priority="high", note=STOP)
    refused_once(
        lambda: claude.edit("1", description="Mine", priority="low", status="done", check="all"),
        *("Use a parser.", "high", STOP),
    )


def test_a_further_change_is_refused_again(held, ann, claude):
    for text in ("First", "Second"):
        ann.edit("1", description=text)
        with refused("unread"):
            claude.edit("1", description="Mine")


def test_writes_that_replace_nothing_unseen_pass(held, ann, claude):
    ann.edit("1", description="Use a parser.", add_tags=["urgent"])
    claude.edit("1", description="Use a parser.", priority="high", add_tags=["mine"], add_criteria=["Mine"])
    claude.edit("1", priority="low", fields={"sprint": "12"}, check="all")
    refused_once(lambda: claude.edit("1", tags=["db", "mine"]), "urgent")
    claude.show("1")
    assert claude.edit("1", description="Mine").record.description == "Mine"


def test_one_who_never_read_a_record_is_stopped_only_from_dropping_anothers_edit(held, ann, codex):
    ann.edit("1", priority="high", add_tags=["urgent"])
    codex.edit("1", priority="low", description="Mine")
    refused_once(lambda: codex.edit("1", tags=["db"]), "urgent")
    ann.show("1")
    ann.edit("1", description="Hers")
    refused_once(lambda: codex.edit("1", description="Mine again"), "Hers")


def test_a_listed_record_can_be_marked_as_read(held, ann, claude):
    ann.edit("1", description="Use a parser.")
    claude.mark_read(claude.list().records[0])
    assert claude.edit("1", description="Mine").record.description == "Mine"


def test_what_was_read_outlasts_a_new_id(held, claude, path):
    hand_edit(path, "TASK-001", "TASK-007")
    hand_edit(path, "Parse it.", "Keep comments.")
    refused_once(lambda: claude.edit("7", description="Mine"), "Keep comments.")


def test_what_was_read_of_a_typed_record_outlasts_its_first_write(ann, claude, path):
    hand_edit(path, "## Tasks\n", "## Tasks\n\n### TASK-001 · Parser\n\nParse it.\n")
    claude.show("1")
    hand_edit(path, "Parser\n\nParse it.", "Lexer\n\nKeep comments.")
    ann.comment("1", "See above")
    refused_once(lambda: claude.edit("1", description="Mine"), "Keep comments.")


# Front ends


def test_commands_remember_what_was_read(real_time, ann, path):
    ann.add("Parser", description="Parse it.")
    cli("claim", "1", "@claude")
    hand_edit(path, "Parse it.", "Parse it.\nKeep comments.")
    first, second = (cli("edit", "1", "@claude", "-d", "Mine") for _ in range(2))
    assert (first.code, "Keep comments." in first.err, second.code) == (1, True, 0)
    cli("comment", "1", STOP)
    assert f"news: @ann commented on TASK-001: {STOP}" in cli("claim", "9", "@claude").err
    assert cli("done", "@claude").code == 0


@pytest.mark.anyio
async def test_a_reply_that_was_cut_leaves_the_rest_unread(real_time, ann, path):
    lines = [f"Point {number} of the comment, which goes on for a while." for number in range(250)]
    ann.add("Parser")
    async with connect(path, "@claude") as agent:
        await agent.next()
        ann.comment("1", "\n".join(lines))
        assert "News: @ann commented on TASK-001: Point 0 " in await agent.status()
        replies = []
        while (result := await agent.call("done"))[0] and len(replies) < 5:
            replies.append(result[1])
    assert result[1] == "TASK-001 is done."
    assert all(line in "".join(replies) for line in lines)


@pytest.mark.anyio
async def test_the_pages_of_show_add_up_and_a_long_text_is_refused_with_its_new_lines(real_time, ann, path):
    ann.add("Parser", description="\n".join(f"Line {number} of a long description." for number in range(400)))
    async with connect(path, "@claude") as agent:
        await agent.next()
        assert "only a part" in await agent.refusal("edit", id="1", description="Mine")
        page = await agent.show(id="1")
        while "offset=" in page:
            page = await agent.show(id="1", offset=int(page.rpartition("=")[2].rstrip(".]")))
        hand_edit(path, "Line 399 of", "Keep comments.\nLine 399 of")
        await agent.next()
        text = await agent.refusal("edit", id="1", description="Mine")
        assert ("Keep comments." in text, "Line 3" in text) == (True, False)
        assert await agent.edit(id="1", description="Mine") == "Edited TASK-001: description."


@pytest.mark.anyio
async def test_a_short_comment_is_not_read_because_a_reply_has_the_word(real_time, ann, path):
    ann.add("Say no", description="Long. " * 2000)
    ann.comment("1", "no")
    async with connect(path, "@claude") as agent:
        assert "commented" not in await agent.show(id="1")
        assert "@ann commented: no" in await agent.refusal("done", id="1")


@pytest.mark.anyio
@pytest.mark.parametrize(
    ("tools", "take", "finish"),
    [
        ("tick", ("tick_claim", {"taskId": "1"}), ("tick_done", {"taskId": "1"})),
        ("ai-collab", ("get_loop_status", {}), ("submit_work", {"taskId": "1", "summary": "Made"})),
        ("bridge", ("claim_next_task", {}), ("update_task", {"task_id": "1", "status": "open"})),
    ],
)
async def test_the_other_tool_sets_are_guarded_too(tools, take, finish, real_time, ann, path):
    ann.add("Parser")
    async with connect(path, "@claude", toolset(tools)) as agent:
        assert not (await agent.call(take[0], **take[1]))[0]
        ann.comment("1", STOP)
        assert STOP in await agent.refusal(finish[0], **finish[1])
        assert not (await agent.call(finish[0], **finish[1]))[0]


@pytest.mark.anyio
@pytest.mark.parametrize(
    ("tools", "read", "write"),
    [
        ("ai-collab", ("get_project_state", {}), ("update_project_state", {"component": "db", "state": {"a": 0}})),
        ("bridge", ("search_memory", {"query": "db"}), ("save_memory", {"key": "db", "content": "Mine"})),
        ("bridge", ("get_project_context", {}), ("save_memory", {"key": "db", "content": "Mine"})),
    ],
)
async def test_the_other_tool_sets_replace_only_the_memory_that_they_showed(tools, read, write, real_time, ann, path):
    where = {"project": path.parent.name} if tools == "bridge" else {}
    ann.remember('{"tables": 1}', kind="context", key="db")
    async with connect(path, "@claude", toolset(tools)) as agent:
        await agent.call(read[0], **read[1], **where)
        ann.remember('{"tables": 2}', key="db")
        assert '{"tables": 2}' in await agent.refusal(write[0], **write[1], **where)
        ann.remember('{"tables": 3, "note": "%s"}' % ("long " * 40), key="db")
        await agent.call(read[0], **read[1], **where)
        assert not (await agent.call(write[0], **write[1], **where))[0]


@pytest.mark.anyio
async def test_a_tool_that_looks_at_a_record_for_itself_reads_nothing(real_time, ann, path):
    async with connect(path, "@claude", toolset("ai-collab")) as agent:
        await agent.create_ticket(type="bug", data={"title": "Crash", "description": "At start"})
        hand_edit(path, "At start", "At start, on Windows")
        assert "on Windows" in await agent.refusal("update_ticket", ticketId="BUG-1", updates={"description": "Mine"})


@pytest.mark.parametrize("flag", ["passive", "proxy"])
def test_a_call_on_an_agents_behalf_reads_nothing(flag, held, ann, claude):
    ann.comment("1", STOP)
    runner = ann.acting_as(Caller("@claude", **{flag: True}))
    runner.show("1")
    assert runner.news() == []
    runner.release("1")
    refused_once(lambda: claude.done("1", check="all"), STOP)


# Local state


def test_local_state_quotes_nothing_and_stays_small(held, ann, claude, monkeypatch):
    monkeypatch.setattr("collab.store.local.receipts.MAX_BYTES", 2000)
    for task in ann.add([{"title": f"Part {number}"} for number in range(100)], allow_duplicate=True).records:
        claude.show(task.id)
    ann.edit("101", title="Secret", note=STOP)
    refused_once(lambda: claude.edit("101", title="Mine"), "Secret")
    state = claude.location.state
    assert (state / "read-claude.txt").stat().st_size <= 2000
    for file in (state / "read-claude.txt", state / "refusals.jsonl"):
        assert "Secret" not in file.read_text()


def test_damaged_local_state_only_makes_things_unread(held, ann, claude):
    ann.comment("1", STOP)
    claude.show("1")
    (claude.location.state / "read-claude.txt").write_bytes(b"\xff\x00 =\nTASK-001 title=\nTASK-0")
    refused_once(lambda: claude.done(check="all"), STOP)


def test_local_state_that_cannot_be_written_is_named(ann, claude):
    ann.comment(ann.add("Parser").record.id, STOP)
    (claude.location.state / "read-claude.txt").mkdir()
    with refused("cannot-write") as caught:
        claude.done("1")
    assert "read-claude.txt" in caught.value.message


def test_passing_a_task_on_does_not_replace_an_assignment_unseen(held, ann, claude):
    ann.edit("1", assigned_to="@claude")
    assert refused_once(lambda: claude.release("1", to="@codex"), "edited by @ann").record.assigned_to == "@codex"


def test_a_record_is_not_deleted_over_a_text_that_was_added_since(ann, claude):
    claude.add("Parser")
    ann.edit("1", description=STOP)
    refused_once(lambda: claude.delete("1"), STOP)


@pytest.mark.parametrize("say", [lambda who: who.comment("1", STOP), lambda who: who.edit("1", note=STOP)])
def test_the_same_comment_after_anothers_note_is_a_reply_and_no_retry(say, held, ann, claude):
    say(ann)
    claude.show("1")
    claude.comment("1", "May I go on now?")
    say(ann)
    say(ann)
    assert [entry.note for entry in ann.show("1").record.history].count(STOP) == 2


def test_the_same_broadcast_after_anothers_is_no_retry(ann, claude):
    for who, text in ((ann, STOP), (claude, "Go on"), (ann, STOP), (ann, STOP)):
        who.broadcast(text)
    assert [entry.note for entry in ann.ledger().events][-3:] == [STOP, "Go on", STOP]
