"""What happened in each run of the supervisor, kept in local state beside the agents' logs."""

import json
import shutil
import time
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Literal, NamedTuple

from collab.model.ledger import Ledger
from collab.store.files.lock import Release, acquire
from collab.store.local.run_logs import logs_folder, run_folders, still_needed
from collab.store.location import Location

KEPT_RUNS = 20

Kind = Literal["began", "note", "started", "passed", "failed", "postponed", "merged", "returned", "asked", "ended"]
State = Literal["finished", "needs_person", "limit", "interrupted"]


class RunEvent(NamedTuple):
    at: float
    kind: Kind
    text: str
    agent: str = ""
    task: str = ""
    log: str = ""
    seconds: float | None = None
    cost: float | None = None
    """In US dollars, as the client reports it."""
    tokens: int | None = None
    state: State | None = None
    """How the whole run ended, in its last event."""


class RunLog(NamedTuple):
    events: list[RunEvent]
    folder: Path
    live: bool = False

    @property
    def state(self) -> str:
        return (self.events and self.events[-1].state) or ("running" if self.live else "killed")

    @property
    def runs(self) -> int:
        return sum(event.kind == "started" for event in self.events)

    @property
    def cost(self) -> float | None:
        costs = [event.cost for event in self.events if event.cost is not None]
        return sum(costs) if costs else None

    @property
    def under_way(self) -> list[RunEvent]:
        """The `started` events of the runs that have not ended."""
        latest = {event.log: event for event in self.events if event.log}
        return [event for event in latest.values() if event.kind == "started"]


def home(location: Location) -> Path:
    return location.state / "runner"


def take_lock(location: Location) -> Release | None:
    """Take the lock that allows one supervisor per ledger. Returns None if another supervisor has it."""
    location.make_state()
    home(location).mkdir(exist_ok=True)
    for _ in range(5):  # `--status` holds it for an instant.
        if release := acquire(home(location) / "lock", 0):
            return release
        time.sleep(0.01)
    return None


def begin_run_log(location: Location, ledger: Ledger) -> RunLog:
    """Create a new run's folder, readable only by its owner. Delete old ones, unless open work needs their logs."""
    earlier = run_folders(location)
    old = earlier[: 1 - KEPT_RUNS]
    for folder in set(old) - still_needed(old, ledger):
        shutil.rmtree(folder, ignore_errors=True)
    number = int(earlier[-1].name.partition("-")[0]) + 1 if earlier else 1
    folder = logs_folder(location) / f"{number:06}-{datetime.now():%Y%m%d-%H%M}"
    folder.mkdir(mode=0o700, parents=True)
    return RunLog([], folder, live=True)


def record(log: RunLog, event: RunEvent) -> None:
    log.events.append(event)
    # A full disk must not keep the supervisor from ending its children.
    with suppress(OSError), (log.folder / "events.jsonl").open("a", encoding="utf-8") as file:
        file.write(json.dumps(event._asdict()) + "\n")


def last_run_log(location: Location) -> RunLog | None:
    """Read the log of the latest run, which may still be going on."""
    if not (files := sorted(logs_folder(location).glob("[0-9]*/events.jsonl"))):
        return None
    if release := acquire(home(location) / "lock", 0):
        release()
    events = []
    for line in files[-1].read_bytes().splitlines():
        with suppress(ValueError):  # The last line, if it is being written.
            events.append(RunEvent(**json.loads(line)))
    return RunLog(events, files[-1].parent, live=release is None)
