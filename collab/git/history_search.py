"""Finding the commits that hold a text, in certain files or in their message."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from collab.errors import Unavailable
from collab.git.blobs import Blob, read_blobs
from collab.git.checkout import Checkout
from collab.git.commits import Commits

_MAX_SEARCHED_BYTES = 4 * 1024 * 1024 * 1024
_BATCH_BYTES = 32 * 1024 * 1024
_MAX_BATCH_BLOBS = 500


class LoggedCommit(NamedTuple):
    commit: str
    ref: str
    """A ref that leads to it. Empty if only a reflog does, as for an older stash."""


class CommitSearch(NamedTuple):
    found: list[LoggedCommit]
    """The latest first."""
    unsearched: int
    """How many of the oldest commits were left out, in a history that is too large to read."""


def search_commits(checkout: Checkout, paths: Sequence[str], matches: Callable[[bytes], bool]) -> CommitSearch:
    """Search every ref and every reflog. The text is never given to git, where other users could see it."""
    messages = _all_messages(checkout)
    commits = [each.commit for each in messages]
    blobs_by_path = [Commits(checkout).blob_ids(commits, path) for path in paths]
    blobs_by_commit = [list(filter(None, ids)) for ids in zip(*blobs_by_path, strict=True)]
    distinct_ids = list(dict.fromkeys(id for ids in blobs_by_commit for id in ids))
    is_match = {blob.id: matches(blob.data) for blob in _in_batches(checkout, distinct_ids)}

    found = []
    unsearched = 0
    for (commit, message), ids in zip(messages.items(), blobs_by_commit, strict=True):
        if any(map(is_match.get, ids)) or matches(message):
            found.append(commit)
        elif not all(id in is_match for id in ids):
            unsearched += 1
    return CommitSearch(found, unsearched)


def _all_messages(checkout: Checkout) -> dict[LoggedCommit, bytes]:
    log = checkout.git_output("log", "--all", "--reflog", "--format=%H %S%n%B", "--no-show-signature", "-z")
    messages = {}
    for entry in log.split(b"\0")[:-1]:
        header, _, message = entry.partition(b"\n")
        commit, _, source = header.decode(errors="replace").partition(" ")
        is_ref = source.startswith("refs/") or source.endswith("HEAD")
        messages[LoggedCommit(commit, source if is_ref else "")] = message
    return messages


def _in_batches(checkout: Checkout, ids: Sequence[str]) -> Iterator[Blob]:
    """Each batch is sized by the largest blob so far, so that it fits in memory."""
    position = searched_bytes = largest = 0
    while position < len(ids) and searched_bytes < _MAX_SEARCHED_BYTES:
        count = min(_MAX_BATCH_BLOBS, _BATCH_BYTES // largest + 1) if largest else 1
        with suppress(Unavailable):  # As in a partial clone. The commits are then reported as unsearched.
            for blob in filter(None, read_blobs(checkout.git, ids[position : position + count])):
                searched_bytes += len(blob.data)
                largest = max(largest, len(blob.data))
                yield blob
        position += count
