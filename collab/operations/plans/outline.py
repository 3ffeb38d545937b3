"""A plan as a document or a caller describes it, before it has IDs."""

from collections.abc import Sequence
from typing import NamedTuple

from collab.format.body import Criterion


class OutlineItem(NamedTuple):
    """A piece of work, which becomes a task."""

    title: str
    description: str = ""
    criteria: Sequence[Criterion] = ()
    done: bool = False
    priority: str = "medium"
    section: str = ""
    """The headings between its phase and itself."""
    label: str = ""
    """The document's short name for it, such as `T012` or `2.3`."""
    after: Sequence[str] = ()
    """The labels, numbers or titles of the items that it depends on."""
    number: int | None = None
    """Its number in a numbered list. Only items of the same phase can refer to it by that."""


class OutlinePhase(NamedTuple):
    """A phase. Without items, a planner breaks it down when it is reached."""

    title: str
    description: str = ""
    criteria: Sequence[Criterion] = ()
    items: Sequence[OutlineItem] = ()
    done: bool = False


class Outline(NamedTuple):
    title: str
    phases: Sequence[OutlinePhase]
    source: str | None = None
    """The document's path, from the ledger's folder."""
    notes: Sequence[str] = ()
    """What the document's parser has to tell the user."""


_STANDARD_PHASES = {
    "Foundation": "the project's layout, its build, and a first test that runs",
    "Core features": "what users cannot do without",
    "User experience": "the interface, its messages and its accessibility",
    "Data and persistence": "storing, checking and migrating data",
    "Advanced features": "the requirements that are still unmet",
    "Polish and quality assurance": "tests, speed, security and documentation",
}


def standard_phases(requirements: str) -> list[OutlinePhase]:
    """Return six phases for requirements that have no order of their own. `requirements` says where to read them."""
    advice = "Add tasks for what it asks and is not yet built. If there is nothing, close the phase with `done`."
    return [
        OutlinePhase(title, f"Read {requirements} for {scope}. {advice}") for title, scope in _STANDARD_PHASES.items()
    ]
