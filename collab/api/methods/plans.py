"""Missions, and plans with their phases."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from collab.api.methods.base import ProjectBase
from collab.format.kinds import Mission, Phase, Plan, Task
from collab.model import indexes
from collab.model.ledger import Ledger
from collab.rules.context import Outcome

if TYPE_CHECKING:
    from collab.operations.plans.creating import Planned
    from collab.operations.plans.phases import PlanView


class MissionView(NamedTuple):
    """A mission with its tasks."""

    ledger: Ledger
    mission: Mission
    tasks: list[Task]


class Plans(ProjectBase):
    """Missions and plans."""

    def start(
        self,
        objective: str,
        *,
        criteria: Sequence[str] = (),
        constraints: Sequence[str] = (),
        max_iterations: int | None = None,
        urgent: bool = False,
        standard: bool = False,
    ) -> Outcome[Mission | Task]:
        """Open a mission. A planning bot breaks it down. If there is none, it gets four standard tasks.

        An `urgent` mission holds back the plan's new work until it is over. With `standard` it gets the
        four tasks even if there is a planner.
        """
        from collab.operations.plans import missions

        return self._write(
            "start",
            lambda ctx: missions.start(
                ctx,
                objective,
                criteria=criteria,
                constraints=constraints,
                max_iterations=max_iterations,
                urgent=urgent,
                standard=standard,
            ),
        )

    def show_mission(self, id: str) -> MissionView:
        """A mission and its tasks. Here a bare number, such as `2`, names a mission."""
        from collab.operations.plans import missions
        from collab.operations.queries import listing

        id = missions.mission_id(id)
        found = self._read("show", lambda ctx: listing.show(ctx, id), id)
        self.mark_read(found.records[0])
        mission = found.ledger.find_as(Mission, id)
        return MissionView(found.ledger, mission, indexes.members(found.ledger, mission.key))

    def pause_mission(self, id: str, *, note: str = "") -> Outcome[Mission]:
        """Start no more of a mission's tasks. Those that have begun can be finished."""
        from collab.operations.plans import missions

        return self._write("pause_mission", lambda ctx: missions.pause_mission(ctx, id, note=note), id=id)

    def resume_mission(self, id: str, *, note: str = "") -> Outcome[Mission]:
        """Go on with a paused mission. After the iteration limit, that grants as many iterations again."""
        from collab.operations.plans import missions

        return self._write("resume_mission", lambda ctx: missions.resume_mission(ctx, id, note=note), id=id)

    def cancel_mission(self, id: str, *, note: str = "") -> Outcome[Mission]:
        """End a mission and cancel its unfinished tasks. Only a person can do so while some are held."""
        from collab.operations.plans import missions

        return self._write("cancel_mission", lambda ctx: missions.cancel_mission(ctx, id, note=note), id=id)

    def plan(
        self, file: str | os.PathLike[str] | None = None, *, dry_run: bool = False, confined: bool = False
    ) -> Planned:
        """Make or update the plan of a requirements document: PROJECT_REQUIREMENTS.md, unless `file` names one.

        Set `confined` if the name comes from an agent. It must then be a Markdown or text file inside the project.
        """
        from collab.importers.requirements.documents import plan_from_document

        return plan_from_document(self.session, file, dry_run=dry_run, confined=confined)

    def show_plan(self, id: str | None = None) -> PlanView:
        """A plan and its phases, in order. `id` is needed only if several plans are open."""
        from collab.operations.plans import phases

        return self.session.query(lambda ctx: phases.show_plan(ctx, id))

    def show_plans(self) -> list[PlanView]:
        """The open plans; if there is none, the latest."""
        from collab.operations.plans import phases

        return self.session.query(phases.show_plans)

    def advance_plan(self, id: str | None = None, *, skip: bool = False, note: str = "") -> Outcome[Phase]:
        """Close the open phase now, and open the next. Unfinished tasks go along, or with `skip` are skipped.

        `id` is the plan, or the phase that the caller means to close.
        """
        from collab.operations.plans import phases

        return self._write("plan", lambda ctx: phases.advance(ctx, id, skip=skip, note=note), id=id)

    def pause_plan(self, id: str | None = None, *, note: str = "") -> Outcome[Plan]:
        """Start no more of the plan's tasks. Those that have begun can be finished."""
        return self._set_plan_status(id, "paused", note)

    def resume_plan(self, id: str | None = None, *, note: str = "") -> Outcome[Plan]:
        """Go on with a paused plan."""
        return self._set_plan_status(id, "active", note)

    def cancel_plan(self, id: str | None = None, *, note: str = "") -> Outcome[Plan]:
        """End the plan, and skip its unfinished tasks."""
        return self._set_plan_status(id, "cancelled", note)

    def _set_plan_status(self, id: str | None, status: str, note: str) -> Outcome[Plan]:
        from collab.operations.plans import phases

        return self._write("plan", lambda ctx: phases.set_plan_status(ctx, id, status, note=note), id)

    def add_phase(
        self,
        title: str,
        *,
        plan: str | None = None,
        description: str = "",
        criteria: Sequence[str] = (),
        before: str | None = None,
        after: str | None = None,
        note: str = "",
    ) -> Outcome[Phase]:
        """Add a phase: at the end, or before or after another. With no plan yet, this starts one."""
        from collab.operations.plans import phases

        return self._write(
            "plan",
            lambda ctx: phases.add_phase(
                ctx, title, plan=plan, description=description, criteria=criteria, before=before, after=after, note=note
            ),
        )

    def edit_phase(
        self,
        id: str,
        *,
        title: str | None = None,
        description: str | None = None,
        criteria: Sequence[str] = (),
        before: str | None = None,
        after: str | None = None,
        note: str = "",
    ) -> Outcome[Phase]:
        """Reword a phase, give it more criteria, or move it before or after another of its plan."""
        from collab.operations.plans import phases

        return self._write(
            "plan",
            lambda ctx: phases.edit_phase(
                ctx, id, title=title, description=description, criteria=criteria, before=before, after=after, note=note
            ),
            id=id,
        )

    def skip_phase(self, id: str, *, note: str = "") -> Outcome[Phase]:
        """Leave a phase out, with its unfinished tasks."""
        from collab.operations.plans import phases

        return self._write("plan", lambda ctx: phases.skip_phase(ctx, id, note=note), id)

    def reopen_phase(self, id: str, *, note: str = "") -> Outcome[Phase]:
        """Open a phase again that was skipped, or closed by `advance_plan`."""
        from collab.operations.plans import phases

        return self._write("plan", lambda ctx: phases.reopen_phase(ctx, id, note=note), id)
