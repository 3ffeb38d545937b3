"""Starting and stopping the sharing of the ledger through a git remote."""

import os
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from collab.api.repository.driver_setup import install_driver
from collab.api.repository.moving import COMMIT_STAGED, set_layout
from collab.errors import CollabError, Invalid, NotFound, Refused, Unavailable
from collab.format import skim
from collab.format.events import Shared
from collab.format.history import SYSTEM
from collab.git.checkout import Checkout, find_checkout
from collab.git.commits import Commits
from collab.git.remote_branch import Unreachable
from collab.model.draft import Draft
from collab.model.environment import Environment
from collab.store.create_and_restore import restore_file
from collab.store.file_store import FileStore
from collab.store.files.atomic import write_file
from collab.store.files.lock import locked
from collab.store.intake.main_branch import MainBranch
from collab.store.live import LiveLedger
from collab.store.location import Location, locate, location_of
from collab.store.shared.branch import Branch
from collab.store.shared.state import SharingState, load, save
from collab.store.shared.store import FETCH_SECONDS, SharedStore
from collab.store.unjoined_clone import ALONE, unjoined_branch

_FIRST_FETCH_SECONDS = 600


class Sharing(NamedTuple):
    remote: str
    branch: str
    summary: str
    notes: tuple[str, ...] = ()


def share(file: str | os.PathLike[str] | None = None, remote: str | None = None) -> Sharing:
    """Make a branch on `remote` the live ledger of this clone. The first clone creates it, and moves the ledger there.

    What this clone has that the branch lacks is merged into it. If this clone already shares, it syncs.
    """
    location = _locate(file)
    state = load(location)
    if state and state.remote not in _remotes(location):
        state = _follow_remote(location, _remote(location, remote))
    if state and remote not in (None, state.remote):
        raise Refused("already-shared", f"this clone shares through {state.remote}", "run `collab share --stop` first")
    initial_state = state or SharingState(_remote(location, remote), location.branch)
    store = SharedStore(files := FileStore(location))
    try:
        _fetch_missing_ledger(files, initial_state)
        with store.replica(initial_state) as replica:
            _require_one_repository(replica.branch)
            replica.pull(_FIRST_FETCH_SECONDS)
            tip = replica.state.tip
            is_first_clone = not state and not (tip and skim.says_it_is_shared(replica.branch.content(tip).ledger))
            store.send(replica, _FIRST_FETCH_SECONDS / 10, _announce if is_first_clone else None)
            if is_first_clone:
                _require_one_repository(replica.branch)
    except Unreachable as error:
        raise Unavailable(
            "offline", f"cannot reach {initial_state.remote}: {error.message}", "try `git fetch`"
        ) from None

    notes = ["Run `collab share` in every other clone too."] if is_first_clone else []
    if is_first_clone and not files.is_on_own_branch():
        set_layout(files, own_branch=True, stage=True)
        notes.insert(0, f"{location.path.name} is no longer tracked with the code. {COMMIT_STAGED}")
    elif not files.is_on_own_branch():
        with suppress(CollabError):  # Sharing works without it, and `collab doctor` names the cause.
            install_driver(location.path)
    summary = f"{'In sync with' if state else 'Sharing the ledger through'} {replica.branch}."
    return Sharing(initial_state.remote, initial_state.branch, summary, (*store.take_announcements(), *notes))


def stop(file: str | os.PathLike[str] | None = None) -> Sharing:
    """Sync once more if possible, and stop sharing. The branch stays for the other clones."""
    location = locate(file)
    state, files = load(location), FileStore(location)
    if state is None and (offered := files.change(unjoined_branch)):
        (location.make_state() / ALONE).touch()
        return Sharing(offered.partition("/")[0], location.branch, f"This clone works alone, without {offered}.")
    if state is None:
        raise Refused("not-shared", "this clone does not share its ledger", "`collab share` starts that")
    store, notes = SharedStore(files), []
    try:
        with store.replica() as replica:
            replica.pull(FETCH_SECONDS)
            store.send(replica, FETCH_SECONDS)
    except CollabError as error:
        notes.append(f"The last sync failed ({error.message}), so this clone and the branch may differ.")
    with suppress(CollabError):  # Sharing must be able to end whatever state the file is in.
        files.change(_remember_branch)
    with locked(location.write_lock()):
        (location.state / ALONE).touch()
        location.sharing.unlink(missing_ok=True)
        _open(location, state).forget()
    summary = f"This clone no longer shares its ledger. {state.remote}/{state.branch} stays for the others."
    return Sharing(state.remote, state.branch, summary, (*store.take_announcements(), *notes))


def _locate(file: str | os.PathLike[str] | None) -> Location:
    """Locate the ledger, or where it will be, since a clone can join without having one."""
    with suppress(NotFound):
        return locate(file)
    checkout = find_checkout(Path.cwd())
    return location_of(checkout.root if checkout else Path.cwd())


def _checkout(location: Location) -> Checkout:
    if location.checkout is None:
        raise Refused("not-in-git", f"{location.path.parent} is not in a git repository", "run `git init`")
    return location.checkout


def _remotes(location: Location) -> list[str]:
    return _checkout(location).git_output("remote").decode().split()


def _follow_remote(location: Location, remote: str) -> SharingState | None:
    """Switch to another remote, because the old one was renamed or removed."""
    with locked(location.write_lock()):
        if state := load(location):
            save(location, state := state._replace(remote=remote))
        return state


def _remote(location: Location, given: str | None) -> str:
    checkout, known = _checkout(location), _remotes(location)
    remote = given or (known[0] if len(known) == 1 else "origin")
    if remote not in known:
        hint = f"name one of {', '.join(known)}" if known else "add one with `git remote add origin URL`"
        raise NotFound("no-remote", "this clone has no remote of that name" if given else "there is no origin", hint)
    if len(checkout.git_output("remote", "get-url", "--push", "--all", "--", remote).splitlines()) > 1:
        raise Invalid("bad-remote", f"{remote} pushes to several places, and only one can decide", "use another remote")
    return remote


def _require_one_repository(branch: Branch) -> None:
    if not branch.pushes_where_it_fetches(_FIRST_FETCH_SECONDS):
        message = f"{branch.remote} pushes to another repository than it fetches from, and only one can decide"
        raise Invalid("bad-remote", message, "add a remote for the one that the team shares, and name that")


def _open(location: Location, state: SharingState) -> Branch:
    return Branch(_checkout(location), state.remote, state.branch)


def _fetch_missing_ledger(files: FileStore, state: SharingState) -> None:
    """If this clone has no ledger, write the one from the shared branch."""
    location = files.location
    if location.journal.exists() and not location.path.exists():
        restore_file(location, force=False)
    try:
        files.read()
    except NotFound:
        branch = _open(location, state)
        with locked(location.write_lock()):
            commit = branch.fetch(_FIRST_FETCH_SECONDS)
            if commit is None:
                message = f"neither this clone nor {state.remote} has a ledger"
                raise NotFound("no-ledger", message, "run `collab init`") from None
            location.path.parent.mkdir(parents=True, exist_ok=True)
            write_file(location.path, branch.content(commit).ledger)


def _announce(draft: Draft, env: Environment) -> None:
    """Add the History line that tells every other clone to join."""
    draft.log(Shared().signed(datetime.now(UTC).replace(microsecond=0), SYSTEM))


def _remember_branch(live: LiveLedger) -> None:
    """Record the last shared commit, so that a later `collab sync` merges from there."""
    if (state := load(live.location)) and state.tip:
        MainBranch(live, Commits(_checkout(live.location))).mark_taken(state.tip)
