"""Merging a commit's two files, the ledger and its archive, into the live ledger."""

from collab.format import skim
from collab.format.events import Redacted
from collab.git.commits import Content
from collab.merge import Merged, Side
from collab.merge.archived import with_archived_work
from collab.merge.commits import AlreadyMerged, MergedCommit, merge_commit, only_adds
from collab.merge.context import Clash
from collab.merge.squashed import EarlierTexts
from collab.model.ledger import Ledger
from collab.model.phrases import listed
from collab.model.redaction_checks import has_new_redaction, redacted_between
from collab.store.intake.repeated_changes import CommitRange, changed_passages
from collab.store.live import LiveLedger
from collab.store.live_file import LiveFile


def take_from_remote(live: LiveLedger, base: Content, content: Content) -> None:
    """Take in a commit of the shared branch. Usually this clone has no unsent changes, so no merge is needed."""
    file = live.file
    base, content = _without_redacted(live, base, content)
    if live.content() == base and content.archive == base.archive:
        text = file.with_its_line_ends(content.ledger)
        if only_adds(live.parse(file.versions.text), live.parse(text)):
            file.versions.advance(text, file.fingerprints.of)
            return
    take_content(live, base, content, "theirs")


def take_content(
    live: LiveLedger,
    base: Content,
    content: Content,
    keep_ids: Side,
    commits: CommitRange | None = None,
    earlier: EarlierTexts | None = None,
) -> bool:
    """Merge the change from `base` to `content` into the ledger and its archive. False if `content` is damaged.

    An empty base means that there is no common commit. `commits` are those that made the change. They are not needed
    for the shared branch, which never brings a change twice.
    """
    base, content = _without_redacted(live, base, content)

    def already_merged(file: LiveFile, changed: set[int]) -> AlreadyMerged:
        return commits.already_merged(file.versions, changed) if commits else AlreadyMerged()

    def advance(file: LiveFile, result: MergedCommit, changed: set[int]) -> None:
        text = result.merged.ledger.to_bytes()
        if commits:
            file.versions.advance(text, commit=commits.commit, passages=sorted(changed))
        else:
            file.versions.advance(text)

    changed_in_ledger = changed_passages(base.ledger, content.ledger)
    known = already_merged(live.file, changed_in_ledger)
    result = merge_file(
        live, live.file, base.ledger, content.ledger, known, keep_ids, earlier=earlier, its_archive=content.archive
    )
    if result is None:
        return False
    if content.archive and content.archive != base.archive:
        changed_in_archive = changed_passages(base.archive, content.archive)
        known = already_merged(live.archive, changed_in_archive)
        archive_result = merge_file(
            live, live.archive, base.archive, content.archive, known, keep_ids, archive_of=live.parse(content.ledger)
        )
        if archive_result:
            advance(live.archive, archive_result, changed_in_archive)
    live.parse.remember(result.merged.ledger)
    advance(live.file, result, changed_in_ledger)
    _announce(live, result)
    return True


def merge_file(
    live: LiveLedger,
    file: LiveFile,
    base: bytes,
    text: bytes,
    already_merged: AlreadyMerged,
    keep_ids: Side,
    *,
    archive_of: Ledger | None = None,
    earlier: EarlierTexts | None = None,
    its_archive: bytes = b"",
) -> MergedCommit | None:
    """Merge the change from `base` to `text` into one file, without applying the result. None if `text` is damaged.

    For the ledger, `its_archive` is the archive in the same commit. For the archive, `archive_of` is that ledger.
    """
    versions = file.versions
    text, base = file.with_its_line_ends(text), file.with_its_line_ends(base)
    if already_merged.surely and versions.find(text) and changed_passages(base, text) <= already_merged.surely:
        return _without_merging(live.parse(versions.text))  # The commit was made here, as most are.
    commit = live.parse(text)
    if commit.document.damage:
        return None
    if not versions.text:
        return _without_merging(commit)
    if not base:  # Use the earliest of the most alike versions, so that what was typed here since then stays.
        base = versions.text_of(versions.most_alike(text)[0])
    old, ledger = live.parse(base), live.parse(versions.text)
    if its_archive:
        old, ledger = with_archived_work(old, ledger, commit, lambda: live.parse(its_archive))
    if file is live.file and live.archive_fingerprint:
        old, commit = with_archived_work(old, commit, ledger, lambda: live.parse(live.archive.versions.text))
    return merge_commit(old, ledger, commit, already_merged, keep_ids=keep_ids, archive_of=archive_of, earlier=earlier)


def describe_merge(merged: Merged) -> list[str]:
    """A sentence for each of the first few renumberings and clashes."""
    renumberings = [f"{each.old} is now {each.new}, as another record has that ID." for each in merged.renumbered[:5]]
    return renumberings + [_describe_clash(clash) for clash in merged.clashes[:5]]


def _without_merging(ledger: Ledger) -> MergedCommit:
    return MergedCommit(Merged(ledger, [], [], 0))


def _describe_clash(clash: Clash) -> str:
    subject = clash.id or "The project"
    if clash.field == "deletion":
        return f"{subject} was removed on one side and changed on the other, so it stays."
    return f"{subject} was changed on both sides. Its {clash.field} is {clash.kept[:80]}, not {clash.lost[:80]}."


def _announce(live: LiveLedger, result: MergedCommit) -> None:
    live.announcements += describe_merge(result.merged)
    if kept := result.kept:
        hint = f"If that was meant, run `collab delete {kept[0]}`."
        live.post_notice(f"A commit dropped {listed(kept, 5)} without a tombstone, so nothing was deleted. {hint}")
    if result.restored_gates:
        hint = "If the commit only repeats an old edit, remove the gate again."
        gated = listed(result.restored_gates, 5)
        live.post_notice(f"A commit sets a gate on {gated} that was lifted here, so it holds again. {hint}")


def _without_redacted(live: LiveLedger, base: Content, content: Content) -> tuple[Content, Content]:
    """The base and the content without any text that was redacted, whether in this clone or by the commit."""
    if skim.file_may_have(content.ledger, Redacted):
        _follow_redaction(live, base, content)
    base, content = (Content(*map(live.redactions.clean, each)) for each in (base, content))
    return base, content


def _follow_redaction(live: LiveLedger, base: Content, content: Content) -> None:
    """If the commit brings a redaction that another clone made, work out the texts and redact them here too."""
    commit = live.parse(content.ledger)
    known = [live.parse(text) for text in (live.file.versions.text, base.ledger)]
    if commit.document.damage or not has_new_redaction(commit, known):
        return
    ours = live.content()
    older = [live.parse(text) for text in dict.fromkeys([*ours, *base]) if text]
    newer = [live.parse(text) for text in content if text]
    texts = [text for old in older for new in newer for text in redacted_between(old, new, b"".join(content))]
    if texts:
        live.redact(texts)
        live.announcements.append(
            "A text was redacted in another clone, and is now out of this clone's local state too."
        )
