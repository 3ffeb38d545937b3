"""What a run is asked to do. Commands come from the caller or from local state, never from the ledger."""

import json
import re
import shlex
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from collab.clients.connection import Connection
from collab.clients.headless import PRESETS
from collab.clients.setup import connected
from collab.errors import Invalid, Refused
from collab.git.programs import find_program
from collab.model.ledger import Ledger
from collab.rules.roles import actor_named, check_name
from collab.store.files.atomic import write_file
from collab.store.local.run_logs import options_file
from collab.store.location import Location


class RunSettings(NamedTuple):
    """The options of one run, with their defaults. Times are in seconds."""

    agents: Sequence[str] = ()
    """Each as `@name`, `@name=CLIENT`, `@name=CLIENT: MORE OPTIONS` or `@name=COMMAND`."""
    prepare: str | None = None
    check: str | None = None
    allow: Sequence[str] = ()
    parallel: int | None = None
    """How many runs may go on at once. Without it, each agent has one run at a time."""
    max_iterations: int = 500
    attempts: int = 3
    timeout: float = 3600
    max_time: float | None = None
    backoff: float = 15
    watch: bool = False

    def allowed_commands(self) -> list[str]:
        """What agents may run: what was allowed, and the check that their work must pass."""
        steps = (step.strip() for step in re.split(r"&&|\|\||[;|\n]", self.check or ""))
        return [*self.allow, *(step for step in steps if step and not re.search(r"[()*`]", step))]


class AgentSpec(NamedTuple):
    """An agent and how it is started: a client's preset with more options, or a line for the shell."""

    name: str
    client: str | None = None
    extra_arguments: tuple[str, ...] = ()
    command: str = ""


def read_agent_spec(text: str) -> AgentSpec:
    """Parse the value of one --agent option."""
    name, equals, command = (part.strip() for part in text.partition("="))
    if re.search(r"[/\\ ]", name):
        raise Invalid("bad-agent", f"{name[:80]!r} is not a name", f"write --agent {shlex.quote(f'@bot={text}')}")
    name = check_name(name)
    if not equals:
        command = re.sub(r"-\d+$", "", name[1:])
    client, _, extra_arguments = command.partition(":")
    if client in PRESETS:
        try:
            return AgentSpec(name, client, tuple(_words(extra_arguments)))
        except ValueError as error:
            raise Invalid("bad-agent", f"the options for {name} cannot be read: {error}", "fix them") from None
    if not equals or not command:
        hint = f"write --agent '{name}=COMMAND', or in place of the command one of {', '.join(PRESETS)}"
        raise Invalid("bad-agent", f"it is not known how to start {name}", hint)
    return AgentSpec(name, command=command)


def _words(text: str) -> list[str]:
    """Split text into words as a shell would. On Windows a backslash is part of a path, not an escape."""
    reader = shlex.shlex(text, posix=True)
    reader.whitespace_split, reader.commenters = True, ""
    if sys.platform == "win32":
        reader.escape = ""
    return list(reader)


def team(options: RunSettings, ledger: Ledger, path: Path) -> list[AgentSpec]:
    """The agents that were named, else the installed clients that are connected or listed as bots."""
    specs = [read_agent_spec(text) for text in options.agents] or _default_team(ledger, path)
    names = [spec.name for spec in specs]
    for spec in specs:
        if names.count(spec.name) > 1:
            raise Invalid("bad-agent", f"{spec.name} is given twice", "use --parallel for several runs at once")
        if actor_named(ledger, spec.name).is_person:
            raise Refused("person-name", f"{spec.name} is a person", "give the agent a name of its own")
        if spec.client and not find_program(spec.client):
            raise Refused("no-client", f"`{spec.client}` is not on the PATH", f"install it, or drop {spec.name}")
    return specs


def _default_team(ledger: Ledger, path: Path) -> list[AgentSpec]:
    clients = {f"@{Connection(client, path).agent()}": client.name for client in connected(path)}
    listed = {name: name[1:] for name, agent in ledger.agents.items() if agent.type == "bot"}
    known = [
        AgentSpec(name, client)
        for name, client in (listed | clients).items()
        if client in PRESETS and not actor_named(ledger, name).is_person
    ]
    if installed := [spec for spec in known if find_program(spec.client or "")]:
        return installed
    other = "or give --agent '@bot=COMMAND'"
    if programs := ", ".join(dict.fromkeys(f"`{spec.client}`" for spec in known)):
        raise Refused("no-client", f"none of the team's clients is on the PATH: {programs}", f"install one, {other}")
    raise Refused("no-agents", "there is no agent to start", f"`collab setup` one of {', '.join(PRESETS)}, {other}")


def saved_options(location: Location) -> RunSettings:
    """The options that `save_options` saved, or else the defaults."""
    path = options_file(location)
    try:
        return RunSettings(**json.loads(path.read_bytes())) if location.checkout and path.exists() else RunSettings()
    except (ValueError, TypeError) as error:
        raise Invalid("bad-settings", f"cannot read {path}: {error}", "delete it, or use --save again") from None


def save_options(location: Location, values: Mapping[str, Any]) -> None:
    """Make `values` this clone's defaults, in place of earlier ones."""
    if location.checkout is None:
        # Outside git, local state is in the folder that agents edit, so they could choose the next run's commands.
        raise Refused("no-repository", "options are kept only in a git repository", "give them with each run")
    for text in values.get("agents", ()):
        read_agent_spec(text)
    location.make_state()
    options_file(location).parent.mkdir(exist_ok=True)
    write_file(options_file(location), json.dumps(values, indent=2).encode())
