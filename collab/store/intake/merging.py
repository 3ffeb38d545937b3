"""Merging a commit's two files, the ledger and its archive, into the live ledger."""

from collab.git.commits import Content
from collab.merge import Merged, Side
from collab.merge.archived import with_archived_work
from collab.merge.commits import Counted, MergedCommit, merge_commit, only_goes_on
from collab.merge.options import Clash
from collab.merge.squashed import Earlier
from collab.model.ledger import Ledger
from collab.model.phrases import listed
from collab.model.redacting import REDACTED, has_new_redaction, redacted_between
from collab.store.intake.counted import Change, changed_passages
from collab.store.live import LiveFile, LiveLedger


def take_from_remote(live: LiveLedger, base: Content, content: Content) -> None:
    """Like `take_content` for a shared ledger, which mostly has nothing that the remote lacks."""
    file = live.file
    base, content = _without_redacted(live, base, content)
    if live.content() == base and content.archive == base.archive:
        text = file.with_its_line_ends(content.ledger)
        if only_goes_on(live.parse(file.versions.text), live.parse(text)):
            file.versions.advance(text, file.sums.of)
            return
    take_content(live, base, content, "theirs")


def take_content(
    live: LiveLedger,
    base: Content,
    content: Content,
    keep_ids: Side,
    change: Change | None = None,
    earlier: Earlier | None = None,
) -> bool:
    """Merge a commit's two files. An empty base stands for no common commit. False if the commit is damaged.

    Without a `change`, the commit is the shared branch's, which never brings anything twice.
    """
    base, content = _without_redacted(live, base, content)

    def counted(file: LiveFile, changed: set[int]) -> Counted:
        return change.counted(file.versions, changed) if change else Counted()

    def advance(file: LiveFile, result: MergedCommit, changed: set[int]) -> None:
        text = result.merged.ledger.to_bytes()
        if change:
            file.versions.advance(text, commit=change.commit, passages=sorted(changed))
        else:
            file.versions.advance(text)

    changed = changed_passages(base.ledger, content.ledger)
    known = counted(live.file, changed)
    result = merge_file(
        live, live.file, base.ledger, content.ledger, known, keep_ids, earlier=earlier, its_archive=content.archive
    )
    if result is None:
        return False
    if content.archive and content.archive != base.archive:
        in_archive, owner = changed_passages(base.archive, content.archive), live.parse(content.ledger)
        known = counted(live.archive, in_archive)
        if archive := merge_file(live, live.archive, base.archive, content.archive, known, keep_ids, archive_of=owner):
            advance(live.archive, archive, in_archive)
    live.parse.keep(result.merged.ledger)
    advance(live.file, result, changed)
    _tell(live, result)
    return True


def merge_file(
    live: LiveLedger,
    file: LiveFile,
    base: bytes,
    text: bytes,
    counted: Counted,
    keep_ids: Side,
    *,
    archive_of: Ledger | None = None,
    earlier: Earlier | None = None,
    its_archive: bytes = b"",
) -> MergedCommit | None:
    """What the live file would become with the change from `base` to `text`. None if the text is damaged."""
    versions = file.versions
    text, base = (file.with_its_line_ends(each) for each in (text, base))
    if counted.surely and versions.find(text) and changed_passages(base, text) <= counted.surely:
        return MergedCommit(Merged(live.parse(versions.text), [], [], 0))  # Our own commit, as most are.
    commit = live.parse(text)
    if commit.document.damage:
        return None
    if not versions.text:
        return MergedCommit(Merged(commit, [], [], 0))
    if not base:  # The earliest of the likeliest versions, so that what was typed here since then stays.
        base = versions.text_of(versions.most_alike(text, shown_only=False)[0])
    old, ledger = live.parse(base), live.parse(versions.text)
    if its_archive:
        old, ledger = with_archived_work(old, ledger, commit, lambda: live.parse(its_archive))
    if file is live.file and live.archive_fingerprint:
        old, commit = with_archived_work(old, commit, ledger, lambda: live.parse(live.archive.versions.text))
    return merge_commit(old, ledger, commit, counted, keep_ids=keep_ids, archive_of=archive_of, earlier=earlier)


def merge_news(merged: Merged) -> list[str]:
    """A sentence for each of the first few renumberings and clashes."""
    news = [f"{each.old} is now {each.new}, as another record has that ID." for each in merged.renumbered[:5]]
    return news + [_clash_sentence(clash) for clash in merged.clashes[:5]]


def _clash_sentence(clash: Clash) -> str:
    subject = clash.id or "The project"
    if clash.field == "deletion":
        return f"{subject} was removed on one side and changed on the other, so it stays."
    return f"{subject} was changed on both sides. Its {clash.field} is {clash.kept[:80]}, not {clash.lost[:80]}."


def _tell(live: LiveLedger, result: MergedCommit) -> None:
    live.news += merge_news(result.merged)
    if kept := result.kept:
        way = f"If that was meant, run `collab delete {kept[0]}`."
        live.tell(f"A commit dropped {listed(kept, 5)} without a tombstone, so the ledger keeps that. {way}")
    if result.gated:
        way = "If the commit only repeats an old edit, remove the gate again."
        live.tell(f"A commit sets a gate on {listed(result.gated, 5)} that was lifted here, so it holds again. {way}")


def _without_redacted(live: LiveLedger, base: Content, content: Content) -> tuple[Content, Content]:
    """Both, cleaned of what this clone has redacted, and of what the commit shows that another clone has."""
    action = f" {REDACTED} ".encode()
    if action in content.ledger:
        _follow_redaction(live, base, content)
    base, content = (Content(*map(live.redactions.clean, each)) for each in (base, content))
    return base, content


def _follow_redaction(live: LiveLedger, base: Content, content: Content) -> None:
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
        live.news.append("A text was redacted in another clone, and is now out of this clone's local state too.")
