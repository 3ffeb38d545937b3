"""Starting git. Every git command that Collab runs goes through here."""

import os
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from collab.errors import Unavailable
from collab.git.programs import find_program

_REPOSITORY_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX")
_PATHSPEC_VARIABLES = tuple(f"GIT_{kind}_PATHSPECS" for kind in ("LITERAL", "GLOB", "NOGLOB", "ICASE"))


def git_environment() -> dict[str, str]:
    """This process's environment, without the variables that git sets for a hook.

    They would send our git commands to the hook's worktree, or change how they read paths.
    """
    inherited = _REPOSITORY_VARIABLES + _PATHSPEC_VARIABLES
    return {name: value for name, value in os.environ.items() if name not in inherited}


def literal(path: str) -> str:
    """A pathspec for exactly this path."""
    return f":(literal){path}"


def nul_terminated(paths: Iterable[str]) -> bytes:
    """The input of a command with `-z --stdin`."""
    return b"".join(os.fsencode(path) + b"\0" for path in paths)


class GitResult(NamedTuple):
    """How a git command ended."""

    verb: str
    returncode: int
    stdout: bytes
    stderr: bytes

    @property
    def text(self) -> str:
        return os.fsdecode(self.stdout).removesuffix("\n")

    @property
    def error_lines(self) -> list[str]:
        """Git's lines about a failure, without its hints and without any password that a URL holds."""
        output = re.sub(r"(?<=://)[^/\s]*@", "", (self.stderr or self.stdout).decode(errors="replace"))
        return [line.strip() for line in output.splitlines() if line.strip() and not line.startswith("hint:")]

    def failure(self, hint: str = "fix that and try again") -> Unavailable:
        return Unavailable("git-failed", f"`git {self.verb}` failed: {' '.join(self.error_lines)[:1500]}", hint)


class Git:
    """Git in one folder, with `options` before every command and `env` added to the environment.

    A `detached` git runs in a session of its own: Ctrl-C does not stop it halfway, it has no terminal on which
    to prompt, and a timeout also ends its ssh. `seconds` is how long a command may take.
    """

    def __init__(
        self,
        folder: Path,
        *options: str,
        env: Mapping[str, str] | None = None,
        detached: bool = False,
        seconds: float | None = None,
    ) -> None:
        self._folder, self._options, self._env = folder, options, env or {}
        self._detached, self._seconds = detached, seconds

    def attempt(
        self, *arguments: str, input: bytes = b"", env: Mapping[str, str] | None = None, seconds: float | None = None
    ) -> GitResult:
        """Run a command that may fail. Raises Unavailable only if git cannot be started."""
        import subprocess  # Most calls of Collab start no git.

        verb = _verb(arguments)
        seconds = seconds or self._seconds
        # Windows would start a git.exe in the current folder, which anybody can commit.
        program = find_program("git") if sys.platform == "win32" else "git"
        if not program:
            raise Unavailable("no-git", "git is not on the PATH", "install git")
        try:
            process = subprocess.Popen(
                [program, *self._options, *arguments],
                cwd=self._folder,
                env={**git_environment(), **self._env, **(env or {})},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                start_new_session=self._detached,
                creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0) if self._detached else 0,
            )
        except OSError as error:
            message = f"git cannot be started in {self._folder}: {error.strerror}"
            raise Unavailable("no-git", message, "install git" if self._folder.is_dir() else "") from None
        with process:
            try:
                stdout, stderr = process.communicate(input, seconds)
            except BaseException as error:
                if self._detached:
                    _end_session(process.pid)
                process.kill()
                if not isinstance(error, subprocess.TimeoutExpired):
                    raise
                timed_out = f"no answer in {error.timeout:.0f} s\n".encode()
                return GitResult(verb, 1, error.stdout or b"", timed_out + (error.stderr or b""))
        return GitResult(verb, process.returncode, stdout, stderr)

    def run(self, *arguments: str, input: bytes = b"", env: Mapping[str, str] | None = None) -> str:
        """Return what a command prints. Raises Unavailable, in git's words, if it fails."""
        result = self.attempt(*arguments, input=input, env=env)
        if result.returncode:
            raise result.failure()
        return result.text

    def ask(self, *arguments: str) -> str:
        """Return what a command prints, or an empty string if it fails."""
        result = self.attempt(*arguments)
        return "" if result.returncode else result.text

    def succeeds(self, *arguments: str) -> bool:
        return self.attempt(*arguments).returncode == 0

    def paths(self, verb: str, *arguments: str) -> list[str]:
        """The paths that a command lists, whatever characters they hold."""
        return self.run(verb, "-z", *arguments).split("\0")[:-1]

    def commit_named(self, revision: str) -> str:
        """The commit's full name; empty if there is no such commit."""
        return self.ask("rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")

    def contains(self, later: str, earlier: str) -> bool:
        """Whether the commit `later` is `earlier`, or descends from it."""
        return self.succeeds("merge-base", "--is-ancestor", earlier, later)

    def merge_base(self, one: str, other: str) -> str:
        """The latest commit that both contain; empty if there is none."""
        return self.ask("merge-base", one, other)

    def independent(self, commits: Sequence[str]) -> list[str]:
        """Return the commits that are not ancestors of any of the others, without repeats, in the order given."""
        commits = list(dict.fromkeys(commits))
        if len(commits) < 2:
            return commits
        needed = self.ask("merge-base", "--independent", *commits).split()
        return [commit for commit in commits if commit in needed]

    def file_at(self, revision: str, path: str) -> bytes | None:
        """A file in a commit, or with a revision such as `:2` in a stage of the index. None if it is not there."""
        if not revision:
            return None
        result = self.attempt("cat-file", "blob", f"{revision}:{path}")
        return None if result.returncode else result.stdout

    def write_blob(self, data: bytes) -> str:
        """Store the bytes in the repository, and return their object ID."""
        return self.run("hash-object", "-w", "--stdin", input=data)

    def is_ignored(self, path: str) -> bool:
        return bool(self.ask("check-ignore", "--", f"./{path}"))

    def is_tracked(self, path: str) -> bool:
        return bool(self.ask("ls-files", "--", literal(path)))

    def unmerged(self) -> list[str]:
        """The paths that are in conflict."""
        return list(dict.fromkeys(self.paths("diff", "--name-only", "--diff-filter=U")))

    def worktree_on(self, branch: str) -> Path | None:
        """The worktree in which git has the branch checked out. Its folder may have been deleted."""
        for worktree in self.run("worktree", "list", "--porcelain").split("\n\n"):
            lines = worktree.splitlines()
            if f"branch refs/heads/{branch}" in lines:
                return Path(lines[0].removeprefix("worktree "))
        return None


def _verb(arguments: tuple[str, ...]) -> str:
    """The first word that is neither an option nor the setting after a `-c`."""
    return next(word for word in arguments if not word.startswith("-") and "=" not in word)


def _end_session(leader: int) -> None:
    if sys.platform == "win32":
        import subprocess

        taskkill = Path(os.environ["SYSTEMROOT"], "System32", "taskkill.exe")
        subprocess.run([taskkill, "/F", "/T", "/PID", str(leader)], capture_output=True)
    else:
        import signal

        with suppress(ProcessLookupError):
            os.killpg(leader, signal.SIGKILL)
