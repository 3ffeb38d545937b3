"""Claims and their leases. A bot's claim expires unless its calls renew it. A person's claim does not expire."""

from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from itertools import islice, takewhile
from typing import Any

from collab.errors import Invalid
from collab.format import statuses
from collab.format.event_forms import HistoryEvent
from collab.format.events import (
    Answering,
    Checking,
    Claimed,
    Completed,
    Declined,
    Expired,
    Planning,
    Postponed,
    Released,
    Reopened,
    Reserved,
    Returned,
    Reviewing,
    Submitted,
    Testing,
)
from collab.format.history import SYSTEM, Entry
from collab.format.kinds import Question, Task
from collab.format.record import CLAIM_FIELDS, Record
from collab.format.settings import MAX_LEASE_SECONDS
from collab.format.values import Lease
from collab.model import indexes
from collab.model.phrases import headline, listed
from collab.rules.context import GRACE_PERIOD, Context
from collab.rules.revoked_claims import overwritten_claims, revoked_claims
from collab.rules.roles import CLIENT_NAMES, Actor, actor_named

UNCLAIMED: dict[str, Any] = dict.fromkeys(CLAIM_FIELDS)

TAKING_EVENTS: dict[str, type[HistoryEvent]] = {
    "review": Reviewing,
    "test": Testing,
    "answer": Answering,
    "plan": Planning,
    "check": Checking,
}
"""The history event for taking each kind of work other than building."""
_BUILD_TAKING_EVENTS = (Claimed, Reserved, Returned)


def claim_for(ctx: Context, actor: Actor, seconds: int | None = None) -> dict[str, Any]:
    """Return the field values that make `actor` a record's holder from now on."""
    if seconds is not None and not 1 <= seconds <= MAX_LEASE_SECONDS:
        raise Invalid("bad-value", f"a lease cannot last {seconds} seconds", "give from 1 second to 30 days")
    usual = ctx.ledger.settings.lease
    lease = Lease(ctx.now + timedelta(seconds=seconds or usual), None if seconds == usual else seconds)
    here = f"{ctx.env.clone} {ctx.env.branch}".strip() if actor == ctx.actor else None
    return {"claimed_by": actor.name, "lease": None if actor.is_person else lease, "claimed_in": here}


def is_holder(ctx: Context, record: Record, actor: Actor | None = None) -> bool:
    """Whether the caller, or `actor`, holds the record. A bot of the same name in another clone is another worker."""
    actor = actor or ctx.actor
    if record.holder != actor.name:
        return False
    clone = (record.claimed_in or "").partition(" ")[0]
    return actor.is_person or not clone or not ctx.env.clone or clone == ctx.env.clone


def held(ctx: Context) -> list[Record]:
    """Return the records that the caller holds."""
    return [each for each in indexes.held_by(ctx.ledger, ctx.actor.name) if is_holder(ctx, each)]


def only_held(ctx: Context, what: str, fits: Callable[[Record], bool] = bool) -> Record:
    """Find the record that a call without an ID means: the one the caller was started for, or the one it holds.

    Raises Invalid unless it holds exactly one record that `fits`. `what` is the word for it in the message.
    """
    if ctx.caller.only:
        return ctx.writable(ctx.caller.only)
    found = list(filter(fits, held(ctx)))
    if len(found) == 1:
        return ctx.writable(found[0].key)
    if found:
        titled = [f"{each.id} ({headline(each.title, 40)})" for each in found]
        raise Invalid("no-id", f"{ctx.actor.name} holds {listed(titled)}", f"name the {what}")
    hint = f"name the {what}"
    if others := held(ctx):
        hint = f"you hold {others[0].id}, which ends with `{_finishing_verb(others[0])}`"
    raise Invalid("no-id", "; ".join([f"{ctx.actor.name} holds no {what}", *islice(_lost_claims(ctx), 3)]), hint)


def _finishing_verb(record: Record) -> str:
    if isinstance(record, Question):
        return "answer"
    return "review" if record.is_in_review else "done"


def _lost_claims(ctx: Context) -> Iterator[str]:
    """Yield a sentence for each claim that the caller has lost, and may believe that it still has."""
    for task in overwritten_claims(ctx.ledger, ctx.actor.name):
        yield f"{task.id} was set to {task.status} by hand"
    yield from (each.text for each in revoked_claims(ctx.ledger, ctx.actor.name) if each.is_recent(ctx.now))


def holder_of(ctx: Context, record: Record) -> Actor:
    """Return the record's holder. An unknown name counts as a person, unless it has a lease or is the caller."""
    assert record.holder
    actor = ctx.named(record.holder)
    known = actor == ctx.actor or actor.base in ctx.ledger.agents or actor.base[1:] in CLIENT_NAMES
    return actor if known or record.lease else actor_named(ctx.ledger, record.holder, person=True)


def is_held_by_unknown_name(ctx: Context, record: Record) -> bool:
    """Whether the claim was typed by hand for a name that is unlisted and has no history here. It never expires."""
    unknown = not record.lease and record.holder not in (*ctx.ledger.agents, ctx.actor.name)
    return unknown and all(entry.by != record.holder for entry in record.history)


def _end_of_typed_lease(ctx: Context) -> datetime:
    """Return when a hand-typed claim's lease ends. It counts from the save, so that reads do not restart it."""
    return ctx.now - ctx.env.age() + timedelta(seconds=ctx.ledger.settings.lease)


def has_stayed_away(ctx: Context, actor: Actor) -> bool:
    """Whether a whole lease has passed since the hand edit that would give this bot its task back."""
    return not actor.is_person and actor != ctx.actor and _end_of_typed_lease(ctx) < ctx.now


def fix_leases_of_typed_claims(ctx: Context) -> None:
    """Add a lease to each bot's claim that was typed by hand, and remove it from a claim that is now a person's."""
    for record in indexes.held_by(ctx.ledger):
        is_person = holder_of(ctx, record).is_person
        if is_person == bool(record.lease) and not ctx.ledger.is_broken(record):
            ctx.change(record, {"lease": None if is_person else Lease(_end_of_typed_lease(ctx), None)})


def lease_end(ctx: Context, record: Record) -> datetime | None:
    """Return when the claim ends: at the time written, or sooner if the server that took it has died."""
    if record.lease is None or record.holder is None:
        return None
    if record.claimed_in and record.claimed_in.partition(" ")[0] != ctx.env.clone:
        return record.lease.until + timedelta(seconds=ctx.env.skew)
    server_exit, until = ctx.env.server_exit(record.holder), record.lease.until
    return min(until, server_exit.at + GRACE_PERIOD) if server_exit and record.key in server_exit.claims else until


def due_for_renewal(ctx: Context, elapsed: float = 0.1) -> list[Record]:
    """Return the caller's records whose lease has used up the fraction `elapsed` of its length.

    Renewing at every call would rewrite the file needlessly.
    """

    def is_due(lease: Lease | None) -> bool:
        if lease is None:
            return not ctx.actor.is_person
        length = lease.seconds or ctx.ledger.settings.lease
        return (lease.until - ctx.now).total_seconds() < length * (1 - elapsed)

    return [each for each in held(ctx) if is_due(each.lease) and not ctx.ledger.is_broken(each)]


def renew(ctx: Context, elapsed: float = 0.1) -> None:
    """Renew the caller's leases without a history line. An expired lease is renewed too, if nobody took the task."""
    for record in due_for_renewal(ctx, elapsed):
        fresh = claim_for(ctx, ctx.actor, record.lease and record.lease.seconds)
        ctx.change(record, fresh | {"claimed_in": record.claimed_in or fresh["claimed_in"]})


def expire(ctx: Context) -> None:
    """End the claims whose time is up. The records keep their notes, and can be taken again."""
    for record in indexes.held_by(ctx.ledger):
        end = lease_end(ctx, record)
        if end and end < ctx.now and not ctx.ledger.is_broken(record):
            branch = (record.claimed_in or "").partition(" ")[2]
            expired = Expired(holder=record.holder or "", branch=branch)
            is_building = isinstance(record, Task) and not record.is_in_review
            ctx.set_status(record, statuses.TODO if is_building else record.status, {}, ctx.entry(expired, by=SYSTEM))


def attempts(record: Record) -> int:
    """Count how often the task was taken, minus the times when it was put back untried."""
    events = [type(entry) for entry in record.history]
    return events.count(Claimed) + events.count(Reserved) - events.count(Postponed)


def was_handed_back(record: Record) -> bool:
    """Whether the holder got the record back when a wait ended, rather than by claiming it."""
    last = record.last(*_BUILD_TAKING_EVENTS)
    return isinstance(last, Returned)


def since_taken(record: Record) -> list[Entry]:
    """Return the history lines written since the present holder got the record."""
    takings: tuple[type[Entry], ...] = (*_BUILD_TAKING_EVENTS, *TAKING_EVENTS.values())
    return list(takewhile(lambda entry: not isinstance(entry, takings), reversed(record.history)))[::-1]


def last_expiry(record: Record) -> Expired | None:
    """Return the `expired` history line if that is how the last claim ended, else None."""
    entry = record.last(Expired, *_BUILD_TAKING_EVENTS, Released, Postponed, Submitted, Declined, Completed, Reopened)
    return entry if isinstance(entry, Expired) else None
