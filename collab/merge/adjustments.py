"""Adjusting one side before a merge, so that it differs from the base only by what its author changed."""

from collections import Counter
from collections.abc import Mapping

from collab.errors import Invalid
from collab.format import skim
from collab.format.checklist_tasks import checklist_values
from collab.format.document import ChecklistTask, Layout
from collab.format.ids import derived_uid
from collab.format.kinds import Task
from collab.format.record import Block, Record
from collab.format.rewrite import compose, spliced
from collab.model.draft import Draft
from collab.model.ledger import Ledger


def with_blocks(ledger: Ledger, replaced: Mapping[Block, Block | None]) -> Ledger:
    """Return the ledger with some blocks replaced. A block that is mapped to None is removed."""
    if not replaced:
        return ledger
    lead, blocks, gaps = ledger.document.layout
    kept = [(new, gap) for block, gap in zip(blocks, gaps, strict=True) if (new := replaced.get(block, block))]
    return Ledger.parse(Layout(lead, [block for block, _ in kept], [gap for _, gap in kept]).to_bytes(), ledger)


def with_ids_of(ledger: Ledger, copy: Ledger) -> Ledger:
    """Return `copy` with IDs for the tasks that were typed without one, where `ledger` has since assigned them."""
    if not copy.unnamed:
        return copy
    by_uid = _records_given_ids(ledger)
    draft, titles = Draft(copy), Counter[str]()
    without_id: dict[ChecklistTask, Mapping[str, object]] = {}
    """Checklist items whose ID another record has in the copy."""
    for block in copy.unnamed:
        values = (
            checklist_values(block)
            if isinstance(block, ChecklistTask)
            else {"title": block.title, "status": block.status}
        )
        title = str(values["title"])
        titles[title] += 1
        record = by_uid.get(derived_uid(f"{title} {titles[title]}"))
        if record is None or record.created is None:
            continue
        if record.key in draft.records:
            if isinstance(block, ChecklistTask) and draft.records[record.key].uid != record.uid:
                without_id[block] = values
            continue
        try:
            if isinstance(block, ChecklistTask):
                draft.put(compose(Task, record.id, values, [record.created]))
                draft.remove(block)
            else:
                draft.put(spliced(block, values, [record.created], record.id), replacing=block)
        except Invalid:
            continue  # The text now exceeds a size limit, so it stays as it was typed.
    for item, its_values in without_id.items():  # As a record, even without an ID, a merge can tell which task it is.
        task = compose(Task, "", its_values)
        draft.put(task.reread(task.raw.replace("###  · ".encode(), b"### ", 1)))
        draft.remove(item)
    return draft.commit()


def _records_given_ids(ledger: Ledger) -> dict[str, Record]:
    """Return the records that may have been typed without an ID and given one by Collab, keyed by uid."""
    return {record.uid: record for record in ledger.records.values() if skim.may_have_id_from_collab(record)}
