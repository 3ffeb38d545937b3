"""The ledger's own branch, through git's plumbing. The user's branches, index and files are never involved."""

import os
import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import takewhile
from typing import Literal, NamedTuple

from collab.errors import Damaged, Unavailable
from collab.git.checkout import Checkout
from collab.git.command import Git, Result
from collab.git.commits import Content
from collab.store.location import ARCHIVE_NAME, LEDGER_NAME

_NO_PROMPTS = {"GIT_TERMINAL_PROMPT": "0", "GCM_INTERACTIVE": "never", "SSH_ASKPASS_REQUIRE": "never", "LC_ALL": "C"}
_LOCAL_SECONDS = 120.0
_BEFORE_ADVICE = "fatal: Could not read from remote"
_CHATTER = re.compile(r"(?:remote: )?(?:hint:|To |Done|Total |Delta |\w+ (?:objects|deltas):|error: failed to push)")


class Pushed(NamedTuple):
    outcome: Literal["landed", "rejected", "unsent", "unknown"]
    reason: str = ""


class Unreachable(Unavailable):
    """The remote did not answer. `message` is git's reason."""

    def __init__(self, reason: str) -> None:
        super().__init__("offline", reason)


class Branch:
    """The caller of anything that writes holds the clone's lock."""

    def __init__(self, checkout: Checkout, remote: str, name: str) -> None:
        self.remote, self.name = remote, name
        self._common_dir = checkout.common_dir
        # Local state names the objects that we write, so they must outlast a power cut as it does.
        durable = "-c", "core.fsync=loose-object,reference"
        self._git = Git(checkout.root, *durable, env=_NO_PROMPTS, detached=True, seconds=_LOCAL_SECONDS)
        self._fetched, self._kept = f"refs/collab/{name}/remote", f"refs/collab/{name}/local"
        self._made: tuple[str, Content, list[str]] | None = None
        self._read = lru_cache(maxsize=3)(self._read_content)

    def __str__(self) -> str:
        return f"{self.remote}/{self.name}"

    def fetch(self, seconds: float) -> str | None:
        """The remote's commit; None if it has no such branch. Raises Unreachable."""
        self._unlock(self._fetched)
        only_this = ("--no-tags", "--no-prune", "--no-recurse-submodules", "--no-write-fetch-head", "--refmap=")
        refs = f"+refs/heads/{self.name}:{self._fetched}"
        run = self._git.attempt("fetch", "--quiet", "--no-filter", *only_this, "--", self.remote, refs, seconds=seconds)
        if not run.returncode:
            return self._git.run("rev-parse", self._fetched)
        if b"couldn't find remote ref" in run.stderr:
            return None
        if not self._git.succeeds("remote", "get-url", "--", self.remote):
            raise Unreachable(f"the remote {self.remote} was renamed or removed; run `collab share REMOTE`")
        raise Unreachable(_reason(run))

    def push(self, commit: str, seconds: float) -> Pushed:
        """Move the branch to `commit`, if that descends from where the branch is now."""
        # The project's pre-push hook is for its code, and often runs the whole test suite.
        only_this = ("--no-verify", "--no-follow-tags", "--no-signed", "--recurse-submodules=no")
        refs = f"{commit}:refs/heads/{self.name}"
        run = self._git.attempt(
            "push", "--porcelain", "--progress", *only_this, "--", self.remote, refs, seconds=seconds
        )
        if re.search(rb"(?m)^[ *=]\t", run.stdout):
            return Pushed("landed")
        if verdict := re.search(rb"\t\[(?:remote )?rejected\] (.*)", run.stdout):
            return Pushed("rejected", _reason(run._replace(stderr=verdict[1] + b"\n" + run.stderr)))
        # Each commit is new to the remote, which therefore cannot take one before git has begun to pack it.
        return Pushed("unknown" if b" objects: " in run.stderr else "unsent", _reason(run))

    def is_one_place(self, seconds: float) -> bool:
        """Whether pushes go to the branch that is fetched, though perhaps by another URL. Raises Unreachable."""
        fetching, pushing = (self._git.run("remote", "get-url", *kind, "--", self.remote) for kind in ([], ["--push"]))
        if fetching == pushing:
            return True
        before = self.fetch(seconds)
        run = self._git.attempt("ls-remote", "--", pushing, f"refs/heads/{self.name}", seconds=seconds)
        if run.returncode:
            raise Unreachable(_reason(run))
        there, after = run.text.partition("\t")[0], self.fetch(seconds)
        if not (there and after):
            return not (there or before)
        return self._git.contains(after, there) and (not before or self._git.contains(there, before))

    def commit(self, content: Content, parents: Sequence[str], message: str, by: str = "") -> str:
        """A new commit, on no branch yet. It keeps any other files of its first parent, such as a workflow.

        `by` is an agent's name. Without one, the author is git's user.
        """
        files = {LEDGER_NAME: content.ledger} | ({ARCHIVE_NAME: content.archive} if content.archive else {})
        blobs = {name: self._git.run("hash-object", "-w", "--stdin", input=data) for name, data in files.items()}
        entries = self._other_files(parents[0]) if parents else []
        listing = "".join(
            f"{entry}\0" for entry in [*entries, *(f"100644 blob {blobs[name]}\t{name}" for name in blobs)]
        )
        tree = self._git.run("mktree", "-z", input=os.fsencode(listing))
        who = {"GIT_AUTHOR_NAME": by, "GIT_COMMITTER_NAME": by, "EMAIL": os.environ.get("EMAIL") or "collab@invalid"}
        options = [word for parent in parents for word in ("-p", parent)]
        commit = self._git.run("commit-tree", tree, *options, input=message.encode(), env=who if by else None)
        self._made = commit, content, entries
        return commit

    def content(self, commit: str) -> Content:
        made = self._made
        return made[1] if made and made[0] == commit else self._read(commit)

    def keep(self, commit: str) -> None:
        """Spare this commit, and those before it, from git's garbage collection."""
        self._unlock(self._kept)
        self._git.run("update-ref", self._kept, commit)

    def forget(self) -> None:
        for ref in (self._fetched, self._kept):
            self._unlock(ref)
            self._git.run("update-ref", "-d", ref)

    def common(self, one: str, other: str) -> str | None:
        """The latest commit that both are, or descend from."""
        return one if one == other else self._git.ask("merge-base", one, other) or None

    def _other_files(self, commit: str) -> list[str]:
        if self._made and self._made[0] == commit:
            return self._made[2]
        entries = self._git.paths("ls-tree", commit)
        return [entry for entry in entries if entry.partition("\t")[2] not in (LEDGER_NAME, ARCHIVE_NAME)]

    def _read_content(self, commit: str) -> Content:
        run = self._git.attempt(
            "cat-file", "--batch", input=f"{commit}:{LEDGER_NAME}\n{commit}:{ARCHIVE_NAME}\n".encode()
        )
        if run.returncode:
            raise run.failure()
        out, found, at = run.stdout, [], 0
        while head := re.compile(rb"\w+ blob (\d+)\n").match(out, at):
            at = head.end() + int(head[1]) + 1
            found.append(out[head.end() : at - 1].replace(b"\r\n", b"\n"))
        if not found:
            raise Damaged("not-a-ledger", f"{self} has no {LEDGER_NAME} at {commit[:12]}", "put it back on that branch")
        return Content(*found)

    def _unlock(self, ref: str) -> None:
        """Nobody else moves our refs, so a lock on one was left by a git that was killed."""
        (self._common_dir / f"{ref}.lock").unlink(missing_ok=True)


def _reason(run: Result) -> str:
    """Why a fetch or a push failed, in one line without git's progress and advice."""
    cause = list(takewhile(lambda line: not line.startswith(_BEFORE_ADVICE), run.complaint)) or run.complaint
    lines = [line.removeprefix("fatal: ") for line in cause if not _CHATTER.match(line)]
    return " ".join(lines[:3])[:400] or "git failed"
