"""The keywords that `Project`'s methods take for the values of records, so that a type checker finds a misspelt one.

A list may also be one string with commas. None stands for a value that is left out, except in `edit`, where it
empties the value.
"""

from collections.abc import Mapping, Sequence
from datetime import date
from typing import Required, TypedDict

from collab.format.body import Criterion


class _CommonValues(TypedDict, total=False):
    description: str | None
    criteria: Sequence[str | Criterion] | None
    status: str | None
    priority: str | int | None
    tags: Sequence[str] | None
    fields: Mapping[str, str] | None
    """Fields of your own."""


class _TaskFields(_CommonValues, total=False):
    assigned_to: str | None
    depends_on: Sequence[str] | None
    parent: str | None
    mission: str | None
    phase: str | None
    ticket: str | None
    when: str | None
    work: str | None
    role: str | None
    capability: str | None
    files: Sequence[str] | None
    review: str | None
    needs_approval: Sequence[str] | None
    merge_into: str | None
    estimated_hours: float | str | None
    actual_hours: float | str | None
    due_date: date | str | None


class TaskValues(_TaskFields, total=False):
    """What a new task may have besides its title."""

    id: str | None
    ref: str | None
    """A label by which other tasks of the same batch refer to this one. They can also use its title."""
    blocks: Sequence[str] | None


class NewTask(TaskValues, total=False):
    """One task of a batch."""

    title: Required[str]


class PromotedValues(_TaskFields, total=False):
    """What the task that is made from a ticket may have instead of the ticket's values."""

    title: str | None
    blocks: Sequence[str] | None


class TicketValues(_CommonValues, total=False):
    """What a new ticket may have besides its title. Each type of ticket takes only its own fields."""

    severity: str | None
    components: Sequence[str] | None
    steps: str | Sequence[str] | None
    expected: str | None
    actual: str | None
    effort: str | None
    rationale: str | None
    solution: str | None
    current_state: str | None
    desired_state: str | None
    impact: str | None
    risks: str | None
    design: str | None
    testing: str | None
    rollout: str | None


class RecordChanges(_TaskFields, TicketValues, total=False):
    """What `edit` can change. Each kind of record takes only its own fields."""

    title: str
    urgent: bool | None
    max_iterations: int | None
    constraints: str | Sequence[str] | None
    source: str | None
    about: str | None
    to: str | None
    blocking: bool | None
    type: str | None
    topic: str | None
    add_tags: Sequence[str]
    remove_tags: Sequence[str]
    add_depends_on: Sequence[str]
    remove_depends_on: Sequence[str]
    add_files: Sequence[str]
    remove_files: Sequence[str]
    add_needs_approval: Sequence[str]
    remove_needs_approval: Sequence[str]
    add_components: Sequence[str]
    remove_components: Sequence[str]


class ListFilters(TypedDict, total=False):
    """The filters of `list` that do not change which kind of record it gives."""

    status: str | Sequence[str] | None
    priority: str | int | None
    tag: str | None
    assigned_to: str | None
    claimed_by: str | None
    within: str | None
    type: str | None
