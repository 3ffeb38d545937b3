"""Repairing the link between a worktree and its repository.

Git links the two by absolute paths, which are wrong once a project is moved or copied. An agent may also delete
or replace the worktree's `.git`. Git in such a folder would fail, or work on the original, or on the user's
checkout. So the link files are read and written directly: `git worktree repair` would follow them to the original.
"""

import os
import tempfile
from pathlib import Path

from collab.git.checkout import first_line


def git_dir_of(common_dir: Path, place: str) -> Path | None:
    """Git's folder for the worktree at `place`. The path is relative to the project, which may have been moved."""
    for link in common_dir.glob("worktrees/*/gitdir"):
        if first_line(link).endswith(f"/{place}/.git"):
            return link.parent
    return None


def record_location(top: Path, git_dir: Path) -> None:
    """Tell the repository where the worktree is."""
    if (git_dir / first_line(git_dir / "gitdir")).resolve() != top.resolve() / ".git":
        _write(git_dir / "gitdir", (top / ".git").as_posix())


def relink(top: Path, git_dir: Path) -> bool:
    """Repair both directions of the link. Returns whether the folder had lost its `.git`."""
    link = top / ".git"
    lost = not link.is_file()
    if link.is_dir():
        set_aside(link, beside=top)
    if lost or (top / first_line(link).removeprefix("gitdir: ")).resolve() != git_dir.resolve():
        top.mkdir(parents=True, exist_ok=True)
        _write(link, f"gitdir: {git_dir.as_posix()}")
    record_location(top, git_dir)
    return lost


def set_aside(folder: Path, beside: Path) -> None:
    """Move the folder into a new one next to `beside`, so that nothing in it is lost."""
    folder.rename(Path(tempfile.mkdtemp(prefix=f"{beside.name}.aside-", dir=beside.parent), folder.name))


def _write(path: Path, line: str) -> None:
    path.unlink(missing_ok=True)  # Windows does not open a hidden file for writing.
    path.write_bytes(os.fsencode(f"{line}\n"))
