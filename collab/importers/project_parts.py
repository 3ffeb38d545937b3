"""What an import brings besides records: agents, the project's log, and another ledger's prose and settings."""

from collab.errors import CollabError
from collab.format.document import Prose
from collab.format.events import Commented, Deleted
from collab.format.template import is_initial_text
from collab.importers.items import Batch
from collab.importers.people import name_of
from collab.importers.translation import entry_of
from collab.model.ledger import Ledger
from collab.model.phrases import listed
from collab.operations.team.agents import register
from collab.rules.context import Context


def add_prose_and_settings(ctx: Context, batch: Batch, ids: set[str]) -> list[str]:
    """If the ledger is still as `init` made it, replace it with the exported one. Returns notes for the report.

    Only the records with these IDs are kept.
    """
    ledger, other = ctx.ledger, batch.ledger
    if other is None or other.to_bytes() == ledger.to_bytes():
        return []
    if not (ctx.actor.is_person and _is_untouched(ledger)):
        note = "The source's prose and settings were left out: only a person can bring them, and into a new ledger."
        return [note] if ids else []
    agents, review = list(ledger.agents.values()), ledger.settings.review
    ledger.replace_with(other)
    for record in other.records.values():
        if record.id not in ids:
            ledger.remove(record)
    for agent in agents:
        if agent.name not in other.agents:
            ledger.put_agent(agent)
    if review != "optional" and other.settings.review == "optional":
        ledger.set_setting("review", review)
    return []


def _is_untouched(ledger: Ledger) -> bool:
    """Whether it holds nothing that a person typed, and nothing that happened."""
    settings = ledger.settings
    prose = "\n".join(block.as_typed for block in ledger.document.layout.blocks if isinstance(block, Prose))
    return (
        not (ledger.records or ledger.unnamed or ledger.project_histories or ledger.archive())
        and ledger.front.has_only("collab", "project", "review")
        and all(roster.is_only_table for roster in ledger.agent_tables)
        and is_initial_text(prose, settings.project)
    )


def add_agents(ctx: Context, batch: Batch, notes: list[str]) -> list[str]:
    """Register the source's agents that are not listed, if the caller may. Listed agents stay as they are."""
    added: list[str] = []
    refused: dict[str, list[str]] = {}
    for agent in batch.agents:
        if (name := name_of(agent.name)) and name not in ctx.ledger.agents:
            try:
                register(ctx, name, type=agent.type, roles=agent.roles, capabilities=agent.capabilities)
                added.append(name)
            except CollabError as error:
                refused.setdefault(error.message, []).append(name)
    notes += [f"Left out {listed(names)}: {why}." for why, names in refused.items()]
    return added


def add_project_history(ctx: Context, batch: Batch) -> None:
    """Add the events that the project's History lacks."""
    if not batch.log:
        return
    known = {(at, entry.by, entry.detail_and_note) for entry in ctx.ledger.events for at in (entry.at, None)}
    uids = {record.uid for record in ctx.ledger.records.values()}
    new = []
    for event in batch.log:
        entry = entry_of(event, ctx.now)
        # A tombstone from elsewhere must not name a record that exists here.
        names_live_record = isinstance(entry, Deleted) and (ctx.ledger.get(entry.id) or entry.uid in uids)
        if not names_live_record and (event.at, entry.by, entry.detail_and_note) not in known:
            # Agents act on some events, such as broadcasts, which a bot must not send in another's name.
            trusted = ctx.actor.is_person or isinstance(entry, Deleted)
            new.append(entry if trusted else entry.with_action_of(Commented()))
    if new:
        ctx.ledger.log(*new)
