"""`collab resolve`, which redoes a merge that git made without our driver, record by record."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

from collab.api.repository.merge_driver import merge_files, side_keeping_ids
from collab.api.repository.repository import Repository, archive_of
from collab.errors import NotFound, Refused, Unavailable
from collab.git import conflict_markers
from collab.git.command import literal
from collab.git.ignore_lines import is_declared
from collab.merge import Merged, Side, merge
from collab.merge.duplicate_ids import split_into_sides
from collab.model.diff import diff
from collab.model.ledger import Ledger
from collab.operations.checks.validation import problems
from collab.store.files.atomic import replace_if_unchanged
from collab.store.files.lock import locked
from collab.store.location import location_of

_MERGE_ERRORS = ("duplicate-id", "mixed-records", "repeated-field", "cycle")
_MAX_COMMITS_SEARCHED = 50


class Resolution(NamedTuple):
    path: Path
    merged: Merged
    staged: bool
    """Whether git was waiting for the file, and has been told that it is resolved."""


class Resolved(NamedTuple):
    """What `resolve` did."""

    files: list[Resolution]
    """One for the ledger and one for its archive, if they needed merging."""
    took_branch: bool = False
    """Whether the checked-out branch's edits have become live."""

    @property
    def has_conflicts(self) -> bool:
        """Whether conflict markers are left, for a person."""
        return any(each.merged.conflicts for each in self.files)


class _Sources(NamedTuple):
    """The versions that a merge started from."""

    base: bytes | None
    ours: bytes
    theirs: bytes
    keep_ids: Side
    committed: bytes | None = None
    """The merge's result, if it has been committed."""
    commits: tuple[str, str] = ("", "")
    """Our commit and theirs, as far as they are known."""


def resolve(path: Path, *, force: bool = False, dry_run: bool = False) -> list[Resolution]:
    """Redo the merge of the file at `path` and of its archive: git's unfinished merge, or else the last one.

    Later writes are kept. Unless `force` is set, this raises Refused if lines that a person typed during the merge
    would be lost. A file that needs no change is left out of the result.
    """
    with locked(location_of(path).write_lock()):
        return _resolve(path, force=force, dry_run=dry_run)


def _resolve(path: Path, *, force: bool, dry_run: bool) -> list[Resolution]:
    repository = None
    with suppress(NotFound):
        repository = Repository(path)
    unmerged_names = repository.unmerged() if repository else []
    names = (repository.archive, repository.ledger) if repository else ("", "")
    try:
        files = [(file, name) for file, name in zip((archive_of(path), path), names, strict=True) if file.exists()]
        if repository and unmerged_names and is_declared(path):
            return [_untrack(repository, file, name, dry_run=dry_run) for file, name in files if name in unmerged_names]
        # Merge both files before writing either, so that a refusal changes nothing.
        to_resolve = [_FileToResolve(file, repository, name, name in unmerged_names, force) for file, name in files]
        merges = [(each, each.merged()) for each in to_resolve]
        resolutions = [each.apply(merged, dry_run=dry_run) for each, merged in merges if merged]
    except OSError as error:
        raise Unavailable("write-failed", f"cannot resolve {path}: {error.strerror}", "fix that") from error
    return [each for each in resolutions if each]


def _untrack(repository: Repository, path: Path, name: str, *, dry_run: bool) -> Resolution:
    """Resolve a merge in which one side moved the ledger to its own branch: untrack the file, and keep it."""
    if not dry_run:
        repository.run("rm", "--cached", "--force", "--quiet", "--", literal(name))
    return Resolution(path, Merged(Ledger.parse(path.read_bytes()), [], [], 0), staged=not dry_run)


class _FileToResolve:
    """The ledger or its archive, as a merge has left it."""

    def __init__(self, path: Path, repository: Repository | None, name: str, is_unmerged: bool, force: bool) -> None:
        """`name` is the file's path in git, and `is_unmerged` says that git lists it as in conflict."""
        self.path, self.repository, self.name = path, repository, name
        self.is_unmerged, self.force = is_unmerged, force
        self.data = path.read_bytes()
        self.text = self.data.replace(b"\r\n", b"\n")
        self.present = Ledger.parse(self.text)
        self.has_conflict_markers = any(problem.code == "conflict-marker" for problem in self.present.document.damage)

    @cached_property
    def is_broken(self) -> bool:
        return self.has_conflict_markers or _has_merge_errors(self.present)

    def merged(self) -> Merged | None:
        """Merge the file again, or return None if there is no merge to redo."""
        found = self._from_git_history()
        if found is None and self.has_conflict_markers:
            found = self._from_markers()
        if found is None and self.repository and self.present.duplicates:
            found = self._renumber_duplicates(self.repository)
        if found is None and self.is_broken:
            message = f"{self.path.name} has errors, but git has no merge of it to redo"
            raise Refused("no-merge", message, "`collab validate` names them, and `collab repair` fixes some")
        if found and b"\r\n" in self.data:
            is_unchanged = found.ledger.to_bytes() == self.text
            return found._replace(ledger=Ledger.parse(self.data if is_unchanged else _crlf(found.ledger.to_bytes())))
        return found

    def apply(self, merged: Merged, *, dry_run: bool) -> Resolution | None:
        """Write the merged file, and stage it if git is in a merge. Returns None if there is nothing to report."""
        new = merged.ledger.to_bytes()
        has_changed = new != self.data
        if has_changed and not dry_run and not replace_if_unchanged(self.path, self.data, new):
            raise Refused("clash", f"{self.path.name} was saved meanwhile", "try again")
        repository, staged = self.repository, False
        can_stage = not (merged.conflicts or dry_run)
        if repository and can_stage and (self.is_unmerged or repository.checkout.unfinished()):
            repository.stage(self.name)
            staged = True
        return Resolution(self.path, merged, staged) if has_changed or self.is_unmerged or merged.conflicts else None

    def _from_git_history(self) -> Merged | None:
        """Redo the merge from the versions that git has. None if git has no merge that explains the file."""
        sources = self._sources_of_last_merge()
        if sources is None:
            return None
        merged = self._redo(sources)
        duplicates_remain = self.present.duplicates and merged.ledger.duplicates
        if duplicates_remain and not self.is_unmerged:
            return None  # That merge was not their cause.
        return merged

    def _sources_of_last_merge(self) -> _Sources | None:
        repository = self.repository
        if repository is None or len(conflict_markers.versions_of(self.text).sides) > 2:  # Git's index holds two sides.
            return None
        if self.is_unmerged:
            return self._sources_in_index(repository)
        if theirs := repository.commit_named("MERGE_HEAD"):
            return self._sources_of_commits(repository, "HEAD", theirs)
        return next(self._recent_merges(repository), None)

    def _from_markers(self) -> Merged:
        """Merge the versions that the conflict markers show."""
        if not conflict_markers.has_markers(self.text):
            hint = "remove them by hand; `collab validate` names the lines"
            raise Refused("conflict-marker", f"the conflict markers in {self.path.name} do not pair up", hint)
        sides, bases = conflict_markers.versions_of(self.text)
        merged = Merged(Ledger.parse(sides[0]), [], [], 0)
        for side, base in zip_longest(sides[1:], bases):
            step = self._merge(_Sources(base, merged.ledger.to_bytes(), side, "ours"))
            clashes, renumbered = merged.clashes + step.clashes, merged.renumbered + step.renumbered
            merged = step._replace(clashes=clashes, renumbered=renumbered)
        return merged

    def _content(self, repository: Repository, revision: str) -> bytes | None:
        data = repository.file_at(revision, self.name)
        return data and data.replace(b"\r\n", b"\n")

    def _sources_in_index(self, repository: Repository) -> _Sources:
        base, ours, theirs = (self._content(repository, f":{stage}") for stage in (1, 2, 3))
        if ours is None or theirs is None:
            hint = f"`git add {self.path.name}` keeps it, and `git rm` removes it"
            raise Refused("deleted-on-one-side", f"one side of the merge deleted {self.path.name}", hint)
        head = repository.commit_named("MERGE_HEAD")
        return _Sources(
            base, ours, theirs, side_keeping_ids(repository, "HEAD", head) if head else "ours", commits=("HEAD", head)
        )

    def _sources_of_commits(self, repository: Repository, one: str, other: str) -> _Sources | None:
        """The sources for merging two commits, or None unless both changed the file."""
        base, ours, theirs = (
            self._content(repository, each) for each in (repository.merge_base(one, other), one, other)
        )
        if ours is None or theirs is None or len({base, ours, theirs}) < 3:
            return None
        return _Sources(base, ours, theirs, side_keeping_ids(repository, one, other), commits=(one, other))

    def _recent_merges(self, repository: Repository) -> Iterator[_Sources]:
        """Yield the sources of the last merge commit. If later commits changed the file, it must also be broken."""
        head = repository.ask("rev-list", "--parents", "-n1", "HEAD", "--")
        last = repository.ask("rev-list", "--parents", "--merges", "-n1", "HEAD", "--", literal(self.name))
        for commit in dict.fromkeys(line.split()[0] for line in (head, last) if line):
            parents = repository.ask("rev-parse", f"{commit}^@").split()
            committed = self._content(repository, commit) if len(parents) == 2 else None
            if committed is None or not (self.is_broken or committed == self._content(repository, "HEAD")):
                continue
            if self.has_conflict_markers and not conflict_markers.has_markers(committed):
                continue
            if sources := self._sources_of_commits(repository, *parents):
                yield sources._replace(committed=committed)

    def _renumber_duplicates(self, repository: Repository) -> Merged | None:
        """Renumber duplicate IDs. The last commit without duplicates shows which records had the IDs first."""
        for commit in repository.ask(
            "rev-list", f"-n{_MAX_COMMITS_SEARCHED}", "HEAD", "--", literal(self.name)
        ).split():
            earlier = Ledger.parse(self._content(repository, commit) or b"", self.present)
            if not earlier.duplicates:
                merged = self._merge(_Sources(*split_into_sides(self.present, earlier), "ours"))
                return None if _has_merge_errors(merged.ledger) else merged
        return None

    def _merge(self, sources: _Sources) -> Merged:
        return merge_files(
            sources.base,
            sources.ours,
            sources.theirs,
            path=self.path,
            keep_ids=sources.keep_ids,
            commits=sources.commits,
        )

    def _redo(self, sources: _Sources) -> Merged:
        """Merge the sources again, and add what was written or typed after git's own merge."""
        gits_result = sources.committed or self.text
        # A line that none of the sources has was typed by a person, or written by our merge driver.
        typed = _lines(gits_result) - _lines(sources.ours) - _lines(sources.theirs) - _lines(sources.base or b"")
        merged = self._merge(sources)
        if not (self.is_broken or self.force) and (typed or self._has_resolved_conflicts_of(merged)):
            return Merged(self.present, [], [], 0)  # The driver, or a person, has done the work.

        redone = merged.ledger.to_bytes()
        has_changed_since_commit = sources.committed not in (None, self.text)
        if has_changed_since_commit:
            merged = self._with_changes(merged, since=gits_result)
        elif self.has_conflict_markers and typed - _lines(redone):
            # Somebody has typed into the conflicted file. Find the text that they started from.
            was_merged_by_driver = _lines(redone) <= _lines(gits_result)
            merged = self._with_changes(merged, since=redone if was_merged_by_driver else self._merge_by_lines(sources))

        lost = (typed & _lines(self.text)) - _lines(merged.ledger.to_bytes())
        if lost and not self.force:
            message = f"{self.path.name} was edited during the merge, and would lose {min(lost).decode()[:80]!r}"
            raise Refused("edited-in-merge", message, "finish it by hand, or drop such lines with --force")
        return merged

    def _has_resolved_conflicts_of(self, merged: Merged) -> bool:
        """Whether the merge leaves conflicts in prose, and the file already has the same records without them."""
        if not merged.conflicts:
            return False
        our_side = Ledger.parse(conflict_markers.side_of(merged.ledger.to_bytes(), "ours"))
        return not diff(our_side, self.present).records

    def _merge_by_lines(self, sources: _Sources) -> bytes:
        """The result of git's ordinary merge by lines."""
        from tempfile import TemporaryDirectory

        assert self.repository
        with TemporaryDirectory() as folder:
            files = [Path(folder, name) for name in ("ours", "base", "theirs")]
            for file in files:
                file.write_bytes(getattr(sources, file.name) or b"")
            return self.repository.attempt("merge-file", "--stdout", *map(str, files)).stdout

    def _with_changes(self, merged: Merged, since: bytes) -> Merged:
        """Add to a merge what has changed in the file since its text was `since`, on either side of any markers."""
        if merged.conflicts:
            return merged
        for side in ("ours", "theirs"):
            old, new = (conflict_markers.side_of(data, side) for data in (since, self.text))
            if old != new:
                later = merge(Ledger.parse(old), merged.ledger, Ledger.parse(new), winner="theirs", keep_ids="ours")
                merged = Merged(later.ledger, merged.clashes, merged.renumbered + later.renumbered, 0)
            if not (conflict_markers.has_markers(since) or self.has_conflict_markers):
                break
        return merged


def _has_merge_errors(ledger: Ledger) -> bool:
    """Whether it has errors of the kinds that a merge by lines makes."""
    return any(problem.code in _MERGE_ERRORS for problem in problems(ledger))


def _lines(data: bytes) -> set[bytes]:
    """The set of non-blank lines, including those of every version between conflict markers."""
    sides, bases = conflict_markers.versions_of(data)
    lines = b"\n".join([*sides, *bases]).split(b"\n")
    return {line for line in lines if line.strip() and not conflict_markers.MARKER.fullmatch(line)}


def _crlf(data: bytes) -> bytes:
    return data.replace(b"\n", b"\r\n")
