"""Finding the commits that hold a text in the ledger, in its archive or in their message."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from collab.git.checkout import Checkout
from collab.git.commits import Commits
from collab.store.location import ARCHIVE_NAME, LEDGER_NAME, Location

_MOST_SEARCHED_BYTES = 4 * 1024 * 1024 * 1024
_BATCH_BYTES = 32 * 1024 * 1024


class Holder(NamedTuple):
    commit: str
    ref: str
    """A ref that leads to it. Empty if only a reflog does, as for an older stash."""


class Holders(NamedTuple):
    found: list[Holder]
    """The latest first."""
    unsearched: int
    """How many of the oldest commits were left out, in a history that is too large to read."""


def commits_holding(location: Location, holds: Callable[[bytes], bool]) -> Holders:
    """On any ref and in any reflog. The text is never given to git, where other users could see it."""
    checkout = location.home or location.checkout
    if checkout is None:
        return Holders([], 0)
    git = Commits(checkout)
    layout = "--format=%H %S%n%B", "--no-show-signature", "-z"
    entries = [each.partition(b"\n") for each in checkout.ask("log", "--all", "--reflog", *layout).split(b"\0")[:-1]]
    heads = [head.decode(errors="replace").partition(" ") for head, _, _ in entries]
    commits = [commit for commit, _, _ in heads]

    names = [location.relative, location.relative_archive]
    names += [] if location.relative == LEDGER_NAME else [LEDGER_NAME, ARCHIVE_NAME]  # As its own branch has them.
    blobs_by_commit = list(zip(*(git.blob_ids(commits, name) for name in names), strict=True))
    blobs = list(dict.fromkeys(blob for each in blobs_by_commit for blob in each if blob))
    verdicts = {"": False} | {blob: holds(data) for blob, data in _contents(checkout, blobs)}

    found, unsearched = [], 0
    for (commit, _, ref), (_, _, message), its_blobs in zip(heads, entries, blobs_by_commit, strict=True):
        if any(map(verdicts.get, its_blobs)) or holds(message):
            found.append(Holder(commit, ref if ref.startswith("refs/") or ref.endswith("HEAD") else ""))
        elif not all(blob in verdicts for blob in its_blobs):
            unsearched += 1
    return Holders(found, unsearched)


def _contents(checkout: Checkout, blobs: Sequence[str]) -> Iterator[tuple[str, bytes]]:
    header = re.compile(rb"(\w+) (?:missing|\w+ ([0-9]+))\n")
    done = searched = largest = 0
    while done < len(blobs) and searched < _MOST_SEARCHED_BYTES:
        batch = blobs[done : done + (min(500, _BATCH_BYTES // largest + 1) if largest else 1)]
        output = checkout.ask("cat-file", "--batch", input="".join(f"{each}\n" for each in batch).encode())
        at = 0
        while found := header.match(output, at):
            at = found.end()
            if found[2]:
                size = int(found[2])
                yield found[1].decode(), output[at : at + size]
                at, largest = at + size + 1, max(largest, size)
        done, searched = done + len(batch), searched + len(output)
