"""Earlier calls in this clone: those that can be undone, and those that were refused."""

from typing import Any

from collab.format.local_time import show_time
from collab.format.values import write_time
from collab.operations.tasks.undoing import Undoable
from collab.render.plain import one_line
from collab.store.local.refusals import RefusedCall


def undoable_line(write: Undoable) -> str:
    return f"{write.number:>5}  {show_time(write.at)}  {one_line(write.what)}"


def undoable_json(write: Undoable) -> dict[str, Any]:
    return write._asdict() | {"at": write_time(write.at)}


def refusal_line(refusal: RefusedCall) -> str:
    call = f"{show_time(refusal.at)} {refusal.by} {refusal.verb} {refusal.id}".rstrip()
    return one_line(f"{call} refused[{refusal.code}]: {refusal.message}")
