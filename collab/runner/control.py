"""`Runner`, the public class with which a program does what `collab run` does."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypedDict, Unpack

from collab.format.record import Record
from collab.project import Project
from collab.runner import startup
from collab.runner.activity import Activity
from collab.runner.options import RunSettings, save_options, saved_options
from collab.runner.run_log import RunEvent, RunLog, last_run_log
from collab.runner.supervisor import Supervisor


class RunOptions(TypedDict, total=False):
    """The options of `collab run`. Times are in seconds."""

    agents: Sequence[str]
    prepare: str
    check: str
    allow: Sequence[str]
    parallel: int
    max_iterations: int
    attempts: int
    timeout: float
    max_time: float
    backoff: float


class RunPreview(NamedTuple):
    """What a run would begin with."""

    starts: list[startup.Start]
    """For each agent, its command and the work that it would get."""
    merges: list[Record]
    options: RunSettings


class Runner:
    """Starts agents whenever there is work for them."""

    def __init__(self, project: Project, *, watch: bool = False, **options: Unpack[RunOptions]) -> None:
        """Prepare a run. The `options` override the saved ones. With `watch`, the run waits for new work."""
        self._project = project
        self._watch = watch
        self._given = options
        self._supervisor: Supervisor | None = None
        self._interrupted = False

    def run(
        self,
        on_event: Callable[[RunEvent], None] = lambda _: None,
        on_activity: Callable[[Sequence[Activity]], None] | None = None,
    ) -> RunLog:
        """Supervise the agents until the work is finished, needs a person, or meets a limit.

        `on_event` is called with each event, and `on_activity` about once a second with what the agents are doing.
        """
        self._supervisor = Supervisor(self._project, self._options(), on_event, on_activity)
        if self._interrupted:
            self._supervisor.interrupt()
        return self._supervisor.run()

    def interrupt(self) -> None:
        """End the agents, release their work, and return from `run`. Safe in a signal handler or another thread."""
        self._interrupted = True
        if self._supervisor:
            self._supervisor.interrupt()

    def preview(self) -> RunPreview:
        """What `run` would start and merge. It changes nothing."""
        options = self._options()
        starts, merges = startup.preview(self._project, options)
        return RunPreview(starts, merges, options)

    def save_options(self) -> None:
        """Save the given options as this clone's defaults, replacing those saved before."""
        save_options(self._project.location, self._given)

    def last_log(self) -> RunLog | None:
        """What the latest run in this clone did, or is doing."""
        return last_run_log(self._project.location)

    def _options(self) -> RunSettings:
        return saved_options(self._project.location)._replace(**self._given, watch=self._watch)
