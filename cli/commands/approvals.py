"""`collab approvals`."""

from collab.format.kinds import Task
from collab.model.ledger import Ledger
from collab.operations.team.approvals import approval_text
from collab.render.plain import indented, one_line

from .. import output
from ..invocation import current, open_project


def command() -> None:
    """Show the tasks that wait for a person's approval. Each comes with the text that an approval would cover."""
    project = open_project()
    tasks = project.approvals()
    ledger = project.ledger()
    requests = [_request(ledger, task) for task in tasks]

    def data() -> object:
        from collab.render.data import to_json

        return to_json(ledger, tasks)

    def text() -> str:
        return "\n".join(requests) or "Nothing waits for approval."

    output.answer(data, text)
    for task, request in zip(tasks, requests, strict=True):
        project.mark_read(task, None if current.json else request)


def _request(ledger: Ledger, task: Task) -> str:
    asker = f", added by {task.created.by}" if task.created else ""
    head = f"{task.id} {one_line(task.title)} ({', '.join(task.needs_approval)}{asker})"
    return indented("\n".join([head, *approval_text(ledger, task)]))
