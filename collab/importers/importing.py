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
from collab.importers.comments import Commented, add_new_comments, comments_of
from collab.importers.items import Remark, check_count
from collab.importers.linking import Linker
from collab.importers.matching import FORMER_ID, EarlierImports, ImportedItem, assign_ids, match_items
from collab.importers.people import disambiguate_names, name_of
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
"""A function that is called with the number of records that are ready, and their total."""

_MAX_FIXES_IN_HISTORY = 100


class ImportReport(NamedTuple):
    """What an import did, or would do. Every record that was read is either imported or skipped."""

    format: str
    source: str
    imported: list[Record]
    skipped: list[Remark]
    mended: list[Remark]
    """What was fixed in the records that were imported."""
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

    def without_writing(ctx: Context) -> ImportReport:
        report = import_source(ctx, found, progress)
        ctx.ledger.commit()  # Refuses what the write would: a ledger past its limit.
        return report

    if dry_run:
        return session.query(without_writing)
    return session.transact(lambda ctx: import_source(ctx, found, progress), "import")


def import_source(ctx: Context, source: Source, progress: Progress | None = None) -> ImportReport:
    """Add what the ledger does not have yet. Existing records only get new comments; deleted ones stay deleted.

    Repeated IDs, dangling links and cycles are fixed, and each record's history says how. A bot cannot
    bring people, approvals, or work that is past a gate of this ledger.
    """
    ledger, batch = ctx.ledger, source.batch
    check_count(source.name, len(batch.items), len(batch.agents))
    disambiguate_names(batch)
    earlier = EarlierImports(ledger, source)
    imported_items = match_items(ctx, source, earlier)
    assign_ids(ctx, imported_items, earlier)
    linker = Linker(ledger, batch, imported_items, earlier)
    linker.link()
    new = [each for each in imported_items.values() if each.new]

    notes = [*batch.notes, *project_parts.add_prose_and_settings(ctx, batch, {each.id for each in new})]
    agents = project_parts.add_agents(ctx, batch, notes)
    records = []
    for done, imported in enumerate(new):
        if progress and not done % 100:
            progress(done, len(new))
        waits_for_tasks = batch.derives_blocked and linker.waits(imported)
        try:
            records.append(ledger.put(_build_record(ctx, source, imported, waits_for_tasks)))
        except Invalid as error:
            raise Invalid(error.code, f"{imported.item.where}: {error.message}", error.hint) from None
    for key, ids in linker.added_dependencies.items():
        editing.edit(ctx, key, add_depends_on=ids)
    records = [_leave_phase_if_stuck(ctx, record, imported) for record, imported in zip(records, new, strict=True)]
    commented = add_new_comments(ctx, source, imported_items.values(), notes)
    project_parts.add_project_history(ctx, batch)
    tasks = [record for record in records if isinstance(record, Task)]
    if not ctx.actor.is_person:
        _check_gates(ctx, tasks)

    skipped = [*batch.skipped, *(_why_skipped(each) for each in imported_items.values() if not each.new)]
    fixes = [Remark(imported.id, text) for imported in new for text in imported.fixes]
    return ImportReport(
        source.format, source.name, records, skipped, fixes, agents, notes + _advice(ctx, tasks), commented
    )


def _build_record(ctx: Context, source: Source, imported: ImportedItem, waits_for_tasks: bool) -> Record:
    item, is_ledger = imported.item, source.batch.is_ledger
    values = values_of(item, imported.fixes) | _links(imported)
    if values.get("approved_by") and not ctx.actor.is_person:
        values["approved_by"] = None
        imported.fixes.append("dropped its approval, which only a person can bring")
    if values.get("returns_to") and not ctx.actor.is_person:
        values["returns_to"] = None
    if item.id and imported.id != imported.wanted_id:
        values["fields"][FORMER_ID] = item.id
    category = item.kind.lifecycle.categories[values["status"]]
    if item.kind is Task and not is_ledger:
        if waits_for_tasks and category is Category.BLOCKED:
            values["status"] = statuses.TODO
        else:
            values |= _claim(ctx, imported, values)

    origin = Imported(source=source.name, comments=len(comments_of(item)))
    imported_line = ctx.entry(origin, "\n".join(imported.fixes[:_MAX_FIXES_IN_HISTORY]))
    history = (
        [entry_of(each, ctx.now) for each in item.history]
        if item.uid
        else history_of(item, imported.uid, imported_line)
    )
    added: list[Entry] = [imported_line] if not is_ledger or imported.fixes or not ctx.actor.is_person else []
    if category is Category.REVIEW:
        added += _submission(ctx, imported, history, is_ledger)
    if added and not any(isinstance(entry, Created) and entry.uid == imported.uid for entry in history):
        added.insert(0, ctx.entry(Created(uid=imported.uid), by=SYSTEM))
    if item.typed and list(item.typed.history) == history:
        return _keeping_layout(item.typed, imported, values, added)
    return compose(item.kind, imported.id, values, [*history, *added])


def _links(imported: ImportedItem) -> dict[str, Any]:
    table = imported.item.kind.table.by_name
    values: dict[str, Any] = {}
    for name, ids in imported.links.items():
        values[name] = ids if table[name].codec.many else next(iter(ids), None)
    if values.get("when"):  # Only the first word of a condition is an ID.
        values["when"] = " ".join([values["when"], *str(imported.item.values["when"]).split()[1:]])
    return values


def _keeping_layout(typed: Record, imported: ImportedItem, values: dict[str, Any], added: list[Entry]) -> Record:
    """The record's own text, with only those values rewritten that differ."""
    values["fields"] = dict.fromkeys(typed.fields, "") | values["fields"]
    if "status" not in vars(typed) and values["status"] == typed.status:
        del values["status"]
    return rewrite(typed, values, added, imported.id)


def _claim(ctx: Context, imported: ImportedItem, values: dict[str, Any]) -> dict[str, Any]:
    """Work that has begun stays with its holder. A bot gets a new lease."""
    holder = name_of(imported.item.holder or imported.item.assignee)
    if holder and Task.lifecycle.categories[values["status"]] in BEGUN:
        return leases.claim_for(ctx, actor_named(ctx.ledger, holder))
    if imported.item.holder and values["status"] not in Task.lifecycle.finished:
        return {"fields": values["fields"] | {"original claimed by": imported.item.holder}}
    return {}


def _submission(ctx: Context, imported: ImportedItem, history: list[Entry], is_ledger: bool) -> list[Entry]:
    """The `submitted` line that a task in review needs: only later verdicts count, and never the submitter's."""
    if not ctx.actor.is_person:
        return [ctx.entry(Submitted())]
    if is_ledger or isinstance(history[-1], Submitted):
        return []
    return [ctx.entry(Submitted(), by=name_of(imported.item.holder or imported.item.assignee) or SYSTEM)]


def _leave_phase_if_stuck(ctx: Context, record: Record, imported: ImportedItem) -> Record:
    """A task that waits for one in a later phase would stop its plan forever, so it leaves its phase."""
    if isinstance(record, Task) and record.phase and (other := waits_for_later_phase(ctx.ledger, record)):
        imported.fixes.append(f"dropped the phase {record.phase}, as it waits for {other.id} in a later one")
        return ctx.change(record, {"phase": None}, ctx.entry(Edited(fields=("phase",)), imported.fixes[-1]))
    return record


def _check_gates(ctx: Context, tasks: list[Task]) -> None:
    """A bot must not get past an approval, a review or a pause by importing tasks."""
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


def _why_skipped(imported: ImportedItem) -> Remark:
    reason = "already in the ledger" if imported.existing else "deleted from the ledger since an earlier import"
    return Remark(imported.id or imported.item.subject, reason)


def _advice(ctx: Context, tasks: list[Task]) -> list[str]:
    """Notes on the tasks that `next` will not hand out, though the user may expect it to."""
    notes = []
    if parked := [task for task in tasks if task.is_in_backlog]:
        notes.append(f"Parked in the backlog, for `claim` by ID or `edit --status todo`: {listed(parked)}.")
    if unheld := [task for task in tasks if task.is_begun and not task.holder]:
        notes.append(f"In progress, but held by nobody; `claim` or `release` them: {listed(unheld)}.")
    names = dict.fromkeys(task.assigned_to for task in tasks if task.assigned_to and not task.finished)
    if unlisted := [name for name in names if actor_named(ctx.ledger, name).base not in ctx.ledger.agents]:
        notes.append(
            f"Not listed, though tasks are assigned to them; `collab agent register` them: {listed(unlisted)}."
        )
    return notes
