"""Arguments and options that several commands take."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

import typer

from collab.errors import CollabError, Invalid
from collab.project import Project
from collab.render.plain import one_line


def complete_id(incomplete: str) -> list[tuple[str, str]]:
    try:
        records = Project().ledger().records.values()
    except CollabError:
        return []
    found = sorted(
        (each for each in records if each.id.upper().startswith(incomplete.upper())), key=lambda each: each.finished
    )
    # A shell would interpret quotes, dollars and backticks in a description.
    harmless = str.maketrans(dict.fromkeys("\"'`$\\", " "))
    return [(each.id, one_line(each.title, 60).translate(harmless)) for each in found[:200]]


def complete_name(incomplete: str) -> list[str]:
    try:
        return [name for name in Project().ledger().agents if name.startswith("@" + incomplete.removeprefix("@"))]
    except CollabError:
        return []


Id = Annotated[str, typer.Argument(metavar="ID", help="Such as TASK-002, or just 2.", autocompletion=complete_id)]
OptionalId = Annotated[
    str | None, typer.Argument(metavar="[ID]", help="Such as TASK-002, or just 2.", autocompletion=complete_id)
]
Who = Annotated[
    str | None, typer.Argument(metavar="[@NAME]", help="Who is acting, if not you.", autocompletion=complete_name)
]
Note = Annotated[
    str | None, typer.Option("--note", "-n", metavar="TEXT", help="A note for the history; - reads standard input.")
]
NoteFile = Annotated[Path | None, typer.Option(metavar="PATH", help="Read the note from a file.")]
Description = Annotated[
    str | None, typer.Option("--description", "-d", metavar="TEXT", help="Markdown; - reads standard input.")
]
DescriptionFile = Annotated[Path | None, typer.Option(metavar="PATH", help="Read the description from a file.")]
Force = Annotated[
    bool, typer.Option("--force", "-f", help="As a person, override a holder or a dependency. It is logged.")
]
LeaseSeconds = Annotated[
    int | None, typer.Option("--lease", metavar="SECONDS", help="How long a bot's claim lasts without a call.")
]
Check = Annotated[
    list[str] | None, typer.Option("--check", metavar="N", help="Tick criteria: by number, by text, or all.")
]

Priority = Annotated[
    str | None, typer.Option("--priority", "-p", help="urgent, high, medium, low or lowest; or 1 to 5.")
]
Tags = Annotated[list[str] | None, typer.Option("--tags", "--tag", "-t", metavar="A,B", help="Tags.")]
Text = Annotated[str | None, typer.Argument(metavar="TEXT", help="Markdown; - reads standard input.")]
TextFile = Annotated[Path | None, typer.Option(metavar="PATH", help="Read the text from a file.")]
By = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="The person who decides. Default: git's user.", autocompletion=complete_name),
]


def is_name(text: str) -> bool:
    return text.startswith("@") and len(text.split()) == 1


def id_and_agent(id: str | None, agent: str | None) -> tuple[str | None, str | None]:
    """Where the ID may be left out, `collab done @claude` names the agent."""
    return (agent, id) if id and id.startswith("@") else (id, agent)


def joined(values: Iterable[str] | None) -> str | None:
    """Join the values of a repeated option with commas. Returns None if the option was not given."""
    return None if values is None else ",".join(values)


def long_text(text: str | None, path: Path | None = None) -> str | None:
    """The text as given, from standard input if it is `-`, or from a file."""
    if text is not None and path is not None:
        raise typer.BadParameter("give the text or a file, not both")
    if path is None and text != "-":
        return text
    from collab.schema import MAX_LEDGER_BYTES

    source = "standard input" if path in (None, Path("-")) else str(path)
    try:
        if path is None or path == Path("-"):
            data = sys.stdin.buffer.read(MAX_LEDGER_BYTES + 1)
        else:
            with path.open("rb") as file:
                data = file.read(MAX_LEDGER_BYTES + 1)
        if len(data) > MAX_LEDGER_BYTES:
            raise Invalid("too-large", f"{source} is larger than 64 MB", "give less")
        return data.decode("utf-8-sig")
    except OSError as error:
        raise Invalid("bad-file", f"cannot read {source}: {error.strerror}", "check the path") from None
    except UnicodeDecodeError:
        raise Invalid("not-utf8", f"{source} is not UTF-8", "save it with the encoding UTF-8") from None


def note_text(note: str | None, path: Path | None = None) -> str:
    return long_text(note, path) or ""


def required_text(text: str | None, path: Path | None) -> str:
    """The text of a command that cannot do without one."""
    found = long_text(text, path)
    if found is None:
        raise typer.BadParameter("give the text, or --text-file")
    return found


def given(**values: object) -> dict[str, Any]:
    """The values of the options that were used."""
    return {name: value for name, value in values.items() if value is not None}
