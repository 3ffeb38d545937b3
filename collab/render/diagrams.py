"""A graph of tasks as text, Mermaid and DOT."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from collab.format import statuses
from collab.model.phrases import counted, listed
from collab.render.graphs import Graph, linked
from collab.render.plain import one_line
from collab.render.records import line, state_of

_LABEL_WIDTH = 60
_FILLS = {
    "ready": "#dcf5e3",
    **dict.fromkeys((statuses.CLAIMED, statuses.IN_PROGRESS), "#dbeafe"),
    statuses.REVIEW: "#ede4fd",
    **dict.fromkeys((statuses.BLOCKED, "broken", "failed"), "#fde2e0"),
    **dict.fromkeys((statuses.DONE, statuses.CANCELLED, statuses.SKIPPED), "#e5e7eb"),
}
_CRITICAL = "#d9730d"


def as_text(graph: Graph, width: int | None = None) -> str:
    """Draw each task once, below the last task that it waits for. Titles are cut to `width`."""
    if not graph.tasks:
        return "There are no tasks to draw."
    joined = linked(graph)
    above, below = _trees(graph, joined)
    roots = below.get(None, [])
    trees = {root: "\n".join(_tree_lines(graph, root, above, below, width)) for root in roots}
    blocks = [tree for root, tree in trees.items() if root in below]
    if leaves := [tree for root, tree in trees.items() if root not in below]:
        blocks.append("\n".join(["Also waited for:", *leaves]))
    unlinked: dict[str | None, list[str]] = {}
    for key, task in graph.tasks.items():
        if key not in joined:
            unlinked.setdefault(graph.held_up.get(key), []).append(f"○ {line(graph.ledger, task, width)}")
    for reason, lines in unlinked.items():
        blocks.append("\n".join([f"Each {one_line(reason)}:" if reason else "Waiting for no task:", *lines]))
    if graph.critical:
        ids = [graph.tasks[key].id for key in graph.critical]
        steps = ids if len(ids) <= 12 else [*ids[:6], "…", *ids[-5:]]
        blocks.append(f"◆ Critical path, {counted(len(ids), 'task')}: {' → '.join(steps)}")
    return "\n\n".join(blocks)


_Below = dict[str | None, list[str]]


def _trees(graph: Graph, joined: Collection[str]) -> tuple[dict[str, str | None], _Below]:
    """Arrange the tasks as trees. Returns each task's parent, and each parent's children.

    The largest branch comes last and is drawn without indenting, so lines stay short however long the chains are.
    """
    critical = graph.critical
    above: dict[str, str | None] = {}
    for key in filter(joined.__contains__, graph.tasks):
        placed = filter(above.__contains__, graph.before[key])
        above[key] = critical.get(key) or max(placed, key=graph.levels.__getitem__, default=None)
    sizes = dict.fromkeys(above, 1)
    below: _Below = {}
    for key, parent in reversed(above.items()):
        if parent:
            sizes[parent] += sizes[key]
    for key, parent in above.items():
        below.setdefault(parent, []).append(key)
    for parent, keys in below.items():
        if parent:
            keys.sort(key=lambda key: (key in critical, sizes[key]))
    return above, below


def _tree_lines(
    graph: Graph, root: str, above: dict[str, str | None], below: _Below, width: int | None
) -> Iterator[str]:
    stack = [(root, "", "")]
    while stack:
        key, lead, indent = stack.pop()
        mark = "◆" if key in graph.critical else "○"
        yield f"{lead}{mark} {line(graph.ledger, graph.tasks[key], width)}{_aside(graph, key, above[key], width)}"
        if followers := below.get(key):
            if len(followers) == 1:
                yield f"{indent}│"
            stack.append((followers[-1], indent, indent))
            stack += [(each, f"{indent}├─", f"{indent}│ ") for each in reversed(followers[:-1])]


def _aside(graph: Graph, key: str, above: str | None, width: int | None) -> str:
    """The note beside a task that says what it waits for, apart from the task above it."""
    notes = []
    if others := [graph.tasks[each] for each in graph.before[key] if each != above]:
        notes.append(f"{'also after' if above else 'after'} {listed(others, 4 if width else len(others))}")
    if key in graph.held_up:
        notes.append(one_line(graph.held_up[key]))
    return f"  ← {'; '.join(notes)}" if notes else ""


class _Label(NamedTuple):
    heading: str
    title: str
    fill: str


def _label(graph: Graph, key: str) -> _Label:
    task = graph.tasks[key]
    state = state_of(graph.ledger, task)
    heading = f"{task.id} · {state.replace('_', ' ')}"
    return _Label(heading, one_line(task.title, _LABEL_WIDTH), _FILLS.get(state, "#ffffff"))


def as_mermaid(graph: Graph) -> str:
    """A flowchart. Punctuation is written as character codes, so that no title is read as syntax or HTML."""

    def quoted(text: str) -> str:
        return "".join(
            each if each.isalnum() or each in " ,.-" or ord(each) > 160 else f"#{ord(each)};" for each in text
        )

    names = {key: f"t{number}" for number, key in enumerate(graph.tasks, 1)}
    lines = ["flowchart LR"]
    for key, name in names.items():
        head, title, fill = _label(graph, key)
        # Mermaid looks for `direction LR` anywhere in a line, even inside quotes.
        title = quoted(title).replace("direction ", "direction#32;")
        stroke = f"{_CRITICAL},stroke-width:2px" if key in graph.critical else "#9ca3af"
        lines.append(f'    {name}["{quoted(head)}<br>{title}"]')
        lines.append(f"    style {name} fill:{fill},color:#111827,stroke:{stroke}")
    lines += [f"    {names[first]} {'==>' if heavy else '-->'} {names[later]}" for first, later, heavy in graph.edges()]
    return "\n".join(lines)


def as_dot(graph: Graph) -> str:
    """Draw the graph in Graphviz's DOT language."""
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})
    heavy = f' [color="{_CRITICAL}", penwidth=2]'
    lines = [
        "digraph tasks {",
        "    rankdir=LR;",
        '    node [shape=box, style="rounded,filled", fontname="Helvetica"];',
    ]
    for key, task in graph.tasks.items():
        head, title, fill = _label(graph, key)
        label = f"{head}\\n{title.translate(escapes)}"
        lines.append(f'    "{task.id}" [label="{label}", fillcolor="{fill}"]{heavy if key in graph.critical else ""};')
    for first, later, on_path in graph.edges():
        lines.append(f'    "{graph.tasks[first].id}" -> "{graph.tasks[later].id}"{heavy if on_path else ""};')
    return "\n".join([*lines, "}"])
