"""Asking Jujutsu what git's reflog cannot tell: Jujutsu logs every move of HEAD with the same message."""

from contextlib import suppress
from pathlib import Path

from collab.git.programs import find_program

_SECONDS = 5


def was_made_here(root: Path, commit: str) -> bool:
    """Whether the commit was first made in this clone.

    False if it was fetched, or made from a fetched commit by a rebase or a squash, or if Jujutsu does not answer.
    """
    import subprocess  # Here, because the usual call starts no program and need not load it.

    program = find_program("jj")
    if program is None:
        return False
    # Each earlier state of a commit names the operation that made it, unless that was in another repository.
    read_only = "--ignore-working-copy", "--at-operation=@", "--color=never"
    command = [program, *read_only, "evolog", "--no-graph", "-r", commit, "-T", 'if(operation, "here ", "elsewhere ")']
    with suppress(OSError, subprocess.SubprocessError):
        done = subprocess.run(command, cwd=root, input=b"", capture_output=True, check=True, timeout=_SECONDS)
        return set(done.stdout.split()) == {b"here"}
    return False
