"""Finding text that looks like a task but was not read as one. Lists, the status and the inbox warn about it."""

from collections.abc import Iterator

from collab.format.kinds import Task
from collab.format.near_misses import ends_in_checkbox, line_of_checkbox
from collab.format.record import Block, Record
from collab.model import indexes
from collab.model.ledger import Ledger
from collab.model.phrases import headline

_MAX_SHOWN = 3


_with_box_below = indexes.Index(Task, lambda _, task: ("",) if ends_in_checkbox(task) else ())


def unlisted(ledger: Ledger) -> Iterator[str]:
    """Yield a warning, with the line number, for each of the first few such places."""
    suspects: set[Block] = {block for block in ledger.unnamed if isinstance(block, Record) and block.faults}
    suspects.update(each for each in ledger.project_histories if line_of_checkbox(each) is not None)
    keys = _with_box_below.groups(ledger).get("", ())
    if not (suspects or keys):
        return
    # The line numbers must be the file's, and a draft's own records may be newer than the file.
    found = [
        (line, block)
        for line, block in ledger.document.numbered()
        if block in suspects or (isinstance(block, Task) and block.key in keys and ends_in_checkbox(block))
    ]
    yield from (_sentence(line, block) for line, block in found[:_MAX_SHOWN])
    if len(found) > _MAX_SHOWN:
        yield f"{len(found) - _MAX_SHOWN:,} more are not listed either."


def _sentence(line: int, block: Block) -> str:
    if isinstance(block, Record) and not block.id:
        fault = block.faults[0]
        title = headline(block.title, 60)
        return f"Line {line + fault.line}: {title!r} is not listed, as {fault.message}; {fault.hint}."
    line += line_of_checkbox(block) or 0
    return f"Line {line}: this box is not listed, as it is in a history; move it to the start or the end of Tasks."
