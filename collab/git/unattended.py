"""Git with nobody at the keyboard."""

import os
from collections.abc import Iterable
from pathlib import Path

from collab.git.command import Git

# Nobody is there to type a passphrase, and what guards a person's commits must neither veto saving work
# nor run an agent's code.
_SETTINGS = (
    "commit.gpgSign=false",
    "merge.verifySignatures=false",
    f"core.hooksPath={os.devnull}",
    "core.safecrlf=false",
    "submodule.recurse=false",
    "rerere.enabled=false",
    "gc.auto=0",
)


def unattended(folder: Path, author: str = "collab") -> Git:
    """Git in `folder`. Its commits are by `author`."""
    identity = {
        "GIT_AUTHOR_NAME": author,
        "GIT_AUTHOR_EMAIL": f"{author}@collab.invalid",
        "GIT_COMMITTER_NAME": "collab",
        "GIT_COMMITTER_EMAIL": "collab@collab.invalid",
    }
    return Git(folder, *(word for setting in _SETTINGS for word in ("-c", setting)), env=identity, detached=True)


def listing(paths: Iterable[str]) -> bytes:
    """The input of a command with `-z --stdin`."""
    return b"".join(os.fsencode(path) + b"\0" for path in paths)
