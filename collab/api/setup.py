"""`collab setup`: which clients it connects or disconnects, and under which name."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from collab.api.repository.driver_setup import install_driver
from collab.api.session import Session
from collab.clients import setup
from collab.clients.presets import Client, client_named, clients
from collab.errors import NotFound, Refused
from collab.rules.roles import actor_named, check_name


class Setup(NamedTuple):
    """What `setup` changed, or in a dry run would change."""

    agents: dict[str, str]
    """For each client, the name that it works under, without the `@`."""
    changes: list[setup.FileChange]
    git: list[str]
    """What was done about the merge driver."""
    notes: list[str]


def set_up(
    session: Session, names: Sequence[str] | None, *, agent: str | None, hooks: bool, remove: bool, dry_run: bool
) -> Setup:
    ledger = session.location.copy or session.path
    if agent and actor_named(session.ledger(), agent := check_name(agent)).is_person:
        raise Refused("person-name", f"{agent} is a person", "give the client a name of its own")
    names = [names] if isinstance(names, str) else names
    chosen = _named_clients(names) if names else _usual_clients(ledger, remove=remove)
    if remove:
        plan = setup.plan_removal(ledger, chosen)
    else:
        plan = setup.plan_setup(ledger, chosen, agent=agent and agent[1:], hooks=hooks)
    git = install_driver(session.path, remove=remove, dry_run=dry_run) if "git" in (names or ()) else []
    if not dry_run:
        setup.apply_plan(plan)
    return Setup(plan.agents, plan.changes, git, plan.notes)


def _named_clients(names: Sequence[str]) -> list[Client]:
    named = [client_named(name) for name in names if name != "git"]
    return list({client.name: client for client in named}.values())


def _usual_clients(ledger: Path, *, remove: bool) -> list[Client]:
    """The clients that are installed, or with `remove` those that are connected."""
    if remove:
        return setup.connected(ledger)
    if installed := setup.detected(ledger):
        return installed
    raise NotFound("no-client", "no agent client was found here", f"name one of {', '.join(clients())}")
