"""`blockers` answers for every kind of record and purpose, and the verbs agree with it."""

import ast

import pytest

import collab
from collab.operations.plans import phases
from collab.operations.tasks import claims, finishing
from collab.operations.team import questions
from collab.rules import reasons
from collab.rules.blockers import Purpose, blockers, first_blocker
from collab.rules.reasons import Blocker

from support import ROOT


@pytest.fixture
def busy(ann, claude, codex, gemini):
    """A record of every kind, and tasks in every status."""
    titles = ("Schema", "API", "Docs", "Logo", "Login", "Search", "Export", "Backup", "Themes", "Alerts")
    ann.add(tasks=[{"title": title} for title in titles])
    ann.edit("TASK-002", depends_on=["TASK-001"], assigned_to="@codex")
    ann.edit("TASK-003", status="backlog")
    ann.edit("TASK-004", status="blocked", note="No artist.")
    claude.claim("TASK-005")
    codex.claim("TASK-006", reserve=True)
    claude.done("TASK-007", review=True)
    ann.done("TASK-008")
    ann.edit("TASK-009", status="cancelled")
    ann.ticket("bug", "It is slow")
    ann.remember("We use Postgres")
    ann.start("Go live")
    ann.session.transact(lambda ctx: phases.add_phase(ctx, "Polish"), "plan")
    claude.ask("Which region?")
    return ann


def found(project, id, purpose, actor=None):
    return project.session.query(
        lambda ctx: list(blockers(ctx, ctx.ledger.find(id), purpose, actor and ctx.named(actor)))
    )


def test_all_reasons_are_given_with_the_most_telling_first(busy, claude):
    busy.edit("TASK-002", status="backlog")
    assert found(claude, "TASK-002", Purpose.CLAIM) == [
        Blocker(reasons.IN_BACKLOG),
        Blocker(reasons.DEPENDENCY, "TASK-001"),
        Blocker(reasons.ASSIGNED, "@codex"),
    ]


def test_what_a_record_waits_for_needs_only_a_ledger(busy):
    ledger = busy.ledger()
    assert first_blocker(ledger, ledger.find("TASK-002"), Purpose.START).text == "waits for TASK-001"
    assert first_blocker(ledger, ledger.find("TASK-001"), Purpose.START) is None


@pytest.mark.parametrize("name", ["@ann", "@claude", "@codex", "@gemini"])
def test_the_answer_about_an_agent_is_the_one_that_it_gets_itself(busy, name):
    def answers(ctx):
        records = ctx.ledger.records.values()
        return [list(blockers(ctx, record, purpose, ctx.named(name))) for record in records for purpose in Purpose]

    assert busy.session.query(answers) == busy.acting_as(name).session.query(answers)


@pytest.mark.parametrize("name", ["@ann", "@claude", "@codex", "@gemini"])
@pytest.mark.parametrize(
    ("purpose", "verb"),
    [
        (Purpose.CLAIM, lambda ctx, id: claims.claim(ctx, id)),
        (Purpose.REVIEW, lambda ctx, id: finishing.review(ctx, id, approve=False, note="Again.")),
        (Purpose.ANSWER, lambda ctx, id: questions.answer(ctx, id, "Europe.")),
    ],
    ids=["claim", "review", "answer"],
)
def test_a_verb_is_refused_exactly_where_there_is_a_blocker(busy, name, purpose, verb):
    project = busy.acting_as(name)
    for id in busy.ledger().records:
        try:
            project.session.query(lambda ctx, id=id: verb(ctx, id))  # A query throws its draft away.
            was_refused = False
        except collab.Refused:
            was_refused = True
        assert was_refused == bool(found(project, id, purpose)), id


def test_only_blockers_asks_the_modules_behind_it():
    users = set()
    for path in (path for folder in ("collab", "cli", "mcp_server") for path in (ROOT / folder).rglob("*.py")):
        imports = (node for node in ast.walk(ast.parse(path.read_bytes())) if isinstance(node, ast.ImportFrom))
        if any(alias.name in ("Waits", "why_ineligible") for node in imports for alias in node.names):
            users.add(path.relative_to(ROOT).as_posix())
    assert users == {"collab/rules/blockers.py"}
