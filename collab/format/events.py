"""Every event that a history can hold, each declared once. `event_forms` explains the declarations.

To add an event, add a class here: it is then written, read, tested and listed in the docs, with its docstring.
If the event goes with a change of status or of holder, derive it from `StatusEvent`.
"""

import re
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple, cast

from collab.format.event_forms import Form, HistoryEvent, StatusEvent, Value, count, text, texts
from collab.format.history import EVENTS, Entry
from collab.format.ids import ID_PATTERN, key_of

_UID = "[a-z2-7]{8}"
_NAME = r"@\S+"
_WORD = r"\S+"

# A record's content


class _FromOutline(HistoryEvent):
    source: str = ""
    """The document that a plan, a phase or a task came from."""
    digest: str = text(_UID)
    """A digest of the values that the document gave the record."""
    notes = (Form("from {source} ({digest})"),)


class Created(_FromOutline):
    """The record was added. Its uid tells it apart from one that took the same ID in another clone."""

    uid: str = text(f"(?i:{_UID})", str.lower)
    details = (Form("({uid})"), Form("({uid})…"))


class Commented(HistoryEvent):
    """Somebody left a note."""

    is_handover: bool = False
    to: str = text(_NAME)
    details = (Form("as a handover to {to}", is_handover=True), Form("as a handover", is_handover=True))


class Edited(HistoryEvent):
    """Values were changed. Collab signs it for a hand edit to a shared ledger."""

    fields: tuple[str, ...] = texts()
    """The keys of the changed fields, as the file spells them. The key `fields` means any custom field."""
    by_hand: bool = False
    checksums: tuple[int, ...] = cast(
        tuple[int, ...],
        Value(
            (),
            "[0-9a-f]{8}(?: [0-9a-f]{8})*",
            read=lambda listed: tuple(int(each, 16) for each in listed.split()),
            write=lambda numbers: " ".join(f"{each:08x}" for each in numbers),
        ),
    )
    """Checksums of the typed passages, by which other clones recognise the edit when git brings it again."""
    details = (Form("{fields}"),)
    notes = (Form("by hand ({checksums})", by_hand=True), Form("by hand", by_hand=True))


UnlinkCause = Literal["deletion", "cycle"]


class Unlinked(HistoryEvent):
    """References to other records were dropped."""

    ids: tuple[str, ...] = texts()
    cause: UnlinkCause | None = None
    """Why a merge dropped them."""
    details = (
        Form("from {ids}, which was deleted", cause="deletion"),
        Form("from {ids}, as they would wait for each other", cause="cycle"),
        Form("from {ids}"),
    )


class Repaired(HistoryEvent):
    """`collab repair` removed a claim that no longer counted."""

    holder: str = ""
    details = (Form("the leftover claim of {holder}"),)


class Imported(HistoryEvent):
    """An import brought the record, or a later one brought more comments."""

    source: str = ""
    comments: int | None = count("comment")
    only_comments: bool = False
    details = (
        Form("from {source} with {comments}"),
        Form("from {source}"),
        Form("{comments} from {source}", only_comments=True),
    )

    @classmethod
    def to_write(cls, values: Mapping[str, Any]) -> dict[str, Any]:
        stated = super().to_write(values)
        if not (stated.get("comments") or stated.get("only_comments")):
            # A count of zero is left out, unless the source's name has " with " in it and could be misread.
            stated.pop("comments", None)
            if " with " in stated.get("source", ""):
                stated["comments"] = 0
        return stated


# Claims


class Reserved(StatusEvent):
    """The task was taken, but not started."""


class Claimed(StatusEvent):
    """The task was taken and started."""


class Started(StatusEvent):
    """A reserved task was started."""


RunEnd = Literal["failed", "unfinished", "untried", "failed start"]
"""Why a run of `collab run` ended without finishing its work. The last two do not count as attempts.

A start fails if `--prepare` fails, a command cannot be run, or an agent cannot log in.
"""


class _GivenUp(StatusEvent):
    to: str = text(_NAME)
    run: RunEnd | None = None
    details = (
        Form("to {to}"),
        Form("after a failed run", run="failed"),
        Form("after an unfinished run", run="unfinished"),
        Form("untried", run="untried"),
        Form("after a failed start", run="failed start"),
    )


class Released(_GivenUp):
    """The holder gave the task back."""


class Postponed(_GivenUp):
    """The task was put back, and the claim does not count as an attempt."""


class Left(_GivenUp):
    """The holder gave back work that is not building, such as a review or a question."""


class Expired(StatusEvent):
    """A bot's lease ran out."""

    holder: str = ""
    branch: str = ""
    details = (Form("lease of {holder} on branch {branch}"), Form("lease of {holder}"))


class Returned(StatusEvent):
    """The task has what it waited for, and went back to its agent."""

    to: str = ""
    details = (Form("to {to}"),)


class Freed(StatusEvent):
    """The work is no longer kept for the agent that had it."""

    reason: str = ""
    details = (Form("as {reason}"),)


class Forced(HistoryEvent):
    """A person overrode a holder or another obstacle. The next line says what they did."""

    holder: str = ""
    obstacle: str = ""
    """Any other obstacle, in words."""
    id: str = ""
    """In the project's History: the record, which was then deleted."""
    details = (Form("{id}"),)
    notes = (Form("although it is held by {holder}"), Form("although it {obstacle}"))

    def about(self, id: str) -> "Forced":
        """Return the same line for the project's History, where it must name its record."""
        return Forced(id=id).signed(self.at, self.by, self.note)


# Status


class _Finished(StatusEvent):
    failed: bool = False
    by_document: bool = False
    """Whether a tick in the plan's document finished it."""
    details = (Form("with failure", failed=True), Form("as its document says", by_document=True))


class Completed(_Finished):
    """The work is done. The note is its summary."""


class Reopened(StatusEvent):
    """A finished record is open again."""

    along_with: str = ""
    """The ID of the record whose reopening brought this one back."""
    needs: str = ""
    """The gates that it still has to pass after a merge, in words."""
    reason: str = ""
    details = (Form("with {along_with}"), Form("for review, as it also needs {needs}"), Form("as {reason}"))


class Blocked(StatusEvent):
    """The task cannot go on. The note says why."""

    without_reason: bool = False
    notes = (Form("no reason given", without_reason=True),)


class _CalledOff(StatusEvent):
    along_with: str = ""
    """The ID of the record whose cancellation also cancelled this one."""
    by_hand: bool = False
    """Whether somebody typed the status, and Collab has now ended the record's tasks."""
    dropped_by_document: bool = False
    reason: str = ""
    details = (
        Form("with {along_with}"),
        Form("by hand", by_hand=True),
        Form("as its document dropped it", dropped_by_document=True),
        Form("as {reason}"),
    )


class Cancelled(_CalledOff):
    """The record is no longer wanted."""


class Skipped(_CalledOff):
    """The task or phase is left out, and what depends on it goes ahead."""


class Moved(StatusEvent):
    """The record got a status that has no event of its own."""

    status: str = ""
    details = (Form("to {status}"),)


# Review


class Submitted(_Finished):
    """The work is finished, and waits for its review or its merge. The note is its summary."""


class Reviewing(StatusEvent):
    """The review was taken."""


class Testing(StatusEvent):
    """The test was taken."""


class _Passed(StatusEvent):
    is_repeated: bool = False
    """Whether it repeats the verdict of the round before."""
    details = (Form("as before, since the code is unchanged", is_repeated=True),)


class Tested(_Passed):
    """The work passed its test."""


class Approved(_Passed):
    """The work passed its review. A person can type this line."""


MergeCause = Literal["check", "conflict", "missing work", "other"]


class Declined(StatusEvent):
    """The work goes back to its author, after a review or instead of a merge. A person can type this line."""

    item_count: int | None = count("action item", separator="")
    """How many criteria the review added. The note ends with a bullet for each."""
    merge_failure: MergeCause | None = None
    held_code: str = ""
    """If a person's comment stopped the merge: a hash of the branch's files at the time."""
    details = (
        Form("with {item_count}"),
        Form("after a failed check", merge_failure="check"),
        Form("after a conflict", merge_failure="conflict"),
        Form("as work is missing", merge_failure="missing work"),
        Form("the merge", merge_failure="other"),
        Form("for a comment, with code {held_code}"),
    )

    @property
    def is_by_reviewer(self) -> bool:
        """Whether a reviewer declined the work, as opposed to a merge that failed or was stopped."""
        return not (self.merge_failure or self.held_code)

    @property
    def action_items(self) -> list[str]:
        """The texts of the criteria that the review added."""
        if not self.item_count:
            return []
        # A formatter may have added blank lines and changed the bullets.
        lines = [line for line in self.note.split("\n") if line.strip()]
        return [re.sub(r"^ *[-*+] +", "", line) for line in lines[-self.item_count :]]


class Merged(StatusEvent):
    """The task's branch was merged."""

    commit: str = text("[0-9a-f]{7,64}")
    details = (Form("as {commit}"),)


# Approval of sensitive actions


class _Decision(HistoryEvent):
    on_behalf_of: str = ""
    """The person who decided, if they are not listed and so cannot sign. Without the `@`."""


class Authorised(_Decision):
    """A person approved the task's sensitive actions."""

    actions: tuple[str, ...] = texts()
    details = (Form("{actions} on behalf of {on_behalf_of}"), Form("{actions}"))


class Rejected(_Decision, StatusEvent):  # type: ignore[misc]  # Both bases are the same tuple.
    """A person refused the task's sensitive actions, which cancels it."""

    details = (Form("on behalf of {on_behalf_of}"),)


class Voided(_Decision):
    """The approval was withdrawn, or no longer fits the task."""

    vanished: bool = False
    """Whether it was typed by hand, and the file has stopped showing it."""
    details = (
        Form("the approval"),
        Form("the approval on behalf of {on_behalf_of}"),
        Form("the approval, as the file no longer shows it", vanished=True),
    )


class Sealed(HistoryEvent):
    """An approval that was typed by hand was tied to the task as it is now."""

    approver: str = ""
    details = (Form("approval of {approver}"),)


# Questions


class Asked(HistoryEvent):
    """A question was asked about the record.

    In a question's own history, it says that its subject was already cancelled.
    """

    question: str = ""
    about: str = ""
    status: str = ""
    details = (Form("after {about} was {status}"), Form("{question}"))


class Waiting(StatusEvent):
    """The work was set aside until a subtask is done or a question is answered."""

    subtask: str = ""
    question: str = ""
    details = (Form("for help with {subtask}"), Form("for {question}"))


class Answering(StatusEvent):
    """The question was taken."""


class Answered(StatusEvent):
    """The question has its answer."""

    by_hand: bool = False
    details = (Form("by hand", by_hand=True),)


# Missions and plans


class Planning(StatusEvent):
    """Somebody took on breaking the mission or phase down into tasks."""


class Checking(StatusEvent):
    """Somebody took on checking the mission or phase against its criteria."""


class _BrokenDown(HistoryEvent):
    tasks: int | None = count("task")
    details = (Form("with {tasks}"),)


class Planned(_BrokenDown):
    """The mission or phase was broken down into tasks."""


class Iterated(_BrokenDown, StatusEvent):  # type: ignore[misc]  # Both bases are the same tuple.
    """A check of the mission or phase led to more tasks."""


class Replanned(_FromOutline):
    """The record was brought up to date with its document."""


class Ticked(HistoryEvent):
    """The record was added as done, since its document has it ticked."""

    details = (Form("in its document"),)


class Placed(HistoryEvent):
    """A phase got its place in the plan."""

    phase: str = ""
    number: int | None = count()
    details = (Form("{phase} as phase {number}"),)


class Advanced(StatusEvent):
    """The phase was closed, so that the next one opens."""


class Carried(HistoryEvent):
    """The unfinished task went along to the next phase."""

    phase: str = ""
    details = (Form("over from {phase}"),)


class Paused(StatusEvent):
    """A mission, a plan or the whole team was paused. Collab signs it at the iteration limit."""

    whole_team: bool = False
    iterations: int | None = count("iteration")
    details = (Form("the team", whole_team=True), Form("after {iterations}"))


class Resumed(StatusEvent):
    """A pause ended."""

    whole_team: bool = False
    details = (Form("the team", whole_team=True),)


# Tickets and memory


class Promoted(StatusEvent):
    """A task was made from the ticket."""

    task: str = ""
    details = (Form("to {task}"),)


class Resolved(StatusEvent):
    """The ticket's tasks succeeded."""

    tasks: tuple[str, ...] = texts()
    details = (Form("by {tasks}"),)


class Received(StatusEvent):
    """The handover was read."""


class Replaced(StatusEvent):
    """The memory got a new version. The note is the earlier one."""

    details = (Form("the earlier version"),)


class Outdated(StatusEvent):
    """Another memory with the same key is the current one."""

    successor: str = ""
    details = (Form("by {successor}"),)


# Merges, undo and the archive


class Overruled(HistoryEvent):
    """Both sides of a merge changed one thing. The note keeps the value that lost."""

    field: str = ""
    details = (Form("{field}"),)


class Renumbered(HistoryEvent):
    """The record got another ID, since two had the same. The project's History names both IDs."""

    former_id: str = ""
    new_id: str = ""
    holder: str = ""
    details = (Form("from {former_id}"), Form("{former_id} to {new_id}"))
    notes = (Form("held by {holder}"),)

    def was(self, id: str) -> bool:
        """In a record's history: whether the record had this ID before."""
        return self.former_id == id and not self.new_id


class Undid(HistoryEvent):
    """A write was taken back."""

    verb: str = ""
    ids: str = ""
    """In the project's History: the first IDs of what the write had changed, in words."""
    details = (Form("{verb} of {ids}"), Form("{verb}"))


class Unarchived(HistoryEvent):
    """The record came back from the archive."""


# The project's own History


class RecordName(NamedTuple):
    """How the project's History names a record that has left the file."""

    id: str
    uid: str


class Deleted(HistoryEvent):
    """A tombstone: the record is gone, and its ID is never used again. The note is its title.

    If a person cut the record out of the file, Collab signs the line and the note is `by hand`.
    """

    id: str = text(_WORD)
    uid: str = text(_UID)
    below: str = ""
    """The ID or the heading that was above it, if that was not in the order of IDs."""
    undone_verb: str = ""
    """The verb of the write that had added the record, if undoing that write deleted it."""
    details = (
        Form("{id} ({uid})"),
        Form("{id} ({uid}) below {below}"),
        Form("{id} ({uid}) by undoing {undone_verb}"),
        Form("{id} ({uid})…"),
        Form("{id} …"),
        Form("{id}"),
    )

    @property
    def key(self) -> str:
        """The key of `id`. Most writes ask this of every tombstone, so it leaves the rest of the line unparsed."""
        return key_of(self.detail.partition(" ")[0])

    @property
    def records(self) -> Sequence[RecordName]:
        return [RecordName(self.id, self.uid)] if self.uid else []

    @property
    def may_be_of_undone_import(self) -> bool:
        """Whether the note ends as earlier releases marked an undone import. A title can end that way too."""
        return self.note.endswith("(undid import)")


class Archived(HistoryEvent):
    """Finished records were moved to the archive."""

    records: Sequence[RecordName] = cast(
        Sequence[RecordName],
        Value(
            (),
            read=lambda listed: tuple(map(RecordName._make, re.findall(rf"({ID_PATTERN}) \(({_UID})\)", listed))),
            write=lambda names: ", ".join(f"{id} ({uid})" for id, uid in names),
        ),
    )
    details = (Form("{records}"),)


class Registered(HistoryEvent):
    """An agent was listed, or its row was changed."""

    name: str = text(_NAME)
    type: str = text(_WORD)
    roles: tuple[str, ...] = texts()
    details = (Form("{name} as {type} ({roles})"),)


class Switched(HistoryEvent):
    """Another team took over."""

    team: str = ""
    default_team: str = ""
    """Who had which role in the default team, kept while a named team is in its place."""
    details = (Form("to team {team}"),)
    notes = (Form("The default team is {default_team}"),)


class Broadcast(HistoryEvent):
    """Everyone is told the note."""


class Redacted(HistoryEvent):
    """A text was masked throughout the ledger."""

    details = (Form("a text"),)


class Shared(HistoryEvent):
    """The ledger is shared through a remote from now on, so every clone must join."""


ALL_EVENTS: Mapping[str, type[Entry]] = EVENTS
"""The classes above, by their actions."""


def is_near_verdict(entry: Entry) -> bool:
    """Whether a person seems to have typed a verdict, but with a word that Collab does not accept as one."""
    near = r"approves?|declines?|(?:accept|reject|request)\w*|changes|needs|reviewed|passed|lgtm|ok"
    return re.fullmatch(near, entry.action) is not None


def detail_without_uids(entry: Entry) -> str:
    """Return the line's detail without uids, which are of no use to a reader."""
    has_uids = isinstance(entry, Created | Deleted | Archived)
    return re.sub(rf" ?\({_UID}\)", "", entry.detail).strip() if has_uids else entry.detail
