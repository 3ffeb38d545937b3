"""One branch of a remote, fetched and pushed unattended. The user's branches, index and files are never involved."""

import re
from itertools import takewhile
from typing import Literal, NamedTuple

from collab.errors import Unavailable
from collab.git.checkout import Checkout
from collab.git.command import Git, GitResult

_NO_PROMPTS = {"GIT_TERMINAL_PROMPT": "0", "GCM_INTERACTIVE": "never", "SSH_ASKPASS_REQUIRE": "never", "LC_ALL": "C"}
_LOCAL_SECONDS = 120.0
_START_OF_ADVICE = "fatal: Could not read from remote"
_PROGRESS_OR_ADVICE = re.compile(
    r"(?:remote: )?(?:hint:|To |Done|Total |Delta |\w+ (?:objects|deltas):|error: failed to push)"
)


class Pushed(NamedTuple):
    outcome: Literal["landed", "rejected", "unsent", "unknown"]
    """`unsent` means that the remote cannot have the commit, and `unknown` that it may."""
    reason: str = ""


class Unreachable(Unavailable):
    """The remote did not answer. `message` is git's reason."""

    def __init__(self, reason: str) -> None:
        super().__init__("offline", reason)


class RemoteBranch:
    """A remote's branch, followed through two private refs under `refs/collab/`. Writers must hold a lock."""

    def __init__(self, checkout: Checkout, remote: str, name: str) -> None:
        self.remote, self.name = remote, name
        self._common_dir = checkout.common_dir
        # Local state names the objects that we write, so they must survive a power cut too.
        durable = "-c", "core.fsync=loose-object,reference"
        self._git = Git(checkout.root, *durable, env=_NO_PROMPTS, detached=True, seconds=_LOCAL_SECONDS)
        self._fetched_ref = f"refs/collab/{name}/remote"
        self._kept_ref = f"refs/collab/{name}/local"

    def __str__(self) -> str:
        return f"{self.remote}/{self.name}"

    def fetch(self, seconds: float) -> str | None:
        """The remote's commit; None if it has no such branch. Raises Unreachable."""
        self._remove_stale_lock(self._fetched_ref)
        options = ("--no-tags", "--no-prune", "--no-recurse-submodules", "--no-write-fetch-head", "--refmap=")
        refspec = f"+refs/heads/{self.name}:{self._fetched_ref}"
        result = self._git.attempt(
            "fetch", "--quiet", "--no-filter", *options, "--", self.remote, refspec, seconds=seconds
        )
        if not result.returncode:
            return self._git.run("rev-parse", self._fetched_ref)
        if b"couldn't find remote ref" in result.stderr:
            return None
        if not self._git.succeeds("remote", "get-url", "--", self.remote):
            raise Unreachable(f"the remote {self.remote} was renamed or removed; run `collab share REMOTE`")
        raise Unreachable(_reason(result))

    def push(self, commit: str, seconds: float) -> Pushed:
        """Move the branch to `commit`, if that descends from where the branch is now."""
        # The project's pre-push hook is for its code, and often runs the whole test suite.
        options = ("--no-verify", "--no-follow-tags", "--no-signed", "--recurse-submodules=no")
        refspec = f"{commit}:refs/heads/{self.name}"
        result = self._git.attempt(
            "push", "--porcelain", "--progress", *options, "--", self.remote, refspec, seconds=seconds
        )
        if re.search(rb"(?m)^[ *=]\t", result.stdout):
            return Pushed("landed")
        if verdict := re.search(rb"\t\[(?:remote )?rejected\] (.*)", result.stdout):
            return Pushed("rejected", _reason(result._replace(stderr=verdict[1] + b"\n" + result.stderr)))
        # The remote can only have the commit if git got as far as packing objects.
        return Pushed("unknown" if b" objects: " in result.stderr else "unsent", _reason(result))

    def pushes_where_it_fetches(self, seconds: float) -> bool:
        """Whether pushes go to the branch that is fetched, though perhaps by another URL. Raises Unreachable."""
        fetch_url = self._git.run("remote", "get-url", "--", self.remote)
        push_url = self._git.run("remote", "get-url", "--push", "--", self.remote)
        if fetch_url == push_url:
            return True
        # Others may push meanwhile, so the commit at the push URL must lie between two fetches.
        before = self.fetch(seconds)
        result = self._git.attempt("ls-remote", "--", push_url, f"refs/heads/{self.name}", seconds=seconds)
        if result.returncode:
            raise Unreachable(_reason(result))
        there = result.text.partition("\t")[0]
        after = self.fetch(seconds)
        if not (there and after):
            return not (there or before)
        return self._git.contains(after, there) and (not before or self._git.contains(there, before))

    def keep(self, commit: str) -> None:
        """Protect this commit, and those before it, from git's garbage collection."""
        self._remove_stale_lock(self._kept_ref)
        self._git.run("update-ref", self._kept_ref, commit)

    def forget(self) -> None:
        """Delete the private refs."""
        for ref in (self._fetched_ref, self._kept_ref):
            self._remove_stale_lock(ref)
            self._git.run("update-ref", "-d", ref)

    def common_ancestor(self, one: str, other: str) -> str | None:
        """The latest commit that both are, or descend from."""
        return one if one == other else self._git.merge_base(one, other) or None

    def _remove_stale_lock(self, ref: str) -> None:
        """Nobody else moves our refs, so a lock on one was left by a git that was killed."""
        (self._common_dir / f"{ref}.lock").unlink(missing_ok=True)


def _reason(result: GitResult) -> str:
    """Why a fetch or a push failed, in one line without git's progress and advice."""
    before_advice = takewhile(lambda line: not line.startswith(_START_OF_ADVICE), result.error_lines)
    cause = list(before_advice) or result.error_lines
    lines = [line.removeprefix("fatal: ") for line in cause if not _PROGRESS_OR_ADVICE.match(line)]
    return " ".join(lines[:3])[:400] or "git failed"
