"""The team: registering agents, switching roles, and pausing everybody."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from collab.errors import Invalid, NotFound, Refused
from collab.format.agents_table import AGENT_STATUS, AGENT_TYPE, Agent
from collab.format.events import Paused, Registered, Resumed, Switched
from collab.format.fields import Field
from collab.format.history import Entry
from collab.format.record import Record
from collab.format.values import WORDS, word
from collab.model import indexes
from collab.model.draft import Draft
from collab.model.ledger import Change, Ledger, View
from collab.rules.context import Context, Outcome
from collab.rules.roles import CLIENT_NAMES, actor_named, check_name, closest_role, is_known

_SWAPPED = {"cto": "developer", "developer": "cto"}

Team = dict[str, tuple[str, ...]]
"""Maps each role to the names of the agents that have it."""


class Member(NamedTuple):
    """An agent as it is now. It is `working` while it holds something."""

    name: str
    type: str
    roles: tuple[str, ...]
    capabilities: tuple[str, ...]
    status: str
    holding: tuple[Record, ...]


def register(
    ctx: Context,
    name: str,
    *,
    type: str | None = None,
    roles: Sequence[str] | None = None,
    capabilities: Sequence[str] | None = None,
    status: str | None = None,
    like_caller: bool = False,
) -> Outcome:
    """Add an agent to the list, or change the given values of a listed one. A new one is a developer bot by default.

    With `like_caller`, a name that a person registers is a person's by default, unless it is a known client's.
    A bot can register only bots, and cannot change a listed agent's roles or another's row.
    """
    name = check_name(name)
    if name == ctx.actor.name and _is_window(ctx.ledger, name):
        name = ctx.actor.base
    known = ctx.ledger.agents.get(name)
    person = like_caller and ctx.actor.is_person and name[1:] not in CLIENT_NAMES
    before = known or Agent(name, "human" if person else "bot", ("developer",))
    agent = Agent(
        name,
        Field("type", AGENT_TYPE, before.type).accept(type),
        Field("roles", WORDS, before.roles).accept(roles) or before.roles,
        before.capabilities if capabilities is None else Field("capabilities", WORDS, ()).accept(capabilities),
        Field("status", AGENT_STATUS, before.status).accept(status),
    )
    if agent == known:
        return ctx.outcome(f"{name} is already registered.")
    if not ctx.actor.is_person:
        _check_bot_registration(ctx, known, agent)
    ctx.ledger.put_agent(agent)
    ctx.ledger.log(ctx.entry(Registered(name=name, type=agent.type, roles=agent.roles)))
    notes = []
    for role in agent.roles:
        if meant := closest_role(ctx.ledger, role):
            notes.append(f"{role} is an unknown role, and will build. Did you mean {meant}?")
    return ctx.outcome(f"Registered {name}: {agent.type}, {', '.join(agent.roles)}.", notes=notes)


def _check_bot_registration(ctx: Context, known: Agent | None, agent: Agent) -> None:
    if "human" in (agent.type, known and known.type) or "owner" in agent.roles:
        ctx.require_person("register a person or an owner")
    if known and known.roles != agent.roles:
        ctx.require_person(f"change the roles of {agent.name}")
    if known and not ctx.actor.answers_to(agent.name):
        ctx.require_person(f"change the row of {agent.name}")
    if _is_window(ctx.ledger, agent.name):
        base = actor_named(ctx.ledger, agent.name).base
        # If `@claude-2` were an agent of its own, it could review the work of `@claude`.
        raise Refused("window", f"{agent.name} is another window of {base}", f"register {base} instead")


def _is_window(ledger: Ledger, name: str) -> bool:
    """Whether the name is another window of a known agent, as `@claude-2` is of `@claude`."""
    base = actor_named(ledger, name).base
    return base != name and is_known(ledger, base)


def agents(ctx: Context, *, status: str | None = None, type: str | None = None) -> list[Member]:
    """Return the listed agents, and any unlisted ones that hold something."""
    status, type = Field("status", AGENT_STATUS).accept(status), Field("type", AGENT_TYPE).accept(type)
    members = []
    for name in dict.fromkeys([*ctx.ledger.agents, *filter(None, indexes.held_by.groups(ctx.ledger))]):
        actor, row = ctx.named(name), ctx.ledger.agents.get(name)
        holding = tuple(indexes.held_by(ctx.ledger, name))
        stated = row.status if row else "idle"
        if name != ctx.actor.name and ctx.env.server_exit(name):
            stated = "offline"
        kind = "human" if actor.is_person else "bot"
        members.append(Member(name, kind, actor.roles, actor.capabilities, "working" if holding else stated, holding))
    return [each for each in members if status in (None, each.status) and type in (None, each.type)]


def _seen_in(histories: Iterable[Sequence[Entry]], earlier: Mapping[str, datetime]) -> dict[str, datetime]:
    seen = dict(earlier)
    for history in histories:
        for entry in history:
            seen[entry.by] = max(entry.at, seen.get(entry.by, entry.at))
    return seen


def _find_seen(ledger: Ledger) -> dict[str, datetime]:
    return _seen_in((record.history for record in ledger.records.values()), {})


def _update_seen(ledger: Ledger, earlier: dict[str, datetime], changes: Sequence[Change]) -> dict[str, datetime]:
    for before, after in changes:
        has_lost_lines = before and (not after or after.history[: len(before.history)] != before.history)
        if has_lost_lines:
            return _find_seen(ledger)
    return _seen_in((change.after.history for change in changes if change.after), earlier)


_seen = View(_find_seen, _update_seen)


def last_seen(ctx: Context) -> dict[str, datetime]:
    """Return when each name last signed a history line. The first call reads every history."""
    return _seen_in([ctx.ledger.events], _seen(ctx.ledger))


def read_team(text: str) -> Team:
    """Parse a team such as `cto=@gemini,developer=@claude`. A name without a role gets the role before it."""
    members: Team = {}
    role = ""
    for piece in filter(None, map(str.strip, text.split(","))):
        named, _, name = piece.rpartition("=")
        role = word(named) or role
        if not role or Field("role", WORDS).accept(role) != (role,):
            raise Invalid("bad-team", f"{piece[:60]!r} names no role", "write cto=@gemini,developer=@claude")
        members[role] = (*members.get(role, ()), check_name(name))
    return members


def write_team(members: Team) -> str:
    return ", ".join(f"{role}={name}" for role, names in members.items() for name in names)


def assign_roles(ledger: Draft, members: Mapping[str, Sequence[str]]) -> None:
    """Give each agent in `members` exactly the roles that list it. Other agents keep theirs."""
    for name in dict.fromkeys(name for names in members.values() for name in names):
        roles = tuple(role for role, names in members.items() if name in names)
        known = ledger.agents.get(name) or Agent(name, "human" if "owner" in roles else "bot")
        ledger.put_agent(known._replace(roles=roles))


def team_names(ledger: Ledger) -> list[str]:
    return list(dict.fromkeys(["default", "reversed", *ledger.settings.teams]))


def team(ctx: Context, name: str) -> Outcome:
    """Switch to a team of the front matter, or back to `default`. The built-in `reversed` swaps CTO and developer.

    The project's History keeps the default team while another is in its place.
    """
    ctx.require_person("switch the team")
    ledger, name = ctx.ledger, word(name)
    if name not in team_names(ledger):
        hint = f"give one of {', '.join(team_names(ledger))}, or define it under teams in the front matter"
        raise NotFound("unknown-team", f"there is no team {name[:60]!r}", hint)
    before, default = _present_team(ledger), _default_team(ledger)
    if name in ledger.settings.teams:
        assign_roles(ledger, ledger.settings.teams[name])
    elif name != ledger.settings.team:
        if name == "reversed" and not _SWAPPED.keys() <= default.keys():
            hint = "give one the role: `collab agent register @NAME --type bot --roles cto`"
            raise Refused("no-swap", "the team needs a CTO and a developer to swap", hint)
        assign_roles(ledger, _swapped(default) if name == "reversed" else default)
    if name != ledger.settings.team or _present_team(ledger) != before:
        kept = write_team(default) if name != "default" and name in ledger.settings.teams else ""
        ledger.set_setting("team", None if name == "default" else name)
        ledger.log(ctx.entry(Switched(team=name, default_team=kept if default else "")))
    return ctx.outcome(f"The team is {name}: {write_team(_present_team(ledger)) or 'no bots are listed'}.")


def _present_team(ledger: Ledger) -> Team:
    members: Team = {}
    for agent in ledger.agents.values():
        if agent.type != "bot":
            continue
        for role in actor_named(ledger, agent.name).roles:
            members[role] = (*members.get(role, ()), agent.name)
    return members


def _swapped(members: Team) -> Team:
    return {_SWAPPED.get(role, role): names for role, names in members.items()}


def _default_team(ledger: Ledger) -> Team:
    settings = ledger.settings
    if "default" in settings.teams:
        return dict(settings.teams["default"])
    if settings.team == "default":
        return _present_team(ledger)
    if settings.team not in settings.teams:
        return _swapped(_present_team(ledger))
    switches = (each for each in reversed(ledger.events) if isinstance(each, Switched))
    kept = next((each.default_team for each in switches if each.default_team), None)
    return read_team(kept) if kept else _present_team(ledger)


def pause(ctx: Context, *, note: str = "") -> Outcome:
    """Pause the whole team: no bot starts anything new until a person resumes it."""
    return _set_paused(ctx, True, note)


def resume(ctx: Context, *, note: str = "") -> Outcome:
    """Let the team go on."""
    return _set_paused(ctx, False, note)


def _set_paused(ctx: Context, paused: bool, note: str) -> Outcome:
    ctx.require_person("pause or resume the team")
    if ctx.ledger.settings.paused != paused:
        ctx.ledger.set_setting("paused", "yes" if paused else None)
        ctx.ledger.log(ctx.entry(Paused(whole_team=True) if paused else Resumed(whole_team=True), note))
    return ctx.outcome("The team is paused. Work that has begun can be finished." if paused else "The team is at work.")
