"""Moving the ledger from the code's branches to a branch of its own, and back."""

from pathlib import PurePosixPath
from typing import Literal, NamedTuple

from collab.api.repository.own_branch import commit_on_own_branch
from collab.api.repository.repository import Repository
from collab.api.session import Session
from collab.errors import Invalid, Refused
from collab.git.command import literal
from collab.git.ignore_lines import IGNORE_FILE, with_ignored
from collab.store.file_store import FileStore
from collab.store.files.atomic import write_file
from collab.store.live import LiveLedger


class Moved(NamedTuple):
    to: str
    summary: str
    notes: tuple[str, ...]
    """What is left for the person to do."""


def move(session: Session, to: Literal["branch", "code"]) -> Moved:
    """Commit the ledger on its own branch from now on, or with the code.

    The change to the code's branch is staged, and not committed. Other clones follow once it is on main.
    """
    if to not in ("branch", "code"):
        raise Invalid("bad-value", f"the ledger cannot move to {str(to)[:40]!r}", "give branch or code")
    session.query(lambda ctx: ctx.require_person("move the ledger"))
    location, store = session.location, session.local_store
    is_shared, name = location.sharing.exists(), location.path.name
    if to == "code" and is_shared:
        raise Refused("shared", "a shared ledger lives on its own branch", "run `collab share --stop` first")

    set_layout(store, own_branch=to == "branch", stage=True)
    if to == "code":
        return Moved(to, f"{name} is committed with the code from now on.", (COMMIT_STAGED,))
    if not is_shared:
        store.change(commit_on_own_branch)
    pushing = () if is_shared else (f"First push {location.branch}: `collab sync --push`.",)
    return Moved(to, f"{name} is committed on {location.branch} from now on.", (*pushing, COMMIT_STAGED))


COMMIT_STAGED = "Commit what is staged. Other clones follow once that is on the main branch."


def set_layout(store: FileStore, *, own_branch: bool, stage: bool) -> None:
    """Declare the layout in `.gitignore`. With `stage`, stage that, and track or untrack the files."""
    repository = Repository(store.location.path)
    if unfinished := repository.checkout.unfinished():
        raise Refused("cannot-commit", f"git is in the middle of a {unfinished}", "finish or abort it first")
    files = [literal(name) for name in (repository.ledger, repository.archive)]

    def declare(live: LiveLedger) -> None:
        _declare(live, repository, own_branch=own_branch, stage=stage)
        if own_branch and stage:
            repository.run("rm", "--cached", "--force", "--quiet", "--ignore-unmatch", "--", *files)
        live.set_layout(own_branch=own_branch)
        live.state = live.state._replace(left_alone="")
        live.recheck_git_at_next_call()

    store.change(declare)
    if stage and not own_branch:
        repository.run("add", "--force", "--", *files[: 2 if store.location.archive.exists() else 1])


def _declare(live: LiveLedger, repository: Repository, *, own_branch: bool, stage: bool) -> None:
    """Update `.gitignore`. With `stage`, stage only our lines, whatever else the person has changed in it."""
    location = live.location
    path, names = location.path.with_name(IGNORE_FILE), (location.path.name, location.archive.name)
    text = with_ignored(path.read_bytes() if path.exists() else b"", names, location.branch, ignored=own_branch)
    if text:
        write_file(path, text)
    else:
        path.unlink(missing_ok=True)
    if not stage:
        return
    name = str(PurePosixPath(location.relative).with_name(IGNORE_FILE))
    if staged := with_ignored(repository.file_at(":0", name) or b"", names, location.branch, ignored=own_branch):
        blob = repository.write_blob(staged)
        repository.run("update-index", "--add", "--cacheinfo", f"100644,{blob},{name}")
    else:
        repository.run("update-index", "--force-remove", "--", name)
