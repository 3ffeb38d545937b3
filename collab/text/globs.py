"""Whether paths and globs can name the same file. It is judged from their text, without looking at any disk."""

import re
from fnmatch import fnmatchcase
from functools import lru_cache

_WILDCARD = re.compile(r"\[[^\[\]]*\]|[*?]")
_MAX_DEPTH = 32
_MAX_NAME_LENGTH = 255

_Parts = tuple[str, ...]


class _PathIndex:
    """A list of paths in which the plain ones are looked up, so that two long lists are not compared pair by pair."""

    def __init__(self, paths: tuple[str, ...]) -> None:
        self._paths = paths
        self._globs = [path for path in paths if _WILDCARD.search(path)]
        self._plain = {_parts(path): path for path in reversed(paths) if not _WILDCARD.search(path)}
        self._by_prefix = {parts[:end]: path for parts, path in self._plain.items() for end in range(len(parts) + 1)}

    def overlapping(self, path: str) -> str | None:
        is_glob = _WILDCARD.search(path)
        for candidate in self._paths if is_glob else self._globs:
            if candidate and may_match(path, candidate):
                return candidate
        if is_glob:
            return None
        parts = _parts(path)
        if same_or_inside := self._by_prefix.get(parts):
            return same_or_inside
        folders = (parts[:end] for end in range(len(parts)))
        return next((self._plain[folder] for folder in folders if folder in self._plain), None)


_index_of = lru_cache(maxsize=256)(_PathIndex)


def first_overlap(theirs: tuple[str, ...], mine: tuple[str, ...]) -> str | None:
    """Return a path of `theirs` that can name the same file as one of `mine`."""
    index = _index_of(theirs)
    return next(filter(None, map(index.overlapping, mine)), None)


def may_match(first: str, second: str) -> bool:
    """Whether some file falls under both paths or globs. A folder covers what is in it."""
    a, b = _parts(first), _parts(second)
    # Each pair says how many parts of `a` and of `b` have been matched so far.
    queue = [(0, 0)]
    seen = set()
    for i, j in queue:
        if (i, j) in seen:
            continue
        seen.add((i, j))
        if i == len(a) or j == len(b):
            ended, rest = (a, b[j:]) if i == len(a) else (b, a[i:])
            if _covers(ended, rest):
                return True
        elif "**" in (a[i], b[j]):
            queue += [(i + 1, j), (i, j + 1)]
        elif _names_may_match(a[i], b[j]):
            queue.append((i + 1, j + 1))
    return False


def _covers(ended: _Parts, rest: _Parts) -> bool:
    """Whether a path that is matched to its end is a folder which can hold the `rest` of the other path.

    A name with an extension is a file, unless the other path spells out what is inside it.
    """
    if not ended or set(rest) <= {"**"} or "." not in ended[-1][1:]:
        return True
    return rest[0] != "**" and not _WILDCARD.search(ended[-1])


@lru_cache(maxsize=4096)
def _parts(path: str) -> _Parts:
    """Split a path into names, in lower case because macOS and Windows ignore case.

    A path that is too deep is cut short, and a name that is too long becomes `*`. Both only make it match more files.
    """
    parts = [part for part in path.strip("`").replace("\\", "/").casefold().split("/") if part not in ("", ".")]
    return tuple(part if len(part) <= _MAX_NAME_LENGTH else "*" for part in parts[:_MAX_DEPTH])


def _names_may_match(a: str, b: str) -> bool:
    """Whether two names can be equal. If both have wildcards, only their literal starts and ends are compared."""
    literals_a, literals_b = _WILDCARD.split(a), _WILDCARD.split(b)
    if len(literals_a) == 1 or len(literals_b) == 1:
        return a == b or fnmatchcase(a, b) or fnmatchcase(b, a)
    start_a, start_b = literals_a[0], literals_b[0]
    end_a, end_b = literals_a[-1], literals_b[-1]
    starts_agree = start_a.startswith(start_b) or start_b.startswith(start_a)
    ends_agree = end_a.endswith(end_b) or end_b.endswith(end_a)
    return starts_agree and ends_agree
