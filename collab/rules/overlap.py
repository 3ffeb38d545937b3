"""Whether two tasks touch the same files."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import lru_cache

from collab.format.kinds import Task
from collab.model import indexes
from collab.rules.blockers import awaited, is_holder
from collab.rules.context import Context
from collab.text.patterns import lazy_pattern

_WILDCARD = lazy_pattern(r"\[[^\[\]]*\]|[*?]")
_MAX_DEPTH, _MAX_NAME = 32, 255


def occupied(ctx: Context) -> list[Task]:
    """The tasks with files on which others are working. One that waits must not hold up what it waits for."""
    tasks = (each for each in indexes.held_by(ctx.ledger) if isinstance(each, Task) and each.files)
    others = (task for task in tasks if task.status != "review" and not is_holder(ctx, task))
    return [task for task in others if not awaited(ctx.ledger, task)]


def overlaps(task: Task, others: Sequence[Task]) -> list[tuple[Task, str]]:
    """Each of `others` that shares a file with the task, and one of its paths that does."""
    found = []
    for other in others if task.files else ():
        if other.key != task.key and (shared := _first_shared(other.files, task.files)):
            found.append((other, shared))
    return found


@lru_cache(maxsize=256)
def _sorted_out(paths: tuple[str, ...]) -> tuple[dict[tuple[str, ...], str], dict[tuple[str, ...], str], list[str]]:
    """The plain paths by their parts, the same under each folder that holds one, and the globs."""
    globs = [path for path in paths if _WILDCARD.search(path)]
    plain = {_parts(path): path for path in reversed(paths) if not _WILDCARD.search(path)}
    return plain, {parts[:end]: path for parts, path in plain.items() for end in range(len(parts) + 1)}, globs


def _first_shared(theirs: tuple[str, ...], mine: tuple[str, ...]) -> str | None:
    """Plain paths are looked up, so that two long lists of them are not compared pair by pair."""
    plain, under, globs = _sorted_out(theirs)
    for path in mine:
        parts, is_glob = _parts(path), _WILDCARD.search(path)
        shared = next((each for each in (theirs if is_glob else globs) if may_match(path, each)), None)
        if not shared and not is_glob:
            above = (plain[parts[:end]] for end in range(len(parts)) if parts[:end] in plain)
            shared = under.get(parts) or next(above, None)
        if shared:
            return shared
    return None


def may_match(first: str, second: str) -> bool:
    """Whether some file falls under both paths or globs. A folder covers what is in it."""
    a, b = _parts(first), _parts(second)
    queue, seen = [(0, 0)], set()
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
        elif _names_meet(a[i], b[j]):
            queue.append((i + 1, j + 1))
    return False


def _covers(ended: tuple[str, ...], rest: tuple[str, ...]) -> bool:
    """A name with an extension is a file, unless the other path spells out what is inside it."""
    if not ended or set(rest) <= {"**"} or "." not in ended[-1][1:]:
        return True
    return rest[0] != "**" and not _WILDCARD.search(ended[-1])


@lru_cache(maxsize=4096)
def _parts(path: str) -> tuple[str, ...]:
    """In lower case, as on macOS and Windows. What is cut off past the limits only makes the path cover more."""
    parts = [part for part in path.strip("`").replace("\\", "/").casefold().split("/") if part not in ("", ".")]
    return tuple(part if len(part) <= _MAX_NAME else "*" for part in parts[:_MAX_DEPTH])


def _names_meet(a: str, b: str) -> bool:
    pieces = _WILDCARD.split(a), _WILDCARD.split(b)
    if len(pieces[0]) == 1 or len(pieces[1]) == 1:
        return a == b or fnmatchcase(a, b) or fnmatchcase(b, a)
    starts, ends = sorted((each[0] for each in pieces), key=len), sorted((each[-1] for each in pieces), key=len)
    return starts[1].startswith(starts[0]) and ends[1].endswith(ends[0])
