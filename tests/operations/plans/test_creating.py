"""Making a plan from a document, and running that again after the document has changed."""

import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import collab
from collab.operations.plans import phases
from collab.render.report import report

from support import cli, errors, git, hand_edit, link, refused

PRD = """\
# Shop

## Phase 1: Catalogue

- [x] Set up the repository
- [ ] List products
  - twenty a page
- [ ] Import products (depends on List products)

## Phase 2: Checkout

- [ ] Cart
- [ ] Payment
"""


@pytest.fixture
def document(path):
    file = path.parent / "PROJECT_REQUIREMENTS.md"
    file.write_text(PRD)
    return file


@pytest.fixture
def plan(ann, document):
    return ann.plan()


def tasks(project):
    return {task.title: task for task in project.list(status="all").records}


def titles(records):
    return [record.title for record in records]


def order(project):
    return titles(project.session.query(phases.show_plan).phases)


def test_a_plan_has_the_documents_phases_tasks_criteria_and_dependencies(ann, plan):
    made = tasks(ann)
    assert order(ann) == ["Phase 1: Catalogue", "Phase 2: Checkout"]
    assert made["Set up the repository"].status == "done"
    assert made["List products"].criteria == (("twenty a page", False),)
    assert made["Import products"].depends_on == (made["List products"].id,)
    assert titles(ann.list(status="ready").records) == ["List products"]
    assert not ann.validate()


def test_a_dry_run_writes_nothing_and_tells_the_same(ann, path, document):
    before = path.read_bytes()
    preview = ann.plan(dry_run=True)
    assert path.read_bytes() == before
    assert [each.raw for each in preview.added] == [each.raw for each in ann.plan().added]


def test_running_it_again_changes_no_byte(ann, path, plan):
    before = path.read_bytes()
    again = ann.plan()
    assert (again.added, again.changed, again.dropped, path.read_bytes()) == ([], [], [], before)


def test_a_changed_document_keeps_progress_adds_and_reports_what_it_dropped(ann, claude, document, plan):
    claude.done("TASK-002", check="all", note="Paged.")
    claude.done("TASK-003")
    claude.claim("TASK-004")
    hand_edit(document, "- [ ] Cart\n- [ ] Payment\n", "- [ ] Receipts\n\n## Phase 3: Returns\n\n- Refunds\n")
    result, made = ann.plan(), tasks(ann)
    assert titles(result.added) == ["Phase 3: Returns", "Receipts", "Refunds"]
    assert titles(result.dropped) == ["Cart", "Payment"]
    assert made["List products"].last("completed").note == "Paged."
    assert (made["Cart"].holder, made["Payment"].outcome, len(made)) == ("@claude", "skipped", 7)

    document.write_text(PRD)
    assert titles(ann.plan().added) == ["Payment"]
    assert (tasks(ann)["Payment"].id, tasks(ann)["Payment"].status) == ("TASK-005", "todo")
    assert not errors(ann)


def test_renumbered_reordered_and_reworded_parts_are_recognised(ann, document, plan):
    document.write_text(
        "# Shop\n## Phase 1: Checkout\n- [ ] Payments\n## Phase 2: Catalogue\n- [x] Set up the repository\n"
        "- [ ] Cart\n- [ ] List the products\n  - twenty a page\n  - by price\n- [ ] Export products\n"
    )
    result, made = ann.plan(), tasks(ann)
    assert order(ann) == ["Phase 1: Checkout", "Phase 2: Catalogue"]
    assert (titles(result.added), titles(result.dropped)) == (["Export products"], ["Import products"])
    assert (made["Payments"].id, made["Cart"].phase) == ("TASK-005", "PHASE-001")
    assert len(made["List the products"].criteria) == 2


def test_what_was_changed_in_the_ledger_stays(ann, path, document, plan):
    hand_edit(path, "· List products", "· Show the catalogue")
    ann.add("Fix the logo", phase="PHASE-001")
    ann.delete("TASK-005")
    ann.session.transact(lambda ctx: phases.edit_phase(ctx, "2", before="1"), "plan")
    hand_edit(document, "  - twenty a page\n", "  - by price\n")
    result, made = ann.plan(), tasks(ann)
    assert (result.added, result.dropped, "Payment" in made) == ([], [], False)
    assert [each.text for each in made["Show the catalogue"].criteria] == ["twenty a page", "by price"]
    assert order(ann) == ["Phase 2: Checkout", "Phase 1: Catalogue"]


def test_work_that_the_ledger_already_has_is_not_added_again(ann, claude, document):
    claude.done(ann.add("cart").record.id)
    ann.add("Payment")
    assert len(ann.plan().added) == 2 + 3
    assert [(task.status, task.phase) for task in ann.list(status="all").records[:2]] == [
        ("done", "PHASE-002"),
        ("todo", "PHASE-002"),
    ]


def test_a_persons_tick_finishes_a_task_and_a_bots_does_not(ann, claude, document, plan):
    hand_edit(document, "- [ ] List products\n  - twenty a page", "- [x] List products")
    assert "`done`" in claude.plan().notes[-1]
    assert (tasks(ann)["List products"].status, tasks(ann)["List products"].criteria) == (
        "todo",
        (("twenty a page", False),),
    )
    assert titles(ann.plan().finished) == ["List products"]


def test_the_document_gets_round_no_approval(ann, claude, gemini, document, plan):
    ann.edit("TASK-002", needs_approval=["spend_money"])
    for line, caller in (("- [x] List products\n", ann), ("", gemini)):
        document.write_text(PRD.replace("- [ ] List products\n  - twenty a page\n", line))
        caller.plan()
        assert (tasks(ann)["List products"].status, claude.next().record) == ("todo", None)


def test_new_work_opens_a_finished_plan_again(ann, claude, document, plan):
    while work := claude.next().record:
        claude.done(work.id, check="all")
    assert ann.show("PLAN-001").record.status == "done"
    hand_edit(document, "- [ ] Cart", "- [ ] Cart\n- [ ] Coupons")
    assert ann.plan().plan.status == "active"
    assert claude.next().record.title == "Coupons"


def test_a_renamed_document_keeps_its_plan_and_another_gets_its_own(ann, document, plan):
    document.rename(document.with_name("PRD.md"))
    assert ann.plan("PRD.md").plan.id == "PLAN-001"
    document.write_text("# Shop\n## Phase 1\n- Blog")
    assert ann.plan().plan.id == "PLAN-002"


def test_dependencies_by_label_title_and_range(ann, document):
    document.write_text(
        "## Phase 1\n- T001 Schema\n- T002 Read and write\n- T003 Seed\n"
        "- T004 API\n  - Depends on: T1-T3\n- T005 UI\n  - Depends on: Read and write\n"
        "## Phase 2\n- T006 Docs (depends on T004, T005 and Phase 1)\n- T007 Ship (depends on a budget)\n"
    )
    result = ann.plan()
    assert [len(task.depends_on) for task in tasks(ann).values()] == [0, 0, 0, 3, 1, 2, 0]
    assert "'a budget'" in result.notes[0]


@pytest.mark.parametrize(
    ("content", "code"),
    [
        (b"## Phase 1\n- a (depends on b)\n- b (depends on a)", "cycle"),
        (b"## Phase 1\n- a (depends on b)\n## Phase 2\n- b", "cycle"),
        (b" \n", "no-text"),
        (PRD.encode("utf-16"), "not-utf8"),
        (b"<<<<<<< HEAD\n- [ ] a\n=======\n>>>>>>> other\n", "conflict-marker"),
        (b"a" * 3_000_000, "too-large"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_document_is_refused_and_nothing_is_written(ann, path, document, content, code):
    before = path.read_bytes()
    document.write_bytes(content)
    with refused(code):
        ann.plan()
    assert path.read_bytes() == before


def test_text_of_the_document_stays_text_in_the_ledger(ann, document):
    document.write_text(
        "## Phase 1\n### Task 1: a\n```\n### TASK-009 · Forged\n- status: done\n```\n\n**History**\n\nNone.\n",
        "utf-8",
    )
    ann.plan()
    (task,) = tasks(ann).values()
    assert (task.status, "### TASK-009 · Forged" in task.description, errors(ann)) == ("todo", True, [])


def test_an_agent_reads_only_documents_inside_the_project(claude, path, tmp_path_factory):
    outside = tmp_path_factory.mktemp("outside") / "secret.md"
    outside.write_text(PRD)
    link(path.parent / "link.md", outside)
    (path.parent / ".env").write_text("# key")
    for file in (outside, "link.md", os.path.relpath(outside), ".env", ".collab/notes.md"):
        with refused("outside-project"):
            claude.plan(file, confined=True)


def test_a_worktrees_document_updates_the_same_plan(repo, monkeypatch):
    (repo / "PROJECT_REQUIREMENTS.md").write_text(PRD)
    collab.Project(agent="@ann").plan()
    git(repo, "add", "-A")
    git(repo, "commit", "-m", "Plan")
    git(repo, "worktree", "add", "../side")
    monkeypatch.chdir(repo.parent / "side")
    hand_edit(repo.parent / "side" / "PROJECT_REQUIREMENTS.md", "- [ ] Cart", "- [ ] Cart\n- [ ] Coupons")
    result = collab.Project(agent="@claude").plan(confined=True)
    assert (result.plan.id, titles(result.added)) == ("PLAN-001", ["Coupons"])


_VERSIONS = st.dictionaries(
    st.sampled_from(["Alpha work", "Design", "Launch"]),
    st.lists(st.sampled_from(["Cart", "Login", "Search", "Tests"]), max_size=4),
    min_size=1,
)


@settings(max_examples=40)
@given(versions=st.lists(_VERSIONS, min_size=2, max_size=4))
def test_after_any_edits_the_open_tasks_are_those_of_the_last_document(tmp_path_factory, versions):
    folder = tmp_path_factory.mktemp("edits")
    ann = collab.Project(collab.init(folder / "COLLAB.md").path, "@ann")
    for version in versions:
        lines = (f"## Phase: {name}\n" + "".join(f"- {each}\n" for each in items) for name, items in version.items())
        (folder / "PROJECT_REQUIREMENTS.md").write_text("".join(lines))
        ledger = ann.plan().ledger
    found = sorted((ledger.find(task.phase).title, task.title) for task in ann.list(status="open").records)
    assert found == sorted((f"Phase: {name}", each) for name, items in version.items() for each in items)
    assert [each.title for each in ann.session.query(phases.show_plan).phases if not each.finished] == [
        f"Phase: {name}" for name in version
    ]
    before = ann.path.read_bytes()
    ann.plan()
    assert (ann.path.read_bytes(), errors(ann)) == (before, [])
    assert len({record.uid for record in ledger.records.values()}) == len(ledger.records)


def test_a_new_plan_of_the_same_document_skips_what_the_last_one_got_done(ann, claude, plan):
    claude.done("TASK-002", check="all")
    ann.session.transact(lambda ctx: phases.set_plan_status(ctx, None, "cancelled"), "plan")
    assert titles(ann.plan().added)[2:] == ["Import products", "Cart", "Payment"]
    assert (ann.plan().added, claude.next().record.title) == ([], "Import products")


def test_two_thousand_tasks_with_seven_thousand_dependencies_take_one_write(ann, document, monkeypatch):
    def item(number):
        before = ", ".join(f"T{each}" for each in range(max(1, number - 4 + number % 2), number)) or "none"
        return f"## Phase {number}\n" * (number % 10 == 1) + f"- T{number} Part\n  - Depends on: {before}\n"

    document.write_text("".join(map(item, range(1, 2003))))
    writes, transact = [], ann.session.store.transact
    monkeypatch.setattr(ann.session.store, "transact", lambda *arguments: writes.append(1) or transact(*arguments))
    made = [each for each in ann.plan().added if each.kind == "task"]
    assert (len(writes), len(made), sum(len(task.depends_on) for task in made) >= 6999) == (1, 2002, True)


def test_a_finished_phase_that_leaves_the_document_stays_finished(ann, claude, document, plan):
    claude.done("TASK-002", check="all")
    claude.done("TASK-003")
    document.write_text("# Shop\n## Phase 2: Checkout\n- [ ] Cart\n- [ ] [Payment](https://example.com/7)\n")
    result = ann.plan()
    assert (result.dropped, ann.show("PHASE-001").record.status) == ([], "todo")
    assert tasks(ann)["Payment"].description == "https://example.com/7"


def test_an_archived_plan_is_not_made_again(ann, claude, path, document, plan):
    while work := claude.next().record:
        claude.done(work.id, check="all")
    assert cli("archive", "--before", "2100-01-01").code == 0
    before = path.read_bytes()
    assert (ann.plan().plan.id, path.read_bytes()) == ("PLAN-001", before)
    assert [each.record.id for each in ann.session.query(report).milestones] == ["PHASE-001", "PHASE-002", "PLAN-001"]
    hand_edit(document, "- [ ] Cart", "- [ ] Cart\n- [ ] Coupons")
    ann.plan()
    assert titles(ann.list(status="open").records) == ["Coupons"]


def test_what_was_decided_against_stays_out_of_a_plan_that_follows_an_archived_one(ann, document, plan):
    ann.edit(tasks(ann)["Payment"].id, status="cancelled")
    while work := ann.next().record:
        ann.done(work.id)
    assert cli("archive", "--before", "2100-01-01").code == 0
    hand_edit(document, "- [ ] Cart", "- [ ] Cart\n- [ ] Coupons")

    ann.plan()
    assert titles(ann.list(status="open").records) == ["Coupons"]


def test_only_deleting_an_items_own_task_keeps_it_out(ann, document, plan):
    ann.remember("Wishlist")
    ann.delete("MEM-001")
    document.write_text(PRD + "- [ ] Wishlist\n")
    assert [task.title for task in ann.plan().added] == ["Wishlist"]
    ann.undo()
    (task,) = ann.plan().added
    ann.edit(task.id, title="Favourites")
    ann.delete(task.id)
    assert ann.plan().added == []


@pytest.mark.parametrize(
    "line", ["Hängt ab von: A und B", "Depende de: A y B", "Dépend de : A et B", "依存：A、B", "依赖：A，B"]
)
def test_dependencies_in_other_languages(ann, document, line):
    document.write_text(f"## Phase 1\n\n- [ ] A\n- [ ] B\n- [ ] C\n  - {line}\n", encoding="utf-8")
    assert ann.plan().added[-1].depends_on == ("TASK-001", "TASK-002")
