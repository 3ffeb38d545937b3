"""Child processes that can be ended with all that they started, even by a later run that did not start them."""

import contextlib
import os
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import psutil

# The child waits for one line before it becomes the command. A parent that dies before it has written
# down the child's identity never sends the line, so no process can exist that a later run cannot find.
# A helper then waits for the pipe to close, and so ends the command if the parent is killed.
_START_SCRIPT = 'read go || exit 1; exec 3<&0; ( (read gone <&3; kill 0) & ); exec "$@" < "$0" 3<&-'
_GRACE_SECONDS = 3
_NO_SUCH_COMMAND = (126, 127, 9009)
_CMD_BUILT_INS = frozenset(
    [
        "assoc",
        "break",
        "call",
        "cd",
        "chdir",
        "cls",
        "color",
        "copy",
        "date",
        "del",
        "dir",
        "echo",
        "endlocal",
        "erase",
        "exit",
        "for",
        "ftype",
        "goto",
        "if",
        "md",
        "mkdir",
        "mklink",
        "move",
        "path",
        "pause",
        "popd",
        "prompt",
        "pushd",
        "rd",
        "rem",
        "ren",
        "rename",
        "rmdir",
        "set",
        "setlocal",
        "shift",
        "start",
        "time",
        "title",
        "type",
        "ver",
        "verify",
        "vol",
    ]
)

_PausedChild = tuple[subprocess.Popen[bytes], Callable[[], object]]
"""A child that has done nothing yet, and the function that lets it begin."""


class ProcessIdentity(NamedTuple):
    """Tells a process from a later one that got the same process ID."""

    pid: int
    born: float
    """When it started."""
    folder: str


@contextlib.contextmanager
def running(
    command: str | list[str],
    *,
    folder: Path,
    environment: Mapping[str, str],
    stdin: Path | None,
    log: Path,
    record: Callable[[ProcessIdentity], None],
) -> Iterator[subprocess.Popen[bytes]]:
    """Run `command`, a line for the shell or a list of words, so that the terminal's Ctrl-C does not reach it.

    Its output is appended to `log`. `record` is called before the command does anything. When the block
    is left, the command and all that it started have ended.
    """
    with _start_paused(command, folder, environment, str(stdin or os.devnull), log) as (child, resume):
        record(ProcessIdentity(child.pid, psutil.Process(child.pid).create_time(), str(folder.resolve())))
        resume()
        yield child


if sys.platform == "win32":

    @contextlib.contextmanager
    def _start_paused(
        command: str | list[str], folder: Path, environment: Mapping[str, str], stdin_path: str, log: Path
    ) -> Iterator[_PausedChild]:
        from collab.clients.windows_job import SUSPENDED, confined

        with log.open("ab") as output, Path(stdin_path).open("rb") as prompt:
            child = subprocess.Popen(
                command,
                shell=isinstance(command, str),
                cwd=folder,
                env=environment,
                stdin=prompt,
                stdout=output,
                stderr=output,
                creationflags=subprocess.CREATE_NEW_PROCESS_GROUP | SUSPENDED,
            )
        try:
            with confined(child.pid):
                yield child, psutil.Process(child.pid).resume
        finally:
            child.kill()
            child.wait()

else:

    @contextlib.contextmanager
    def _start_paused(
        command: str | list[str], folder: Path, environment: Mapping[str, str], stdin_path: str, log: Path
    ) -> Iterator[_PausedChild]:
        words = ["/bin/sh", "-c", command] if isinstance(command, str) else command
        with log.open("ab") as output:
            child = subprocess.Popen(
                ["/bin/sh", "-c", _START_SCRIPT, stdin_path, *words],
                cwd=folder,
                env=environment,
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        gate = child.stdin
        assert gate
        try:
            yield child, lambda: os.write(gate.fileno(), b"\n")
        finally:
            end_tree(child.pid)
            gate.close()
            child.wait()


def could_not_start(command: str | list[str], exit_code: int, folder: Path, path: str) -> bool:
    """Whether the shell ended with this code because it found no program to run, in `folder` or on `path`."""
    if exit_code in _NO_SUCH_COMMAND:
        return True
    # cmd.exe exits with 1, as a failed test does.
    return sys.platform == "win32" and exit_code == 1 and isinstance(command, str) and cmd_lacks(command, folder, path)


def cmd_lacks(command: str, folder: Path, path: str) -> bool:
    """Whether a line for cmd.exe begins with the plain name of a program that is nowhere to be found."""
    first = re.match(r"\s*([\w-]+)(\.(?:exe|com|bat|cmd))?(?:\s|$)", command, re.IGNORECASE)
    if not first or first[1].lower() in _CMD_BUILT_INS:
        return False
    return not shutil.which(first[0].strip(), path=os.pathsep.join([str(folder), path]))


def end_tree(pid: int) -> None:
    """End a child of this process with all that it started, also if the child itself has ended."""
    _end(_with_descendants(pid) + _session_members(pid))


def end_orphan(identity: ProcessIdentity) -> bool:
    """End what is left of an earlier run's child, and nothing else. Returns whether anything was left."""
    tree = _with_descendants(identity.pid)
    with contextlib.suppress(psutil.Error):
        # The start time that the system reports shifts a little when the clock is set.
        if tree and abs(tree[0].create_time() - identity.born) > 2:
            return False
    session = _session_members(identity.pid)
    if not tree:
        # With the leader gone, only its folder shows that this session is still the same one.
        session = [process for process in session if _works_in(process, identity.folder)]
    return _end(tree + session)


def _works_in(process: psutil.Process, folder: str) -> bool:
    try:
        return Path(process.cwd()).is_relative_to(folder)
    except psutil.Error:
        return False


def _with_descendants(pid: int) -> list[psutil.Process]:
    try:
        process = psutil.Process(pid)
        return [process, *process.children(recursive=True)]
    except psutil.Error:
        return []


def _session_members(leader: int) -> list[psutil.Process]:
    """The other processes in the session of `leader`. Orphans get a new parent, but stay in their session."""
    members: list[psutil.Process] = []
    if sys.platform != "win32":
        for pid in psutil.pids():
            with contextlib.suppress(OSError, psutil.Error):
                if pid != leader and os.getsid(pid) == leader:
                    members += _with_descendants(pid)
    return members


def _end(processes: list[psutil.Process]) -> bool:
    """Terminate them, and kill those that remain. Returns whether any was alive. No exit status is collected."""
    alive = [process for process in dict.fromkeys(processes) if _is_alive(process)]
    found = bool(alive)
    for signal in (psutil.Process.terminate, psutil.Process.kill):
        # One that ignored the first signal may have started more.
        alive = list(dict.fromkeys(alive + [child for process in alive for child in _with_descendants(process.pid)]))
        for process in alive:
            with contextlib.suppress(psutil.Error):
                signal(process)
        deadline = time.monotonic() + _GRACE_SECONDS
        while (alive := list(filter(_is_alive, alive))) and time.monotonic() < deadline:
            time.sleep(0.002)
    return found


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
