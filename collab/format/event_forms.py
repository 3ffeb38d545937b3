"""How an event's values become the words of a history line, and back.

An event declares its values as attributes, and its wordings as forms, such as `lease of {holder}`.
The one writer and the one parser below work from those declarations, and so do the docs.
"""

import re
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from functools import cached_property
from typing import Any, ClassVar, Self, cast, dataclass_transform

from collab.format.frozen import Frozen
from collab.format.history import EVENTS, Entry

_NOT_SIGNED = datetime.min.replace(tzinfo=UTC), ""


def unsigned(action: str, note: str, detail: str) -> Entry:
    """Return a history line in another tool's words. `signed` adds its time and author."""
    return Entry(*_NOT_SIGNED, action, note, detail)


class Value:
    """An attribute of an event: how a line spells it, and its default if the line does not state it."""

    name: str

    def __init__(
        self,
        default: Any,
        pattern: str = ".+?",
        read: Callable[[str], Any] = str,
        write: Callable[[Any], str] = str,
    ) -> None:
        self.default, self.pattern, self.read, self.write = default, pattern, read, write

    def __get__(self, event: "HistoryEvent | None", owner: type) -> Any:
        return self if event is None else event.values.get(self.name, self.default)


def text(pattern: str, read: Callable[[str], str] = str) -> str:
    """Declare text that must match a pattern. For any text, a plain `name: str = ""` will do."""
    return cast(str, Value("", pattern, read))


def texts() -> tuple[str, ...]:
    """Declare a list, separated by commas."""
    return cast(tuple[str, ...], Value((), read=lambda listed: tuple(listed.split(", ")), write=", ".join))


def count(noun: str = "", *, separator: str = ",") -> int | None:
    """Declare a number, which is written with its noun: `1 task`, `1,200 tasks`."""

    def write(number: int) -> str:
        if not noun:
            return str(number)
        return f"{number:{separator}} {noun}{'' if number == 1 else 's'}"

    def read(words: str) -> int:
        return int(words.partition(" ")[0].replace(",", ""))

    return cast(int, Value(None, "[0-9][0-9,]{0,9}" + (f" {noun}s?" if noun else ""), read, write))


class Form:
    """One wording of an event. `{names}` are placeholders. `implied` has the values that the fixed words stand for.

    `…` matches any further words. A form with it is only for reading what people or earlier releases wrote.
    """

    def __init__(self, template: str, **implied: object) -> None:
        self.template, self.implied = template, implied
        self._pattern: re.Pattern[str] | None = None

    @cached_property
    def segments(self) -> list[str]:
        """The template split into fixed words and placeholder names, which alternate."""
        return self.template.replace("}", "{").split("{")

    @cached_property
    def placeholders(self) -> list[str]:
        return self.segments[1::2]

    @cached_property
    def names(self) -> frozenset[str]:
        return frozenset((*self.placeholders, *self.implied))

    @property
    def is_written(self) -> bool:
        return "…" not in self.template

    def read(self, words: str, declared: Mapping[str, Value]) -> dict[str, Any] | None:
        """Return the values that the words state, or None if the words are not in this form."""
        if not words.startswith(self.segments[0]):  # That rules out most forms, without the cost of compiling them.
            return None
        if self._pattern is None:
            segments = [re.escape(segment).replace("…", ".*") for segment in self.segments]
            segments[1::2] = [f"(?P<{name}>{declared[name].pattern})" for name in self.placeholders]
            self._pattern = re.compile("".join(segments), re.DOTALL)
        if not (found := self._pattern.fullmatch(words)):
            return None
        return {name: declared[name].read(found[name]) for name in self.placeholders} | self.implied


@dataclass_transform(kw_only_default=True)
class HistoryEvent(Entry, Frozen):
    """A history line whose action Collab knows. The action is the name of the class, in lower case.

    `Expired(holder="@ann")` makes a line, which `signed` completes with its time and its author.
    A line that was read is parsed when one of its values is first asked for. If its words fit no form,
    as can happen when a person types one, the values keep their defaults.
    """

    details: ClassVar[tuple[Form, ...]] = ()
    """The forms of the detail. The first one that fits is read."""
    notes: ClassVar[tuple[Form, ...]] = ()
    """The forms of a note that Collab words itself. Any other note is the caller's text."""
    declared: ClassVar[dict[str, Value]] = {}
    word: ClassVar[str]
    """The action."""
    marker: ClassVar[bytes]
    """The bytes that every such line contains, if Collab wrote it."""

    def __init_subclass__(cls) -> None:
        for name in cls.__annotations__:
            default = vars(cls)[name]
            value = default if isinstance(default, Value) else Value(default)
            value.name = name
            setattr(cls, name, value)
            cls.declared = cls.declared | {name: value}
        is_only_a_base = cls.__name__.startswith("_") or cls.__name__.endswith("Event")
        if not is_only_a_base:
            cls.word = cls.__name__.lower()
            cls.marker = f" {cls.word}".encode()
            EVENTS[cls.word] = cls

    def __new__(cls, **values: Any) -> Self:
        stated = cls.to_write(values)
        detail, note = cls._write(cls.details, values, stated), cls._write(cls.notes, values, stated)
        if stated:
            raise TypeError(f"no form of {cls.__name__} has the values {values}")
        return tuple.__new__(cls, (*_NOT_SIGNED, cls.word, note, detail))

    @classmethod
    def to_write(cls, values: Mapping[str, Any]) -> dict[str, Any]:
        """Return the values that a line must state: those that differ from their defaults."""
        return {name: value for name, value in values.items() if value != cls.declared[name].default}

    @classmethod
    def _write(cls, forms: tuple[Form, ...], given: Mapping[str, Any], stated: dict[str, Any]) -> str:
        """Fill in the shortest form that holds the most of the `stated` values, and take those out of `stated`."""
        best, best_rank = None, (0, -1)
        for form in forms:
            if form.is_written and form.names <= given.keys() and form.implied.items() <= stated.items():
                rank = len(form.names & stated.keys()), -len(form.names)
                if rank > best_rank:
                    best, best_rank = form, rank
        if best is None:
            return ""
        words = {name: cls.declared[name].write(stated.pop(name, given[name])) for name in best.names}
        return best.template.format_map(words)

    @cached_property
    def values(self) -> Mapping[str, Any]:
        """The values that the line states."""
        return self._read(self.details, self.detail) | self._read(self.notes, self.note)

    @classmethod
    def _read(cls, forms: tuple[Form, ...], words: str) -> dict[str, Any]:
        if not words:
            return {}
        for form in forms:
            if (found := form.read(words, cls.declared)) is not None:
                return found
        return {}


class StatusEvent(HistoryEvent):
    """The base of the events that change a status or a holder. Merges take a change without one for a hand edit."""
