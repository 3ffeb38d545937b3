"""Loosely typed values, as other tools write them, turned into text, lists and times."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any
from unicodedata import normalize

from collab.errors import Invalid

_DATE_FORMATS = (
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y"),
    *("%b %d %Y", "%B %d %Y", "%d %b %Y", "%d %B %Y", "%d/%b/%y", "%d/%b/%Y", "%d-%b-%y", "%d-%b-%Y"),
)
_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.? ", re.I)
_TIME_OF_DAY = re.compile(
    r"[ T](?:at )?(\d{1,2}):(\d\d)(?::(\d\d)(?:\.\d+)?)? ?([ap]m)?"
    r" ?(?:GMT|UTC|Z)?([+-]\d\d:?\d\d)?(?: \(.*\))?$",
    re.I,
)


def unreadable(where: str, cause: str, hint: str = "fix it there, then import again") -> Invalid:
    return Invalid("unreadable-source", f"{where}: {cause}", hint)


@lru_cache(maxsize=1024)
def label(key: str) -> str:
    """`testStrategy`, `test_strategy` and `Test Strategy:` are all "test strategy"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", normalize("NFKC", key))
    return " ".join(re.sub(r"[\W_]+", " ", spaced).lower().split()) or "other"


def as_text(value: object) -> str:
    """Any value as readable text: short lists on one line, nested values as a Markdown list."""
    if isinstance(value, str):
        return value.replace("\r\n", "\n").replace("\r", "\n").strip()
    if value is None:
        return ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, Mapping):
        texts = ((key, as_text(inner)) for key, inner in value.items())
        parts = [f"{key}:\n{text}" if "\n" in text else f"{key}: {text}" for key, text in texts if text]
    elif isinstance(value, list):
        parts = [text for text in map(as_text, value) if text]
    else:
        return str(value)
    if sum(map(len, parts)) < 100 and not any("\n" in part or "," in part for part in parts):
        return ", ".join(parts)
    return bullets(parts)


def bullets(parts: list[str]) -> str:
    return "\n".join("- " + part.replace("\n", "\n  ") for part in parts)


def as_list(value: object) -> list[Any]:
    """A list as it is, nothing as an empty one, and anything else as a list of one."""
    if isinstance(value, list):
        return value
    return [] if value in (None, "") else [value]


def as_words(value: object) -> list[str]:
    """The entries of a list, or of a text in which they are separated by commas, semicolons or lines."""
    parts = (part.strip() for entry in as_list(value) for part in re.split(r"[,;\n]", as_text(entry)))
    return [part for part in parts if part]


def as_record(value: object, where: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise unreadable(where, f"expected a record with named fields, found {as_text(value)[:40]!r}")
    return value


def as_records(value: object, where: str) -> list[dict[str, Any]]:
    return [as_record(entry, where) for entry in as_list(value)]


def as_written_time(value: object) -> datetime | None:
    """A moment in the zone it was written in, or None if the text does not name exactly one."""
    text = as_text(value)
    if not 6 <= len(text) <= 100:
        return None
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        text = normalize("NFKC", text)
    text = _WEEKDAY.sub("", " ".join(re.sub(r",|(?<=\d)(st|nd|rd|th)\b", " ", text).split()))
    clock = _TIME_OF_DAY.search(text)
    day = _day(text[: clock.start()] if clock else text)
    if not day or not clock:
        return day
    hour, minute, second, am_pm, zone = clock.groups(default="")
    hours = int(hour) % 12 + 12 * (am_pm.lower() == "pm") if am_pm else int(hour)
    try:
        return datetime.fromisoformat(f"{day.date()}T{hours:02}:{minute}:{second or '00'}{zone}")
    except ValueError:
        return None


@lru_cache(maxsize=4096)
def _day(text: str) -> datetime | None:
    """Parse a date. Returns None unless all the formats that fit give the same date."""
    readings = set()
    for pattern in _DATE_FORMATS:
        with suppress(ValueError):
            readings.add(datetime.strptime(text, pattern))
    return readings.pop() if len(readings) == 1 else None


def as_hours(text: str) -> str:
    """A spreadsheet's `1:30` and `1.5E+00` as plain hours; anything else is left to the ledger to read."""
    text = normalize("NFKC", text)
    if clock := re.fullmatch(r"(\d{1,6}):([0-5]\d)(?::00)?", text):
        return f"{int(clock[1]) * 60 + int(clock[2])}m"
    return f"{float(text):.4f}" if re.fullmatch(r"\d+\.?\d*[eE][+-]?\d\d?|\d*\.\d+", text) else text


def as_time(value: object) -> datetime | None:
    """A moment in UTC, to the second. A time without a zone counts as UTC."""
    moment = as_written_time(value)
    # Go and .NET write the year 1 for "never".
    if moment is None or not 1970 <= moment.year < 9999:
        return None
    return (moment.astimezone(UTC) if moment.tzinfo else moment).replace(microsecond=0, tzinfo=UTC)
