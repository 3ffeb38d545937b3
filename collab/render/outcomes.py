"""What a call did, and what to do next."""

from collections.abc import Iterator

from collab.errors import CollabError
from collab.format.events import Cancelled, Completed, Declined, Rejected, Reopened, Submitted
from collab.format.kinds import Question, Task
from collab.format.record import Record
from collab.model import indexes
from collab.model.inheritance import all_prerequisites
from collab.model.ledger import Ledger
from collab.model.phrases import listed
from collab.operations.team.news import answered_questions, comments_on_containers
from collab.render.plain import fitting, indented, one_line, safe
from collab.render.records import brief, line
from collab.rules.context import Outcome
from collab.rules.endings import outcome_of
from collab.rules.review_stages import reports_failure
from collab.rules.unread import UNREAD

_NEXT_STEPS = {
    "build": "Do the work, `comment` as you go, and finish with `done` and a summary.",
    "review": "Check the work against its criteria, then `review` it: `approve`, or `changes` with a note.",
    "test": "Test the work against its criteria, then `review` it: `approve`, or `changes` with what failed.",
    "answer": "Reply with `answer`.",
    "plan": "Break it into tasks with criteria and dependencies, in one `add`.",
    "check": "If the criteria are met, close it with `done`, and `check` them. If not, `add` the missing tasks.",
    "read": "Read it, and go on with `next`.",
}
_JUDGE_FAILURE = (
    "Its author reports that the work failed. `review` it: `approve` accepts the failure, "
    "and `changes` with a note asks for another try."
)
_SHORTFALLS: dict[str | None, str] = {"failed": "failed", "cancelled": "was cancelled"}
_WITHOUT_WORK = {
    "finished": "You can stop.",
    "waiting": "`next` with `wait` gives you work as soon as there is some.",
    "needs_person": "Tell a person, and stop.",
    "stuck": "Fix that if you may; otherwise tell a person, and stop.",
}


def outcome_text(outcome: Outcome, room: int | None = None) -> str:
    """The summary and notes; for work that was handed out, also its brief and the next step."""
    ledger, record = outcome.ledger, outcome.record
    width = room and 120
    lines = [one_line(outcome.summary, room and 600), *fitting(map(safe, outcome.notes), room and room // 6)]
    if outcome.freed:
        lines.append(f"Now ready: {listed(outcome.freed, 20 if room else len(outcome.freed))}.")
    left = room and room - sum(map(len, lines)) - 200
    if record and outcome.work:
        from collab.render.program_output import output_lines

        context = fitting(_context(ledger, record, room and 300), left and left // 4)
        context += output_lines(outcome.output, left and left // 4)
        lines += [
            brief(ledger, record, left and left - sum(map(len, context)) - 200),
            *context,
            next_step(outcome),
        ]
    elif len(outcome.records) > 1:
        kept = fitting((line(ledger, each, width) for each in outcome.records), left)
        rest = outcome.records[len(kept) :]
        lines += kept + ([f"And {len(rest):,} more, up to {rest[-1].id}: `list` shows them."] if rest else [])
    elif outcome.state:
        lines.append(next_step(outcome))
    return "\n".join(lines)


def next_step(outcome: Outcome) -> str:
    record = outcome.record
    if record is None:
        return _WITHOUT_WORK.get(outcome.state, "")
    if not record.holder and not record.finished:
        return "`next` takes it."
    if record.is_reserved:
        return "A second `claim` starts it."
    if reports_failure(record):
        return _JUDGE_FAILURE
    step = _NEXT_STEPS.get(outcome.work, "")
    if outcome.work == "build" and _was_sent_back(record):
        step = "It was sent back. Make the changes that the `declined` note asks for, and call `done` again."
    elif outcome.work == "check" and not record.criteria:
        step = "If its goal is met, close it with `done`. If not, `add` the missing tasks."
    if outcome.work == "build" and not all(each.done for each in record.criteria):
        return f"{step} `check` ticks the criteria that are met."
    if outcome.work == "review" and not all(each.done for each in record.criteria):
        return f"{step} Some are not ticked: `edit` with `check` ticks those that are met."
    if outcome.work == "plan" and record.kind == "mission" and not record.criteria:
        return f"{step.removesuffix('.')}, and give the mission its criteria there too."
    return step


def _was_sent_back(record: Record) -> bool:
    last = record.last(Declined, Submitted, Reopened)
    return isinstance(last, Declined)


def _context(ledger: Ledger, record: Record, width: int | None) -> Iterator[str]:
    """Yield the context of a piece of work: answers, comments, its mission, earlier results, and memories."""
    from collab.operations.team.memory import related_memories, text_of

    for question in (each for group in answered_questions(ledger, record) for each in group[-3:]):
        yield f"{question.id} {one_line(question.title, width)} Answer: {indented(question.answer, width)}"
    yield from (indented(comment, width) for group in comments_on_containers(ledger, record) for comment in group[-3:])
    above = [record.about] if isinstance(record, Question) else []
    if isinstance(record, Task):
        above = [record.mission, record.phase, record.parent]
    for other in filter(None, (ledger.get(ref) for ref in above if ref)):
        yield f"{'About' if isinstance(record, Question) else 'Part of'}: {line(ledger, other, width)}"
        if constraints := getattr(other, "constraints", ""):
            yield f"Constraints:\n  {indented(constraints, width)}"
        if other.kind == "phase" and other.description:
            yield f"  {indented(other.description, width)}"
    earlier = [*indexes.members(ledger, record.key), *indexes.subtasks(ledger, record.key)]
    before = map(ledger.get, all_prerequisites(ledger, record)[:8] if isinstance(record, Task) else ())
    failures = [each for each in earlier if outcome_of(each) in _SHORTFALLS]
    for other in dict.fromkeys(filter(None, (*failures[-8:], *before, *earlier[-8:]))):
        ended = other.last(Completed, Submitted, Cancelled, Rejected)
        said = f": {indented(ended.note, width)}" if ended and ended.note else ""
        if shortfall := _SHORTFALLS.get(outcome_of(other)):
            yield f"{other.id} ({one_line(other.title, 60)}) {shortfall}{said or '.'}"
        elif said:
            yield f"From {other.id}{said}"
    for memory in related_memories(ledger, record):
        yield f"Remember ({memory.id}, {memory.type}): {indented(text_of(memory), width)}"


def error_message(error: CollabError) -> str:
    """The error's message, cut to size. A refusal for unread changes stays whole, as it counts as read."""
    return indented(error.message, None if error.code == UNREAD else 2000)


def error_text(error: CollabError) -> str:
    text = f"error[{error.code}]: {error_message(error)}"
    return f"{text}\nhint: {indented(error.hint, 1000)}" if error.hint else text
