"""The errors that Collab raises and the problems that it reports. Every front end shows the same wording."""

from typing import Literal, NamedTuple


class CollabError(Exception):
    """The base class of Collab's errors. A call that raises one has changed nothing.

    `code` is stable and meant for programs. `message` names the cause, and `hint` the next step.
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
    """An argument is malformed or exceeds a limit."""


class NotFound(CollabError):
    """The ledger, or a record or agent that the call names, does not exist."""


class Refused(CollabError):
    """A rule forbids the call in the ledger's present state."""


class Damaged(CollabError):
    """The ledger, or the record concerned, must be fixed first."""


class Unavailable(CollabError):
    """The system prevented the call, as with a busy lock, a full disk or an unreachable remote. A retry may work."""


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
