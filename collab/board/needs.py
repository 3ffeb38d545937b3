"""The cards for what waits for a person, each with all that the person needs to decide."""

from collab.board.markup import markdown
from collab.board.records import Json, approval, card, entry, fault_of, link
from collab.format.events import Blocked, Paused, Submitted
from collab.format.history import Entry
from collab.format.kinds import Memory, Question, Task
from collab.model.run_failures import failed_start
from collab.render.plain import safe
from collab.rules import review_stages
from collab.rules.blockers import Purpose, blockers
from collab.rules.context import Context
from collab.rules.stalls import Need

_EVENT_FOR_STATUS: dict[str, type[Entry]] = {"review": Submitted, "blocked": Blocked, "paused": Paused}
"""The history event that leads to each status."""


def need_json(ctx: Context, need: Need) -> Json:
    ledger, record = ctx.ledger, need.record
    data = card(ctx, record) | {"need": need.kind, "reason": safe(need.reason)}
    cause = _EVENT_FOR_STATUS.get(record.status)
    raised = record.last(cause) if cause and need.kind != "approval" else None
    if first := failed_start(record) or raised or record.created:
        data["raised"] = entry(first)
    if ledger.is_broken(record):
        data["fault"] = fault_of(ledger, record)
    elif isinstance(record, Question):
        about = ledger.get(record.about) if record.about else None
        data |= {"text": markdown(record.description), "about": about and link(ledger, about)}
    elif isinstance(record, Memory):
        data["text"] = markdown(record.description)
    elif isinstance(record, Task) and need.kind == "approval":
        data["approval"] = approval(ledger, record)
    elif isinstance(record, Task) and need.kind in review_stages.VERDICTS:
        data["criteria"] = [{"text": safe(text), "done": done} for text, done in record.criteria]
    elif isinstance(record, Task) and need.kind == "stuck":
        data["untie"] = _impossible_dependencies(ctx, record)
    return data


def _impossible_dependencies(ctx: Context, task: Task) -> list[str] | None:
    """The dependencies that no work can satisfy."""
    ledger = ctx.ledger
    impossible = {
        ledger.key(each.subject) for each in blockers(ledger, task, Purpose.START) if each.reason.is_permanent
    }
    return [ref for ref in task.depends_on if ledger.key(ref) in impossible] or None
