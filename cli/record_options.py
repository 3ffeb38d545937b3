"""The options that set a record's values. `add` and `edit` share them, and so do `ticket add` and `ticket edit`."""

from collections.abc import Callable
from functools import wraps
from inspect import Parameter, signature
from pathlib import Path
from typing import Annotated, Any

import typer

from . import options as o

Values = dict[str, Any]
_Command = Callable[..., None]

MORE = "More fields"


def taking(group: Callable[..., Values]) -> Callable[[_Command], _Command]:
    """Replace a command's parameter `values` with the options of `group`. `values` then gets the result of `group`."""
    shared = signature(group).parameters

    def decorate(command: _Command) -> _Command:
        @wraps(command)
        def run(**given: Any) -> None:
            values = group(**{name: given.pop(name) for name in shared})
            command(values=values, **given)

        own = signature(command).parameters.values()
        parameters = [each for one in own for each in (shared.values() if one.name == "values" else [one])]
        keywords = [each.replace(kind=Parameter.KEYWORD_ONLY) for each in parameters]
        vars(run)["__signature__"] = signature(command).replace(parameters=keywords)
        run.__annotations__ = {each.name: each.annotation for each in parameters}
        return run

    return decorate


def _more(metavar: str, help: str, *flags: str) -> Any:
    return typer.Option(*flags, metavar=metavar, help=help, rich_help_panel=MORE)


def _of_ticket(types: str, help: str) -> Any:
    return typer.Option(metavar="TEXT", help=f"{help} ({types}).", rich_help_panel="Fields of some types")


def _task_ids(metavar: str, help: str) -> Any:
    return typer.Option(metavar=metavar, help=help, autocompletion=o.complete_id)


DependsOn = Annotated[list[str] | None, _task_ids("IDS", "Tasks that must be done first.")]
InMission = Annotated[str | None, _more("ID", "The mission that it belongs to.")]
Files = Annotated[list[str] | None, _more("GLOBS", "The paths that it touches.")]
NeedsApproval = Annotated[
    list[str] | None, _more("ACTIONS", "Sensitive actions, such as spend_money, that a person must approve.")
]
AssignedTo = Annotated[
    str | None,
    typer.Option("--assigned-to", "-a", metavar="@NAME", help="Only they can take it.", autocompletion=o.complete_name),
]
Criteria = Annotated[
    list[str] | None,
    typer.Option(
        "--criterion", "--criteria", "-c", metavar="TEXT", help="An acceptance criterion; repeat it for more."
    ),
]
_Fields = Annotated[list[str] | None, _more("KEY=VALUE", "A field of your own.", "--field")]


def task_values(
    description: o.Description = None,
    description_file: o.DescriptionFile = None,
    priority: o.Priority = None,
    tags: o.Tags = None,
    assigned_to: AssignedTo = None,
    depends_on: DependsOn = None,
    blocks: Annotated[list[str] | None, _task_ids("IDS", "Tasks that must wait for this one.")] = None,
    parent: Annotated[str | None, _task_ids("ID", "The task of which this is a subtask.")] = None,
    estimated_hours: Annotated[str | None, _more("HOURS", "Such as 1.5 or 90m.")] = None,
    due_date: Annotated[str | None, _more("DATE", "Such as 2027-03-31.", "--due-date", "--due")] = None,
    mission: InMission = None,
    phase: Annotated[str | None, _more("ID", "The phase that it belongs to.")] = None,
    when: Annotated[str | None, _more("CONDITION", "Such as 'TASK-004 is failed'.")] = None,
    work: Annotated[str | None, _more("KIND", "build, design, test or plan.")] = None,
    role: Annotated[str | None, _more("NAME", "The role that it needs.")] = None,
    capability: Annotated[str | None, _more("NAME", "The capability that it needs.")] = None,
    files: Files = None,
    needs_approval: NeedsApproval = None,
    fields: _Fields = None,
) -> Values:
    return _values(**locals())


def ticket_values(
    description: o.Description = None,
    description_file: o.DescriptionFile = None,
    priority: o.Priority = None,
    tags: o.Tags = None,
    fields: _Fields = None,
    severity: Annotated[str | None, _of_ticket("bug", "critical, high, medium or low")] = None,
    components: Annotated[str | None, _of_ticket("bug", "The parts affected, separated by commas")] = None,
    steps: Annotated[
        str | None, _of_ticket("bug, implementation_plan", "How to reproduce it, or to carry it out")
    ] = None,
    expected: Annotated[str | None, _of_ticket("bug", "What should happen")] = None,
    actual: Annotated[str | None, _of_ticket("bug", "What happens")] = None,
    effort: Annotated[str | None, _of_ticket("all but bug", "How much work it is")] = None,
    rationale: Annotated[str | None, _of_ticket("enhancement", "Why it is worth it")] = None,
    solution: Annotated[str | None, _of_ticket("enhancement", "How it could be done")] = None,
    current_state: Annotated[str | None, _of_ticket("tech_debt", "How things are")] = None,
    desired_state: Annotated[str | None, _of_ticket("tech_debt", "How they should be")] = None,
    impact: Annotated[str | None, _of_ticket("tech_debt", "What it costs")] = None,
    risks: Annotated[str | None, _of_ticket("tech_debt, implementation_plan", "What could go wrong")] = None,
    design: Annotated[str | None, _of_ticket("implementation_plan", "The technical design")] = None,
    testing: Annotated[str | None, _of_ticket("implementation_plan", "How it will be tested")] = None,
    rollout: Annotated[str | None, _of_ticket("implementation_plan", "How it will be released")] = None,
) -> Values:
    return _values(**locals())


def _values(description: str | None, description_file: Path | None, fields: list[str] | None, **others: Any) -> Values:
    """The options that were used, as the library takes them. Each has the name of its value."""
    values = {name: o.joined(value) if isinstance(value, list) else value for name, value in others.items()}
    return o.given(description=o.long_text(description, description_file), **values, fields=_pairs(fields))


def _pairs(fields: list[str] | None) -> dict[str, str] | None:
    if fields is None:
        return None
    if bare := [each for each in fields if "=" not in each]:
        raise typer.BadParameter(f"{bare[0]!r} is not KEY=VALUE", param_hint="--field")
    return {key.strip(): value for key, _, value in (each.partition("=") for each in fields)}
