"""The rules of the task loop."""

import threading

import pytest

import collab
from collab.importers.sources import read_string
from collab.model.ledger import Ledger
from collab.operations.checks.regressions import problems_since

from support import cli, errors, git, hand_edit, refused


def ids(records):
    return [record.id for record in records]


def actions(project, id):
    return [entry.action for entry in project.show(id).record.history]


def test_a_task_keeps_every_field(ann):
    ann.add("Parent")
    ann.add("Before")
    ann.add(
        "no",
        description="1.10",
        criteria=["null"],
        priority=1,
        tags="a, b",
        assigned_to="Claude",
        depends_on=["task-2"],
        parent="1",
        estimated_hours="90m",
        due_date="2027-03-31",
        fields={"Sprint": "a: b"},
    )
    task = collab.Project().show("3").record
    assert (task.title, task.description, task.criteria) == ("no", "1.10", (("null", False),))
    assert (task.priority, task.tags, task.assigned_to) == ("urgent", ("a", "b"), "@claude")
    assert (task.depends_on, task.parent, task.estimated_hours) == (("TASK-002",), "TASK-001", 1.5)
    assert (str(task.due_date), task.fields) == ("2027-03-31", {"Sprint": "a: b"})


def test_a_batch_refers_to_itself_by_title_label_and_id(ann):
    added = ann.add(
        [
            {"title": "API, first cut", "depends_on": ["Schema"], "parent": "epic"},
            {"title": "Schema", "id": "KAN-002"},
            {"title": "Epic", "ref": "epic"},
            {"title": "UI", "depends_on": ["API, first cut", "kan-2"]},
        ]
    )
    api, schema, epic, ui = added.records
    assert (api.depends_on, api.parent, ui.depends_on) == (("KAN-002",), epic.id, (api.id, schema.id))
    assert errors(ann) == []


@pytest.mark.parametrize(
    ("last", "code"),
    [
        ({"title": "C", "depends_on": ["TASK-077"]}, "unknown-reference"),
        ({"title": "C", "priority": "soon"}, "bad-value"),
        ({"title": "C", "colour": "red"}, "unknown-field"),
        ({"title": "C", "tags": {"a": 1}}, "bad-value"),
        ({"title": " "}, "no-title"),
        ({"title": "C", "status": "done"}, "bad-status"),
        ({"title": "C", "claimed_by": "@x"}, "managed-field"),
        ({"title": "C", "fields": {"Approved-By": "@ann"}}, "bad-field"),
        ({"title": "C", "depends_on": ["C"]}, "cycle"),
        ({"title": "C", "parent": "C"}, "cycle"),
        ({"title": "C", "depends_on": ["B"], "blocks": ["A"]}, "cycle"),
    ],
)
def test_a_batch_is_all_or_nothing(last, code, path, ann):
    before = path.read_bytes()
    with refused(code):
        ann.add([{"title": "A"}, {"title": "B", "depends_on": ["A"]}, last])
    assert path.read_bytes() == before


def test_cycles_through_parents_are_refused_with_their_path(ann):
    ann.add([{"title": "A"}, {"title": "B", "depends_on": "A"}])
    with refused("cycle") as caught:
        ann.add("C", parent="1", depends_on=["2"])
    assert "TASK-003 → TASK-002 → TASK-001 → TASK-003" in caught.value.message
    with refused("cycle"):
        ann.edit("2", parent="1")


def test_a_chain_of_ten_thousand_works(ann, claude):
    ann.add([{"title": f"Step {n}", "depends_on": [f"Step {n - 1}"] if n else []} for n in range(10_000)])
    assert claude.next().record.id == "TASK-001"
    assert len(claude.status().critical_path) == 10_000
    with refused("cycle") as caught:
        ann.edit("1", depends_on=["10000"])
    assert len(caught.value.message) < 500


def test_finishing_names_what_it_frees(ann, claude):
    ann.add([{"title": "A"}, {"title": "B"}, {"title": "C", "depends_on": "A B"}, {"title": "D", "parent": "C"}])
    assert [ids(claude.done(id).freed) for id in "124"] == [[], ["TASK-004"], ["TASK-003"]]


def test_a_cancelled_dependency_is_not_done_but_a_cancelled_subtask_is_finished(ann, claude):
    ann.add([{"title": "P"}, {"title": "A", "parent": "P"}, {"title": "B", "depends_on": "A"}])
    ann.edit("2", status="cancelled")
    assert ids(ann.list(status="ready").records) == ["TASK-001"]
    assert [(need.record.id, need.reason) for need in ann.status().needs_person] == [
        ("TASK-003", "is stuck behind TASK-002, which was cancelled")
    ]
    claude.done("1")
    assert claude.next().state == "stuck"


def test_a_reserved_task_must_be_started_before_it_is_done(ann, claude, codex):
    ann.add("A")
    assert claude.claim("1", reserve=True).record.status == "claimed"
    with refused("only-reserved"):
        claude.done("1")
    with refused("held"):
        codex.claim("1")
    claude.claim("1")
    claude.done()
    assert actions(ann, "1") == ["created", "reserved", "started", "completed"]


def test_an_assigned_task_is_theirs(ann, claude, codex):
    ann.add("A", assigned_to="@codex")
    for verb in (claude.claim, claude.done, ann.claim):
        with refused("assigned"):
            verb("1")
    with refused("person-only"):
        claude.edit("1", assigned_to="@claude")
    assert "is assigned to @codex" in claude.next().notes[0]
    assert codex.next().record.id == "TASK-001"


def test_next_goes_by_priority_then_unblocking_then_age(ann, clock):
    for title, priority, after in [("Old", 3, ""), ("Wide", 3, ""), ("Deep", 3, ""), ("New", 3, ""), ("Hot", 2, "")]:
        ann.add(title, priority=priority, depends_on=after)
        clock.advance(seconds=1)
    ann.add([{"title": f"w{n}", "depends_on": "2"} for n in range(2)])
    ann.add(
        [{"title": "d0", "depends_on": "3"}, {"title": "d1", "depends_on": "d0"}, {"title": "d2", "depends_on": "d1"}]
    )
    assert [ann.acting_as(f"@bot{n}").next().record.title for n in range(5)] == ["Hot", "Deep", "Wide", "Old", "New"]


def test_next_gives_back_held_work_unless_it_waits(path, ann, claude):
    ann.add([{"title": "A"}, {"title": "B", "priority": "low"}])
    claude.next()
    before = path.read_bytes()
    assert claude.next().record.id == claude.next(peek=True).record.id == "TASK-001"
    assert path.read_bytes() == before
    claude.add("Part", parent="1")
    assert claude.next().record.title == "Part"


def test_an_empty_answer_says_why(ann, claude, codex):
    assert (claude.next().state, claude.next().summary) == (
        "finished",
        "Nothing for @claude now. There are no tasks yet.",
    )
    ann.add([{"title": "A"}, {"title": "B", "depends_on": "A"}])
    codex.next()
    assert claude.next().state == "waiting"
    assert "TASK-001 (@codex)" in claude.next().summary


def test_waiting_ends_as_soon_as_there_is_work(ann, claude):
    timer = threading.Timer(0.1, ann.add, ["Late"])
    timer.start()
    assert claude.next(wait=60).record.title == "Late"
    timer.join()
    assert ann.acting_as("@codex").next(wait=0.05).record is None


def test_only_the_holder_changes_the_status_and_a_person_can_force(ann, claude, codex):
    ann.add("A")
    claude.claim("1")
    for other in (codex, ann):
        for call in (
            other.done,
            other.release,
            other.claim,
            other.delete,
            lambda id, by=other: by.edit(id, status="cancelled"),
        ):
            with refused("held"):
                call("1")
    with refused("person-only"):
        codex.release("1", force=True)
    codex.comment("1", "Anyone can")
    forced = ann.done("1", force=True).record
    assert (forced.status, forced.last("forced").note) == ("done", "although it is held by @claude")


def test_done_claims_a_ready_task_but_not_one_that_waits(ann, claude):
    ann.add([{"title": "A"}, {"title": "B", "depends_on": "A"}])
    with refused("dependency"):
        claude.done("2")
    claude.done("1")
    assert actions(ann, "1") == ["created", "claimed", "completed"]


def test_a_repeated_call_adds_nothing(path, ann, claude, codex, clock):
    ann.add([{"title": "A"}, {"title": "B"}])
    calls = [
        lambda: claude.add("C", tags="x"),
        lambda: claude.claim("1"),
        lambda: claude.comment("1", "Half way"),
        lambda: claude.edit("1", priority="low", note="Why"),
        lambda: claude.release("1", note="Later"),
        lambda: claude.done("1", note="Finished"),
        lambda: claude.reopen("1"),
        lambda: claude.delete("2"),
    ]
    for call in calls:
        call()
        once = path.read_bytes()
        call()
        assert path.read_bytes() == once
    claude.comment("1", "Again")
    clock.advance(seconds=61)
    claude.comment("1", "Again")
    codex.comment("1", "Again")
    assert [entry.note for entry in ann.show("1").record.history].count("Again") == 3


@pytest.mark.parametrize("pick", ["1-2", "#2", "2.", "-1", "1.0"])
def test_a_number_never_picks_a_criterion_by_its_text(pick, ann):
    ann.add("A", criteria=["It builds", "It runs", "Version 1.0 exits with -1 in 1-2 seconds, as in #2."])
    with refused("unknown-criterion"):
        ann.edit("1", check=[pick])


def test_edit_ticks_adds_and_clears(ann):
    ann.add("A", criteria=["first one", "second one"], tags="x", description="Text", fields={"a": "1", "b": "2"})
    task = ann.edit("1", check=["second"], add_criteria=["third"], tags="", description="", fields={"A": ""}).record
    assert task.criteria == (("first one", False), ("second one", True), ("third", False))
    assert (task.tags, task.description, task.fields) == ((), "", {"b": "2"})
    with refused("unknown-criterion"):
        ann.edit("1", check=["one"])
    assert ann.edit("1", criteria=["second one"]).record.criteria == (("second one", True),)
    assert b"Acceptance" not in ann.edit("1", criteria=[]).record.raw


def test_blocking_needs_a_reason_and_gives_the_task_back_afterwards(ann, claude):
    ann.add("A")
    claude.claim("1")
    with refused("no-reason"):
        claude.edit("1", status="blocked")
    claude.edit("1", status="blocked", note="No key")
    assert claude.next().record is None
    ann.edit("1", status="todo")
    assert ann.show("1").record.holder == "@claude"


def test_reopening_makes_dependants_wait_again(ann):
    ann.add([{"title": "A"}, {"title": "B", "depends_on": "A"}])
    ann.done("1")
    ann.reopen("1")
    assert ids(ann.list(status="ready").records) == ["TASK-001"]


def test_a_deleted_id_is_never_used_again(path, ann):
    ann.add([{"title": "A"}, {"title": "B"}])
    ann.edit("1", depends_on="2")
    with refused("referred-to"):
        ann.delete("2")
    ann.delete("2", force=True)
    assert ann.show("1").record.depends_on == ()
    with refused("id-taken"):
        ann.add("C", id="task-2")
    assert ann.add("C").record.id == "TASK-003"
    with refused("not-found") as caught:
        ann.show("2")
    assert "deleted by @ann" in caught.value.message


def test_agents_are_working_idle_or_offline(ann, claude):
    ann.register("@codex", roles=["developer"], capabilities="python, sql")
    ann.register("@gemini", status="offline")
    ann.add("A")
    claude.next()
    assert [(each.name, each.status) for each in ann.agents(type="bot")] == [
        ("@codex", "idle"),
        ("@gemini", "offline"),
        ("@claude", "working"),
    ]


def test_the_log_filters_and_refusals_are_kept(ann, claude, clock):
    ann.add([{"title": f"Task {n}"} for n in range(5)])
    clock.advance(hours=2)
    claude.claim("2")
    with refused("held"):
        ann.claim("2")
    for events in (ann.log(agent="claude"), ann.log(since="1h"), ann.log(limit=1)):
        assert [(event.id, event.action) for event in events] == [("TASK-002", "claimed")]
    assert [(each.by, each.verb, each.code) for each in ann.refusals(id="TASK-002")] == [("@ann", "claim", "held")]


@pytest.mark.parametrize(
    ("typed", "code"),
    [
        ("### Buy a domain\n\nA short one.", "near-miss"),
        ("## Background\n\n**Acceptance**\n\n- [ ] It works", "stray-part"),
    ],
)
def test_text_that_only_looks_like_a_task_is_pointed_out_and_not_handed_out(path, ann, claude, typed, code):
    path.write_text(f"## Tasks\n\n### Backend\n\n### TASK-001 · One\n\n- status: done\n\n{typed}\n", "utf-8")
    assert [(each.code, each.severity) for each in ann.validate()] == [(code, "warning")]
    assert claude.next().record is None


def test_lowering_a_review_is_noticed():
    text = "---\nreview: required\n---\n\n### TASK-001 · One\n\n- status: todo\n- review: qa\n"
    lowered = text.replace("required", "optional").replace("- review: qa\n", "")
    found = problems_since(Ledger.parse(text.encode()), Ledger.parse(lowered.encode()))
    assert [(each.code, each.id) for each in found] == [("review-lifted", "TASK-001"), ("review-lifted", None)]


def test_a_task_that_was_finished_on_another_branch_is_not_called_ready(repo):
    cli("add", "Tables")
    git(repo, "commit", "-am", "Add")
    git(repo, "switch", "-c", "work")
    cli("done", "1", "@claude")
    git(repo, "commit", "-am", "Finish")
    git(repo, "switch", "main")
    assert "[done] Tables" in cli("list").out
    assert (cli("list", "--json").json[0]["ready"], cli("list", "--status", "ready", "--json").json) == (False, [])
    assert "1 task, 1 done" in cli("status").out


def test_a_task_that_was_just_released_comes_last_for_that_agent(ann, claude):
    ann.add([{"title": "Hard", "priority": "high"}, {"title": "Easy"}])
    claude.release(claude.next().record.id)
    assert claude.next().record.title == "Easy"
    claude.done()
    assert claude.next().record.title == "Hard"


def test_a_parked_task_is_neither_offered_nor_taken(ann, claude):
    ann.add("A", status="backlog")
    assert (claude.next().record, claude.candidates().records) == (None, [])
    for verb in (claude.claim, claude.done):
        with refused("backlog"):
            verb("1")


def test_a_task_that_was_imported_into_the_backlog_can_be_taken_by_its_id_until_it_is_parked(ann, claude):
    ann.import_(read_string("title,status\nA,backlog\nB,backlog\nC,backlog", "tasks.csv"))
    ann.comment("1", "For you")
    assert claude.next().record is None
    assert claude.claim("1").record.status == "in_progress"
    assert claude.done("2").record.status == "done"
    hand_edit(ann.path, "in_progress", "backlog")
    ann.edit("3", status="todo")
    ann.edit("3", status="backlog")
    for id in "13":
        with refused("backlog"):
            claude.claim(id)
