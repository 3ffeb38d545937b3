"""Reading one work item: a bullet, a table row or a task heading."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from collab.format.body import Criterion
from collab.importers.requirements.sections import CAPTION, Section, Token, markdown, plain_text, rows, section_text
from collab.model.phrases import headline
from collab.operations.plans.outline import OutlineItem
from collab.text import requirement_words as words
from collab.text.requirement_languages import DEPENDS_ON

_BOX = re.compile(r"\[ ?([xX✓✔/~>-]?) ?\](?![(\[:])\s*")
_DEPENDS_ON = rf"depends(?: on)?|dependenc(?:y|ies)|blocked by|prerequisites?|{DEPENDS_ON}"
_HAS_LABEL = re.compile(r"[^:：]{0,39}[:：]")
LABELLED_LINE = re.compile(
    rf"(?:(?P<after>{_DEPENDS_ON}|after)|(?P<priority>priority)|(?P<status>status|state)"
    r"|(?P<criteria>acceptance(?: criteria)?|(?:success |exit )?criteria|ac|done when|definition of done)"
    r"|goals?|objectives?|duration|timeline|effort|estimated?(?: \w+)?|owner|assignee|notes?|description|files?"
    r"|due(?: date)?|deadline|target date|why|risks?) ?[:：]\s*(?P<value>.*)",
    re.IGNORECASE | re.DOTALL,
)
_IN_A_TITLE = re.compile(
    rf"\s[(\[](?:(?:{_DEPENDS_ON}):? (?P<after>[^()\[\]]{{1,2000}})|priority: (?P<priority>\w+))[)\]]"
    r"|(?:\s[—–-]+\s(?:depends on|blocked by):?|[.,;]?\s(?:depends on|blocked by):) (?P<last>.{1,2000})$",
    re.IGNORECASE,
)
_LINK = re.compile(r"\]\(([^\s()#][^\s()]{0,500})")
_CHOICE = re.compile(r"\W*\w+\W?(?: ?[|/] ?\W?[^\W\d]|,? or |, \W?\w+\W?(?:,|$| or ))")
_EMPTY_VALUES = ("", "-", "–", "—", "none", "n/a", "no")
_MAX_LINKS = 50
_MAX_TITLE_LENGTH = 140
_MAX_TEXT_LENGTH = 20_000


class Bullet:
    """A list item: its first paragraph, its box, and what is nested in it."""

    def __init__(self, token: Token, number: int | None = None) -> None:
        self.token, self.number = token, number
        blocks = [each for each in token["children"] if each["type"] != "blank_line"]
        self.source: str = blocks.pop(0)["text"].strip() if blocks and "text" in blocks[0] else ""
        box = _BOX.match(self.source)
        self.source = self.source[box.end() :] if box else self.source
        self.box = box[1] if box else None
        self.blocks = blocks

    @property
    def nested(self) -> list["Bullet"]:
        return bullets(self.blocks)

    def has_boxes(self) -> bool:
        return self.box is not None or any(each.has_boxes() for each in self.nested)

    def read(self, source: str | None = None) -> tuple[str, bool]:
        """Its text, and whether it is ticked. The text is empty if it was cancelled."""
        text, done = words.without_state(plain_text(self.source if source is None else source))
        done = done if self.box is None else self.box in tuple("xX✓✔")
        return "" if self.box == "-" else words.without_struck(text, done), done


def bullets(blocks: Iterable[Token]) -> list[Bullet]:
    return [
        Bullet(item, number if block["attrs"]["ordered"] else None)
        for block in blocks
        if block["type"] == "list"
        for number, item in enumerate(block["children"], block["attrs"].get("start", 1))
    ]


def status_of(section: Section) -> str:
    """What a line such as `Status: Done` right under its heading says. A list of possible values is no status."""
    texts = [line for block in section.blocks if block["type"] == "paragraph" for line in block["text"].splitlines()]
    texts += [each.source for each in bullets(section.blocks) if each.box is None]
    matches = (LABELLED_LINE.match(plain_text(text)) for text in texts if _HAS_LABEL.match(text))
    values = (labelled["value"].strip() for labelled in matches if labelled and labelled["status"])
    return next((value for value in values if not _CHOICE.match(value)), "")


def criteria_in(section: Section) -> list[Criterion]:
    """The bullets of a section of criteria; without any, its paragraphs."""
    found = [each for part in section.walk() for each in _as_criteria(bullets(part.blocks))]
    return found or [Criterion(plain_text(block["text"])) for block in section.blocks if block["type"] == "paragraph"]


def _as_criteria(found: Iterable[Bullet], lead: str = "") -> Iterator[Criterion]:
    for bullet in found:
        # People also use check marks as decoration. Only a box says that one is met.
        text, done = bullet.read()
        done = done and bullet.box is not None
        if text and (nested := bullet.nested):
            yield from (Criterion(each.text, each.done or done) for each in _as_criteria(nested, f"{lead}{text}: "))
        elif text:
            yield Criterion(lead + text, done)


@dataclass
class Details:
    """What is gathered about one item or phase."""

    texts: list[str] = field(default_factory=list)
    criteria: list[Criterion] = field(default_factory=list)
    after: list[str] = field(default_factory=list)
    priority: str = "medium"
    status: str = ""

    def take(self, source: str, nested: Iterable[Bullet] = ()) -> bool:
        """Read a line such as `Depends on: T1`. False if it is not such a line."""
        labelled = LABELLED_LINE.match(plain_text(source) if _HAS_LABEL.match(source) else "")
        if not labelled:
            return False
        value, below = labelled["value"].strip(), list(_as_criteria(nested))
        if labelled["criteria"]:
            self.criteria += [Criterion(value), *below] if value else below
            return True
        if labelled["after"]:
            self.after += [each for each in (value, *(text for text, _ in below)) if each.lower() not in _EMPTY_VALUES]
        if labelled["priority"]:
            self.priority = words.priority_in(value)
        if labelled["status"]:
            self.status = value
        elif value.lower() not in _EMPTY_VALUES or below:
            self.texts.append("\n".join([plain_text(source), *(f"- {text}" for text, _ in below)]))
        return True

    def take_block(self, block: Token) -> None:
        if block["type"] in ("paragraph", "block_text"):
            self.take_lines(block["text"].splitlines())
        else:
            self.texts.append(markdown([block]))

    def take_lines(self, lines: Iterable[str]) -> None:
        place = len(self.texts)
        self.texts.insert(place, "\n".join([line for line in lines if not self.take(line)]).strip())

    @property
    def description(self) -> str:
        text = "\n\n".join(filter(None, self.texts))
        return text if len(text) <= _MAX_TEXT_LENGTH else f"{text[:_MAX_TEXT_LENGTH]}…\n\n(The document has the rest.)"

    def _take_from_title(self, found: re.Match[str]) -> str:
        after = found["after"] or found["last"]
        self.take(f"Depends on: {after.rstrip('.')}" if after else f"Priority: {found['priority']}")
        return ""

    def item(self, title: str, done: bool, section: str, source: str) -> Iterator[OutlineItem]:
        """Yield the item, unless it is cancelled. The links in `source`, its whole text, go in its description."""
        if not title or words.says_cancelled(self.status):
            return
        title = _IN_A_TITLE.sub(self._take_from_title, title)
        description = "\n".join(self.texts)
        self.texts[:0] = [link for link in dict.fromkeys(_LINK.findall(source)[:_MAX_LINKS]) if link not in description]
        if len(title) > _MAX_TITLE_LENGTH:
            self.texts.insert(0, title)
        done = done or words.says_done(self.status)
        label = words.LABEL.match(title)
        yield OutlineItem(
            title=headline(title, _MAX_TITLE_LENGTH),
            description=self.description,
            criteria=[Criterion(text, met or done) for text, met in dict(self.criteria).items()],
            done=done,
            priority=self.priority,
            section=section,
            label=label[0] if label else "",
            after=self.after,
        )

    @property
    def all_met(self) -> bool:
        return bool(self.criteria) and all(each.done for each in self.criteria)


def from_bullet(bullet: Bullet, section: str) -> Iterator[OutlineItem]:
    lines = bullet.source.split("\n")
    details = Details()
    steps = []
    # A title may be wrapped over lines. It ends before a labelled line, or after a first line in bold.
    cut = next((at for at in range(1, len(lines)) if LABELLED_LINE.match(plain_text(lines[at]))), len(lines))
    if lines[0].startswith("**") and lines[0].rstrip().rstrip(":").endswith("**"):
        cut = 1
    details.take_lines(lines[cut:])
    for block in bullet.blocks:
        if block["type"] == "list":
            steps += [each for each in bullets([block]) if not details.take(each.source, each.nested)]
        else:
            details.take_block(block)
    if details.criteria or any(each.has_boxes() for each in steps):
        details.texts.append(as_list([each for each in steps if not each.has_boxes()]))
        steps = [each for each in steps if each.has_boxes()]
    details.criteria += _as_criteria(steps)
    title, done = bullet.read(" ".join(lines[:cut]))
    for item in details.item(title, done or (bullet.box is None and details.all_met), section, as_list([bullet])):
        yield item._replace(number=bullet.number)


def as_list(found: Iterable[Bullet]) -> str:
    return markdown([{"type": "list", "children": [each.token for each in found]}])


def task_column(names: list[str]) -> int | None:
    """Which column of a table holds the titles of work items."""
    named = [place for place, name in enumerate(names) if words.TASK_COLUMN.match(name)]
    vague = [names.index(name) for name in ("title", "name", "description") if name in names]
    is_tracked = {"status", "id", "#", "priority", "depends on"} & set(names)
    return next(iter(named + vague if is_tracked else named), None)


def from_table(table: Token, section: str) -> Iterator[OutlineItem]:
    names, cells = rows(table)
    column = task_column(names) or 0
    for row in cells:
        details, label, title = Details(), "", row[column]
        for place, (name, cell) in enumerate(zip(names, row, strict=False)):
            if name in ("id", "#", "no", "no.", "ref", "task id"):
                label = plain_text(cell)
            elif name in ("done", "✓", "✅"):
                details.status = "done" if cell.lower() in ("x", "yes") else cell
            elif (
                place != column
                and cell.lower() not in _EMPTY_VALUES
                and not details.take(f"{name.capitalize()}: {cell}")
            ):
                details.texts.append(f"{name.capitalize()}: {plain_text(cell)}")
        if not label and words.LABEL.fullmatch(plain_text(title)) and column + 1 < len(row):
            label, title = plain_text(title), row[column + 1]
        text, done = Bullet({"children": [{"type": "block_text", "text": title}]}).read()
        if text.lower() not in ("total", "subtotal"):
            for item in details.item(text, done, section, " ".join(row)):
                yield item._replace(label=label or item.label)


def is_task_heading(section: Section) -> bool:
    """`Task 2.1`, a user story, or any heading with acceptance criteria of its own and no list of tasks."""
    if words.TASK_HEADING.match(section.title):
        inner = (*(part.title for part in section.parts), *(each.source for each in bullets(section.blocks)))
        return not any(map(words.TASK_HEADING.match, inner))
    if section.level >= CAPTION or words.CRITERIA.match(section.title):
        return False
    others = [part for part in section.parts if not words.ACCEPTANCE.match(part.title)]
    lists_tasks = any(words.TASK_COLUMN.match(part.title) or part.level < CAPTION for part in others)
    has_boxes = any(each.box is not None for each in bullets(section.blocks))
    return len(others) < len(section.parts) and not lists_tasks and not has_boxes


def from_heading(heading: Section, section: str) -> Iterator[OutlineItem]:
    details = Details()
    for part in (heading, *heading.parts):
        below = [each for inner in (part.walk() if part is not heading else [part]) for each in bullets(inner.blocks)]
        if part is heading:
            for block in part.blocks:
                if block["type"] != "list":
                    details.take_block(block)
            below = [each for each in below if not details.take(each.source, each.nested)]
            details.texts.append(as_list(each for each in below if not each.has_boxes()))
            details.criteria += _as_criteria(each for each in below if each.has_boxes())
        elif words.CRITERIA.match(part.title):
            details.criteria += criteria_in(part)
        elif any(each.has_boxes() for each in below) and not words.NEVER_WORK.match(part.title):
            details.criteria += _as_criteria(below)
        elif not (re.fullmatch(_DEPENDS_ON, part.title.lower()) and details.take(f"{part.title}:", below)):
            details.texts.append(section_text(part))
    label = words.LABEL.match(plain_text(heading.heading))
    for item in details.item(
        heading.title, heading.done or details.all_met, section, f"{heading.heading}\n{section_text(heading)}"
    ):
        yield item._replace(label=item.label or (label[0] if label else ""))
