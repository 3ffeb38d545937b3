"""The steps of a pull and a push in the user's own checkout, with the user's settings and hooks."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

from collab.git.command import Git, GitResult

INDEX_PAUSES = (0.05, 0.1, 0.25, 0.5, 1.0)
"""The seconds to wait between attempts while another program holds git's index."""

_NO_MATCHING_REF = 2
"""The exit code of `git ls-remote --exit-code`."""

PushOutcome = Literal["pushed", "up to date", "behind"]


def push(git: Git, remote: str, refspec: str, *options: str, hint: str) -> PushOutcome:
    """Push. The result `behind` means that another push came first. Any other failure raises Unavailable."""
    result = git.attempt("push", "--porcelain", *options, remote, refspec)
    if not result.returncode:
        return "up to date" if b"\n=\t" in result.stdout else "pushed"
    if b"\t[rejected]" in result.stdout or b"cannot lock ref" in result.stderr:
        return "behind"
    raise result.failure(hint)


def fetch(git: Git, remote: str, branch: str, *, track: bool, hint: str) -> str:
    """Fetch a branch and return its commit, which is empty if the remote lacks it. A failure raises Unavailable.

    The remote-tracking branch moves only with `track`, and then also in a clone that fetches a single branch.
    """
    ref = f"refs/heads/{branch}"
    tracking_ref = f"refs/remotes/{remote}/{branch}"
    arguments = [remote, f"+{ref}:{tracking_ref}"] if track else ["--refmap=", remote, ref]
    result = git.attempt("fetch", "--quiet", *arguments)
    if not result.returncode:
        return git.run("rev-parse", "--verify", tracking_ref if track else "FETCH_HEAD")
    if git.attempt("ls-remote", "--exit-code", remote, ref).returncode == _NO_MATCHING_REF:
        return ""
    raise result.failure(hint)


def pull_command(git: Git, branch: str, upstream: str) -> list[str]:
    """The command that `git pull` would run on the branch after fetching `upstream`."""
    settings = (git.ask("config", "--type=bool-or-str", key) for key in (f"branch.{branch}.rebase", "pull.rebase"))
    rebase = next(filter(None, settings), "false")
    if rebase == "false":
        return ["merge", "--no-commit", "--ff", "-m", f"Merge {upstream}"]
    return ["rebase", "--rebase-merges"] if rebase in ("merges", "m") else ["rebase"]


def uncommitted_and_changed(git: Git, base: str, commit: str) -> list[str]:
    """The paths that have uncommitted changes here, and that `commit` has also changed since `base`."""

    def changed(*arguments: str) -> set[str]:
        return set(git.paths("diff", "--name-only", "--no-renames", *arguments, "--"))

    return sorted((changed() | changed("--cached")) & changed(base, commit))


@contextmanager
def unstaged(git: Git) -> Iterator[None]:
    """Unstage everything for a while: git merges nothing while other changes are staged. They stay in their files."""
    paths = git.attempt("diff", "--cached", "--name-only", "--no-renames", "-z").stdout
    tree = git.run("write-tree")

    def stage_from(source: str) -> None:
        if paths:
            options = "--quiet", "--pathspec-from-file=-", "--pathspec-file-nul"
            git.run("--literal-pathspecs", "reset", *options, source, input=paths)

    stage_from("HEAD")
    try:
        yield
    finally:
        stage_from(tree)


def attempt_when_index_is_free(git: Git, *arguments: str, input: bytes = b"") -> GitResult:
    """Like `Git.attempt`, but try again for two seconds while an editor or another agent holds the index."""
    for pause in INDEX_PAUSES:
        result = git.attempt(*arguments, input=input)
        if not result.returncode or b"index.lock" not in result.stderr:
            break
        time.sleep(pause)
    return result
