"""What can go wrong, worded once for every front end."""

from typing import Literal, NamedTuple


class CollabError(Exception):
    """The error of a call that failed and changed nothing.

    `code` is stable and meant for programs, `message` names the cause, and `hint` the next step.
    """

    def __init__(self, code: str, message: str, hint: str = "") -> None:
        super().__init__(code, message, hint)
        self.code = code
        self.message = message
        self.hint = hint

    def __str__(self) -> str:
        return self.message

    def to_json(self) -> dict[str, dict[str, str]]:
        return {"error": {"code": self.code, "message": self.message, "hint": self.hint}}


class Invalid(CollabError):
    """An argument is malformed or past a limit."""


class NotFound(CollabError):
    """The ledger, or a record or agent that the call names, does not exist."""


class Refused(CollabError):
    """A rule forbids the call in the ledger's present state."""


class Damaged(CollabError):
    """The ledger, or the record concerned, must be fixed first."""


class Unavailable(CollabError):
    """The system stood in the way: a lock, a full disk, a remote. The same call may work later."""


class Problem(NamedTuple):
    """One finding about a ledger's text. `line` counts from 1."""

    line: int
    code: str
    message: str
    hint: str
    severity: Literal["error", "warning", "notice"] = "error"
    id: str | None = None

    def describe(self, file: str) -> str:
        return f"{file}:{self.line}: {self.severity}[{self.code}]: {self.message}"
