"""Taking a text out of the ledger, its archive, local state and the logs, for good."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from collab.api.session import Session
from collab.errors import Invalid, NotFound, Refused
from collab.format.events import Redacted
from collab.format.kinds import KINDS, Task
from collab.git.history_search import CommitSearch, LoggedCommit, search_commits
from collab.model.approval import approval_digest, approval_fits
from collab.model.draft import Draft
from collab.model.environment import Environment
from collab.model.ledger import Ledger, changes_between
from collab.model.phrases import counted, listed
from collab.model.redaction_checks import can_be_redacted, has_same_structure
from collab.model.redactions import MIN_REDACTED_LENGTH, Redactions
from collab.model.writes import REDACT
from collab.operations.team.approvals import require_own_shell
from collab.rules.context import Context
from collab.store.interface import WriteCall
from collab.store.journal.versions import VersionHistory
from collab.store.live import LiveLedger
from collab.store.local.redactions import CleanedFiles, clean_copies, load_redactions
from collab.store.location import ARCHIVE_NAME, LEDGER_NAME, Location
from collab.text.secret_shapes import MASK

_LARGEST_TEXT = 64 * 1024
_NAMED_COMMITS = 10
_ACTION = re.compile("[a-z]{4,9}ed")
_PART_OF_TIME = re.compile(r"[0-9]*(?:[-T:][0-9]{2})+[-T:Z]?[0-9]?")


class Redaction(NamedTuple):
    """What `redact` did, or would do. It never holds the text."""

    summary: str
    notes: list[str]
    ids: list[str]
    """The records that held the text, archived ones too."""
    files: list[str]
    """The journals, logs and backups that held it."""
    commits: list[LoggedCommit]
    """The commits that still contain the text, the latest first."""
    file_waits: bool
    """Whether the file still contains the text, because git is using the file."""


class _InLedger(NamedTuple):
    is_found: bool
    ids: list[str]


def redact(session: Session, text: str, *, dry_run: bool = False) -> Redaction:
    """Remove a text everywhere. Only a person can, and it cannot be undone. A second call only lists the commits."""
    given = [line.strip() for line in text.replace("\r", "\n").split("\n") if line.strip()]
    lines = _lines_to_redact(given)
    wanted, location = Redactions().including(lines), session.location
    in_ledger = session.query(partial(_redact_draft, redactions=wanted))
    if any(_may_become_structure(line, session.ledger()) for line in lines):
        raise _part_of_structure()
    is_known = all(load_redactions(location).clean_text(line) == MASK for line in lines)
    with session.local_store.opened() as live:
        files = [str(file.journal.path) for file in live.files if _journal_contains(file.versions, wanted)]
    copies = clean_copies(location, lines, dry_run=True)
    contains_it = _search_for(lines, wanted)
    is_found_locally = in_ledger.is_found or is_known or files or copies.cleaned
    if not is_found_locally and not _commits_containing(location, contains_it).found:
        message = "the text is not in the ledger, its archive, local state, the logs or the ledger's commits"
        raise NotFound("not-found", message, "check its spelling; capitals count")

    if not dry_run:
        in_ledger, copies = _redact_everywhere(session, lines, wanted, is_new=not is_known)
    files += map(str, copies.cleaned)
    commits = _commits_containing(location, contains_it)
    file_waits = not dry_run and any(
        path.exists() and contains_it(path.read_bytes()) for path in (location.path, location.archive)
    )

    notes = [f"{counted(len(given) - len(lines), 'line')} stayed: too short to redact."] if given != lines else []
    if file_waits:
        notes.append(
            f"{location.path.name} still holds it, as git is using the file. Afterwards, run `collab restore`."
        )
    if copies.failed:
        notes.append(f"These could not be cleaned: {listed(list(map(str, copies.failed)), 5)}.")
    notes += _about_commits(commits)
    notes.append("If it is a secret, change it: whoever has read or fetched it still has it.")
    return Redaction(_summary(in_ledger, files, dry_run), notes, in_ledger.ids, files, commits.found, file_waits)


def _lines_to_redact(given: Sequence[str]) -> list[str]:
    """Validate the text, and return its lines that are long enough to redact."""
    if sum(map(len, given)) > _LARGEST_TEXT:
        raise Invalid("too-large", "the text is larger than 64 KB", "give only the secret")
    if any(re.search("[\ud800-\udfff]", line) for line in given):
        raise Invalid("bad-text", "the text is not valid Unicode", "send it as UTF-8")
    if any(len(line) >= MIN_REDACTED_LENGTH and not can_be_redacted(line) for line in given):
        raise Invalid("bad-text", f"{MASK} is what takes a text's place", "give the text without it")
    lines = list(filter(can_be_redacted, given))
    if not lines:
        message = f"a text of fewer than {MIN_REDACTED_LENGTH} characters would match too much else"
        raise Invalid("too-short", message, "give it together with the words around it")
    return lines


def _may_become_structure(line: str, ledger: Ledger) -> bool:
    """Whether a later write could need the text for an ID, a field, a status, an action or a time."""
    fields = (f"- {field.key}: " for kind in KINDS for field in kind.table.by_name.values())
    prefixes = {ledger.settings.prefix, *(kind.prefix for kind in KINDS)}
    is_id = line.rstrip("0123456789").removesuffix("-") in prefixes
    is_word = any(line in each for each in (*fields, *Task.lifecycle.by_name, *(kind.section for kind in KINDS)))
    return is_id or is_word or bool(_ACTION.fullmatch(line) or _PART_OF_TIME.fullmatch(line))


def _redact_everywhere(
    session: Session, lines: list[str], wanted: Redactions, *, is_new: bool
) -> tuple[_InLedger, CleanedFiles]:
    """Redact the ledger and then local state. In this order nothing changes if a shared ledger's remote refuses."""

    def decide(draft: Draft, env: Environment) -> _InLedger:
        # This bypasses `Session.transact`, because no rule about edits applies and no refusal may be recorded.
        ctx = Context(draft, session.caller, session.clock(), env)
        in_ledger = _redact_draft(ctx, wanted)
        if in_ledger.is_found or is_new:
            draft.log(ctx.entry(Redacted()))
        return in_ledger

    def clean_local_state(live: LiveLedger) -> CleanedFiles:
        live.redact(lines)
        return live.save_redactions()

    in_ledger = session.store.transact(decide, WriteCall(session.clock(), session.caller.name, REDACT))
    return in_ledger, session.local_store.change(clean_local_state)


def _redact_draft(ctx: Context, redactions: Redactions) -> _InLedger:
    ctx.require_person("redact a text")
    require_own_shell(ctx, "redact a text")
    draft = ctx.ledger
    ids: list[str] = []

    def cleaned(before: Ledger) -> Ledger:
        data = redactions.clean(before.to_bytes())
        if data == before.to_bytes():
            return before
        after = Ledger.parse(data, before)
        if not has_same_structure(before, after):
            raise _part_of_structure()
        ids.extend(change.record.id for change in changes_between(before, after))
        return _with_approvals_kept(before, after)

    ledger, archive = draft.commit(), draft.archive()
    new_ledger, new_archive = cleaned(ledger), archive and cleaned(archive)
    if new_ledger is not ledger:
        draft.replace_with(new_ledger)
    if new_archive is not archive:
        draft.attach_archive(lambda: new_archive)
    return _InLedger(new_ledger is not ledger or new_archive is not archive, ids)


def _with_approvals_kept(before: Ledger, after: Ledger) -> Ledger:
    """Recompute the digest of each approval that the redaction would void, as it covers the task's words."""
    draft = Draft(after)
    for old, new in changes_between(before, after):
        if isinstance(old, Task) and isinstance(new, Task) and approval_fits(old) and not approval_fits(new):
            digest = str(new.approved_by).partition("(")[2].rstrip(") ")
            draft.put(new.reread(new.raw.replace(digest.encode(), approval_digest(new).encode())))
    return draft.commit()


def _part_of_structure() -> Refused:
    message = "the text is part of the ledger's structure: an ID, a name, a field, a setting or a history stamp"
    return Refused("structure", message, "give more of the text around it, or change that part with `collab edit`")


def _journal_contains(versions: VersionHistory, redactions: Redactions) -> bool:
    changes = "\n".join(f"{removed}\n{added}" for version in versions.all for _, removed, added in version.hunks)
    return any(map(redactions.cleaned_lines, (versions.text, changes.encode())))


def _search_for(lines: Sequence[str], redactions: Redactions) -> Callable[[bytes], bool]:
    """Build a test for the text that is fast enough for thousands of versions.

    It looks first for each line's longest run of letters and digits, which no escaping changes.
    """
    clues = {max(re.findall(rb"[A-Za-z0-9]*", line.encode()), key=len) for line in lines}

    def contains_it(data: bytes) -> bool:
        for clue in clues:
            end = 0
            while end < len(data) and (at := data.find(clue, end)) >= 0:
                end = data.find(b"\n", at) + 1 or len(data)
                if redactions.cleaned_lines(data[data.rfind(b"\n", 0, at) + 1 : end]):
                    return True
        return False

    return contains_it


def _summary(in_ledger: _InLedger, files: Sequence[str], dry_run: bool) -> str:
    places = [listed(in_ledger.ids, 10) or "the ledger"] if in_ledger.is_found else []
    if files:
        places.append(counted(len(files), "local file"))
    if not places:
        return "The text is not in the ledger, its archive, local state or the logs."
    return f"{'Would redact' if dry_run else 'Redacted'} the text in {', and in '.join(places)}."


def _commits_containing(location: Location, contains_it: Callable[[bytes], bool]) -> CommitSearch:
    checkout = location.home or location.checkout
    if checkout is None:
        return CommitSearch([], 0)
    paths = [location.relative, location.relative_archive]
    if location.relative != LEDGER_NAME:
        paths += [LEDGER_NAME, ARCHIVE_NAME]  # Their names on the ledger's own branch.
    return search_commits(checkout, paths, contains_it)


def _about_commits(commits: CommitSearch) -> list[str]:
    found = commits.found
    names = [f"{each.commit[:12]} ({each.ref.removeprefix('refs/')[:80] or 'reflog'})" for each in found]
    if found:
        notes = [f"It is still in {counted(len(found), 'commit')}: {listed(names, _NAMED_COMMITS)}."]
    else:
        notes = [] if commits.unsearched else ["No commit in this clone has it in the ledger."]
    if commits.unsearched:
        notes.append(f"{counted(commits.unsearched, 'older commit')} could not be searched, and may hold it.")
    return notes
