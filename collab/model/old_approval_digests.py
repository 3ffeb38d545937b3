"""Checking approval digests written by version 0.1.0, which hashed the exact title, description and actions.

The next write replaces such a digest. If a formatter changed the file before that, the approved text has to be
guessed.
"""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from itertools import count

from collab.format.kinds import Task
from collab.format.text import unquote
from collab.format.wording import title_wording, wording

_MAX_GUESSED_LENGTH = 20_000
_LIST_ITEM = r"(?: *(?:[-*+]|[0-9]+[.)]) )"


@lru_cache(maxsize=1024)
def is_old_digest_of(task: Task, digest: str) -> bool:
    """Whether version 0.1.0 gave this digest to the task, or to a text that differs only in Markdown style."""
    import hashlib

    for title, description in _possible_originals(task.title, task.description):
        approved = "\0".join([title, description, *sorted(task.needs_approval)])
        if hashlib.sha256(approved.encode()).hexdigest()[:16] == digest:
            same_title = title_wording(title) == title_wording(task.title)
            return same_title and wording(description) == wording(task.description)
    return False


def _possible_originals(title: str, description: str) -> Iterator[tuple[str, str]]:
    """Yield the texts as they are, and then with each combination of formatters' usual changes reversed."""
    yield title, description
    if len(title) + len(description) > _MAX_GUESSED_LENGTH:
        return
    found = {(title, description)}
    for change in _FORMATTER_REVERSALS:
        found |= {(change(one), change(other)) for one, other in found}
    yield from ((one + end, other) for one, other in found for end in ("", ".", "!"))


def _numbered_upwards(text: str) -> str:
    numbers = count(1)
    return re.sub(r"(?m)^1(?=[.)] )", lambda _: str(next(numbers)), text)


_FORMATTER_REVERSALS: tuple[Callable[[str], str], ...] = (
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
