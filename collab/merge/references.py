"""Removing references that were valid on each side but not in the merge: to a deleted record, or in a cycle."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from collab.format.events import UnlinkCause, Unlinked
from collab.format.record import Record
from collab.merge.context import Clash, MergeContext
from collab.merge.records import spliced_with_uid
from collab.model.cycles import cycles
from collab.model.draft import Draft
from collab.model.ledger import Ledger
from collab.model.references import links_of, relinked


class Link(NamedTuple):
    """A reference from the record with the key `source` to the record with the key `target`."""

    source: str
    field: str
    target: str


def _links_in(ledger: Ledger, records: Iterable[Record]) -> set[Link]:
    return {Link(record.key, ref.field, ledger.key(ref.id)) for record in records for ref in links_of(record)}


def drop_dangling(draft: Draft, deleted: set[str], sides: Sequence[Ledger], context: MergeContext) -> None:
    """Remove the links to the `deleted` records.

    A link that already dangles on one of the `sides`, or that is in a broken record, is left for `repair`.
    """
    if not deleted:
        return
    for link in sorted(_links_in(draft, list(draft.records.values()))):
        source, target = link.source, link.target
        if target not in deleted or target in draft.records or draft.records[source].faults:
            continue
        without_target = [side for side in sides if source in side.records and target not in side.records]
        if link not in _links_in(draft, [side.records[source] for side in without_target]):
            _unlink(draft, link, "deletion", context)


def break_cycles(
    draft: Draft, preferred: Iterable[Record], theirs: Iterable[Record], common: Iterable[Record], context: MergeContext
) -> None:
    """Break each cycle that neither side had, by removing a link that the `preferred` records do not have.

    `preferred` and `theirs` are the two sides' versions of the records that changed, and `common` are the rest.
    """
    kept, others = _links_in(draft, preferred), _links_in(draft, theirs)
    if others <= kept:
        return
    shared = _links_in(draft, common)
    kept, others = kept | shared, others | shared
    starts = sorted({key for link in others - kept for key in (link.source, link.target)})
    removed_one = True
    while removed_one:
        removed_one = False
        for cycle in list(cycles(draft, starts)):
            links = list(_links_along(draft, cycle))
            if not others.issuperset(links) and (new := [link for link in links if link not in kept]):
                _unlink(draft, new[0], "cycle", context)
                removed_one = True


def _links_along(ledger: Ledger, cycle: list[str]) -> Iterator[Link]:
    for waiting, awaited in pairwise(map(ledger.key, cycle)):
        present = _links_in(ledger, [ledger.records[waiting], ledger.records[awaited]])
        candidates = (
            Link(waiting, "depends_on", awaited),
            Link(waiting, "when", awaited),
            Link(awaited, "parent", waiting),
        )
        yield from (link for link in candidates if link in present)


def _unlink(draft: Draft, link: Link, cause: UnlinkCause, context: MergeContext) -> None:
    reason = "which was deleted" if cause == "deletion" else "as they would wait for each other"
    key, name, target = link
    record = draft.records[key]
    refs = [ref for field, ref, _ in links_of(record) if field == name and draft.key(ref) == target]
    values = relinked(type(record), {name: getattr(record, name)}, dict.fromkeys(refs, ""))
    context.clashes.append(Clash(record.id, record.table.by_name[name].key, f"no link, {reason}", refs[0]))
    entry = context.sign(Unlinked(ids=(refs[0],), cause=cause))
    # If the same change is merged twice, the link returns and is dropped again, which needs no second line.
    is_logged = any(each.undated == entry.undated for each in record.history)
    draft.put(spliced_with_uid(record, values, [] if is_logged else [entry]))
