"""What waits for a person, and the command that deals with it."""

from collab.format.kinds import Task
from collab.model.ledger import Ledger
from collab.operations.team.approvals import approval_text
from collab.render.plain import indented, one_line
from collab.rules.eligibility import addressee
from collab.rules.stalls import Need

_COMMANDS = {
    "approval": "collab approve {0}, or collab reject {0}",
    "answer": "collab answer {0} TEXT",
    "review": "collab review {0} --approve, or --changes -n NOTE",
    "test": "collab review {0} --approve, or --changes -n NOTE",
    "plan": "collab claim {0}",
    "check": "collab done {0}",
    "build": "collab claim {0}",
    "resume": "collab show {0}",
    "read": "collab next",
    "stuck": "collab show {0}",
}
_REASSIGN = "collab edit {0} --assigned-to NAME, or collab claim {0} --force"


def covered_text(ledger: Ledger, need: Need) -> list[str]:
    """The text that an approval would cover."""
    return approval_text(ledger, need.record) if need.kind == "approval" and isinstance(need.record, Task) else []


def inbox_item(need: Need, caller: str) -> str:
    record = need.record
    assignee = addressee(record) if need.kind == "build" else None
    step = (_REASSIGN if assignee not in (None, caller) else _COMMANDS[need.kind]).format(record.id)
    if record.is_paused:
        step = f"collab {record.kind} resume {record.id}"
    verb = f"Start {' or '.join(need.absent[:3])}, or run" if need.absent else "Run"
    return f"{record.id} {one_line(record.title)}\n  It {one_line(need.reason)}. {verb}: {step}"


def approval_request(ledger: Ledger, task: Task) -> str:
    asker = f", added by {task.created.by}" if task.created else ""
    head = f"{task.id} {one_line(task.title)} ({', '.join(task.needs_approval)}{asker})"
    return indented("\n".join([head, *approval_text(ledger, task)]))
