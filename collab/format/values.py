"""The types of field values: how each is read as people type it, and how it is written."""

import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from datetime import UTC, date, datetime
from typing import Any, NamedTuple

from collab.format.ids import is_id
from collab.format.text import LITERAL, clean, escape_item, escape_line, reference, unescape

NAME_PATTERN = r"\w(?:[\w.-]{0,62}\w)?"

_NAME = re.compile(NAME_PATTERN)
_QUOTED_LIST = r"""\s*\[\s*["']"""
_ITEM = rf"(?:{LITERAL}|[^,])++"
_WORDS_FOR_NONE = frozenset({"", "-", "–", "—", "none", "null", "n/a"})
_WRAPPING = " \t\xa0`*\"'“”‘’[]"
_DURATION = r"([0-9]{1,9}(?:\.[0-9]{1,9}|,[0-9]{1,2})?) ?([a-z]*)"
_UNITS = {"seconds": 1, "secs": 1, "minutes": 60, "mins": 60, "hours": 3600, "hrs": 3600}
_LONG_UNITS = _UNITS | {"days": 86400, "weeks": 604800}


class Codec(NamedTuple):
    """How one type of value is read, written and checked.

    `read` takes the ledger's text, and `accept` takes a caller's value. For a bad value both raise ValueError, whose
    message says what is expected.
    """

    read: Callable[[str], Any]
    write: Callable[[Any], str]
    accept: Callable[[Any], Any]
    many: bool = False
    """Whether the value is a list."""
    refers_to: str = ""
    """For a reference, the name of the kind of record that it must name."""


class Lease(NamedTuple):
    """The time when a claim ends, and the length of the lease if it differs from the project's setting."""

    until: datetime
    seconds: int | None = None


class Condition(NamedTuple):
    """A test of another task's outcome, such as `TASK-004 is failed`."""

    task: str
    outcome: str
    negated: bool = False

    def __str__(self) -> str:
        return f"{self.task} is {'not ' * self.negated}{self.outcome}"


def word(text: str) -> str:
    """Normalise a keyword, so that `In Progress`, `in-progress` and `**in_progress**` are equal."""
    return "_".join(text.strip(_WRAPPING).lower().replace("-", " ").replace("_", " ").split())


def read_name(text: str) -> str:
    name = "-".join(text.replace("\\_", "_").strip(_WRAPPING).removeprefix("@").lower().split())
    if not _NAME.fullmatch(name):
        raise ValueError("a name such as @claude")
    return f"@{name}"


def read_time(text: str) -> datetime:
    try:
        moment = datetime.fromisoformat(text.strip(_WRAPPING).upper().removesuffix(" UTC"))
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise ValueError("a time such as 2027-01-02T09:15:00Z") from None


def write_time(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="seconds").replace("+00:00", "Z")


def read_seconds(text: str, unit: int = 1, units: Mapping[str, int] = _LONG_UNITS) -> float:
    """Read a duration such as `90`, `15m`, `2 hours` or `30d`. A bare number counts in units of `unit` seconds."""
    if found := re.fullmatch(_DURATION, text.strip(_WRAPPING).lower()):
        sizes = [size for name, size in units.items() if name.startswith(found[2])] if found[2] else [unit]
        if sizes:
            return float(found[1].replace(",", ".")) * sizes[0]
    raise ValueError("a length of time such as 90m or 2h")


def as_text(value: object) -> str:
    """Convert text, a number or a path to a string. Other JSON values raise ValueError rather than give their repr."""
    if value is None or isinstance(value, bool | list | tuple | Mapping):
        raise ValueError("text")
    return str(value)


def _text_codec(read: Callable[[str], Any], write: Callable[[Any], str] = str) -> Codec:
    """Return a codec for values that callers give either as the ledger spells them or already converted."""

    def accept(value: Any) -> Any:
        if isinstance(value, bool | list | Mapping):
            raise ValueError("one value, as text")
        try:
            text = value if isinstance(value, str) else write(value)
        except (TypeError, ValueError, AttributeError):
            text = str(value)  # `read` refuses it, and says what it expects.
        return read(text)

    return Codec(read, write, accept)


def choice(*words: str, also: Mapping[str, str] | None = None) -> Codec:
    """Return a codec for one of `words`. `also` maps other spellings to them."""
    meanings = {word(each): each for each in words} | dict(also or {})

    def read(text: str) -> str:
        try:
            return meanings[word(text)]
        except KeyError:
            raise ValueError(f"one of {', '.join(words)}") from None

    codec = _text_codec(read)

    def accept(value: Any) -> Any:
        if re.match(r"\s*-[0-9]", str(value)):  # `word` drops the sign, which would make the priority -1 the highest.
            raise ValueError(f"one of {', '.join(words)}")
        return codec.accept(value)

    return codec._replace(accept=accept)


def listing(item: Codec, separators: str = ",") -> Codec:
    """Return a codec for comma-separated values, without repeats. Callers give a list, or a string with commas."""

    def split(text: str) -> list[str]:
        if text.startswith("[") and text.endswith("]"):
            text = text[1:-1]
        for separator in separators:
            text = text.replace(separator, ",")
        parts = re.findall(_ITEM, text) if "`" in text else text.split(",")
        return [part for part in map(str.strip, parts) if part]

    def read(text: str) -> tuple[Any, ...]:
        return () if text.lower() in _WORDS_FOR_NONE else _distinct(map(item.read, split(text)))

    def write(values: Iterable[Any]) -> str:
        text = ", ".join(map(item.write, values))
        would_be_misread = text and (text[0] == "[" or text.lower() in _WORDS_FOR_NONE)
        return reference(text[0]) + text[1:] if would_be_misread else text

    def accept(values: str | Iterable[Any]) -> tuple[Any, ...]:
        if isinstance(values, Mapping) or not isinstance(values, Iterable):
            raise ValueError("a list, or values separated by commas")
        if isinstance(values, str) and re.match(_QUOTED_LIST, values):  # Agents type JSON or Python at a shell too.
            values = _quoted_list(values)
        elif isinstance(values, str):
            values = values.replace("\n", ",")
        accepted = _distinct(map(item.accept, split(values) if isinstance(values, str) else values))
        clean(write(accepted), "the list")
        return accepted

    return Codec(read, write, accept, many=True, refers_to=item.refers_to)


def id_of(kind: str) -> Codec:
    """Return a codec for a reference to one record of this kind, such as `task`. The kind `record` means any."""
    return _text_codec(_read_reference)._replace(refers_to=kind)


def ids_of(kind: str) -> Codec:
    """Return a codec for references to any number of records of this kind."""
    return listing(id_of(kind), "; \t\xa0")


def _quoted_list(text: str) -> list[Any]:
    from ast import literal_eval
    from json import loads

    with suppress(ValueError, RecursionError):
        return list(loads(text, parse_float=str))
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        items = list(literal_eval(text.strip()))
        if all(isinstance(item, str) for item in items):
            return items
    raise ValueError("valid JSON, or values separated by commas")


def _distinct(values: Iterable[Any]) -> tuple[Any, ...]:
    return tuple(dict.fromkeys(filter(None, values)))


def _read_reference(text: str) -> str | None:
    text = text.strip(_WRAPPING).removeprefix("#")
    if is_id(text) or (text.isascii() and text.isdecimal() and len(text) < 10):
        return text
    if text.lower() in _WORDS_FOR_NONE or text.lower() == "and":
        return None
    raise ValueError("an ID such as TASK-002")


def _read_word(text: str) -> str | None:
    if not re.fullmatch(r"[\w+#./]{0,64}", found := word(text)):
        raise ValueError("a word such as developer or python")
    return found or None


def _read_hours(text: str) -> float:
    try:
        return round(read_seconds(text, 3600, _UNITS) / 3600, 4)
    except ValueError:
        raise ValueError("a number of hours such as 1.5") from None


def _read_count(text: str) -> int:
    if not re.fullmatch(r"[1-9][0-9]{0,8}", text := text.strip(_WRAPPING)):
        raise ValueError("a whole number from 1 up")
    return int(text)


def _read_date(text: str) -> date:
    try:
        return datetime.fromisoformat(text.strip(_WRAPPING).replace("/", "-")).date()
    except ValueError:
        raise ValueError("a date such as 2027-03-31") from None


def _read_lease(text: str) -> Lease:
    until, _, length = text.partition("(")
    return Lease(read_time(until), int(read_seconds(length.rstrip(") "))) if length else None)


def _write_lease(lease: Lease) -> str:
    return write_time(lease.until) + (f" ({lease.seconds} s)" if lease.seconds else "")


def _read_condition(text: str) -> Condition:
    found = re.fullmatch(r"(\S+)\s+(?:is\s+|has\s+)?(not\s+)?(\w+)", text.strip(_WRAPPING), re.IGNORECASE)
    task = found and _read_reference(found[1])
    if not found or not task:
        raise ValueError("a condition such as TASK-004 is failed")
    return Condition(task, OUTCOME.read(found[3]), bool(found[2]))


def _read_flag(text: str) -> bool:
    return bool(_YES_NO.read(text) == "yes")


def _accept_flag(value: object) -> bool:
    return bool(value) if value in (0, 1) else _read_flag(str(value))


_YES_NO = choice("yes", "no", also={"true": "yes", "false": "no", "on": "yes", "off": "no"})

TEXT = Codec(unescape, escape_line, lambda value: clean(as_text(value)))
WORD = _text_codec(_read_word)
NAME = _text_codec(lambda text: None if text.lower() in _WORDS_FOR_NONE else read_name(text))
FLAG = Codec(_read_flag, lambda value: "yes" if value else "no", _accept_flag)
COUNT = _text_codec(_read_count)
HOURS = _text_codec(_read_hours, lambda hours: f"{hours:.4f}".rstrip("0").rstrip("."))
DATE = _text_codec(_read_date)
LEASE = _text_codec(_read_lease, _write_lease)
CONDITION = _text_codec(_read_condition)._replace(refers_to="task")
OUTCOME = choice(
    "succeeded",
    "failed",
    "skipped",
    also=dict.fromkeys(("success", "passed", "done", "ok"), "succeeded") | {"failure": "failed"},
)
TEXTS = listing(TEXT._replace(write=escape_item))
WORDS = listing(WORD, ";")
