"""Writing answers: JSON if asked for, colour and tables on a terminal, plain and uncut in a pipe."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from collab import Ledger, Outcome, Record
from collab.errors import CollabError
from collab.project import Project
from collab.render.outcomes import error_text, outcome_text
from collab.render.plain import indented
from collab.render.records import line

from .invocation import current


def on_terminal() -> bool:
    return sys.stdout.isatty() and not current.json and os.environ.get("TERM") != "dumb"


def text(message: str) -> None:
    """Print a message. Any user's text in it must already have been made safe."""
    if message:
        sys.stdout.write(message + "\n")


def json(value: Any) -> None:
    from json import dumps

    # ASCII, so that no control character of a user's text reaches a terminal.
    if sys.stdout.isatty():
        text(dumps(list(value) if isinstance(value, Iterator) else value, indent=2))
    elif isinstance(value, Iterator):  # A long list is not held whole.
        sys.stdout.write("[")
        sys.stdout.writelines(", " * bool(number) + dumps(item) for number, item in enumerate(value))
        text("]")
    else:
        text(dumps(value))


def answer(data: Callable[[], Any], plain: Callable[[], str], rich: Callable[[], None] | None = None) -> None:
    """Give an answer in the one form that is wanted, and then any news for the caller."""
    reply = ""
    if current.json:
        json(data())
    elif rich and on_terminal():
        rich()
    else:
        text(reply := plain())
    tell_news(reply)


def tell_news(reply: str = "") -> None:
    """Print the caller's news to standard error, so that it never spoils what a script reads."""
    for item in current.project.news(reply=reply) if current.project else ():
        sys.stdout.flush()
        sys.stderr.write(f"news: {indented(item)}\n")


def point_to_unlisted(project: Project) -> None:
    """Name the lines that were typed as tasks, but are in no list. Like news, that goes to standard error."""
    for sentence in project.unlisted():
        sys.stdout.flush()
        sys.stderr.write(f"warning: {indented(sentence)}\n")


def outcome(result: Outcome, *, batch: bool = False) -> None:
    """Print what a verb did. In JSON that is its record, or with `batch` the array of its records."""

    def data() -> Any:
        from collab.render.data import outcome_json, record_json

        return [record_json(result.ledger, each) for each in result.records] if batch else outcome_json(result)

    answer(data, lambda: outcome_text(result))


def records(ledger: Ledger, found: Sequence[Record], *, fold: bool = False, empty: str = "Nothing matches.") -> None:
    """Print a list of records. With `fold`, a terminal shows only a count of the finished ones."""

    def data() -> Any:
        from collab.render.data import record_json

        return (record_json(ledger, each) for each in found)

    def table() -> None:
        from .tables import print_records

        print_records(ledger, found, fold, empty)

    answer(data, lambda: "\n".join([line(ledger, each) for each in found]), table)
    if not found and not current.json and not on_terminal():
        sys.stderr.write(f"{empty}\n")


def error(failure: CollabError) -> None:
    if current.json:
        json(failure.to_json())
    else:
        sys.stderr.write(error_text(failure) + "\n")
