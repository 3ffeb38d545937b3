"""`collab run`."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

from collab import schema

from .. import options as o
from ..invocation import NEEDS_PERSON, NOTHING_TO_DO, open_project

INTERRUPTED = 130

_LIMITS = "Limits"


def _seconds(text: str) -> float:
    try:
        if (seconds := schema.seconds(text)) > 0:
            return seconds
    except ValueError:
        pass
    raise typer.BadParameter(f"{text!r} is not a length of time such as 90s, 30m or 8h")


def _time(*flags: str, help: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(
        *flags, parser=_seconds, metavar="TIME", help=help, rich_help_panel=_LIMITS
    )
    return option


def _count(help: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(min=1, metavar="N", help=help, rich_help_panel=_LIMITS)
    return option


def command(
    agents: Annotated[
        list[str] | None,
        typer.Option(
            "--agent",
            "-a",
            metavar="@NAME[=COMMAND]",
            help="An agent, and its client (claude, codex, gemini, opencode) or any command. Default: those set up.",
        ),
    ] = None,
    prepare: Annotated[str | None, typer.Option(metavar="COMMAND", help="Sets up each worktree.")] = None,
    check: Annotated[str | None, typer.Option(metavar="COMMAND", help="Must pass on the result of a merge.")] = None,
    allow: Annotated[
        list[str] | None,
        typer.Option(metavar="COMMAND", help="Let clients run commands with this prefix; '*' for any."),
    ] = None,
    watch: Annotated[bool, typer.Option("--watch", help="Keep running, and wait for new work.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show what would start, and change nothing.")] = False,
    status: Annotated[bool, typer.Option("--status", help="Tell what the latest run did, or is doing.")] = False,
    save: Annotated[bool, typer.Option("--save", help="Save these options as defaults, and start nothing.")] = False,
    parallel: Annotated[int | None, _count("How many runs at a time. Default: one for each agent.")] = None,
    max_iterations: Annotated[int | None, _count("How many runs in all. Default: 500.")] = None,
    attempts: Annotated[int | None, _count("Failures before a task is blocked. Default: 3.")] = None,
    timeout: Annotated[float | None, _time("--timeout", help="The limit for one run or check. Default: 1h.")] = None,
    max_time: Annotated[float | None, _time("--max-time", help="The limit for everything, such as 8h.")] = None,
    backoff: Annotated[
        float | None, _time("--backoff", help="The first wait after a rate limit. Default: 15s.")
    ] = None,
) -> None:
    """Start agents whenever there is work for them. Exits 0 when it is finished, and 4 when a person is needed.

    In a git repository each task gets a branch and a worktree, and finished work is merged into
    `collab/integration`. Your own branch is never touched, and nothing is pushed.
    """
    from collab import Runner

    from .. import run_view

    given = o.given(
        agents=agents,
        prepare=prepare,
        check=check,
        allow=allow,
        parallel=parallel,
        max_iterations=max_iterations,
        attempts=attempts,
        timeout=timeout,
        max_time=max_time,
        backoff=backoff,
    )
    runner = Runner(open_project(), watch=watch, **given)
    if status:
        run_view.show_run_log(latest := runner.last_log())
        raise typer.Exit(0 if latest else NOTHING_TO_DO)
    if dry_run:
        run_view.show_preview(runner.preview())
        return
    if save:
        runner.save_options()
        run_view.show_saved(given)
        return
    with run_view.LiveDisplay() as display, _on_signals(runner.interrupt):
        ended = runner.run(display.print_event, display.show_activities)
    run_view.show_end(ended)
    raise typer.Exit({"finished": 0, "interrupted": INTERRUPTED}.get(ended.state, NEEDS_PERSON))


@contextmanager
def _on_signals(stop: Callable[[], None]) -> Iterator[None]:
    known = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)]
    # `nohup` has asked that a closed terminal be ignored.
    numbers = [each for each in known if each.name != "SIGHUP" or signal.getsignal(each) != signal.SIG_IGN]
    earlier = {number: signal.signal(number, lambda *_: stop()) for number in numbers}
    try:
        yield
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
