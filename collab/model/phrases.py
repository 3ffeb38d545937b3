"""Small pieces of wording that messages share."""

from collections.abc import Sequence

from collab.errors import Invalid
from collab.format.record import Record
from collab.format.text import clean


def listed(records: Sequence[Record | str], most: int = 8) -> str:
    """IDs for a message, with a count of those that do not fit."""
    names = ", ".join(each if isinstance(each, str) else each.id for each in records[:most])
    return names if len(records) <= most else f"{names} and {len(records) - most:,} more"


def headline(text: str, width: int = 80) -> str:
    """The start of a text, as a title or a reminder."""
    line = text.strip().partition("\n")[0].strip()
    return line if len(line) <= width else line[: width - 1].rsplit(" ", 1)[0] + "…"


def required(text: str, what: str) -> str:
    if not (text := clean(text, f"the {what}")):
        raise Invalid("no-text", f"the {what} is empty", "say something")
    return text


def bullets(texts: str | Sequence[str]) -> list[str]:
    """The lines of a list. One string is one item."""
    return [f"- {text.strip()}" for text in ([texts] if isinstance(texts, str) else texts) if text.strip()]


def title_and_description(text: str) -> dict[str, str]:
    """The title and description of a record that is one text. The description has it whole, if it is long."""
    title = headline(text, 100)
    return {"title": title, "description": "" if title == text else text}


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"
