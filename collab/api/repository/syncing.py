"""Committing the ledger alone, and exchanging it with a remote branch."""

import random
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import NamedTuple

from collab.api.repository.driver_setup import install_driver
from collab.api.repository.own_branch import commit_on_own_branch
from collab.api.repository.repository import Commit, Repository
from collab.api.repository.resolving import resolve
from collab.api.session import Session
from collab.errors import CollabError, Invalid, NotFound, Refused
from collab.git import push_pull
from collab.git.command import Git, literal
from collab.model.diff import Diff, diff
from collab.model.ledger import Ledger
from collab.render.changes import commit_message
from collab.store.file_store import FileStore
from collab.store.files.lock import acquire, locked
from collab.store.files.reading import require_undamaged
from collab.store.git_activity import SYNC_LOCK
from collab.store.notices import file_notice

_PUSH_ATTEMPTS = 12
_PUSH_HINT = "the ledger is committed here; fix that and push again"


class Synced(NamedTuple):
    commit: Commit | None
    upstream: str = ""
    """The remote branch, such as origin/main. It is empty if neither a pull nor a push was asked for."""
    pulled: Diff | None = None
    """What came in, if there were new commits."""
    pushed: bool = False


def commit_ledger(session: Session, message: str | None = None) -> Commit | None:
    """Commit the live ledger and its archive, and nothing else that is staged. None if neither has changed.

    The default message says what changed. Git's hooks run, and other writers do not wait for them.
    """
    repository, store = Repository(session.path), session.local_store
    session.query(lambda _: None)  # Refuses a damaged file, and sends what a shared ledger has to send.
    if store.is_on_own_branch():
        is_shared = session.location.sharing.exists()
        return None if is_shared else store.change(lambda live: commit_on_own_branch(live, message))
    with _file_frozen(store, repository):
        return _commit(repository, store, message)


def sync(
    session: Session,
    *,
    pull: bool = False,
    push: bool = False,
    message: str | None = None,
    remote: str | None = None,
    branch: str | None = None,
    init: bool = False,
) -> Synced:
    """Commit the ledger; then merge the remote's branch, and push ours to it. `init` creates a missing repository.

    `remote` defaults to the current branch's, else to origin, and `branch` to the one of the same name. A pull
    that cannot be finished is taken back. A push sends the whole branch, and is never forced.
    A ledger on its own branch is committed, pulled and pushed there.
    """
    if init and session.location.checkout is None:
        Git(session.path.parent).run("init", "--quiet")
        install_driver(session.path)
        session = type(session)(session.path, session.caller, clock=session.clock)
    repository = Repository(session.path)
    if not (pull or push):
        return Synced(commit_ledger(session, message))
    if session.local_store.is_on_own_branch():
        if branch:
            raise Invalid(
                "bad-option", f"the ledger has its own branch, {session.location.branch}", "leave --branch out"
            )
        return _sync_own_branch(session, repository, _remote(repository, remote), message, pull=pull, push=push)

    remote, branch = _upstream(repository, remote, branch)
    if pull:
        session.take_checked_out()
    result = Synced(commit_ledger(session, message), f"{remote}/{branch}")
    before, head = session.ledger(), repository.commit_named("HEAD")
    for _ in _attempts():
        if pull and _pull(session, repository, remote, branch):
            session.take_checked_out()
            result = result._replace(pulled=diff(repository.ledger_at(head, before), session.ledger()))
        if not push:
            return result
        options = ["--set-upstream"] if _lacks_upstream(repository, branch) else []
        outcome = push_pull.push(repository, remote, f"HEAD:refs/heads/{branch}", *options, hint=_PUSH_HINT)
        if outcome != "behind":
            return result._replace(pushed=outcome == "pushed")
        if not pull:
            break
    raise _behind(result.upstream)


def _sync_own_branch(
    session: Session, repository: Repository, remote: str, message: str | None, *, pull: bool, push: bool
) -> Synced:
    branch = session.location.branch
    result = Synced(None, f"{remote}/{branch}")
    if session.location.sharing.exists():
        commit_ledger(session)
        return result
    before = Ledger.parse(b"")
    with suppress(NotFound):  # A shallow clone has no ledger until it has pulled.
        before = session.ledger()
    for _ in _attempts():
        hint = "nothing was changed; fix that and pull again"
        fetched = push_pull.fetch(repository, remote, branch, track=True, hint=hint) if pull else ""
        commit = session.local_store.change(partial(commit_on_own_branch, message=message, pulled=fetched))
        result = result._replace(commit=commit or result.commit)
        if pull and (pulled := diff(before, session.ledger())):
            result = result._replace(pulled=pulled)
        if not push:
            return result
        # The project's pre-push hook is for its code.
        outcome = push_pull.push(repository, remote, f"refs/heads/{branch}", "--no-verify", hint=_PUSH_HINT)
        if outcome != "behind":
            repository.run("update-ref", f"refs/remotes/{remote}/{branch}", f"refs/heads/{branch}")
            return result._replace(pushed=outcome == "pushed")
        if not pull:
            break
    raise _behind(result.upstream)


def _lacks_upstream(repository: Repository, branch: str) -> bool:
    """Whether `branch` is the current branch and has no upstream, without which a plain `git push` fails."""
    is_current = branch == repository.checkout.branch()
    return is_current and not repository.ask("config", "--get", f"branch.{branch}.merge")


def _attempts() -> Iterator[int]:
    for attempt in range(_PUSH_ATTEMPTS):
        time.sleep(random.uniform(0, 0.2 * attempt))  # Clones that retry in step would go on colliding.
        yield attempt


def _behind(upstream: str) -> Refused:
    return Refused("behind", f"{upstream} has commits that are not here", "run `collab sync --pull --push`")


@contextmanager
def _file_frozen(store: FileStore, repository: Repository) -> Iterator[None]:
    """Bring the file up to date, and keep other writes out of it for a while. Those still succeed in local state."""
    if unfinished := repository.checkout.unfinished():
        hint = f"finish it (`collab resolve` merges the ledger), or run `git {unfinished} --abort`"
        raise Refused("cannot-commit", f"git is in the middle of a {unfinished}", hint)
    marker = repository.checkout.git_dir / SYNC_LOCK
    with locked(store.location.make_state() / "commit.lock", 60):
        with ExitStack() as held:
            for pause in (*push_pull.INDEX_PAUSES, 0):
                with store.opened() as live:
                    live.write_pending = True
                    live.save()
                    if not live.is_behind:
                        # Recreating it changes git's folder, which other writers notice.
                        marker.unlink(missing_ok=True)
                        held.callback(acquire(marker, 1) or (lambda: None))
                        break
                    if live.state.left_alone or not pause:
                        raise Refused(
                            "cannot-commit", f"{live.file.path.name} cannot be brought up to date", file_notice(live)
                        )
                time.sleep(pause)
            yield
        store.change(lambda live: None)


def _commit(repository: Repository, store: FileStore, message: str | None) -> Commit | None:
    if repository.is_ignored(repository.ledger):
        hint = "take it out of .gitignore, or run `collab move --to branch`"
        raise Refused("ignored", f"git ignores {repository.ledger}", hint)
    paths = [literal(repository.ledger)]
    if (repository.checkout.root / repository.archive).exists():
        paths.append(literal(repository.archive))
    if not repository.run("--no-optional-locks", "status", "--porcelain", "--untracked-files=all", "--", *paths):
        return None
    ledger = store.read_file()
    require_undamaged(ledger, repository.path.name)
    text = (message or "").strip() or commit_message(diff(repository.ledger_at("HEAD", ledger), ledger))
    _run_when_index_is_free(repository, "add", "--intent-to-add", "--", *paths)
    _run_when_index_is_free(
        repository, "commit", "--only", "--cleanup=whitespace", "--file=-", "--", *paths, input=text.encode()
    )
    return Commit(repository.run("rev-parse", "--short", "HEAD"), text.partition("\n")[0])


def _run_when_index_is_free(repository: Repository, *arguments: str, input: bytes = b"") -> None:
    result = push_pull.attempt_when_index_is_free(repository, *arguments, input=input)
    if result.returncode:
        raise result.failure("the ledger has the change; fix that and run `collab sync`")


def _remote(repository: Repository, given: str | None) -> str:
    tracked = repository.ask("config", "--get", f"branch.{repository.checkout.branch()}.remote")
    remote = given or (tracked if tracked not in ("", ".") else "origin")
    if remote not in repository.run("remote").splitlines():
        raise NotFound("no-remote", f"git has no remote {remote[:80]!r}", "add it with `git remote add`")
    return remote


def _upstream(repository: Repository, remote: str | None, branch: str | None) -> tuple[str, str]:
    current = repository.checkout.branch()
    if not (current or branch):
        raise Refused("detached", "HEAD is on no branch", "switch to one, or name the remote's with --branch")
    remote = _remote(repository, remote)
    # The upstream is not used: a branch that was started from origin/main tracks main, but must not be pushed to it.
    branch = branch or current
    if branch.startswith("-") or not repository.succeeds("check-ref-format", f"refs/heads/{branch}"):
        raise Invalid("bad-value", f"{branch[:80]!r} cannot be the name of a branch", "give one such as main")
    return remote, branch


def _pull(session: Session, repository: Repository, remote: str, branch: str) -> bool:
    """Fetch and merge the remote's branch. Returns whether it had new commits. Other writers are not blocked."""
    # Move the tracking branch only after our commit. Otherwise that commit would include the remote's changes.
    hint = "the ledger is committed here; fix that and pull again"
    theirs = push_pull.fetch(repository, remote, branch, track=False, hint=hint)
    if not theirs:
        return False
    name = f"{remote}/{branch}"
    if repository.contains("HEAD", theirs):
        repository.run("update-ref", f"refs/remotes/{name}", theirs)
        return False
    with _file_frozen(session.local_store, repository):
        _commit(repository, session.local_store, None)
        repository.run("update-ref", f"refs/remotes/{name}", theirs)
        _refuse_overlap(repository, theirs, name)
        verb, *options = push_pull.pull_command(repository, repository.checkout.branch(), name)
        with push_pull.unstaged(repository):
            try:
                _integrate(repository, verb, [*options, theirs], name)
            except CollabError:
                repository.attempt(verb, "--abort")
                raise
    return True


def _refuse_overlap(repository: Repository, theirs: str, name: str) -> None:
    """Refuse a pull that changes files with uncommitted changes, which an autostash would leave in conflict."""
    if both := push_pull.uncommitted_and_changed(repository, repository.fork_point(theirs), theirs):
        message = f"{name} changes files that have uncommitted changes here: {', '.join(both[:5])}"
        raise Refused("uncommitted", message, "nothing was pulled; commit or stash those, and try again")


def _integrate(repository: Repository, verb: str, arguments: list[str], name: str) -> None:
    """Run the merge or rebase. The ledger is merged in this process, so `collab` need not be on git's PATH."""
    if verb == "rebase":
        install_driver(repository.path)  # A rebase stops at each merge of the ledger only if a driver is set and fails.
    command = ("-c", "merge.collab.driver=false", verb)
    done = repository.attempt(*command, *arguments)
    while repository.checkout.unfinished():
        if done.returncode and not repository.unmerged():
            break
        resolve(repository.path, force=True)
        if left := repository.unmerged():
            hint = "nothing was pulled; run `git pull` and resolve that by hand"
            raise Refused("conflict", f"{name} conflicts with this branch in {', '.join(left[:5])}", hint)
        done = repository.attempt(*command, "--continue")
    if done.returncode:
        raise done.failure("nothing was pulled; commit or stash your other changes, and try again")
