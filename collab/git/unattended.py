"""Git with nobody at the keyboard."""

import os
from pathlib import Path

from collab.git.command import Git

# Nobody is there to type a passphrase. Hooks and checks that guard a person's commits are off too: they could
# refuse to save an agent's work, or run an agent's code.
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
    options = [word for setting in _SETTINGS for word in ("-c", setting)]
    return Git(folder, *options, env=identity, detached=True)
