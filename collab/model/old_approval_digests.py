"""Approvals that version 0.1.0 sealed. Their digest is of the exact title, description and actions.

The next write seals them anew. If a formatter came first, the spelling that was approved has to be guessed.
"""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from itertools import count

from collab.format.kinds import Task
from collab.format.text import unquote
from collab.format.wording import title_wording, wording

_LONGEST_GUESSED = 20_000
_LIST_ITEM = r"(?: *(?:[-*+]|[0-9]+[.)]) )"


@lru_cache(maxsize=1024)
def is_old_digest_of(task: Task, digest: str) -> bool:
    import hashlib

    for title, description in _spellings(task.title, task.description):
        approved = "\0".join([title, description, *sorted(task.needs_approval)])
        if hashlib.sha256(approved.encode()).hexdigest()[:16] == digest:
            return title_wording(title) == title_wording(task.title) and wording(description) == wording(
                task.description
            )
    return False


def _spellings(title: str, description: str) -> Iterator[tuple[str, str]]:
    """The texts as they are, and then with each combination of formatters' usual changes taken back."""
    yield title, description
    if len(title) + len(description) > _LONGEST_GUESSED:
        return
    found = {(title, description)}
    for change in _TAKING_BACK:
        found |= {(change(one), change(other)) for one, other in found}
    yield from ((one + end, other) for one, other in found for end in ("", ".", "!"))


def _numbered_upwards(text: str) -> str:
    numbers = count(1)
    return re.sub(r"(?m)^1(?=[.)] )", lambda _: str(next(numbers)), text)


_TAKING_BACK: tuple[Callable[[str], str], ...] = (
    partial(re.sub, r"\\([\\*_<\[\]#`&])", r"\1"),
    partial(re.sub, rf"\n\n(?={_LIST_ITEM}|```)", "\n"),
    partial(re.sub, r"(?m)^( *)- ", r"\1* "),
    partial(re.sub, r"(?<![\w*])_(?!_)|(?<!_)_(?![\w*])", "*"),
    partial(re.sub, r"\*\*(\w+)\*\*", r"__\1__"),
    partial(re.sub, r"(?<!\*)\*(\w+)\*(?!\*)", r"_\1_"),
    partial(re.sub, r"<(https?://[^\s<>]+|[\w.+-]+@[\w.-]+)>", r"\1"),
    _numbered_upwards,
    unquote,  # That version read a description without the quote that a person had put around it.
)
