"""Which clients `collab setup` connects or disconnects, and under which name."""

from collections.abc import Sequence

from collab.clients import setup
from collab.clients.presets import client_named, clients
from collab.errors import NotFound, Refused
from collab.project import Project
from collab.rules.roles import actor_named, check_name


def plan_for(
    project: Project, names: Sequence[str] | None, *, agent: str | None, hooks: bool, remove: bool
) -> setup.Plan:
    """The changes for the named clients; with None, for those that are installed, or with `remove` connected."""
    ledger = project.location.copy or project.path
    if agent and actor_named(project.ledger(), agent := check_name(agent)).is_person:
        raise Refused("person-name", f"{agent} is a person", "give the client a name of its own")
    if names is None:
        chosen = setup.connected(ledger) if remove else setup.found(ledger)
        if not chosen and not remove:
            raise NotFound("no-client", "no agent client was found here", f"name one of {', '.join(clients())}")
    else:
        chosen = list({each.name: each for each in map(client_named, names)}.values())
    if remove:
        return setup.plan_removal(ledger, chosen)
    return setup.plan_setup(ledger, chosen, agent=agent and agent[1:], hooks=hooks)
