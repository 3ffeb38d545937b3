"""What an approval covers, and the digest that ties the approval to that text."""

from functools import lru_cache
from typing import NamedTuple

from collab.format.kinds import Task
from collab.format.values import word
from collab.format.wording import title_wording, wording
from collab.model.action_items import action_items
from collab.model.old_approval_digests import is_old_digest_of


class ApprovedText(NamedTuple):
    """The parts of a task that say what gets done. Who does it, when, and how far it has got are left out."""

    title: str
    description: str
    actions: tuple[str, ...]
    criteria: tuple[str, ...]
    files: tuple[str, ...]
    fields: tuple[tuple[str, str], ...]


def covered(task: Task) -> ApprovedText:
    """Return what a person approves. Changing any of it voids the approval, but ticks and action items do not."""
    criteria = [each.text for each in task.criteria]
    if criteria and (asked := set(map(_line_wording, action_items(task)))):
        criteria = [text for text in criteria if _line_wording(text) not in asked]
    fields = sorted((word(key), text) for key, text in task.fields.items() if text)
    actions = sorted(task.needs_approval)
    return ApprovedText(task.title, task.description, tuple(actions), tuple(criteria), task.files, tuple(fields))


def has_current_digest(task: Task) -> bool:
    """Whether the task's approval has a digest, and that digest matches everything it covers now."""
    return _written_digest(task) == approval_digest(task)


def approval_fits(task: Task) -> bool:
    """Whether the approval applies to the task as it is now. A hand-typed one has no digest until the next write."""
    written = _written_digest(task)
    return written is None or written == approval_digest(task) or is_old_digest_of(task, written)


def _written_digest(task: Task) -> str | None:
    digest = (task.approved_by or "").partition("(")[2]
    return digest.rstrip(") ") if digest else None


@lru_cache(maxsize=20_000)  # Every call checks every approval, and most records stay the same objects.
def approval_digest(task: Task) -> str:
    """Return the digest of what an approval covers. It ignores Markdown style, so that no formatter changes it."""
    import hashlib

    title, description, actions, criteria, files, fields = covered(task)
    parts = [
        [title_wording(title), wording(description)],
        actions,
        map(_line_wording, criteria),
        [_line_wording(", ".join(files))],
        [_line_wording(f"{key}: {text}") for key, text in fields],
    ]
    return hashlib.sha256(ascii([list(part) for part in parts]).encode()).hexdigest()[:16]


def _line_wording(text: str) -> str:
    """Like `wording`, for text in the middle of a line, where `1.` or `#` is not markup."""
    return wording("Text " + text.replace("\n", " "))
