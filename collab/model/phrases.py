"""Helpers for wording messages and short texts."""

from collections.abc import Sequence

from collab.errors import Invalid
from collab.format.record import Record
from collab.format.text import clean


def listed(records: Sequence[Record | str], most: int = 8) -> str:
    """Return up to `most` IDs, separated by commas, and a count of the rest."""
    names = ", ".join(each if isinstance(each, str) else each.id for each in records[:most])
    return names if len(records) <= most else f"{names} and {len(records) - most:,} more"


def headline(text: str, width: int = 80) -> str:
    """Return the first line of a text, shortened at a word boundary to fit `width`."""
    line = text.strip().partition("\n")[0].strip()
    return line if len(line) <= width else line[: width - 1].rsplit(" ", 1)[0] + "…"


def required(text: str, what: str) -> str:
    """Return the cleaned text. Raises Invalid if it is empty."""
    if not (text := clean(text, f"the {what}")):
        raise Invalid("no-text", f"the {what} is empty", "say something")
    return text


def bullets(texts: str | Sequence[str]) -> list[str]:
    """Return the lines of a Markdown list. A single string is one item."""
    items = [texts] if isinstance(texts, str) else texts
    return [f"- {item.strip()}" for item in items if item.strip()]


def title_and_description(text: str) -> dict[str, str]:
    """Split one text into a title and a description. If it does not fit the title, the description has all of it."""
    title = headline(text, 100)
    return {"title": title, "description": "" if title == text else text}


def counted(number: int, noun: str) -> str:
    """Return a number with its noun: `1 task`, `1,200 tasks`."""
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"
