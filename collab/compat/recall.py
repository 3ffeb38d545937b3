"""Memories by key and version by version, and a strict search among them."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from collab.format import statuses
from collab.format.events import Replaced
from collab.format.kinds import Memory
from collab.model import indexes
from collab.model.ledger import Ledger
from collab.operations.team.memory import remember, text_of
from collab.project import Project
from collab.rules.context import Context
from collab.text.words import fold

_LONG_AGO = datetime.min.replace(tzinfo=UTC)


class Version(NamedTuple):
    """One text that a memory has had. Who wrote it, and when, is unknown if it was typed by hand."""

    memory: Memory
    text: str
    number: int
    is_latest: bool
    at: datetime | None
    by: str | None

    @property
    def age(self) -> datetime:
        return self.at or _LONG_AGO


def versions(memory: Memory) -> Iterator[Version]:
    """Yield each text that the memory has had, the latest first."""
    replaced = [entry for entry in memory.history if isinstance(entry, Replaced)]
    texts = [*(entry.note for entry in replaced), text_of(memory)]
    for index, origin in reversed(list(enumerate([memory.created, *replaced]))):
        is_latest = index == len(replaced) and memory.status != statuses.OUTDATED
        at, by = (origin.at, origin.by) if origin else (None, None)
        yield Version(memory, texts[index], index + 1, is_latest, at, by)


def recall(ledger: Ledger, words: str = "", *, history: bool = False) -> list[Version]:
    """The memories with every word in their text, key or tags, the newest first. With `history`, old versions too."""
    wanted, found = set(fold(words).split()), []
    for memory in reversed(list(indexes.of_class(ledger, Memory))):
        for version in versions(memory):
            text = fold(" ".join([version.text, memory.topic or "", *memory.tags])) if wanted else ""
            if (history or version.is_latest) and all(word in text for word in wanted):
                found.append(version)
    return sorted(found, key=lambda version: version.age, reverse=True)


def keyed_context(ledger: Ledger, key: str | None = None) -> list[Memory]:
    """The current context memories that have a key, or only those with this `key`."""
    current = indexes.current_memories(ledger, "context")
    return [each for each in current if each.topic and (not key or each.topic.casefold() == key.casefold())]


def mark_version_read(project: Project, memory: Memory) -> None:
    """Note that the caller has seen the memory's whole text, so that it cannot overwrite a later one unseen."""
    project.mark_read(memory, f"{memory.title}\n{memory.description}")


def save(
    project: Project, text: str, *, kind: str | None, key: str | None, tags: Sequence[str]
) -> tuple[Version, bool]:
    """Remember a text. Returns its version, and whether the ledger had that text already."""

    def operation(ctx: Context) -> tuple[Version, bool]:
        before = {each.key: each for each in indexes.current_memories(ctx.ledger)}
        saved = ctx.ledger.find_as(Memory, remember(ctx, text, kind=kind, key=key, tags=tags).records[0].key)
        return next(versions(saved)), saved.key in before and text_of(before[saved.key]) == text_of(saved)

    return project.session.transact(operation, "remember")
