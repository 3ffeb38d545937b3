"""Reading one phase: which of its parts are work, which criteria, and which prose."""

from collab.format.body import Criterion
from collab.importers.requirements.items import (
    LABELLED_LINE,
    Bullet,
    Details,
    as_list,
    bullets,
    criteria_in,
    from_bullet,
    from_heading,
    from_table,
    is_task_heading,
    status_of,
    task_column,
)
from collab.importers.requirements.sections import CAPTION, Section, markdown, plain_text, rows, section_text
from collab.operations.plans.outline import OutlineItem, OutlinePhase
from collab.text import requirement_words as words


class PhaseReader:
    """Sorts what stands under a phase's heading into items, criteria and description.

    Where a phase has checkboxes, they are its items and its plain bullets are prose. With `only_marked`,
    for a chapter that is not a phase, only checkboxes and task headings count, and the prose is left out.
    """

    def __init__(self, top: Section, only_marked: bool = False) -> None:
        self._top, self._only_marked = top, only_marked
        self._only_boxes = only_marked or _has_work_boxes(top)
        self._details = Details()
        self._items: list[OutlineItem] = []
        self._deliverables: list[Section] = []
        self._read(top, (), False)

    def phase(self) -> OutlinePhase:
        details, items = self._details, self._items
        for section in self._deliverables:
            if self._items:
                details.criteria += criteria_in(section)
            else:
                items = items + [item for each in bullets(section.blocks) for item in from_bullet(each, "")]
        done = self._top.done or words.says_done(status_of(self._top))
        if done and not self._only_boxes:
            items = [_ticked(item) for item in items]
        met = done or (bool(items) and all(item.done for item in items))
        criteria = [Criterion(text, ticked or met) for text, ticked in dict(details.criteria).items()]
        return OutlinePhase(self._top.title, "" if self._only_marked else details.description, criteria, items, done)

    def _read(self, section: Section, path: tuple[str, ...], done: bool) -> None:
        where, start = " / ".join(path), len(self._items)
        for block in section.blocks:
            if block["type"] == "list":
                self._read_list(bullets([block]), where)
            elif block["type"] == "table" and not self._only_marked and task_column(rows(block)[0]) is not None:
                self._items += from_table(block, where)
            elif path:
                self._details.texts.append(markdown([block]))
            else:
                self._details.take_block(block)
        if done and not self._only_boxes:
            self._items[start:] = map(_ticked, self._items[start:])
        for part in section.parts:
            title = part.title
            if words.NEVER_WORK.match(title) or (words.BACKGROUND.match(title) and not _has_work_boxes(part)):
                self._details.texts.append(section_text(part))
            elif words.CRITERIA.match(title):
                self._details.criteria += criteria_in(part)
                if any(each["type"] not in ("list", "paragraph") for each in part.blocks):
                    self._details.texts.append(section_text(part))
            elif words.DELIVERABLES.match(title):
                if not self._only_marked or _has_work_boxes(part):
                    self._deliverables.append(part)
            elif is_task_heading(part) or (not self._only_boxes and _is_only_prose(part)):
                self._items += from_heading(part, where)
            else:
                named = () if words.TASK_COLUMN.match(title) else (title,)
                self._read(part, (*path, *named), done or part.done or words.says_done(status_of(part)))

    def _read_list(self, found: list[Bullet], where: str) -> None:
        prose = []
        for bullet in found:
            if bullet.box is None and self._details.take(bullet.source, bullet.nested):
                continue
            lead, colon, _ = plain_text(bullet.source).partition(":") if bullet.box is None else ("", "", "")
            if (colon or bullet.nested) and words.NON_GOALS.match(lead):
                prose.append(bullet)
            elif bullet.box is None and bullet.has_boxes() and not words.LABEL.match(plain_text(bullet.source)):
                title = "" if words.TASK_COLUMN.match(title := bullet.read()[0]) else title
                self._read_list(bullet.nested, " / ".join(filter(None, [where, title])))
            elif bullet.has_boxes() or not self._only_boxes:
                self._items += from_bullet(bullet, where)
            else:
                prose.append(bullet)
        if prose:
            self._details.texts.append(f"{where}:\n{as_list(prose)}" if where else as_list(prose))


def _ticked(item: OutlineItem) -> OutlineItem:
    return item._replace(done=True, criteria=[Criterion(text, True) for text, _ in item.criteria])


def _is_only_prose(section: Section) -> bool:
    """A heading with a paragraph under it, and no list of work, is one piece of work."""
    if section.level >= CAPTION or any(part.level < CAPTION for part in section.parts):
        return False
    parts = (part for part in section.walk() if part is section or not _describes_work(part))
    blocks = [block for part in parts for block in part.blocks]
    has_table = any(block["type"] == "table" and task_column(rows(block)[0]) is not None for block in blocks)
    return not has_table and all(LABELLED_LINE.match(plain_text(each.source)) for each in bullets(blocks))


def _describes_work(section: Section) -> bool:
    return any(pattern.match(section.title) for pattern in (words.NEVER_WORK, words.CRITERIA, words.BACKGROUND))


def _has_work_boxes(section: Section) -> bool:
    """Whether there are checkboxes that are not the criteria of something."""
    own = (
        each
        for each in bullets(section.blocks)
        if each.box is not None or not LABELLED_LINE.match(plain_text(each.source))
    )
    skipped = (words.NEVER_WORK, words.CRITERIA, words.DELIVERABLES)
    parts = (part for part in section.parts if not any(each.match(part.title) for each in skipped))
    return any(each.box is not None for each in own) or any(
        _has_work_boxes(part) for part in parts if not is_task_heading(part)
    )
