"""Finding every problem of a ledger in one pass. Each check is one function."""

import re
from collections.abc import Callable, Iterator
from functools import cached_property

from collab.errors import Problem
from collab.format import near_misses, skim
from collab.format.agents_table import AgentsTable
from collab.format.document import ChecklistTask, Prose, section_of
from collab.format.events import Archived, Created, is_near_verdict
from collab.format.history import SYSTEM
from collab.format.ids import prefix_of
from collab.format.kinds import Phase, Plan, Question, Task
from collab.format.record import Block, Record
from collab.format.settings import FrontMatter
from collab.model import indexes
from collab.model.cycles import cycles
from collab.model.diff import is_same_record
from collab.model.ledger import Ledger
from collab.model.references import links_of
from collab.model.tombstones import removed_records
from collab.rules.dependencies import describe_cycle
from collab.rules.endings import outcome_of
from collab.rules.group_blocks import approver
from collab.rules.links import waits_for_later_phase
from collab.rules.review_stages import since_submission
from collab.rules.roles import actor_named, closest_role

_NEAR_ANSWER = re.compile(r"(?im)^(?:[-*+] +)?answer:")
_BOLD_WORD = re.compile(r"\*\*(\w+)\*\*")
_FLATTENED = (
    "a formatter such as mdformat has turned the front matter into a heading. The settings still hold, "
    "but it may also have put backslashes into texts and respelled their lists"
)
_UNFLATTEN = "run `collab repair`, and keep the formatter off this file; `collab diff` shows what else it changed"
_DUPLICATE_HINT = "after a merge, run `collab resolve`; otherwise give it an unused ID"


class _RecordAtLine:
    """A record and the line where it starts. Its methods make problems that point into the record."""

    def __init__(self, record: Record, line: int) -> None:
        self.record, self.line = record, line

    def error(self, code: str, message: str, hint: str, field: str | int = 0) -> Problem:
        offset = field if isinstance(field, int) else self._field_lines.get(field, 0)
        name = self.record.id or repr(self.record.title[:40])
        return Problem(self.line + offset, code, f"{name} {message}", hint, "error", self.record.id or None)

    def warning(self, code: str, message: str, hint: str, field: str | int = 0) -> Problem:
        return self.error(code, message, hint, field)._replace(severity="warning")

    @cached_property
    def _field_lines(self) -> dict[str, int]:
        return {item.field.name: start for start, _, item in reversed(self.record.field_lines) if item.field}


def problems(ledger: Ledger) -> list[Problem]:
    """Return all the problems, in order of line. Only errors make a ledger invalid."""
    found = list(ledger.document.damage)
    places: dict[str, _RecordAtLine] = {}
    prefixes = {ledger.settings.prefix, *map(prefix_of, ledger.records)}
    for line, block in ledger.document.numbered():
        if isinstance(block, Record):
            place = _RecordAtLine(block, line)
            if block.id and (first := places.setdefault(block.key, place)) is not place:
                found.append(place.error("duplicate-id", f"already appears on line {first.line}", _DUPLICATE_HINT))
            found += [problem for rule in _RULES for problem in rule(ledger, place)]
        elif isinstance(block, AgentsTable):
            found += [Problem(line + fault.line, *fault[1:]) for fault in block.faults]
            found += _mistyped_roles(ledger, block, line)
        elif isinstance(block, FrontMatter):
            found += [Problem(line + fault.line, *fault[1:], "warning") for fault in block.near_misses()]
            if block.is_flattened and not block.faults:
                found.append(Problem(line, "flattened-front-matter", _FLATTENED, _UNFLATTEN, "warning"))
        elif isinstance(block, ChecklistTask):
            found.append(Problem(line, "no-id", "this task has no ID yet", "the next write gives it one", "warning"))
        if isinstance(block, Record | Prose):
            found += _near_misses(ledger, block, line, prefixes)
    found += [*_hidden(ledger), *_loose_text(ledger), *_archive(ledger)]
    for cycle in cycles(ledger, ledger.records):
        message = f"waits for itself: {describe_cycle(cycle)}"
        found.append(places[ledger.key(cycle[0])].error("cycle", message, "drop one of these links"))
    return sorted(found, key=lambda problem: problem.line)


def _hidden(ledger: Ledger) -> Iterator[Problem]:
    scan = ledger.document.scan
    if scan.unclosed:
        yield scan.unclosed._replace(severity="warning")
    for line, id in scan.hidden if not scan.damage else ():
        message = f"{id} is inside a code fence or a comment, so it is not a record"
        yield Problem(line, "hidden-record", message, "move it out, unless it is an example", "warning")


def _mistyped_roles(ledger: Ledger, table: AgentsTable, line: int) -> Iterator[Problem]:
    for agent in table.agents.values():
        for name in agent.roles:
            if meant := closest_role(ledger, name):
                message = f"{agent.name} has the unknown role {name!r}, and will build"
                yield Problem(line, "near-miss", message, f"did you mean {meant!r}?", "warning")


def _loose_text(ledger: Ledger) -> Iterator[Problem]:
    """Warn of prose that looks as if it were meant to be a task, or a part of one."""
    section, above = "", None
    for line, block in ledger.document.numbered():
        if isinstance(block, Record):
            above = block
            continue
        if (named := section_of(block)) is not None:
            section = named
        if above and isinstance(block, Prose) and (label := near_misses.part_label(block)):
            message = f"this {label.text} belongs to no record: the heading on line {line} ends the one above"
            yield Problem(
                line + label.line, "stray-part", message, "inside a record, write headings with ####", "warning"
            )
        elif section == "tasks" and near_misses.is_heading_with_text(block):
            hint = "to make it a task, put `- status: todo` under the heading"
            yield Problem(line, "near-miss", "this heading has no ID and no field, so it is only text", hint, "warning")


def _archive(ledger: Ledger) -> Iterator[Problem]:
    """Check the archive: damage there would hide finished work and let IDs be used again. Its links are not checked."""
    archive = ledger.archive()
    if archive is None:
        may_have_archived = any(skim.may_have(each, Archived) for each in ledger.project_histories)
        if may_have_archived and any(
            each.archived and each.key not in ledger.records for each in removed_records(ledger)
        ):
            yield Problem(1, "no-archive", "records were archived, but the archive is gone", "bring it back from git")
        return
    for line, _, message, hint, *_ in archive.document.damage:
        yield Problem(1, "bad-archive", f"the archive, on line {line}: {message}", hint)
    for key in sorted(archive.duplicates):
        yield Problem(1, "bad-archive", f"the archive has {key} twice", "run `collab resolve`, or keep one", id=key)
    for key in sorted(archive.records.keys() & ledger.records.keys()):
        if not is_same_record(archive.records[key], ledger.records[key]):
            line = next(line for line, block in ledger.document.numbered() if block is ledger.records[key])
            yield Problem(
                line, "duplicate-id", f"{key} is also an archived record's ID", "give it an unused ID", id=key
            )


def _near_misses(ledger: Ledger, block: Block, line: int, prefixes: set[str]) -> Iterator[Problem]:
    for offset, id in near_misses.ids_in_other_headings(block):
        if prefix_of(id.upper()) in prefixes and id[-1].isdigit() and not ledger.get(id):
            hint = f"write the heading as `### {id} · Title`"
            yield Problem(line + offset, "near-miss", f"{id} is text, not a record", hint, "warning")
    if (meant := near_misses.mistyped_id(block)) and prefix_of(meant) in prefixes:
        yield Problem(line, "near-miss", "this heading has no ID", f"write it as {meant}", "warning")


def _broken(_: Ledger, place: _RecordAtLine) -> Iterator[Problem]:
    record = place.record
    for fault in record.faults:
        yield place.error(fault.code, f"is broken: {fault.message}", fault.hint, fault.line)
    if not record.title:
        yield place.error("no-title", "has no title", "write one after the ID")
    if not record.id:
        yield place.warning("no-id", "has no ID yet", "the next write gives it one")


def _fields(_: Ledger, place: _RecordAtLine) -> Iterator[Problem]:
    table = place.record.table
    for line, _end, item in place.record.field_lines:
        if item.field and item.expected and item.field.lenient:
            message = f"has a {item.field.key} that cannot be read, {item.text[:60]!r}"
            yield place.warning("bad-value", message, f"write {item.expected}", line)
        elif item.field is None and (meant := table.nearest(item.key)):
            yield place.warning("near-miss", f"has the unknown field {item.key!r}", f"did you mean {meant!r}?", line)


def _stray_fields(_: Ledger, place: _RecordAtLine) -> Iterator[Problem]:
    if place.record.faults:
        return
    for line, key in near_misses.fields_in_text(place.record):
        message = f"has {key!r} below its fields, where it is only text"
        yield place.warning("misplaced-field", message, "move it up to the fields", line)


def _respelled_paths(_: Ledger, place: _RecordAtLine) -> Iterator[Problem]:
    if not isinstance(place.record, Task):
        return
    for path in place.record.files:
        if (meant := _BOLD_WORD.sub(r"__\1__", path)) != path:
            message = f"has the path {path[:60]!r}, which a formatter may have respelled"
            hint = f"if it was {meant[:60]}, put that back; `collab repair` keeps formatters off the file"
            yield place.error("respelled-path", message, hint, "files")._replace(severity="notice")


def _history(_: Ledger, place: _RecordAtLine) -> Iterator[Problem]:
    for line in near_misses.unreadable_history_lines(place.record):
        hint = "write `- 2027-01-02 @name commented: text`"
        yield place.warning("bad-history", "has a history line that is only text", hint, line)


def _verdicts(_: Ledger, place: _RecordAtLine) -> Iterator[Problem]:
    """Warn of a misworded verdict. The task stays in review, although the reviewer believes that it is settled."""
    record = place.record
    if not (isinstance(record, Task) and record.is_in_review):
        return
    for entry in since_submission(record):
        if is_near_verdict(entry):
            message = f"is still in review, as {entry.action!r} is no verdict"
            yield place.warning("near-miss", message, "write `approved`, or `declined: why`")


def _answers(_: Ledger, place: _RecordAtLine) -> Iterator[Problem]:
    record = place.record
    is_open = isinstance(record, Question) and not record.finished and not record.answer
    if is_open and _NEAR_ANSWER.search(record.description):
        yield place.warning("near-miss", "is still open, as its answer is only text", "write `**Answer:** text`")


def _mixed_records(_: Ledger, place: _RecordAtLine) -> Iterator[Problem]:
    """Detect two new records that became one because somebody kept both sides of a merge conflict."""
    record = place.record
    if skim.may_have_two_uids(record):
        uids = {entry.uid: entry.by for entry in record.history if isinstance(entry, Created)}
        if len(uids) > 1 and set(uids.values()) != {SYSTEM}:
            message = "has the `created` lines of several records, as after a merge that kept both sides"
            yield place.error("mixed-records", message, "run `collab resolve`")


def _links(ledger: Ledger, place: _RecordAtLine) -> Iterator[Problem]:
    record = place.record
    for name, ref, kind in links_of(record):
        other = ledger.get(ref)
        if other is None:
            code = "unknown-dependency" if name == "depends_on" else "unknown-reference"
            yield place.error(code, f"refers to {ref}, which does not exist", "fix or drop the reference", name)
        elif not isinstance(other, kind):
            yield place.error(
                "wrong-kind", f"refers to {other.id}, which is not a {kind.kind}", "drop the reference", name
            )
        elif name == "depends_on" and not record.finished and outcome_of(other) == "cancelled":
            hint = "reopen that task, or drop the dependency"
            yield place.warning("cancelled-dependency", f"is stuck behind the cancelled {other.id}", hint, name)


_listing_plans = indexes.Index(Plan, lambda ledger, plan: map(ledger.key, plan.phases))


def _phases(ledger: Ledger, place: _RecordAtLine) -> Iterator[Problem]:
    record = place.record
    if isinstance(record, Phase) and not _listing_plans.count(ledger, record.key):
        yield place.warning("orphan-phase", "belongs to no plan", "add it to the `phases` of one")
    if isinstance(record, Task) and record.phase and (other := waits_for_later_phase(ledger, record)):
        yield place.error("cycle", f"waits for {other.id}, which is in a later phase", "move one of them", "depends_on")


def _claims(ledger: Ledger, place: _RecordAtLine) -> Iterator[Problem]:
    record = place.record
    if record.claimed_by and not record.holder and not record.faults:
        message = f"is {record.status}, so the claim of {record.claimed_by} does not count"
        yield place.warning("leftover-claim", message, "remove the claim's lines", "claimed_by")
    if not isinstance(record, Task):
        return
    if record.is_begun and not record.holder:
        yield place.warning("no-holder", f"is {record.status}, but nobody holds it", "claim or release it", "status")
    name = record.assigned_to
    if name and not record.finished and ledger.agents and actor_named(ledger, name).base not in ledger.agents:
        yield place.warning(
            "unknown-agent", f"is assigned to {name}, who is not listed", "register them", "assigned_to"
        )
    if record.approved_by and record.needs_approval and not approver(ledger, record):
        message = "has an approval that does not count: the task changed, or the name is not a listed person's"
        yield place.warning("void-approval", message, "a person runs `collab approve`", "approved_by")


_RULES: tuple[Callable[[Ledger, _RecordAtLine], Iterator[Problem]], ...] = (
    _broken,
    _fields,
    _stray_fields,
    _respelled_paths,
    _history,
    _verdicts,
    _answers,
    _mixed_records,
    _links,
    _phases,
    _claims,
)
