"""Finding the phases of a requirements document."""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import NamedTuple

from collab.importers.requirements.items import Bullet, bullets, criteria_in, status_of, task_column
from collab.importers.requirements.phases import PhaseReader
from collab.importers.requirements.sections import CAPTION, Section, Token, plain_text, read_sections, rows
from collab.model.phrases import headline, listed
from collab.operations.plans.outline import Outline, OutlinePhase, standard_phases
from collab.text import requirement_words as words


class _PhaseSection(NamedTuple):
    section: Section
    parent: Section
    is_criteria: bool = False
    """It only gives the criteria of a phase, as `Phase 1` under `Success criteria` does."""


def read_outline(text: str, source: str | None = None) -> Outline:
    """The plan that a Markdown document describes. `source` is its path, which the plan records.

    Checklists outside its phases follow them, a phase for each chapter. A document with neither gets the
    six standard phases.
    """
    root = read_sections(text)
    cancelled = [headline(plain_text(each.heading).replace("~~", ""), 40) for each in _remove_cancelled(root)]
    named = _phases(root)
    found = named or _by_structure(root)
    order = {section: place for place, section in enumerate(root.walk())}
    first = min((order.get(each.section, order[each.parent]) for each in found), default=len(order))
    phases = _in_order_of_release(_merged(found), len({each.parent for each in found if not each.is_criteria}))
    taken = {each.section for each in found}
    parents = {each.parent for each in found}
    with_phases = {part.title for part in root.parts if parents.intersection(part.walk())}
    for section in order:
        section.parts = [part for part in section.parts if part not in taken]

    chapters = [(order.get(section, 0), PhaseReader(section, only_marked=True).phase()) for section in _chapters(root)]
    earlier = [phase for place, phase in chapters if phase.items and place < first]
    later = [phase for place, phase in chapters if phase.items and place >= first]
    notes = ["The numbered headings with lists under them were taken for its phases."] if found and not named else []
    if phases and (earlier or later):
        notes.append(f"Checklists outside the document's phases made {len(earlier + later):,} more, by chapter.")
    phases = [*earlier, *phases, *later]
    with_work = {phase.title for phase in earlier + later} | with_phases
    not_work = [part.title for part in root.parts if part.level < CAPTION and part.title not in with_work]
    if phases and not_work:
        notes.append(f"Not read as work: {listed([headline(title, 40) for title in not_work], 12)}.")
    if cancelled:
        notes.append(f"Left out, as the document cancels them: {listed(cancelled, 12)}.")
    if not phases:
        phases = standard_phases(source or "the requirements")
        phases[-1] = phases[-1]._replace(criteria=[each for part in _criteria(root) for each in criteria_in(part)])
        notes.append("The document has no phases or checklists, so a planner breaks down six standard phases in turn.")
    return Outline(root.title or source or "Plan", phases, source, notes)


def _remove_cancelled(parent: Section) -> list[Section]:
    """Remove the sections that are struck out or cancelled from the tree, with their subsections. Returns them."""
    gone = dict.fromkeys(
        part
        for part in parent.parts
        if (not part.title and "~~" in part.heading) or words.says_cancelled(status_of(part))
    )
    parent.parts = [part for part in parent.parts if part not in gone]
    return [*gone, *(each for part in parent.parts for each in _remove_cancelled(part))]


def _criteria(section: Section) -> Iterator[Section]:
    """The checklists that say when the whole project is done."""
    for part in section.parts:
        if words.CRITERIA.match(part.title) and any(each.has_boxes() for each in bullets(part.blocks)):
            yield part


def _chapters(root: Section) -> Iterator[Section]:
    """What stands before the first heading, and then each top section. Task headings side by side are one chapter."""
    loose = dict.fromkeys(part for part in root.parts if part.level >= CAPTION or words.TASK_HEADING.match(part.title))
    yield Section("Tasks", root.level, root.blocks, list(loose))
    for part in root.parts:
        if part not in loose and not (words.NEVER_WORK.match(part.title) or words.CRITERIA.match(part.title)):
            yield part


def _phases(root: Section) -> list[_PhaseSection]:
    """The first of these that the document has: numbered phases, weeks, a roadmap or releases, a list or a table."""
    for is_phase in (_names_phase_but_not_period, words.names_phase):
        numbered = list(_search(root, is_phase))
        if any(not each.is_criteria for each in numbered):
            return numbered
    # A title such as "Implementation plan" says nothing about the chapters under it.
    is_roadmap = "roadmap" in root.title.lower()
    releases = list(_search(root, words.names_release, is_roadmap=is_roadmap))
    if len(releases) > 1:
        return releases
    in_blocks = [each for section in _candidates(root) for each in _within_blocks(section, root)]
    return [*in_blocks, *numbered] if in_blocks else releases


def _by_structure(parent: Section) -> list[_PhaseSection]:
    """Find phases in any language: they are the outermost numbered headings that have lists of work."""
    working = [part for part in parent.parts if _lists_work(part)]
    series = Counter(filter(None, (words.series_of(part.title) for part in parent.parts)))
    steps = [part for part in parent.parts if series[words.series_of(part.title)] > 1]
    if set(steps).intersection(working):
        return [_PhaseSection(part, parent) for part in steps]
    if any(part.is_numbered and words.SPECIFICATION.match(part.title) for part in parent.parts):
        return []
    if len(numbered := [part for part in working if part.is_numbered]) > 1:
        return [_PhaseSection(part, parent) for part in numbered]
    return _by_structure(working[0]) if len(working) == 1 else []


def _lists_work(section: Section) -> bool:
    """Whether the section has a list of work. A list of links into the document is only a table of contents."""
    if any(
        pattern.match(section.title) for pattern in (words.NEVER_WORK, words.CRITERIA, words.ASIDE, words.BACKGROUND)
    ):
        return False
    return any("](#" not in each.source for each in bullets(section.blocks)) or any(map(_lists_work, section.parts))


def _names_phase_but_not_period(title: str) -> bool:
    return words.names_phase(title) and not words.phase_label(title).startswith(("week", "month"))


def _candidates(section: Section) -> Iterator[Section]:
    yield section
    for part in section.parts:
        if not any(pattern.match(part.title) for pattern in (words.NEVER_WORK, words.CRITERIA, words.ASIDE)):
            yield from _candidates(part)


def _search(
    parent: Section, is_phase: Callable[[str], bool], *, is_roadmap: bool | None = None, criteria: bool = False
) -> Iterator[_PhaseSection]:
    """The outermost sections that are phases. Unless `is_roadmap` is None, so are the parts of a roadmap."""
    has_headings = any(part.level < CAPTION for part in parent.parts)
    for part in parent.parts:
        title = part.title
        if words.NEVER_WORK.match(title) or words.ASIDE.match(title):
            continue
        about_criteria = criteria or bool(words.CRITERIA.match(title))
        contains_phases = None if is_roadmap is None else bool(words.SCHEDULE.match(title))
        inner = _search(part, is_phase, is_roadmap=contains_phases, criteria=about_criteria)
        # The captions of a roadmap are its phases only if it has no subheadings.
        is_its_part = is_roadmap and (part.level < CAPTION) == has_headings
        if contains_phases and (found := list(inner)):
            yield from found
        elif is_phase(title) and (part.level < CAPTION or is_roadmap is not False):
            yield _PhaseSection(part, parent, about_criteria)
        elif is_its_part and not (about_criteria or words.BACKGROUND.match(title)):
            yield _PhaseSection(part, parent)
        else:
            yield from inner


def _within_blocks(section: Section, root: Section) -> Iterator[_PhaseSection]:
    """Phases that are the items of a list or the rows of a table. Their blocks are taken out of the section."""
    in_roadmap = section is not root and bool(words.SCHEDULE.match(section.title))
    lists_phases = in_roadmap and section.title.lower().endswith(("milestones", "phases"))
    for block in list(section.blocks):
        phases = _rows_as_phases(block, in_roadmap) or _bullets_as_phases(bullets([block]), in_roadmap, lists_phases)
        if phases:
            section.blocks = [each for each in section.blocks if each is not block]
            yield from (_PhaseSection(phase, section) for phase in phases)


def _bullets_as_phases(found: list[Bullet], in_roadmap: bool, lists_phases: bool) -> list[Section]:
    titles = [each.read()[0] for each in found]
    named = [words.names_phase(title) or (in_roadmap and words.names_release(title)) for title in titles]
    grouped = lists_phases or (in_roadmap and all(each.nested and each.box is None for each in found))
    if not grouped and (sum(named) < 2 or not all(named)):
        return []
    return [
        Section(f"{title} ✅" if each.read()[1] else title, CAPTION, each.blocks)
        for title, each in zip(titles, found, strict=True)
        if title
    ]


def _rows_as_phases(table: Token, in_roadmap: bool) -> list[Section]:
    names, cells = rows(table) if table["type"] == "table" else ([], [])
    column = next((place for place, name in enumerate(names) if words.PHASE_COLUMN.match(name)), None)
    if column is None or not (in_roadmap or words.names_phase(f"{names[column]} 1")):
        return []
    groups: dict[str, list[int]] = {}
    title = ""
    for place, row in enumerate(cells):
        title = plain_text(row[column]) or title
        groups.setdefault(f"{names[column].capitalize()} {title}" if title[:1].isdigit() else title, []).append(place)
    head, body = table["children"]
    lists_tasks = task_column(names) is not None and (len(groups) < len(cells) or "task" in names)
    phases = []
    for title, places in groups.items():
        if lists_tasks:
            kept = [_without(row, column) for row in (head, *(body["children"][place] for place in places))]
            blocks: list[Token] = [{"type": "table", "children": [kept[0], {"children": kept[1:]}]}]
        else:
            details = ((name, cell) for place in places for name, cell in zip(names, cells[place], strict=False))
            lines = [f"{name.capitalize()}: {cell}" for name, cell in details if cell and name != names[column]]
            blocks = [{"type": "paragraph", "text": line} for line in lines]
        if title:
            phases.append(Section(title, CAPTION, blocks))
    return phases


def _without(row: Token, column: int) -> Token:
    return {"children": [cell for place, cell in enumerate(row["children"]) if place != column]}


def _merged(found: list[_PhaseSection]) -> list[OutlinePhase]:
    """Read the phases. Sections that name the same phase, such as a summary or its criteria, are joined into one."""
    phases: list[OutlinePhase] = []
    seen: dict[str, tuple[int, Section]] = {}
    for section, parent, is_criteria in sorted(found, key=lambda each: each.is_criteria):
        label = words.phase_label(section.title)
        place, home = seen.get(label, (None, parent))
        if place is not None and (is_criteria or words.CRITERIA.match(section.title)):
            first = phases[place]
            met = first.done or (bool(first.items) and all(item.done for item in first.items))
            criteria = [each._replace(done=each.done or met) for each in criteria_in(section)]
            phases[place] = first._replace(criteria=[*first.criteria, *criteria])
        elif place is not None and home is not parent:
            phases[place] = _joined(phases[place], PhaseReader(section).phase())
        elif not is_criteria:
            if label:
                seen[label] = len(phases), parent
            phases.append(PhaseReader(section).phase())
    return phases


def _joined(first: OutlinePhase, more: OutlinePhase) -> OutlinePhase:
    titles = {item.title.casefold() for item in first.items}
    return first._replace(
        description="\n\n".join(filter(None, (first.description, more.description))),
        criteria=[*first.criteria, *more.criteria],
        items=[*first.items, *(item for item in more.items if item.title.casefold() not in titles)],
    )


def _in_order_of_release(phases: list[OutlinePhase], sequences: int) -> list[OutlinePhase]:
    """Interleave several roadmaps, such as priorities and release checklists, if each phase names its release."""
    releases = [words.release_in(phase.title) for phase in phases]
    if sequences < 2 or None in releases or any(words.names_phase(phase.title) for phase in phases):
        return phases
    return sorted(phases, key=lambda phase: words.release_in(phase.title) or ())
