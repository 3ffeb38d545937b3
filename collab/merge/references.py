"""References that were sound on each side, but are not in the merge: to a deleted record, or in a circle."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from collab.format.events import UnlinkCause, Unlinked
from collab.format.record import Record
from collab.merge.context import Clash, MergeContext
from collab.merge.records import spliced_with_uid
from collab.model.cycles import cycles
from collab.model.draft import Draft
from collab.model.ledger import Ledger
from collab.model.references import links_of, relinked

Link = tuple[str, str, str]
"""The key of the record that refers, the field's name, and the key that it names."""


def links_in_all(ledger: Ledger, records: Iterable[Record]) -> set[Link]:
    return {(record.key, name, ledger.key(ref)) for record in records for name, ref, _ in links_of(record)}


def drop_dangling(draft: Draft, deleted: set[str], sides: Sequence[Ledger], context: MergeContext) -> None:
    """A link that already dangles on one of the `sides` stays for `repair`, as does one in a broken record."""
    for key, name, target in sorted(links_in_all(draft, list(draft.records.values())) if deleted else ()):
        if target not in deleted or target in draft.records or draft.records[key].faults:
            continue
        theirs = (side.records[key] for side in sides if key in side.records and target not in side.records)
        if (key, name, target) not in links_in_all(draft, list(theirs)):
            _unlink(draft, (key, name, target), "deletion", context)


def break_cycles(
    draft: Draft, keepers: Iterable[Record], theirs: Iterable[Record], common: Iterable[Record], context: MergeContext
) -> None:
    """Each circle that only the merge closes loses a link that the side with the records `keepers` does not have."""
    kept, others = links_in_all(draft, keepers), links_in_all(draft, theirs)
    if others <= kept:
        return
    shared = links_in_all(draft, common)
    kept, others = kept | shared, others | shared
    starts = sorted({key for key, _, _ in others - kept} | {target for _, _, target in others - kept})
    broken = True
    while broken:
        broken = False
        for circle in list(cycles(draft, starts)):
            links = list(_links_along(draft, circle))
            if not others.issuperset(links) and (new := [link for link in links if link not in kept]):
                _unlink(draft, new[0], "cycle", context)
                broken = True


def _links_along(ledger: Ledger, circle: list[str]) -> Iterator[Link]:
    for waiting, awaited in pairwise(map(ledger.key, circle)):
        present = links_in_all(ledger, [ledger.records[waiting], ledger.records[awaited]])
        candidates = (waiting, "depends_on", awaited), (waiting, "when", awaited), (awaited, "parent", waiting)
        yield from (link for link in candidates if link in present)


def _unlink(draft: Draft, link: Link, cause: UnlinkCause, context: MergeContext) -> None:
    reason = "which was deleted" if cause == "deletion" else "as they would wait for each other"
    key, name, target = link
    record = draft.records[key]
    refs = [ref for field, ref, _ in links_of(record) if field == name and draft.key(ref) == target]
    values = relinked(type(record), {name: getattr(record, name)}, dict.fromkeys(refs, ""))
    context.clashes.append(Clash(record.id, record.table.by_name[name].key, f"no link, {reason}", refs[0]))
    entry = context.entry(Unlinked(ids=(refs[0],), cause=cause))
    # A link that an earlier merge dropped comes again when the same change is merged twice.
    told = any(each.undated == entry.undated for each in record.history)
    draft.put(spliced_with_uid(record, values, [] if told else [entry]))
