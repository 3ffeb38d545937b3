"""Reporting the events of a run, to its log and to the caller."""

import time
from collections.abc import Callable
from typing import Any

from collab.render.plain import one_line
from collab.runner import run_log
from collab.runner.jobs import Job
from collab.runner.run_log import Kind, RunEvent, RunLog


class Reporter:
    def __init__(self, log: RunLog, on_event: Callable[[RunEvent], None]) -> None:
        self._log = log
        self._on_event = on_event
        self._last_reason = ""

    def forget_last(self) -> None:
        """Let `say_once` report its last reason again, because work has gone on since."""
        self._last_reason = ""

    def say_once(self, text: str) -> None:
        """Report why the run is waiting, unless that is the reason that was reported last."""
        if text != self._last_reason:
            self._last_reason = text
            self.say("note", text)

    def say(self, kind: Kind, text: str, job: Job | None = None, **more: Any) -> None:
        if job:
            more |= {"agent": job.agent, "task": job.record.id, "log": str(job.log)}
        if job and job.ended and kind != "started":
            more |= {"seconds": job.ended - job.began, "cost": job.output.cost, "tokens": job.output.tokens}
        event = RunEvent(time.time(), kind, one_line(text), **more)
        run_log.record(self._log, event)
        self._on_event(event)
