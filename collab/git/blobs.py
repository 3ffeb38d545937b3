"""Reading many files from git with one command."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from collab.git.command import Git

_HEADER = re.compile(rb"(?:(\w+) (\w+) ([0-9]+)|.* (?:missing|ambiguous))\n")


class Blob(NamedTuple):
    id: str
    data: bytes


def read_blobs(git: Git, names: Iterable[str]) -> Iterator[Blob | None]:
    """Yield a blob for each name, such as an object ID or `commit:path`, or None if there is no such file.

    If git fails halfway, this yields the blobs read so far and then raises Unavailable.
    """
    result = git.attempt("cat-file", "--batch", input="".join(f"{name}\n" for name in names).encode())
    position = 0
    while header := _HEADER.match(result.stdout, position):
        id, type, size = header.groups()
        start = header.end()
        if size is None:
            position = start
            yield None
            continue
        end = start + int(size)
        if end >= len(result.stdout):  # Git was ended halfway.
            break
        position = end + 1
        yield Blob(id.decode(), result.stdout[start:end]) if type == b"blob" else None
    if result.returncode:
        raise result.failure()
