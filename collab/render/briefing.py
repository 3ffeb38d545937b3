"""The words that start an agent in a role."""

from collab.render.plain import one_line
from collab.rules.context import Context
from collab.rules.roles import role

_DUTIES = {
    "plan": "For a mission or phase, write any missing criteria and break it into small tasks, in one `add`. When its "
    "tasks are finished, check each criterion yourself; then close it with `done`, or `add` what is missing.",
    "review": "For a review, read the work and run its tests. Call `review` to approve it or to say what must change.",
    "answer": "For a question, decide, call `answer`, and `remember` decisions that others will need.",
    "design": "For a design, write it down as the task's note, so that builders get it.",
    "build": "For a task, do the work, `comment` as you go, and call `done` with a summary and the criteria that you "
    'met. If it cannot succeed, say so with outcome "failed".',
    "test": "For a test, run the work against each criterion, and report what you saw.",
}


def briefing(ctx: Context, name: str) -> str:
    """Tell the caller how to take up a role, what to do in it, and when to stop."""
    actor, wanted = ctx.actor, role(ctx.ledger, name)
    project = one_line(ctx.ledger.settings.project or "this project", 100)
    lines = [f"You work on {project} as its {name.replace('_', ' ')}. {one_line(wanted.guidance, 1000)}".strip()]
    if name not in actor.roles:
        # A bot cannot change a listed agent's roles, so it takes the role under a name of its own.
        own = f"{actor.base}-{name.replace('_', '-')}" if actor.base in ctx.ledger.agents else actor.base
        if own not in ctx.ledger.agents:
            lines.append(f'First call `register` with name "{own}" and roles ["{name}"].')
        if own != actor.base:
            lines.append(f'Pass "{own}" as `agent` in every call.')
    return "\n".join(
        [
            *lines,
            "Call `status`, then `next` again and again. It gives you one piece of work, and says how to finish it.",
            *(f"- {duty}" for work, duty in _DUTIES.items() if work in wanted.takes),
            "When `next` has nothing and others are at work, call it with `wait`. Stop when it says that all is "
            "finished, or that a person is needed. `ask` rather than guess, and never edit the ledger by hand.",
        ]
    )
