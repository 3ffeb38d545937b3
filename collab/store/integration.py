"""Whether the branch that `collab run` merges into holds work that the user's own branch lacks."""

import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from collab.errors import Unavailable
from collab.git.checkout import Checkout, first_line
from collab.git.command import Git
from collab.store.location import Location

INTEGRATION = "collab/integration"


def unmerged_work(location: Location) -> Iterator[str]:
    """A notice, if it does. Git is started only where `collab run` has been used, once for each move of a branch."""
    checkout = location.checkout
    if checkout is None or not (location.state / "runner").is_dir() or checkout.branch().startswith("collab/"):
        return
    memo, moves = location.state / "unmerged", _moves(checkout)
    asked_at, _, answer = first_line(memo).partition(" ")
    if asked_at != moves:
        answer = ""
        with suppress(OSError, Unavailable):
            answer = "yes" if lacks_work(Git(checkout.root), "HEAD", location.relative) else "no"
            memo.write_text(f"{moves} {answer}\n", encoding="utf-8")
    if answer == "yes":
        yield f"{INTEGRATION} holds finished work that your branch lacks. To take it: git merge {INTEGRATION}"


def _moves(checkout: Checkout) -> str:
    """Changes whenever either branch does, wherever git keeps the refs."""
    own, common = checkout.git_dir, checkout.common_dir
    heads = [common / "refs" / "heads" / name for name in (INTEGRATION, checkout.branch()) if name]
    files = [
        own / "HEAD",
        *heads,
        common / "packed-refs",
        *(each / "reftable" / "tables.list" for each in (own, common)),
    ]
    return f"{zlib.crc32(repr([(path, _stamp(path)) for path in files]).encode()):08x}"


def _stamp(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_ino


def lacks_work(git: Git, head: str, ledger: str, tip: str = f"refs/heads/{INTEGRATION}") -> bool:
    """Whether a change of `tip` has not reached `head`, not even by a squash or a rebase."""
    if not (base := git.ask("merge-base", head, tip)):
        return bool(git.commit_named(tip))
    changed = {version for version in _versions(git, "diff", base, tip) if version[1] != ledger}
    if not changed or changed <= _versions(git, "log", "--format=", "-m", f"{base}..{head}"):
        return False
    # A file that both changed arrives as a blend. Before 2.38, git cannot merge without a checkout.
    return git.ask("merge-tree", "--write-tree", head, tip) != git.run("rev-parse", f"{head}^{{tree}}")


def _versions(git: Git, verb: str, *arguments: str) -> set[tuple[str, str]]:
    """The blob and the path of each file that a `diff` or a `log` changes."""
    listing = git.run(verb, "--raw", "-z", "--no-abbrev", "--no-renames", *arguments, "--")
    return set(re.findall(r":\d+ \d+ \w+ (\w+) \w\0([^\0]+)", listing))
