"""Who is acting, and which kinds of work their roles take."""

import re
from typing import NamedTuple

from collab.errors import Invalid, Refused
from collab.format.history import SYSTEM
from collab.format.settings import WORK_KINDS, Role
from collab.format.values import read_name
from collab.model.ledger import Ledger

BUILT_IN_ROLES = {
    "cto": Role(("plan", "review", "answer"), "Plan the work, review it against its criteria, and settle questions."),
    "project_manager": Role(("plan", "answer"), "Break objectives into small tasks with criteria and dependencies."),
    "architect": Role(("review", "answer", "design"), "Design before others build, and review for structure."),
    "developer": Role(("build",), "Build one task at a time, leave notes as you go, and ask when in doubt."),
    "qa_engineer": Role(("test",), "Run what was built against its criteria, and report what you saw."),
    "owner": Role(WORK_KINDS, "Whatever no bot can settle comes to you."),
}
_OTHER_NAMES = {
    "reviewer": Role(("review",), "Review work against its criteria, and say exactly what must change."),
    **dict.fromkeys(("qa", "tester"), BUILT_IN_ROLES["qa_engineer"]),
    **dict.fromkeys(("pm", "planner"), BUILT_IN_ROLES["project_manager"]),
}
"""Common role names that people use without defining them. Any other undefined role takes build work."""

CLIENT_NAMES = ("claude", "gemini", "codex", "opencode", "cursor", "antigravity", "copilot")

_WINDOW = r"(.+)-(?:[2-9]|[1-9][0-9]+)"


class Caller(NamedTuple):
    """Who makes a call, as far as the front end can tell."""

    name: str
    person: bool = False
    """Whether the name counts as a person even if it is not listed, as git's user name does."""
    bots_only: bool = False
    """The call came over a channel that people do not use, such as MCP."""
    agent_shell: bool = False
    """The call came from a shell that an agent's client started."""
    shell_of: str | None = None
    """The value of COLLAB_AGENT. If it names a bot, the shell is an agent's, whichever name the call gives."""
    only: str | None = None
    """The one record that the agent was started for."""
    passive: bool = False
    """The call only reads on this agent's behalf. It does not count as activity, and renews no lease."""
    remote: bool = False
    """The call came over the network, from somebody who cannot read this machine's files."""
    proxy: bool = False
    """A program acts in the agent's name. The agent sees no reply, so unread changes are neither shown nor checked."""


class Actor(NamedTuple):
    """A named agent or person, with the roles and capabilities that the ledger gives them."""

    name: str
    base: str
    """The name without its window number: `@claude` for `@claude-2`, the second window of that agent."""
    is_person: bool
    roles: tuple[str, ...]
    capabilities: tuple[str, ...]
    takes: frozenset[str]
    """The kinds of work that the actor's roles take."""

    def answers_to(self, name: str | None) -> bool:
        return name in (self.name, self.base)


def check_name(text: str) -> str:
    """Return the name in its stored form, such as `@claude`. Raises Invalid if the text is not a name."""
    try:
        name = read_name(text)
    except ValueError as error:
        raise Invalid("bad-name", f"{text[:80]!r} is not a name", f"give {error}") from None
    if name == SYSTEM:
        raise Invalid("bad-name", f"{SYSTEM} signs what Collab does by itself", "choose another name")
    return name


def role(ledger: Ledger, name: str) -> Role:
    """Return the role as the front matter defines it, with built-in defaults. An unknown role takes build work."""
    usual = BUILT_IN_ROLES.get(name) or _OTHER_NAMES.get(name) or Role(("build",))
    stated = ledger.settings.roles.get(name)
    return Role(stated.takes or usual.takes, stated.guidance or usual.guidance) if stated else usual


def closest_role(ledger: Ledger, name: str) -> str | None:
    """If `name` is undefined and looks like a misspelling of a defined role, return that role."""
    defined = [*BUILT_IN_ROLES, *_OTHER_NAMES, *ledger.settings.roles]
    if name in defined:
        return None
    from difflib import get_close_matches

    # In a name as short as `cto`, two swapped letters leave too little in common for difflib.
    swapped = [each for each in defined if sorted(each) == sorted(name)]
    return next(iter(swapped or get_close_matches(name, defined, 1, 0.85)), None)


def known_roles(ledger: Ledger) -> set[str]:
    return {*BUILT_IN_ROLES, *ledger.settings.roles, *(each for row in ledger.agents.values() for each in row.roles)}


def actor_named(ledger: Ledger, name: str, person: bool = False) -> Actor:
    """Return the actor with this name.

    An unlisted name that ends in a number, such as `@claude-2`, is another window of that bot. Any other unlisted name
    is a developer bot, or the owner if `person` is true.
    """
    base, agent = name, ledger.agents.get(name)
    if agent is None and not person and (window := re.fullmatch(_WINDOW, name)):
        first = ledger.agents.get(window[1])
        if first is None or first.type == "bot":
            base, agent = window[1], first
    person = agent.type == "human" if agent else person
    default_role = "owner" if person else "developer"
    roles = (agent and agent.roles) or (default_role,)
    takes = frozenset(kind for each in roles for kind in role(ledger, each).takes)
    return Actor(name, base, person, roles, agent.capabilities if agent else (), takes)


def may_be_person(ledger: Ledger, name: str) -> bool:
    """Whether the name on a history line may be a person's. An unknown name may be, as people need not be listed."""
    actor = actor_named(ledger, name)
    if actor.base in ledger.agents:
        return actor.is_person
    return name != SYSTEM and actor.base[1:] not in CLIENT_NAMES


def is_known(ledger: Ledger, name: str) -> bool:
    """Whether the name is listed, is a client's, or has signed a history line."""
    return name in ledger.agents or name[1:] in CLIENT_NAMES or f"Z {name} ".encode() in ledger.to_bytes()


def unknown_name_notes(ledger: Ledger, *names: str | None) -> list[str]:
    """Return a warning for each unknown name among the first five. It may be a typo, or an agent yet to join."""
    notes = []
    for name in list(dict.fromkeys(filter(None, names)))[:5]:
        if not is_known(ledger, actor_named(ledger, name).base):
            from difflib import get_close_matches

            meant = get_close_matches(name, [*ledger.agents, *(f"@{each}" for each in CLIENT_NAMES)], 1, 0.75)
            advice = f"Did you mean {meant[0]}?" if meant else "The work waits until it joins."
            notes.append(f"{name} is not a listed agent. {advice}")
    return notes


def actor_for(ledger: Ledger, caller: Caller) -> Actor:
    actor = actor_named(ledger, caller.name, caller.person)
    if actor.is_person and caller.bots_only:
        raise Refused("person-name", f"{actor.name} is a person, and only bots act here", "use a name of your own")
    return actor
