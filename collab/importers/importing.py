"""The import: one operation that adds a source's records, agents and log, all or nothing."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from collab.api.session import Session
from collab.errors import CollabError, Invalid, Refused
from collab.format import statuses
from collab.format.events import Created, Edited, Imported, Submitted
from collab.format.history import SYSTEM, Entry
from collab.format.kinds import Task
from collab.format.record import Record
from collab.format.rewrite import compose, rewrite
from collab.format.statuses import BEGUN, Category
from collab.importers import project_parts
from collab.importers.comments import Commented, comments_of, take_comments
from collab.importers.identity import FORMER_ID, Earlier, ImportedItem, give_ids, recognise
from collab.importers.items import Remark, check_count
from collab.importers.linking import Linker
from collab.importers.people import name_of, tell_namesakes_apart
from collab.importers.sources import Source, read_path
from collab.importers.translation import entry_of, history_of, values_of
from collab.model.phrases import listed
from collab.operations.tasks import editing
from collab.rules import leases, review_stages
from collab.rules.context import Context
from collab.rules.group_blocks import group_blocks
from collab.rules.links import waits_for_later_phase
from collab.rules.roles import actor_named

Progress = Callable[[int, int], None]
"""Is told how many of how many records are ready."""

_MOST_NOTED = 100


class ImportReport(NamedTuple):
    """What an import did, or would do. Every record that was read is either imported or skipped."""

    format: str
    source: str
    imported: list[Record]
    skipped: list[Remark]
    mended: list[Remark]
    agents: list[str]
    notes: list[str]
    commented: list[Commented]
    """The skipped records that got comments which their source has gained."""

    @property
    def read(self) -> int:
        return len(self.imported) + len(self.skipped)


def import_into(
    session: Session,
    source: str | os.PathLike[str] | Source,
    *,
    dry_run: bool = False,
    progress: Progress | None = None,
) -> ImportReport:
    """Read the source before the lock is taken, and then import it."""
    found = source if isinstance(source, Source) else read_path(Path(source))

    def rehearse(ctx: Context) -> ImportReport:
        report = import_source(ctx, found, progress)
        ctx.ledger.commit()  # Refuses what the write would: a ledger past its limit.
        return report

    if dry_run:
        return session.query(rehearse)
    return session.transact(lambda ctx: import_source(ctx, found, progress), "import")


def import_source(ctx: Context, source: Source, progress: Progress | None = None) -> ImportReport:
    """Add what the ledger does not have yet. Records that it has get only new comments; deleted ones stay so.

    Repeated IDs, dangling links and cycles are mended, and each record's history says how. A bot cannot
    bring people, approvals, or work that is past a gate of this ledger.
    """
    ledger, batch = ctx.ledger, source.batch
    check_count(source.name, len(batch.items), len(batch.agents))
    tell_namesakes_apart(batch)
    earlier = Earlier(ledger, source)
    arrivals = recognise(ctx, source, earlier)
    give_ids(ctx, arrivals, earlier)
    linker = Linker(ledger, batch, arrivals, earlier)
    linker.link()
    new = [each for each in arrivals.values() if each.new]

    notes = [*batch.notes, *project_parts.take_frame(ctx, batch, {each.id for each in new})]
    agents = project_parts.take_agents(ctx, batch, notes)
    records = []
    for done, arrival in enumerate(new):
        if progress and not done % 100:
            progress(done, len(new))
        try:
            records.append(ledger.put(_record(ctx, source, arrival, batch.derives_blocked and linker.waits(arrival))))
        except Invalid as error:
            raise Invalid(error.code, f"{arrival.item.where}: {error.message}", error.hint) from None
    for key, ids in linker.gained.items():
        editing.edit(ctx, key, add_depends_on=ids)
    records = [_clear_of_later_phases(ctx, record, arrival) for record, arrival in zip(records, new, strict=True)]
    commented = take_comments(ctx, source, arrivals.values(), notes)
    project_parts.take_log(ctx, batch)
    tasks = [record for record in records if isinstance(record, Task)]
    if not ctx.actor.is_person:
        _check_gates(ctx, tasks)

    skipped = [*batch.skipped, *(_why_skipped(each) for each in arrivals.values() if not each.new)]
    mended = [Remark(arrival.id, text) for arrival in new for text in arrival.mended]
    return ImportReport(
        source.format, source.name, records, skipped, mended, agents, notes + _advice(ctx, tasks), commented
    )


def _record(ctx: Context, source: Source, arrival: ImportedItem, only_waits: bool) -> Record:
    item, native = arrival.item, source.batch.native
    values = values_of(item, arrival.mended) | _links(arrival)
    if values.get("approved_by") and not ctx.actor.is_person:
        values["approved_by"] = None
        arrival.mended.append("dropped its approval, which only a person can bring")
    if values.get("returns_to") and not ctx.actor.is_person:
        values["returns_to"] = None
    if item.id and arrival.id != arrival.wish:
        values["fields"][FORMER_ID] = item.id
    category = item.kind.lifecycle.categories[values["status"]]
    if item.kind is Task and not native:
        values |= (
            {"status": statuses.TODO} if only_waits and category is Category.BLOCKED else _claim(ctx, arrival, values)
        )

    origin = Imported(source=source.name, comments=len(comments_of(item)))
    imported = ctx.entry(origin, "\n".join(arrival.mended[:_MOST_NOTED]))
    history = (
        [entry_of(each, ctx.now) for each in item.history] if item.uid else history_of(item, arrival.uid, imported)
    )
    added: list[Entry] = [imported] if not native or arrival.mended or not ctx.actor.is_person else []
    if category is Category.REVIEW:
        added += _submission(ctx, arrival, history, native)
    if added and not any(isinstance(entry, Created) and entry.uid == arrival.uid for entry in history):
        added.insert(0, ctx.entry(Created(uid=arrival.uid), by=SYSTEM))
    if item.typed and list(item.typed.history) == history:
        return _as_typed(item.typed, arrival, values, added)
    return compose(item.kind, arrival.id, values, [*history, *added])


def _links(arrival: ImportedItem) -> dict[str, Any]:
    table, values = arrival.item.kind.table.by_name, dict[str, Any]()
    for name, ids in arrival.links.items():
        values[name] = ids if table[name].codec.many else ids[0] if ids else None
    if values.get("when"):
        values["when"] = " ".join([values["when"], *str(arrival.item.values["when"]).split()[1:]])
    return values


def _as_typed(typed: Record, arrival: ImportedItem, values: dict[str, Any], added: list[Entry]) -> Record:
    """The record's own text, with only those values rewritten that differ."""
    values["fields"] = dict.fromkeys(typed.fields, "") | values["fields"]
    if "status" not in vars(typed) and values["status"] == typed.status:
        del values["status"]
    return rewrite(typed, values, added, arrival.id)


def _claim(ctx: Context, arrival: ImportedItem, values: dict[str, Any]) -> dict[str, Any]:
    """Work that has begun stays with its holder: a bot's on a fresh lease."""
    holder = name_of(arrival.item.holder or arrival.item.assignee)
    if holder and Task.lifecycle.categories[values["status"]] in BEGUN:
        return leases.claim_for(ctx, actor_named(ctx.ledger, holder))
    if arrival.item.holder and values["status"] not in Task.lifecycle.finished:
        return {"fields": values["fields"] | {"original claimed by": arrival.item.holder}}
    return {}


def _submission(ctx: Context, arrival: ImportedItem, history: list[Entry], native: bool) -> list[Entry]:
    """A task in review is judged afresh: verdicts count from its last submission, and never the author's."""
    if not ctx.actor.is_person:
        return [ctx.entry(Submitted())]
    if native or isinstance(history[-1], Submitted):
        return []
    return [ctx.entry(Submitted(), by=name_of(arrival.item.holder or arrival.item.assignee) or SYSTEM)]


def _clear_of_later_phases(ctx: Context, record: Record, arrival: ImportedItem) -> Record:
    """A task that waits for one in a later phase would stop its plan for good, so it leaves its phase."""
    if isinstance(record, Task) and record.phase and (other := waits_for_later_phase(ctx.ledger, record)):
        arrival.mended.append(f"dropped the phase {record.phase}, as it waits for {other.id} in a later one")
        return ctx.change(record, {"phase": None}, ctx.entry(Edited(fields=("phase",)), arrival.mended[-1]))
    return record


def _check_gates(ctx: Context, tasks: list[Task]) -> None:
    unapproved = group_blocks(ctx.ledger).unapproved
    for task in tasks:
        begun = task.is_begun or task.is_submitted
        try:
            if begun and (task.needs_approval or task.key in unapproved):
                ctx.require_person(f"import {task.id} as {task.status} although it needs an approval")
            if task.is_done and review_stages.required_stages(ctx.ledger, task):
                ctx.require_person(f"import {task.id} as done although it needs a review")
            if task.holder and ctx.ledger.settings.paused:
                ctx.require_person(f"import a claim on {task.id} while the team is paused")
        except CollabError as error:
            raise Refused(error.code, error.message, "a person runs this import") from None


def _why_skipped(arrival: ImportedItem) -> Remark:
    reason = "already in the ledger" if arrival.existing else "deleted from the ledger since an earlier import"
    return Remark(arrival.id or arrival.item.subject, reason)


def _advice(ctx: Context, tasks: list[Task]) -> list[str]:
    """What `next` will not hand out, though the user may expect it to."""
    notes = []
    if parked := [task for task in tasks if task.is_in_backlog]:
        notes.append(f"Parked in the backlog, for `claim` by ID or `edit --status todo`: {listed(parked)}.")
    if adrift := [task for task in tasks if task.is_begun and not task.holder]:
        notes.append(f"In progress, but held by nobody; `claim` or `release` them: {listed(adrift)}.")
    names = dict.fromkeys(task.assigned_to for task in tasks if task.assigned_to and not task.finished)
    if strangers := [name for name in names if actor_named(ctx.ledger, name).base not in ctx.ledger.agents]:
        notes.append(
            f"Not listed, though tasks are assigned to them; `collab agent register` them: {listed(strangers)}."
        )
    return notes
