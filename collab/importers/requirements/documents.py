"""From a requirements document on disk to a plan."""

import os
from functools import partial
from pathlib import Path

from collab.api.session import Session
from collab.errors import Invalid, NotFound, Refused
from collab.git.checkout import find_checkout
from collab.git.command import Git
from collab.operations.plans.creating import Planned, create_plan
from collab.operations.plans.outline import Outline
from collab.rules.phase_order import all_plans

DEFAULT_DOCUMENT = "PROJECT_REQUIREMENTS.md"
MAX_DOCUMENT_BYTES = 2 * 1024 * 1024
MAX_DOCUMENT_LINES = 50_000


def plan_from_document(
    session: Session, file: str | os.PathLike[str] | None = None, *, dry_run: bool = False, confined: bool = False
) -> Planned:
    """Make or update the plan of a Markdown document, in one write. With `dry_run`, write nothing.

    A relative `file` counts from the ledger's folder. With `confined`, as for an agent, it must be a
    Markdown or text file inside the project.
    """
    from collab.importers.requirements.reading import read_outline

    path, source = _locate(session, file or DEFAULT_DOCUMENT, confined)
    if session.caller.remote:
        _require_readable_by_token(session, path, source)
    outline = read_outline(_read(path), source)
    moved = _former_source(session, outline)
    operation = partial(create_plan, outline=outline, formerly=moved)
    return session.query(operation) if dry_run else session.transact(operation, "plan")


def _folders(session: Session) -> list[Path]:
    """The ledger's folder: in the caller's own worktree first, which has the documents of its branch."""
    folder, mine = session.path.parent, session.location.checkout
    live = find_checkout(folder) if mine else None
    if mine and live and mine.root != live.root:
        return [mine.root / folder.relative_to(live.root), folder]
    return [folder]


def _locate(session: Session, file: str | os.PathLike[str], confined: bool) -> tuple[Path, str]:
    """The file, and its name as the plan records it, which is the same in every worktree."""
    folders, checkout = _folders(session), session.location.checkout
    try:
        paths = [(folder / Path(file)).resolve() for folder in folders]
        path = next((each for each in paths if each.exists()), paths[0])
    except (OSError, ValueError, RuntimeError):
        raise Invalid("bad-file", f"{str(file)[:200]!r} is not a path", "give the path of a Markdown file") from None
    if confined:
        inside = any(path.is_relative_to(root) for root in (*folders, *([checkout.root] if checkout else ())))
        private = path.is_relative_to(session.location.state.parent) or ".git" in path.parts
        if not inside or private or path.suffix.lower() not in (".md", ".markdown", ".mdx", ".txt"):
            message = f"{str(file)[:200]} is not a Markdown file inside the project"
            raise Refused("outside-project", message, "copy the requirements into the project")
    if path in (folder / session.path.name for folder in folders):
        raise Invalid("bad-file", f"{path.name} is the ledger itself", "name the requirements document")
    home = next((folder for folder in folders if path.is_relative_to(folder)), folders[0])
    return path, Path(os.path.relpath(path, home)).as_posix() if path.anchor == home.anchor else path.as_posix()


def _require_readable_by_token(session: Session, path: Path, source: str) -> None:
    """A token gives access to the ledger, not to the notes and keys that are beside it on the server."""
    if source == DEFAULT_DOCUMENT or any(plan.source == source for plan in all_plans(session.ledger())):
        return
    may_write = not session.caller.passive
    if may_write and session.location.checkout and Git(session.path.parent).is_tracked(str(path)):
        return
    message = f"{source[:200]} is not a document that your token may read"
    raise Refused("private-file", message, "commit it on the server, or have a person run `collab plan create` there")


def _read(path: Path) -> str:
    if not path.is_file():
        raise NotFound("no-document", f"there is no file {path}", "write the requirements there, or name their file")
    try:
        with path.open("rb") as file:
            data = file.read(MAX_DOCUMENT_BYTES + 1)
        if len(data) > MAX_DOCUMENT_BYTES or len(data.splitlines()) > MAX_DOCUMENT_LINES:
            raise Invalid("too-large", f"{path.name} has more than 2 MB or 50,000 lines", "split it into several plans")
        text = data.decode("utf-8-sig")
    except OSError as error:
        raise Invalid("bad-file", f"cannot read {path}: {error.strerror}", "check the path") from None
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise Invalid("not-utf8", f"{path.name} is not UTF-8 text", "save it as Markdown, with the encoding UTF-8")
    if not text.strip():
        raise Invalid("no-text", f"{path.name} is empty", "write the requirements into it")
    if "\n<<<<<<< " in f"\n{text}" and "\n>>>>>>> " in text:
        raise Invalid("conflict-marker", f"a merge left conflict markers in {path.name}", "resolve them first")
    return text


def _former_source(session: Session, outline: Outline) -> str | None:
    """The source of a plan with this title whose document is gone: the document was renamed."""
    plans = [plan for plan in all_plans(session.ledger()) if not plan.is_cancelled]
    if any(plan.source == outline.source for plan in plans):
        return None
    sources = (plan.source for plan in plans if plan.source and plan.title == outline.title)
    return next((each for each in sources if not any((at / each).exists() for at in _folders(session))), None)
