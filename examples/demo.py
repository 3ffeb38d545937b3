"""A CTO, two developers and a person take a small project from one sentence to its release.

Each agent is an MCP client with a `collab-mcp` process of its own, and the person runs `collab`.
What they say is scripted, so no model is called and no code is written; every reply is Collab's.

    python examples/demo.py [EMPTY_FOLDER]
"""

import asyncio
import os
import shlex
import subprocess
import sys
import sysconfig
import tempfile
import textwrap
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

import psutil
from mcp import Client, StdioServerParameters
from rich.console import Console
from rich.text import Text

import collab
from collab.api.identity import SHELL_MARKS
from collab.store.local.name_locks import server_processes

SCRIPTS = Path(sysconfig.get_path("scripts"))
COLOURS = {"@owner": "yellow", "@gemini": "magenta", "@claude": "cyan", "@codex": "green"}
# The cast is the script's, whoever runs it.
ENVIRONMENT = {
    name: value
    for name, value in os.environ.items()
    if name not in SHELL_MARKS and not name.startswith(("COLLAB_", "GIT_"))
}

PLAN = [
    {
        "ref": "store",
        "title": "Store links in SQLite",
        "criteria": ["a link survives a restart", "no two links share a code"],
        "tags": ["storage"],
    },
    {
        "ref": "redirect",
        "title": "Redirect a short code to its link",
        "criteria": ["a known code redirects", "an unknown code gives 404"],
        "depends_on": ["store"],
    },
    {
        "ref": "expiry",
        "title": "Let old links expire",
        "criteria": ["an expired link gives 410"],
        "depends_on": ["store"],
    },
    {
        "title": "Deploy to production",
        "description": "Publish version 1.0 at short.example.com.",
        "needs_approval": ["publish_or_deploy"],
        "depends_on": ["redirect", "expiry"],
    },
]

screen = Console(highlight=False, markup=False, emoji=False)


class OffScript(Exception):
    """A reply is not the one that the story needs."""


def scene(title: str, story: str) -> None:
    screen.print()
    screen.rule(Text(title, "bold"), align="left")
    screen.print(story, end="\n\n")


def show(name: str, call: str, reply: str, *, failed: bool, expected: str) -> None:
    """Print one exchange, and end the demo if the reply is not the one that the story needs."""
    screen.print(Text.assemble((f"{name:<8}", f"bold {COLOURS[name]}"), (call, "bold")))
    for line in reply.strip().split("\n"):
        lines = textwrap.wrap(line, screen.width, initial_indent=" " * 10, subsequent_indent=" " * 14)
        screen.print(Text("\n".join(lines), "red" if failed else "dim"))
    if expected not in reply or failed != expected.startswith("error"):
        screen.print(f"The story needed a reply with {expected!r}.")
        raise OffScript


class Person:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def __call__(self, command: str, expect: str = "") -> None:
        done = subprocess.run(
            [SCRIPTS / "collab", *shlex.split(command)],
            cwd=self.folder,
            env=ENVIRONMENT,
            capture_output=True,
            encoding="utf-8",
        )
        show("@owner", f"$ collab {command}", done.stdout + done.stderr, failed=done.returncode != 0, expected=expect)


class Agent:
    def __init__(self, name: str, client: Client) -> None:
        self.name, self.client = name, client

    async def __call__(self, tool: str, expect: str = "", **arguments: Any) -> None:
        result = await self.client.call_tool(tool, arguments)
        reply = "".join(part.text for part in result.content if part.type == "text")
        said = ", ".join(f"{name}={'[…]' if name == 'tasks' else repr(value)}" for name, value in arguments.items())
        show(self.name, f"{tool}({said})", reply, failed=bool(result.is_error), expected=expect)


@asynccontextmanager
async def connected(name: str, folder: Path) -> AsyncIterator[Agent]:
    command = str(SCRIPTS / "collab-mcp")
    server = StdioServerParameters(command=command, args=["--agent", name], cwd=folder, env=ENVIRONMENT)
    async with Client(server) as client:
        yield Agent(name, client)


async def planning(owner: Person, gemini: Agent) -> None:
    scene("2. A plan", "The owner says what is wanted. Planning it is the CTO's next piece of work.")
    owner('start "Ship a link shortener"', "MISSION-001")
    await gemini("next", "is planning MISSION-001")
    await gemini("add", "Added 4 tasks", tasks=PLAN, mission_criteria=["short links work in production"])
    await gemini("remember", "MEM-001", text="Codes are seven letters or digits.", kind="decision", tags=["storage"])


async def send_back(gemini: Agent, claude: Agent) -> None:
    scene("3. A send-back", "Review is required. Nobody approves their own work, and changes go back to the author.")
    await claude("next", "Remember (MEM-001")
    await claude("done", "error[criteria-unmet]", note="Links are stored.")
    await claude("done", "is in review", note="Links are stored.", check="all", files=["store.py"], tests="4 passed")
    await claude("review", "error[own-work]", id="TASK-001", verdict="approve")
    await gemini("next", "is reviewing TASK-001")
    items = ["Put a unique index on the code", "Try again after a clash"]
    await gemini("review", "goes back", id="TASK-001", verdict="changes", note="Two requests can race.", items=items)
    await claude("next", "Put a unique index")
    summary = "Codes are unique now, and a clash is retried."
    await claude("done", "is in review", note=summary, check=["3", "4"], tests="6 passed")
    await gemini("review", "Now ready: TASK-002, TASK-003", id="TASK-001", verdict="approve", note="That closes it.")


async def question(claude: Agent, codex: Agent) -> None:
    scene("4. A question", "Both developers get work. One needs a decision, which parks its task and frees it.")
    await codex("next", "claimed TASK-002", lease=2)
    await codex("comment", id="TASK-002", note="Redirects work, in routes.py. The 404 is still to do.")
    await claude("next", "claimed TASK-003")
    await claude("ask", "TASK-003 is parked", text="How long should a link live?", to="@owner", blocking=True)


async def handover(folder: Path, owner: Person, gemini: Agent, claude: Agent) -> None:
    scene("5. A handover", "The server of @codex is killed. Its lease, two seconds here, runs out; its notes go on.")
    psutil.Process(server_processes(collab.Project(folder / "COLLAB.md").location)["@codex"]).kill()
    await claude("next", "The 404 is still to do", wait=30)
    owner("inbox", "Q-001")
    owner('answer Q-001 "Ninety days from its last use."', "back with @claude")
    await claude("done", "Ninety days", id="TASK-002", note="Added the 404 page.", check="all", next=True)
    await claude("done", "is in review", note="Links expire after ninety idle days.", check="all")
    await gemini("review", "it is done", id="TASK-002", verdict="approve")
    await gemini("review", "it is done", id="TASK-003", verdict="approve")


async def approval(owner: Person, gemini: Agent, claude: Agent) -> None:
    scene("6. An approval", "Only the deployment is left. No agent can start it, or lift the need for a person's word.")
    await claude("next", "A person is needed")
    await gemini("edit", "error[person-only]", id="TASK-004", clear=["needs_approval"])
    owner("approvals", "TASK-004")
    owner("approve TASK-004 --by owner", "approved TASK-004")
    await claude("next", "claimed TASK-004")
    await claude("done", "is in review", note="Version 1.0 is live.")
    await gemini("review", "it is done", id="TASK-004", verdict="approve")
    await gemini("done", "MISSION-001", id="MISSION-001", check="all", note="Shortened a link and followed it.")


async def play(folder: Path) -> None:
    owner = Person(folder)
    scene("1. A team", "One file, three agents with a server each, and a person.")
    for command in ("init --quiet", "config user.name Owner"):
        subprocess.run(["git", *command.split()], cwd=folder, env=ENVIRONMENT, check=True)
    owner('init --name "Link shortener" --team cto=@gemini,developer=@claude,developer=@codex', "Created")
    async with (
        connected("@gemini", folder) as gemini,
        connected("@claude", folder) as claude,
        connected("@codex", folder) as codex,
    ):
        await planning(owner, gemini)
        await send_back(gemini, claude)
        await question(claude, codex)
        await handover(folder, owner, gemini, claude)
        await approval(owner, gemini, claude)
        scene("7. The record", "All of it is in one file, which anyone can read and edit.")
        await claude("next", "All work is finished")
    owner("validate")
    screen.print(f"\nRead it: {folder / 'COLLAB.md'}", soft_wrap=True)


def main() -> None:
    folder = Path(sys.argv[1] if sys.argv[1:] else tempfile.mkdtemp(prefix="collab-demo-")).resolve()
    folder.mkdir(parents=True, exist_ok=True)
    if any(folder.iterdir()):
        raise SystemExit(f"{folder} is not empty. Name an empty folder, or none.")
    try:
        asyncio.run(play(folder))
    except* OffScript:
        sys.exit("The demo has gone off its script.")


if __name__ == "__main__":
    main()
