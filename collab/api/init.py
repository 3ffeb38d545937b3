"""Creating a ledger."""

import os
from contextlib import suppress
from pathlib import Path

from collab.api.identity import shell_caller, user_name
from collab.errors import CollabError, Invalid
from collab.format.agents_table import Agent
from collab.format.template import initial_text
from collab.format.text import clean
from collab.git.ignore_lines import is_declared
from collab.model.draft import Draft
from collab.model.ledger import Ledger
from collab.operations.team.agents import assign_roles, read_team
from collab.project import Project
from collab.store.create_and_restore import create_ledger
from collab.store.file_store import FileStore
from collab.store.location import LEDGER_NAME, Location, location_of


def init(
    file: str | os.PathLike[str] | None = None,
    *,
    name: str | None = None,
    team: str | None = None,
    force: bool = False,
    own_branch: bool = False,
) -> Project:
    """Create a ledger: `file`, else COLLAB_FILE, else COLLAB.md here. Git's user becomes its owner.

    `team`, such as `cto=@gemini,developer=@claude`, also makes review required. An existing ledger is
    refused; with `force` it is kept beside the new one, as a `.bak` file. In a repository the merge driver
    is installed, inside git's own folder. With `own_branch` the ledger is ignored on the code's branches, and
    `collab sync` commits it on one of its own.
    """
    location = _new_location(file)
    path = location.copy if location.copy and location.has_lost_home else location.path
    if not path.parent.is_dir():
        raise Invalid("no-folder", f"there is no folder {path.parent}", "create it first")
    if own_branch and location.checkout is None:
        raise Invalid("no-repository", f"{path.parent} is not in a git repository", "run `git init` first")
    project_name = " ".join(clean(name or path.parent.name or "Project", "the name").split())
    data = _first_version(path, project_name, team)
    location = create_ledger(location, data, force=force)
    if own_branch:
        from collab.api.repository.moving import set_layout

        was_tracked = bool(location.home and location.home.git_output("ls-files", "--", location.relative))
        set_layout(FileStore(location), own_branch=True, stage=was_tracked)
    if location.home:
        from collab.api.repository.driver_setup import install_driver

        with suppress(CollabError):  # The ledger works without the driver, and `collab doctor` names the cause.
            install_driver(location.path)
    return Project(location.copy or location.path)


def recommends_own_branch(file: str | os.PathLike[str] | None = None, *, force: bool = False) -> bool | None:
    """Whether to recommend `own_branch` for this `init`: True where the repository has a remote.

    None if there is nothing to choose, or no person to ask.
    """
    location = _new_location(file)
    already_exists = location.path.exists() and not force
    if location.checkout is None or already_exists or is_declared(location.path):
        return None
    if shell_caller(None, location.checkout.root).agent_shell:
        return None
    return bool(location.checkout.git_output("remote"))


def _new_location(file: str | os.PathLike[str] | None) -> Location:
    return location_of(Path(file or os.environ.get("COLLAB_FILE") or LEDGER_NAME))


def _first_version(path: Path, name: str, team: str | None) -> bytes:
    draft = Draft(Ledger.parse(initial_text(name).encode()))
    draft.set_setting("project", name)
    members = read_team(team or "")
    owner = user_name(path.parent)
    if not any(owner in names for names in members.values()):
        draft.put_agent(Agent(owner, "human", ("owner",)))
    if members:
        draft.set_setting("review", "required")
        assign_roles(draft, members)
    return draft.commit().to_bytes()
