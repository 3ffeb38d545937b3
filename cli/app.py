"""The command line: finding a command, the options that all share, and turning errors into exit codes."""

import keyword
import re
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from typing import Annotated, Any

import typer
from typer._click import Command, Context, Parameter
from typer._click.exceptions import NoArgsIsHelpError, UsageError
from typer.core import TyperGroup, TyperOption

import collab
from collab.errors import CollabError

from . import output
from .invocation import REFUSED, USAGE, current, open_project

PANELS = {
    title: names.split()
    for title, names in {
        "Start": "init import setup run board",
        "Tasks": "status add list show search next claim comment done release edit reopen delete",
        "Team": "inbox review ask answer handover broadcast approvals approve reject remember ticket agent team",
        "Missions and plans": "start mission plan report graph pause resume",
        "History and git": "log watch diff undo restore redact sync resolve move archive archived export",
        "Beyond one machine": "share token",
        "Checks": "validate repair doctor",
    }.items()
}
HIDDEN = ("hook", "merge-driver")
"""Commands that other programs run."""
_COMMITTING = (
    *("add", "next", "claim", "release", "done", "comment", "edit", "reopen", "delete", "agent", "team"),
    *("review", "ask", "answer", "handover", "broadcast", "approve", "reject", "remember", "ticket"),
    *("start", "mission", "plan", "import", "archive", "repair", "undo"),
)
"""Commands that take `--commit`."""


class _Commands(TyperGroup):
    """The group of all commands. It imports only the one that is run, which halves the time to start."""

    def list_commands(self, ctx: Context) -> list[str]:
        return [name for names in PANELS.values() for name in names]

    def get_command(self, ctx: Context, cmd_name: str) -> Command | None:
        panel = next((title for title, names in PANELS.items() if cmd_name in names), None)
        if panel is None and cmd_name not in HIDDEN:
            return None
        module_name = f"{cmd_name}_" if keyword.iskeyword(cmd_name) else cmd_name.replace("-", "_")
        name = f"{__package__}.commands.{module_name}"
        try:
            module = import_module(name)
        except ModuleNotFoundError as error:
            if error.name != name:
                raise
            return None
        wrapper = typer.Typer(add_completion=False, rich_markup_mode="markdown")
        if hasattr(module, "app"):
            wrapper.add_typer(module.app, name=cmd_name, rich_help_panel=panel, no_args_is_help=True)
        else:
            wrapper.command(cmd_name, rich_help_panel=panel)(module.command)
        command = typer.main.get_group(wrapper).commands[cmd_name]
        # The list of commands is long enough with one sentence for each.
        command.short_help = re.split(r"(?<=\.)\s", command.help or "", maxsplit=1)[0]
        return _with_shared_options(command, cmd_name in _COMMITTING)

    def resolve_command(self, ctx: Context, args: list[str]) -> tuple[str | None, Command | None, list[str]]:
        if args[0] not in (*self.list_commands(ctx), *HIDDEN) and not ctx.resilient_parsing:
            from difflib import get_close_matches

            close = get_close_matches(args[0], self.list_commands(ctx), 1)
            ctx.fail(f"No such command {args[0]!r}." + (f" Did you mean {close[0]!r}?" if close else ""))
        current.verb = args[0]
        return super().resolve_command(ctx, args)


def _store_shared_option(_: Context, parameter: Parameter, value: Any) -> None:
    if value:
        setattr(current, str(parameter.name), value)


def _shared_options(committing: bool = False) -> list[Parameter]:
    def option(*declarations: str, **details: Any) -> TyperOption:
        return TyperOption(
            param_decls=list(declarations),
            callback=_store_shared_option,
            expose_value=False,
            rich_help_panel="Shared options",
            **details,
        )

    options: list[Parameter] = [
        option(
            "--file",
            "file",
            metavar="PATH",
            help="The ledger. Default: COLLAB_FILE, else the nearest COLLAB.md upward.",
        ),
        option("--as", "agent_name", metavar="@NAME", help="Who is acting. Default: COLLAB_AGENT, else git's user."),
        option("--json", "json", is_flag=True, default=False, help="Answer in JSON."),
        option("--no-color", "plain", is_flag=True, default=False, hidden=True),
    ]
    if committing:
        help = "Commit the ledger alone afterwards."
        options.append(option("--commit/--no-commit", "commit", is_flag=True, default=False, help=help))
    return options


def _with_shared_options(command: Command, committing: bool) -> Command:
    if isinstance(command, TyperGroup):
        for each in command.commands.values():
            _with_shared_options(each, committing)
    else:
        for parameter in command.params:
            if isinstance(parameter, TyperOption) and not parameter.is_flag and not parameter.metavar:
                parameter.metavar = str(parameter.name).rpartition("_")[2].upper()
        own = {flag for parameter in command.params for flag in parameter.opts}
        command.params += [option for option in _shared_options(committing) if option.opts[0] not in own]
    return command


def _version(asked: bool) -> None:
    if asked:
        output.text(f"collab {collab.__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", "-V", callback=_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Run a project with coding agents from one readable file, COLLAB.md.

    Exit codes: 0 done, 1 refused or invalid, 2 usage, 3 nothing to do, 4 a person is needed.
    """


def build() -> Command:
    app = typer.Typer(
        cls=_Commands,
        no_args_is_help=True,
        rich_markup_mode="markdown",
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_root)
    root = typer.main.get_command(app)
    root.params += _shared_options()
    return root


def run(arguments: Sequence[str]) -> int:
    """Run one command line, and return its exit code."""
    current.reset()
    try:
        code = build().main(list(arguments), "collab", standalone_mode=False)
        if current.commit and not code:
            _commit()
    except CollabError as error:
        output.error(error)
        with suppress(CollabError):  # The caller's name may be the cause.
            output.tell_news()
        return REFUSED
    except NoArgsIsHelpError:
        return USAGE
    except UsageError as error:
        current.json = current.json or "--json" in arguments
        usage = CollabError(
            "usage", error.format_message(), f"see `{error.ctx.command_path if error.ctx else 'collab'} --help`"
        )
        current.note_usage_error(usage)
        output.error(usage)
        return USAGE
    except typer.Abort:
        return REFUSED
    return code if isinstance(code, int) else 0


def _commit() -> None:
    try:
        commit = (current.project or open_project()).commit()
    except CollabError as error:
        # The answer has been printed, and a second JSON value would break whatever reads it.
        current.json = False
        raise CollabError(
            error.code, f"the ledger was written, but not committed: {error.message}", error.hint
        ) from error
    if commit and not current.json:
        output.text(f"Committed as {commit.id[:8]}.")
