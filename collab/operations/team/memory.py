"""What the team remembers, and the handovers that belong to no task."""

import re
from collections.abc import Mapping, Sequence
from heapq import nlargest
from typing import Any

from collab.errors import Invalid
from collab.format import statuses
from collab.format.caller_values import accept
from collab.format.events import Edited, Outdated, Replaced
from collab.format.ids import is_id, key_of
from collab.format.kinds import Memory, Task
from collab.format.record import Record
from collab.model import indexes
from collab.model.ledger import Ledger
from collab.model.phrases import listed, required, title_and_description
from collab.rules import leases
from collab.rules.context import Context, Outcome
from collab.rules.roles import check_name

_COMPARED_LENGTH = 2000
"""Only this many characters of a text are used to find related memories."""
_ID_OR_PATH = r"\w+(?:[-./]\w+)+"

_by_title = indexes.Index(Memory, lambda _, memory: () if memory.finished else (memory.title,))
_by_topic = indexes.Index(Memory, lambda _, each: (each.topic.casefold(),) if each.topic and not each.finished else ())


def _labels(_: Ledger, memory: Memory) -> set[str]:
    """Return a memory's index labels: its word stems, `#` and each tag, and `=` and each ID or path in it."""
    if memory.finished or memory.type == "handover":
        return set()
    from collab.text.words import fold, stem, stems

    text = f"{memory.topic or ''} {text_of(memory)[:_COMPARED_LENGTH]}"
    named = (key_of(found) if is_id(found) else fold(found) for found in re.findall(_ID_OR_PATH, text))
    return {*stems(text), *(f"#{stem(fold(tag))}" for tag in memory.tags), *(f"={name}" for name in named)}


_by_label = indexes.Index(Memory, _labels)


def text_of(memory: Memory) -> str:
    """Return the memory's full text. The description may repeat the title, or only continue it."""
    if memory.description and memory.description.startswith(memory.title.removesuffix("…")):
        return memory.description
    return f"{memory.title}\n{memory.description}".strip()


def _stored(text: str) -> dict[str, str]:
    """Split a text into title and description, the reverse of `text_of`. The title is repeated only if needed."""
    values = title_and_description(text)
    rest = text.removeprefix(values["title"] + "\n")
    can_split = rest != text and rest == rest.lstrip() and not rest.startswith(values["title"].removesuffix("…"))
    return values | {"description": rest} if can_split else values


def remember(
    ctx: Context, text: str, *, kind: str | None = None, key: str | None = None, tags: Sequence[str] = ()
) -> Outcome:
    """Keep a note, fact, decision or context. A repeat is stored once; a `key` has one current version.

    The earlier versions of a key stay in its record's history.
    """
    text = required(text, "text")
    values = accept(Memory, {**_stored(text), "topic": key, "tags": tags, **({"type": kind} if kind else {})})
    if values.get("type") == "handover":
        raise Invalid("bad-value", "kind cannot be 'handover'", "give one of note, fact, decision, context")
    versions = _by_topic(ctx.ledger, values["topic"].casefold()) if values["topic"] else []
    versions.sort(key=lambda each: indexes.places(ctx.ledger)[each.key])
    for extra in versions[:-1]:  # A merge or a hand edit can leave several current versions.
        ctx.set_status(extra, statuses.OUTDATED, {}, ctx.entry(Outdated(successor=versions[-1].id)))
    earlier = versions[-1] if versions else _repeated(ctx.ledger, text, values)
    if earlier is None:
        memory = ctx.create(Memory, values)
        return ctx.outcome(f"Remembered as {memory.id}.", memory)
    values |= {"topic": earlier.topic or values["topic"], "tags": tuple(dict.fromkeys(earlier.tags + values["tags"]))}
    if kind:
        ctx.replaced.setdefault(earlier.key, set()).add("type")
    if text_of(earlier) != text:
        ctx.replaced.setdefault(earlier.key, set()).update(("title", "description"))
        memory = ctx.change(earlier, values, ctx.entry(Replaced(), text_of(earlier)))
        return ctx.outcome(f"{memory.id} has the new version; its history keeps the old.", memory)
    stated: dict[str, Any] = {name: values[name] for name in ("type", "topic", "tags") if name in values}
    if changed := {name: value for name, value in stated.items() if value != getattr(earlier, name)}:
        keys = tuple(Memory.table.by_name[name].key for name in changed)
        earlier = ctx.change(earlier, changed, ctx.entry(Edited(fields=keys)))
    return ctx.outcome(f"That is already remembered, as {earlier.id}.", earlier)


def _repeated(ledger: Ledger, text: str, values: Mapping[str, Any]) -> Memory | None:
    """Return the memory that has exactly this text, unless it belongs to another key."""
    alike = (each for each in _by_title(ledger, values["title"]) if not (each.topic and values["topic"]))
    return next((each for each in alike if each.type != "handover" and text_of(each) == text), None)


def handover(ctx: Context, summary: str, *, next_steps: str = "", to: str | None = None) -> Outcome:
    """Leave a handover that belongs to no task. `next` gives it once: to `to`, else to the next who asks."""
    from collab.operations.tasks.claims import handover_text

    text, recipient = handover_text(required(summary, "summary"), next_steps), check_name(to) if to else None
    for earlier in indexes.current_memories(ctx.ledger, "handover"):
        if (text_of(earlier), earlier.to) == (text, recipient):
            return ctx.outcome(f"That handover is already {earlier.id}.", earlier)
    memory = ctx.create(Memory, {**_stored(text), "type": "handover", "to": recipient})
    holding = leases.held(ctx)
    notes = [f"You still hold {listed(holding)}; `release` with an ID gives that back."] if holding else []
    return ctx.outcome(f"Left {memory.id} for {recipient or 'whoever comes next'}.", memory, notes=notes)


def related_memories(ledger: Ledger, record: Record, most: int = 5) -> list[Memory]:
    """Return the memories that relate to a record, the closest first.

    A memory relates if it names the record, its parent, its mission or one of its files; if one of its tags is among
    the record's tags or title words; or if they share enough uncommon words. One long word of the title is enough.
    """
    groups = _by_label.groups(ledger)
    if not groups:
        return []
    from collab.text.words import fold, stem, stems

    weights = dict.fromkeys(stems(record.description[:_COMPARED_LENGTH]), 0.5)
    for word in stems(record.title):
        weights |= {word: 1.5 if len(word) > 5 else 1, f"#{word}": 1.5}
    if isinstance(record, Task):
        weights |= {f"#{stem(fold(tag))}": 2 for tag in record.tags}
        weights |= {f"={fold(path)}": 3 for path in record.files}
        weights |= {f"={ledger.key(ref)}": 3 for ref in (record.parent, record.mission, record.ticket) if ref}
    weights[f"={record.key}"] = 10
    common = max(5, indexes.current_memories.count(ledger) // 10)
    scores: dict[str, float] = {}
    for label, weight in weights.items():
        keys = groups.get(label, {})
        is_common_word = label[0] not in "#=" and len(keys) > common
        if is_common_word:
            continue
        for key in keys:
            scores[key] = scores.get(key, 0) + weight
    places = indexes.places(ledger)
    best = nlargest(most, (key for key in scores if scores[key] >= 1.5), key=lambda key: (scores[key], places[key]))
    return [ledger.find_as(Memory, key) for key in best]
