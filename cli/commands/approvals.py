"""`collab approvals`."""

from collab.render.inbox import approval_request

from .. import output
from ..invocation import current, open_project


def command() -> None:
    """Show the tasks that wait for a person's approval. Each comes with the text that an approval would cover."""
    project = open_project()
    tasks = project.approvals()
    ledger = project.ledger()
    requests = [approval_request(ledger, task) for task in tasks]

    def data() -> object:
        from collab.render.data import to_json

        return to_json(ledger, tasks)

    def text() -> str:
        return "\n".join(requests) or "Nothing waits for approval."

    output.answer(data, text)
    for task, request in zip(tasks, requests, strict=True):
        project.mark_read(task, None if current.json else request)
