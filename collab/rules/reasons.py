"""The reasons why a record cannot be taken, each with its wording. `blockers.py` finds those that apply."""

from typing import NamedTuple

from collab.errors import Refused
from collab.format.events import Forced
from collab.format.record import Record
from collab.rules.context import Context

_NEXT = "`next` gives you work that is ready"
_FORCE = "`--force` overrides that, and is logged"
_VALIDATE = "`validate` names the line"


class Reason(NamedTuple):
    code: str
    """The code that errors and JSON show."""
    wording: str
    """The words that follow the record's ID in a sentence. `{}` stands for the blocker's subject."""
    hint: str = _NEXT
    can_be_forced: bool = True
    """Whether a person may override it."""
    stops_begun_work: bool = True
    is_permanent: bool = False
    """Whether it stays until somebody edits the ledger, however much other work is finished."""


# The record's own state
BROKEN = Reason("broken", "is broken", _VALIDATE, can_be_forced=False)
WRONG_KIND = Reason("wrong-kind", "is a {}", "`show` tells more", can_be_forced=False)
FINISHED = Reason("finished", "is already {}", "`reopen` it if it needs more work", can_be_forced=False)
IN_BACKLOG = Reason("backlog", "is in the backlog", "set its status to todo")
BLOCKED = Reason("blocked", "is blocked", "set its status to todo once the cause is gone")
ONLY_RESERVED = Reason(
    "only-reserved", "is reserved, but not started", "start it first, with `claim`", can_be_forced=False
)
IN_REVIEW = Reason(
    "in-review", "is in review", "a reviewer approves it or sends it back, with `review`", can_be_forced=False
)
NOT_IN_REVIEW = Reason("not-in-review", "is {}, not in review", "its author runs `done` first", can_be_forced=False)
ONLY_MERGE_LEFT = Reason("merge", "only waits to be merged into {}", "`collab run` merges it", can_be_forced=False)
NOTHING_TO_PLAN = Reason("nothing-to-plan", "needs no planning now")

# What it waits for
APPROVAL = Reason(
    "approval", "waits for a person's approval of {}", "a person runs `collab approve`", can_be_forced=False
)
QUESTION = Reason("question", "waits for the answer to {}")
SUBTASK = Reason("subtask", "waits for its subtask {}", "finish or cancel its subtasks first")
CONDITION = Reason("condition", "runs only when {}", stops_begun_work=False)
DEPENDENCY = Reason("dependency", "waits for {}")
CANCELLED_DEPENDENCY = Reason(
    "cancelled-dependency",
    "is stuck behind {}, which was cancelled",
    "reopen that task, or drop the dependency",
    is_permanent=True,
)
MISSING_DEPENDENCY = Reason(
    "missing-dependency", "is stuck behind {}, which does not exist", "drop the dependency", is_permanent=True
)
BROKEN_DEPENDENCY = Reason("broken-dependency", "is stuck behind {}, which is broken", _VALIDATE, is_permanent=True)

# What it is part of
PARKED_PARENT = Reason(
    "parked-parent", "is part of {}, which is in the backlog", "set that task's status to todo", stops_begun_work=False
)
BLOCKED_PARENT = Reason(
    "blocked-parent", "is part of {}, which is blocked", "set that task's status to todo once the cause is gone"
)
CANCELLED_PARENT = Reason(
    "cancelled-parent", "is part of {}, which was cancelled", "reopen that task, or cancel or move this one"
)
BROKEN_PARENT = Reason("broken-parent", "is part of {}, which is broken", _VALIDATE)
PAUSED_GROUP = Reason("paused", "belongs to {}, which is paused", "resume that first", stops_begun_work=False)
CANCELLED_GROUP = Reason("cancelled", "belongs to {}, which was cancelled", "move the task, or cancel it")
LATER_PHASE = Reason("phase", "belongs to a phase that opens after {}", stops_begun_work=False)
URGENT_MISSION = Reason("urgent", "is held back until the urgent {} is over", stops_begun_work=False)

# Who asks
HELD = Reason("held", "is held by {}")
TEAM_PAUSED = Reason("team-paused", "cannot be started while the team is paused", "a person runs `collab resume`")
STARTED_FOR_ANOTHER = Reason("not-started-for", "is not {}, for which you were started", "finish that, and stop")
ASSIGNED = Reason("assigned", "is assigned to {}")
ADDRESSED = Reason("addressed", "is for {}")
ROLE = Reason("role", "needs the role {}")
CAPABILITY = Reason("capability", "needs the capability {}", "`register` it if you have it")
KIND_OF_WORK = Reason("work", "is {} work, which needs another role")
OWN_WORK = Reason("own-work", "is your own work", "another reviewer or a person judges it", can_be_forced=False)
ESCALATED = Reason("escalated", "was sent back too often, and waits for a person")


class Blocker(NamedTuple):
    """A reason that applies to some record."""

    reason: Reason
    subject: str = ""
    """What the wording names, such as the ID of a dependency."""
    ancestor: str = ""
    """The ID of the task that waits for the subject, if that is not the task itself."""

    @property
    def text(self) -> str:
        """The words that follow the record's ID in a sentence."""
        text = self.reason.wording.format(self.subject).removesuffix(" of ")
        return f"is part of {self.ancestor}, which {text}" if self.ancestor else text

    def refusal(self, record: Record, may_force: bool = False) -> Refused:
        hint = self.reason.hint
        if may_force:
            hint = _FORCE if hint == _NEXT else f"{hint}; or {_FORCE}"
        return Refused(self.reason.code, f"{record.id} {self.text}", hint)

    def forced(self, ctx: Context) -> Forced:
        """Return the history line which records that a person overrode this blocker."""
        is_held = self.reason == HELD and not self.ancestor
        return ctx.entry(Forced(holder=self.subject) if is_held else Forced(obstacle=self.text))
