"""Work that must wait in this clone, because the code that it needs is in another.

The ledger travels between clones, but the runner's branches do not.
"""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import Literal, NamedTuple

from collab.format.kinds import Plan, Task
from collab.format.record import Record
from collab.format.statuses import Category
from collab.model import indexes
from collab.model.ledger import Ledger
from collab.rules.phase_order import phases_of
from collab.rules.review_stages import merged_commit
from collab.runner.branches import Branches
from collab.store.integration_branch import INTEGRATION


class _Milestone(NamedTuple):
    """The start or the end of the work on a record. The end needs all the code that the start needs."""

    key: str
    when: Literal["start", "end"]


def _commit_of(_: Ledger, task: Task) -> list[str]:
    commit = merged_commit(task)
    return [commit] if commit else []


_by_commit = indexes.Index(Task, _commit_of, "merge_into")


class Prerequisites:
    """Finds the work whose earlier code is missing here. A file in `folder` lists the merges known to be here."""

    def __init__(self, repository: Branches | None, folder: Path) -> None:
        merges_file = folder / "merges.txt"
        self._repository, self._merges_file = repository, merges_file
        self._present = set(merges_file.read_text("ascii", "replace").split()) if merges_file.exists() else set()
        self._absent_from: dict[str, str] = {}
        """For a merge that is not here, the tip of the integration branch at which it was last looked for."""

    def note_merge(self, commit: str) -> None:
        """Remember that this clone has the commit's code, even if the user later squashes or rebases it."""
        self._present.add(commit)
        with suppress(OSError), self._merges_file.open("a", encoding="ascii") as file:
            file.write(f"{commit}\n")

    def waiting(self, ledger: Ledger) -> dict[str, str]:
        """Map the key of each record that cannot be worked on in this clone to a sentence that says why."""
        if self._repository is None:
            return {}
        return self._without_earlier_code(ledger, self._repository) | _without_own_code(ledger, self._repository)

    def _without_earlier_code(self, ledger: Ledger, repository: Branches) -> dict[str, str]:
        unknown = _by_commit.groups(ledger).keys() - self._present
        if not unknown:
            return {}
        unfinished = [each for each in ledger.records.values() if not each.finished and not each.is_in_review]
        needed_by = _needed_by(ledger, unfinished)
        tip = repository.tip()
        lacking: dict[_Milestone, str] = {}
        for commit in sorted(unknown):
            for task in _by_commit(ledger, commit):
                end = _Milestone(task.key, "end")
                if end in needed_by and not self._has(repository, tip, task, commit):
                    lacking[end] = f"{task.id} (commit {commit})"
        milestones = list(lacking)
        for milestone in milestones:
            for later in needed_by[milestone]:
                if later not in lacking:
                    lacking[later] = lacking[milestone]
                    milestones.append(later)
        return {
            record.key: f"{record.id} needs the code of {source}, which was merged in another clone. "
            f"Bring that clone's {INTEGRATION} into your branch here, and run again"
            for record in unfinished
            if (source := lacking.get(_Milestone(record.key, "end")))
        }

    def _has(self, repository: Branches, tip: str, task: Task, commit: str) -> bool:
        if self._absent_from.get(commit) == tip:
            return False
        if repository.has_code(task, commit):
            self.note_merge(commit)
            return True
        self._absent_from[commit] = tip
        return False


def _without_own_code(ledger: Ledger, repository: Branches) -> dict[str, str]:
    """The tasks that cannot be reviewed here, because their branches are in another clone."""
    submitted = [task for task in indexes.tasks_in(ledger, Category.REVIEW) if task.merge_into]
    here = repository.task_branches() if submitted else set()
    return {
        task.key: f"{task.id} cannot be reviewed here, as {repository.branch(task.id)} is not in this clone"
        for task in submitted
        if repository.branch(task.id) not in here
    }


def _needed_by(ledger: Ledger, records: list[Record]) -> dict[_Milestone, list[_Milestone]]:
    """Map each milestone whose code these records build on to the milestones that need it directly."""
    previous_phase = {
        later.key: earlier.key
        for plan in indexes.of_class(ledger, Plan)
        for earlier, later in pairwise(phases_of(ledger, plan))
    }
    milestones = [_Milestone(record.key, "end") for record in records]
    needed_by: dict[_Milestone, list[_Milestone]] = defaultdict(list, {milestone: [] for milestone in milestones})
    for milestone in milestones:
        for earlier in _needs(ledger, milestone, previous_phase):
            if earlier not in needed_by:
                milestones.append(earlier)
            needed_by[earlier].append(milestone)
    return needed_by


def _needs(ledger: Ledger, milestone: _Milestone, previous_phase: dict[str, str]) -> Iterator[_Milestone]:
    key = milestone.key
    if milestone.when == "end":
        yield _Milestone(key, "start")
        for part in (*indexes.subtasks(ledger, key), *indexes.members(ledger, key)):
            yield _Milestone(part.key, "end")
    elif key in previous_phase:
        yield _Milestone(previous_phase[key], "end")
    elif isinstance(task := ledger.records.get(key), Task):
        for reference in indexes.prerequisites(task):
            yield _Milestone(ledger.key(reference), "end")
        for reference in filter(None, (task.parent, task.phase)):
            yield _Milestone(ledger.key(reference), "start")
