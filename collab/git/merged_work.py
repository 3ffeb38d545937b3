"""Whether one branch's changes have reached another, by a merge, a squash or a rebase."""

import re
from typing import NamedTuple

from collab.git.command import Git


class _FileVersion(NamedTuple):
    blob: str
    path: str


def lacks_work(git: Git, head: str, tip: str, *, ignoring: str) -> bool:
    """Whether `tip` has a change that has not reached `head`. Changes to the path `ignoring` alone do not count."""
    base = git.merge_base(head, tip)
    if not base:
        return bool(git.commit_named(tip))
    changed = {version for version in _new_versions(git, "diff", base, tip) if version.path != ignoring}
    if not changed or changed <= _new_versions(git, "log", "--format=", "-m", f"{base}..{head}"):
        return False
    # A file that both sides changed matches neither version, so see whether a merge would change anything.
    # Before 2.38, git cannot merge without a checkout, and the answer is then that work is lacking.
    return git.ask("merge-tree", "--write-tree", head, tip) != git.run("rev-parse", f"{head}^{{tree}}")


def _new_versions(git: Git, verb: str, *arguments: str) -> set[_FileVersion]:
    """What each file that a `diff` or a `log` lists was changed to."""
    listing = git.run(verb, "--raw", "-z", "--no-abbrev", "--no-renames", *arguments, "--")
    return {_FileVersion(blob, path) for blob, path in re.findall(r":\d+ \d+ \w+ (\w+) \w\0([^\0]+)", listing)}
