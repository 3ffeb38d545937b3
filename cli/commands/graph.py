"""`collab graph`."""

import re
from itertools import pairwise
from typing import Annotated, Literal

import typer

from .. import options as o
from .. import output
from ..invocation import open_project

_NODE = re.compile(r"(?:([│├─ ]*)([◆○] ))?(.*)")
_NARROWEST_TEXT = 20


def command(
    id: o.OptionalId = None,
    layout: Annotated[
        Literal["ascii", "mermaid", "dot"], typer.Option("--format", "-f", help="Text, Mermaid, or DOT for Graphviz.")
    ] = "ascii",
    show_done: Annotated[bool, typer.Option("--show-done", "--all", help="Draw finished tasks too.")] = False,
) -> None:
    """Draw what waits for what, with the critical path. An ID narrows it to one task, mission, plan or phase."""
    from collab.render import diagrams, graphs

    graph = open_project().graph(id, show_done=show_done)

    def text() -> str:
        if layout == "ascii":
            return _fitted(diagrams.as_text(graph, 60)) if output.on_terminal() else diagrams.as_text(graph)
        return diagrams.as_mermaid(graph) if layout == "mermaid" else diagrams.as_dot(graph)

    output.answer(lambda: graphs.graph_json(graph), text)


def _fitted(drawing: str) -> str:
    """Wrap long lines to the right of the tree's branches, which the terminal's own wrapping would cut through."""
    from rich.console import Console
    from rich.text import Text

    console, lines = Console(), []
    for line, following in pairwise([*drawing.split("\n"), ""]):
        lanes, mark, text = _NODE.findall(line)[0]
        goes_on = following[len(lanes) :].startswith(("│", "├"))
        indent = lanes.replace("├─", "│ ") + (mark and ("│ " if goes_on else "  "))
        first, *rest = Text(text).wrap(console, max(console.width - len(indent), _NARROWEST_TEXT))
        lines += [f"{lanes}{mark}{first.plain.rstrip()}", *(indent + each.plain.rstrip() for each in rest)]
    return "\n".join(lines)
