"""What tests share: a clock, ledgers from text, the CLI in and out of process, MCP clients and git."""

import io
import json
import os
import shlex
import subprocess
import sys
import sysconfig
from contextlib import asynccontextmanager, contextmanager, redirect_stderr, redirect_stdout, suppress
from datetime import UTC, datetime, timedelta
from itertools import accumulate
from pathlib import Path
from textwrap import dedent
from typing import NamedTuple

import psutil
import pytest

import collab

ROOT = Path(__file__).parents[2]
BIN = Path(sysconfig.get_path("scripts"))
COLLAB, COLLAB_MCP = str(BIN / "collab"), str(BIN / "collab-mcp")
"""The installed commands."""

LONG = bool(os.environ.get("LONG_TESTS"))
"""`make test-long` sets it, for many more rounds of the races and the random tests."""

needs_posix_shell = pytest.mark.skipif(sys.platform == "win32", reason="the commands are for a POSIX shell")


class Clock:
    """For the fixtures only. A test that also uses a command or a server uses the fixture `real_time`."""

    def __init__(self):
        self.now = datetime(2027, 1, 2, 9, 0, tzinfo=UTC)

    def __call__(self):
        return self.now

    def advance(self, **span):
        self.now += timedelta(**span)


def write_ledger(path, text):
    path.write_bytes(dedent(text).lstrip("\n").encode())


def hand_edit(path, old, new):
    """Change the file as a person would, in place and without the lock."""
    text = path.read_bytes().decode()
    if old not in text and "\r\n" in text:  # An editor types the file's own line ends.
        old, new = old.replace("\n", "\r\n"), new.replace("\n", "\r\n")
    assert old in text
    path.write_bytes(text.replace(old, new, 1).encode())


def link(path, target):
    """Make a symbolic link, which on Windows takes a privilege."""
    with suppress(OSError):
        path.symlink_to(target)
    if not path.is_symlink():
        pytest.skip("symbolic links cannot be made here")


@contextmanager
def refused(code):
    with pytest.raises(collab.CollabError) as caught:
        yield caught
    assert caught.value.code == code, caught.value.message


def errors(project):
    return [problem for problem in project.validate() if problem.severity == "error"]


class Result(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def cli(*arguments):
    """Run a command line in this process, in the current folder."""
    from collab.cli.app import run

    out, err = io.StringIO(), io.StringIO()
    with redirect_stdout(out), redirect_stderr(err):
        code = run([str(each) for each in arguments])
    return Result(code, out.getvalue(), err.getvalue())


def spawn_cli(*arguments, cwd=None, input=None, env=None):
    """Run the installed command as a process of its own."""
    done = subprocess.run(
        [COLLAB, *map(str, arguments)],
        cwd=cwd,
        input=input or "",
        env=os.environ | (env or {}),
        capture_output=True,
        encoding="utf-8",
    )
    return Result(done.returncode, done.stdout, done.stderr)


def shell_line(*words):
    """A command for this system's shell."""
    return (subprocess.list2cmdline if sys.platform == "win32" else shlex.join)([str(word) for word in words])


def has_ended(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


class Screen(NamedTuple):
    """What a command draws on a pseudo-terminal. One read gives any part of it, so every method reads on."""

    process: subprocess.Popen
    descriptor: int

    def chunks(self):
        # Once the command has ended, macOS gives an empty read and Linux an error.
        with suppress(OSError):
            yield from iter(lambda: os.read(self.descriptor, 65536), b"")

    def read_until(self, text):
        assert any(text.encode() in seen for seen in accumulate(self.chunks())), f"it ended without showing {text!r}"


@contextmanager
def terminal(*arguments, env=None):
    """The installed command, running with a pseudo-terminal as its output."""
    if sys.platform == "win32":
        pytest.skip("needs a pseudo-terminal")
    ours, theirs = os.openpty()
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "100"} | (env or {})
    environment.pop("NO_COLOR", None)
    with subprocess.Popen([COLLAB, *arguments], stdout=theirs, env=environment) as process:
        os.close(theirs)
        try:
            yield Screen(process, ours)
        finally:
            process.kill()
            os.close(ours)


def on_a_terminal(*arguments):
    """All that a command draws, once it has succeeded."""
    with terminal(*arguments) as screen:
        shown = b"".join(screen.chunks()).decode()
        assert screen.process.wait() == 0, shown
    return shown


def git(folder, *arguments, check=True):
    done = subprocess.run(["git", *map(str, arguments)], cwd=folder, capture_output=True, encoding="utf-8")
    assert not check or done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()


class Agent:
    """An MCP client. `await agent.next()` gives a tool's reply; `await agent.refusal("claim", id=...)` its error."""

    def __init__(self, client):
        self.client = client

    async def call(self, tool, /, **arguments):
        result = await self.client.call_tool(tool, arguments)
        (content,) = result.content
        return bool(result.is_error), content.text

    async def refusal(self, tool, /, **arguments):
        failed, text = await self.call(tool, **arguments)
        assert failed, text
        return text

    def __getattr__(self, tool):
        async def reply(**arguments):
            failed, text = await self.call(tool, **arguments)
            assert not failed, text
            return text

        return reply


@asynccontextmanager
async def connect(path, name=None, toolset=None, host=None, **options):
    """The SDK's client on a server in this process. `mode="legacy"` speaks the handshake protocol."""
    from mcp import Client

    from collab.mcp_server.host import Host
    from collab.mcp_server.server import build_server
    from collab.mcp_server.tools import TOOLSET

    host = host or Host(str(path), name)
    try:
        async with Client(build_server(toolset or TOOLSET, host), **options) as client:
            yield Agent(client)
    finally:
        host.close()


@asynccontextmanager
async def spawn_server(path, *arguments, env=None, **options):
    """The SDK's client on the installed `collab-mcp`, over stdio. It takes a second to start."""
    from mcp import Client, StdioServerParameters

    arguments = ["--file", str(path), *arguments]
    server = StdioServerParameters(command=COLLAB_MCP, args=arguments, env=os.environ | (env or {}))
    async with Client(server, **options) as client:
        yield Agent(client)
