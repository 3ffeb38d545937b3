"""Declaring tools: a function's signature is its schema, and its docstring its description."""

import inspect
import types
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Annotated, Any, Literal, NamedTuple, Union, get_args, get_origin, get_type_hints

import mcp_types as mcp
from pydantic import ConfigDict, ValidationError, validate_call
from pydantic_core import ErrorDetails
from typing_extensions import is_typeddict

from collab.errors import CollabError, Invalid
from collab.project import Project
from collab.render.outcomes import error_text

from .arguments import Many as Many
from .arguments import read_arguments

REPLY_LIMIT = 8000
NEWS_ROOM = 700
ROOM = REPLY_LIMIT - NEWS_ROOM - 300
"""The room for a tool's own text, which leaves space for news and a notice about the agent's name."""
UNREAD_ROOM = ROOM - 300
"""The room for the message of a refusal that shows unread changes, which leaves space for its hint."""

_JSON_TYPES = {str: "string", int: "integer", float: "number", bool: "boolean", dict: "object", list: "array"}
_CHECKING = ConfigDict(arbitrary_types_allowed=True, extra="forbid", allow_inf_nan=False)


class Tool:
    """`function` takes the project, acting as the caller, and then the arguments; it returns the reply.

    A plain function runs on a worker thread. A string in `Annotated` describes an argument.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        *,
        name: str | None = None,
        read_only: bool = False,
        destructive: bool = False,
    ) -> None:
        self.function, self.name = function, name or function.__name__
        self.read_only, self.destructive = read_only, destructive
        self.parameters = dict(list(inspect.signature(function).parameters.items())[1:])
        self._annotations = {name: each.annotation for name, each in self.parameters.items()}
        self._required = [name for name, each in self.parameters.items() if each.default is each.empty]
        self.is_async = inspect.iscoroutinefunction(function)

    def describe(self, extra: Mapping[str, Any]) -> mcp.Tool:
        """`extra` has the schemas of the arguments that the server takes for every tool."""
        properties = {name: schema_of(each.annotation) for name, each in self.parameters.items()}
        schema = {
            "type": "object",
            "properties": {**properties, **{k: v for k, v in extra.items() if k not in properties}},
        }
        hints = {"read_only_hint": True} if self.read_only else {"destructive_hint": self.destructive}
        return mcp.Tool(
            name=self.name,
            description=" ".join((self.function.__doc__ or "").split()),
            input_schema=schema | ({"required": self._required} if self._required else {}),
            annotations=mcp.ToolAnnotations.model_validate({**hints, "open_world_hint": False}),
        )

    def checked(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """Validate and convert the arguments. A misspelt one is refused, and a blank one counts as left out."""
        for name in arguments.keys() - self.parameters.keys():
            hint = f"it takes {', '.join(self.parameters) or 'no other arguments'}"
            raise Invalid("unknown-argument", f"{self.name} has no argument {name[:60]!r}", hint)
        given = read_arguments(arguments, self._annotations, self._required)
        try:
            typed: dict[str, Any] = self._validator(**given)
        except ValidationError as error:
            raise self._refusal(error.errors()[0]) from None
        return typed

    def _refusal(self, error: ErrorDetails) -> Invalid:
        steps = [str(step)[:60] for step in error["loc"] if not str(step).startswith(("list[", "dict["))]
        where, schema = ".".join(steps), schema_of(self.parameters[steps[0]].annotation)
        fields = schema.get("items", {}).get("properties")
        hint = f"each of {steps[0]} takes {', '.join(fields)}" if fields else f"it takes {', '.join(self.parameters)}"
        if error["type"].startswith("missing"):
            return Invalid("bad-argument", f"{self.name} needs `{where}`", hint)
        cause = "no such field" if error["type"] == "extra_forbidden" else error["msg"].lower()
        return Invalid("bad-argument", f"{self.name}: {where}: {cause}", hint)

    @cached_property
    def _validator(self) -> Callable[..., Any]:
        # Built at first use: all of them together would slow the server's start.
        def collect(**arguments: Any) -> dict[str, Any]:
            return arguments

        keywords = [each.replace(kind=each.KEYWORD_ONLY) for each in self.parameters.values()]
        vars(collect)["__signature__"] = inspect.Signature(keywords)
        collect.__annotations__ = {each.name: each.annotation for each in keywords}
        return validate_call(config=_CHECKING)(collect)


def schema_of(annotation: Any) -> dict[str, Any]:
    """A flat schema, without references or alternatives, which some clients refuse. A union shows its first type."""
    origin, arguments = get_origin(annotation) or annotation, get_args(annotation)
    if origin is Annotated:
        return schema_of(arguments[0]) | ({"description": arguments[-1]} if isinstance(arguments[-1], str) else {})
    if origin in (Union, types.UnionType):
        return schema_of(arguments[0])
    if origin is Literal:
        return {"type": "string", "enum": list(arguments)}
    if is_typeddict(annotation):
        fields = get_type_hints(annotation, include_extras=True)
        schema: dict[str, Any] = {
            "type": "object",
            "properties": {name: schema_of(each) for name, each in fields.items()},
        }
        return schema | ({"required": sorted(annotation.__required_keys__)} if annotation.__required_keys__ else {})
    return {"type": _JSON_TYPES[origin]} | ({"items": schema_of(arguments[0])} if origin is list else {})


class Resource(NamedTuple):
    """`uri` may end in one `{name}`, whose value `read` then gets after the project."""

    uri: str
    name: str
    description: str
    read: Callable[..., str]
    mime_type: str = "text/plain"


class Prompt(NamedTuple):
    name: str
    description: str
    text: Callable[[Project], str]


def news_lines(news: Sequence[str]) -> list[str]:
    return [f"News: {item}" for item in news]


def with_news(reply: str, news: Sequence[str]) -> str:
    return "\n".join([*news_lines(news), reply])


class Toolset(NamedTuple):
    """What a server offers, and the conventions of its replies."""

    name: str
    instructions: str
    tools: Sequence[Tool]
    resources: Sequence[Resource] = ()
    prompts: Sequence[Prompt] = ()
    agent_argument: str = "agent"
    """The argument that names the caller. Every tool takes it, whether it declares it or not."""
    add_news: Callable[[str, Sequence[str]], str] = with_news
    word_error: Callable[[CollabError], str] = error_text
    enter: Callable[..., tuple[Any, list[str]]] | None = None
    """Replaces `Host.acting`: it takes the host and the request, and returns the tools' first argument and any notices.
    That argument must have `replying` and `news`, as a project does.
    """
