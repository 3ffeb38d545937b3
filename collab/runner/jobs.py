"""The base class for slow work on a thread of its own: an agent's run, or a merge. Jobs never write the ledger."""

import json
import os
import subprocess
import sysconfig
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from collab.api.identity import SHELL_MARKS
from collab.clients import processes
from collab.clients.output import ClientOutput
from collab.errors import CollabError
from collab.format.record import Record
from collab.git.command import git_environment
from collab.render.plain import one_line
from collab.runner.branches import Branches
from collab.runner.options import RunSettings

MAX_LOG_BYTES = 256 << 20


class JobContext(NamedTuple):
    """What all jobs of one supervisor share."""

    ledger: Path
    repository: Branches | None
    options: RunSettings
    logs: Path
    markers: Path
    """The folder with a `Marker` for each job whose result is not yet recorded."""


class Marker(NamedTuple):
    """A note on disk of a running job, so that a later supervisor can clean up if this one is killed."""

    task: str
    agent: str = ""
    process: processes.ProcessIdentity | None = None

    def write(self, path: Path) -> None:
        draft = path.with_suffix(".new")
        draft.write_text(json.dumps(self), encoding="utf-8")
        draft.replace(path)

    @classmethod
    def read(cls, path: Path) -> "Marker":
        task, agent, process = json.loads(path.read_bytes())
        return cls(task, agent, process and processes.ProcessIdentity(*process))


def duration(seconds: float) -> str:
    if seconds < 10:
        return f"{round(seconds, 1):g} s"
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60} h {minutes % 60} min"
    return f"{minutes} min {rest} s" if minutes else f"{rest} s"


class Job(ABC):
    """Work on a thread of its own. Once the thread has ended, `failure` says what went wrong, if anything.

    `failure` is in Collab's own words, so it may go into the ledger. What a program printed is in `output`.
    """

    def __init__(self, context: JobContext, record: Record, name: str, agent: str = "") -> None:
        self.context, self.record, self.agent = context, record, agent
        self.log = context.logs / f"{name}.log"
        self.marker = context.markers / f"{name}.json"
        self.output = ClientOutput(self.log, _private_text(context))
        self.began = time.time()
        self.ended: float | None = None
        self.failure = ""
        self.error = ""
        """The message of an error that cut the job short. It may quote git."""
        self.stopped = ""
        """Why the supervisor cut the job short."""
        self.cannot_start = False
        """The shell could not find or run the latest command."""
        self._wake = threading.Event()

    def start(self, on_end: Callable[[], None]) -> None:
        def run() -> None:
            try:
                self._work()
            except (CollabError, OSError) as error:
                self.failure = "git or the file system reported an error"
                self.error = self.output.concealed(one_line(str(error), 600))
                self._log_text("Collab", str(error))
            except Exception as error:
                self.failure = f"Collab itself failed ({type(error).__name__})"
                self._log_text("Collab", repr(error))
                raise
            finally:
                self.ended = time.time()
                on_end()

        self._thread = threading.Thread(target=run, name=self.log.stem)
        self._thread.start()

    def stop(self, why: str) -> None:
        self.stopped = self.stopped or why
        self._wake.set()

    def join(self) -> None:
        self._thread.join()

    @abstractmethod
    def _work(self) -> None: ...

    def _log_text(self, source: str, text: str) -> None:
        """Append text that no child process printed to the log, such as a message from git."""
        with suppress(OSError):
            self.output.read(ended=True)
            self.output.begin(source)
            with self.log.open("a", encoding="utf-8", errors="replace") as log:
                log.write(f"{text}\n")
            self.output.read(ended=True)

    def _execute(
        self, command: str | list[str], folder: Path, variables: Mapping[str, str], stdin: Path | None = None
    ) -> int | str:
        """Run a command and end any process that it leaves behind. Returns its exit code, or why it has none."""
        if self.stopped:
            return "was not started"
        environment = _environment(folder, variables)
        with processes.running(
            command,
            folder=folder,
            environment=environment,
            stdin=stdin,
            log=self.log,
            record=lambda process: Marker(self.record.id, self.agent, process).write(self.marker),
        ) as child:
            threading.Thread(target=self._await, args=(child,), daemon=True).start()
            end = self._watch(child)
        self.output.read(ended=True)
        self.cannot_start = isinstance(end, int) and processes.could_not_start(
            command, end, folder, environment["PATH"]
        )
        return end

    def _await(self, child: subprocess.Popen[bytes]) -> None:
        child.wait()
        self._wake.set()

    def _watch(self, child: subprocess.Popen[bytes]) -> int | str:
        limit = self.context.options.timeout
        deadline = time.monotonic() + limit
        while child.returncode is None:
            if self.stopped:
                return "was stopped"
            if (left := deadline - time.monotonic()) <= 0:
                return f"timed out after {duration(limit)}"
            if self.log.stat().st_size > MAX_LOG_BYTES:
                return f"printed more than {MAX_LOG_BYTES >> 20} MB"
            self.output.read()
            self._wake.wait(min(left, 1))
            self._wake.clear()
        return child.returncode

    def _step(self, option: str, command: str | None, folder: Path) -> str:
        """Run the command of --prepare or --check, without access to the ledger. Returns how it failed, if it did."""
        if not command:
            return ""
        variables = {"COLLAB_TASK": self.record.id, "COLLAB_PROJECT": str(self.context.ledger.parent)}
        self.output.begin(self.output.concealed(f"{option} `{one_line(command, 200)}`"))
        how = how_it_failed(self._execute(command, folder, variables))
        return how and f"{option} {how}"


def how_it_failed(end: int | str) -> str:
    """Describe how a command ended, or return an empty string if it succeeded."""
    if isinstance(end, str):
        return end
    if end < 0:
        return f"was killed by signal {-end}"
    return f"exited with code {end}" if end else ""


def _environment(folder: Path, variables: Mapping[str, str]) -> dict[str, str]:
    own = ("COLLAB_AGENT", "COLLAB_FILE", "COLLAB_TASK", "COLLAB_WORK", *SHELL_MARKS)
    inherited = {name: value for name, value in git_environment().items() if name not in own}
    path = os.pathsep.join([inherited.get("PATH", os.defpath), sysconfig.get_path("scripts")])
    return {**inherited, "PATH": path, "PWD": str(folder), **variables}


def _private_text(context: JobContext) -> dict[str, str]:
    """Map the secrets and local paths in a log to their replacements, so that no agent quotes them in a note."""
    words = ("KEY", "TOKEN", "SECRET", "PASS", "CREDENTIAL")
    secrets = {
        value: f"${name}"
        for name, value in os.environ.items()
        if len(value) >= 8 and any(word in name.upper() for word in words)
    }
    return secrets | {f"{context.ledger.parent}{os.sep}": "", f"{Path.home()}{os.sep}": f"~{os.sep}"}
