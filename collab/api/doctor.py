"""`collab doctor`, which checks the ledger's file, its local state, git, and the agents' clients."""

import os
from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

from collab.api.repository.driver_setup import driver_is_installed
from collab.api.repository.repository import Repository
from collab.api.session import Session
from collab.errors import CollabError
from collab.git.programs import find_program
from collab.model.phrases import counted
from collab.operations.checks import validation
from collab.store.files.lock import locked
from collab.store.local.run_logs import options_file, run_folders
from collab.store.local.tokens import tokens
from collab.store.location import Location
from collab.store.shared.state import load

_LOCK_SECONDS = 3
_MANY_FINISHED_RECORDS = 5000


class Check(NamedTuple):
    name: str
    result: Literal["ok", "warning", "error"]
    message: str
    hint: str = ""


def examine(session: Session) -> list[Check]:
    """Run every check, even if some fail. The ledger is not changed."""
    found: list[Check] = []
    for name, checks in _CHECKS.items():
        try:
            found += checks(session)
        except CollabError as error:
            found.append(Check(name, "error", error.message, error.hint))
        except OSError as error:
            found.append(Check(name, "error", f"{error.filename}: {error.strerror}", "fix its permissions"))
    return found


def _ledger(session: Session) -> Iterator[Check]:
    ledger, env = session.store.read()
    problems = validation.problems(session.store.read_file())
    if errors := [problem for problem in problems if problem.severity == "error"]:
        message = f"{counted(len(errors), 'error')}; the first: {errors[0].describe(session.path.name)}"
        yield Check("ledger", "error", message, errors[0].hint)
    elif problems:
        message = f"{session.path} has {counted(len(problems), 'warning')}"
        yield Check("ledger", "warning", message, "run `collab validate`")
    else:
        yield Check("ledger", "ok", f"{session.path} is valid, with {counted(len(ledger.records), 'record')}")
    if not (os.access(session.path, os.W_OK) and os.access(session.path.parent, os.W_OK)):
        hint = "a write must be able to replace the file"
        yield Check("ledger", "error", "the file or its folder is read-only", hint)
    if (finished := sum(record.finished for record in ledger.records.values())) > _MANY_FINISHED_RECORDS:
        yield Check("ledger", "warning", f"{finished:,} finished records slow every call", "run `collab archive`")
    if not any(agent.type == "human" for agent in ledger.agents.values()):
        hint = "run `collab agent register @name --type human`"
        yield Check("ledger", "warning", "no person is listed, so nobody can give an approval", hint)
    yield from (Check("ledger", "warning", notice) for notice in env.notices)


def _lock(session: Session) -> Iterator[Check]:
    with locked(session.location.write_lock(), _LOCK_SECONDS):
        yield Check("lock", "ok", f"the lock in {session.location.state} can be taken")


def _local_state(session: Session) -> Iterator[Check]:
    folder, name = session.location.state, session.path.name
    if session.local_store.is_file_behind():
        message = f"{folder} holds writes that have not reached {name}, so do not delete it"
        yield Check("state", "warning", message, "`collab sync` or `collab restore` brings the file up to date")
    elif losses := _only_in_local_state(session.location):
        yield Check("state", "ok", f"{name} has every write, but deleting {folder} would lose {', '.join(losses)}")
    else:
        yield Check("state", "ok", f"{name} has every write, so deleting {folder} would lose no record")


def _only_in_local_state(location: Location) -> list[str]:
    """Name what local state contains that cannot be rebuilt from the file, besides the versions for undo."""
    is_present = {
        "the redactions that keep removed text out": location.redactions.exists(),
        "the sharing through a remote": location.sharing.exists(),
        "the HTTP tokens": bool(tokens(location)),
        "the saved options of `collab run`": options_file(location).exists(),
        "the logs of `collab run`": bool(run_folders(location)),
    }
    return [what for what, present in is_present.items() if present]


def _git(session: Session) -> Iterator[Check]:
    if session.location.checkout is None:
        yield Check("git", "ok", "the ledger is not in a git repository")
        return
    repository = Repository(session.path)
    shared = load(session.location)
    if shared:
        yield Check("git", "ok", f"the ledger is shared through {shared.remote}/{shared.branch}")
    if session.local_store.is_on_own_branch():
        if not shared:
            yield Check("git", "ok", f"the ledger is committed on {session.location.branch}")
        return
    if repository.is_ignored(repository.ledger):
        yield Check(
            "git",
            "warning",
            f"git ignores {repository.ledger}",
            "take it out of .gitignore, or run `collab move --to branch`",
        )
    elif not repository.is_tracked(repository.ledger):
        yield Check("git", "warning", f"{repository.ledger} has never been committed", "run `collab sync`")
    if unfinished := repository.checkout.unfinished():
        hint = "finish or abort it; `collab resolve` merges the ledger"
        yield Check("git", "warning", f"git is in the middle of a {unfinished}", hint)
    if not driver_is_installed(repository):
        yield Check("git", "warning", "this clone has no merge driver for the ledger", "run `collab setup git`")
    elif not find_program("collab"):
        hint = "install it with `uv tool install` or `pipx install`; until then run `collab resolve` after a merge"
        yield Check("git", "warning", "`collab` is not on the PATH, so git cannot start the merge driver", hint)
    else:
        yield Check("git", "ok", "the merge driver is installed")


def _clients(session: Session) -> Iterator[Check]:
    from collab.clients.probe import check_clients

    findings = check_clients(session.location.copy or session.path)
    yield from (Check(each.client, each.level, each.message, each.hint) for each in findings)
    if not findings:
        yield Check("clients", "warning", "no agent's client is connected", "run `collab setup`")


_CHECKS: dict[str, Callable[[Session], Iterator[Check]]] = {
    "ledger": _ledger,
    "lock": _lock,
    "state": _local_state,
    "git": _git,
    "clients": _clients,
}
