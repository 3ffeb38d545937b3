"""Keeping a worktree tied to its repository.

Git ties the two by absolute paths, which a moved or copied project leaves behind, and an agent may delete
or replace its `.git`. Git in such a folder would fail, or work on the original, or on the user's checkout.
"""

import os
import tempfile
from pathlib import Path

from collab.git.checkout import first_line


def private_folder(common_dir: Path, place: str) -> Path | None:
    """Where git keeps the HEAD and index of the worktree at `place`, a path within the project wherever that was."""
    notes = common_dir.glob("worktrees/*/gitdir")
    return next((note.parent for note in notes if first_line(note).endswith(f"/{place}/.git")), None)


def point_to(top: Path, private: Path) -> None:
    """Tell the repository where the worktree is."""
    if (private / first_line(private / "gitdir")).resolve() != top.resolve() / ".git":
        _write(private / "gitdir", (top / ".git").as_posix())


def relink(top: Path, private: Path) -> bool:
    """Tie the two together again. Returns whether the folder had lost its `.git`."""
    link = top / ".git"
    lost = not link.is_file()
    if link.is_dir():
        set_aside(link, beside=top)
    if lost or (top / first_line(link).removeprefix("gitdir: ")).resolve() != private.resolve():
        top.mkdir(parents=True, exist_ok=True)
        _write(link, f"gitdir: {private.as_posix()}")
    point_to(top, private)
    return lost


def set_aside(folder: Path, beside: Path) -> None:
    folder.rename(Path(tempfile.mkdtemp(prefix=f"{beside.name}.aside-", dir=beside.parent), folder.name))


def _write(path: Path, line: str) -> None:
    path.unlink(missing_ok=True)  # Windows does not open a hidden file for writing.
    path.write_bytes(os.fsencode(f"{line}\n"))
