"""Writes the reference pages from the code. A test fails when they are out of date."""

import ast
import inspect
import re
from pathlib import Path

from typer._click import Context
from typer.core import TyperGroup

import collab
from collab.api import values
from collab.api.methods.base import ProjectBase
from collab.cli import app
from collab.format.events import ALL_EVENTS
from collab.format.kinds import KINDS
from collab.mcp_server.host import Host
from collab.mcp_server.main import parser
from collab.mcp_server.server import describe_tools
from collab.mcp_server.tools import TOOLSET

NOT_PUBLIC = ("_", "with_session")
NOTICE = "<!-- Generated from the code by `make docs`. -->"

CLI_INTRO = """\
Exit codes: 0 done, 1 refused or invalid, 2 usage, 3 nothing to do, 4 a person is needed.

On a terminal, output has colour and tables, and lists fold finished records into a count unless you give `--all`. In a
pipe it is plain and uncut. Text options take `-` for standard input. `collab --install-completion` completes commands,
IDs and names.

| Shared option | Meaning |
| --- | --- |
| `--file PATH` | The ledger. Default: `COLLAB_FILE`, else the nearest `COLLAB.md` upward. |
| `--as @NAME` | [Who is acting](guides/connect-agents.md#who-is-acting). |
| `--json` | A record is one object, a list an array, and a refusal `{"error": {"code", "message", "hint"}}`. |
| `--commit` | On commands that write: commit the ledger alone afterwards. |"""

MCP_ARGUMENTS = """\
These rules hold inside `tasks` and `set` too.

| Sent | Read as |
| --- | --- |
| `""`, `[]`, `{}` or `null` for an optional argument | Not given. To empty a field, name it in `clear` |
| `0` for an optional amount, such as `lease` | Not given |
| `0` for a priority, an ID, a criterion or other text | Refused, as it may mean P0 or the first one |
| `0` when every optional argument is sent, or most are blank but not `null` | Not given |
| `"null"`, `"none"` or `"n/a"` for an optional field | Not given. In a search and in a custom field they are text |
| A list or an object inside a string; a Markdown list, even of one item, where a list is wanted | That list or object |
| `true` where a number is wanted | Refused |
| `"true"`, or `3` for an ID | The flag, or the ID |
| `1.10` where text is wanted | Refused, as JSON makes it `1.1`. Send `"1.10"` |"""
MCP_INTRO = """\
`collab setup` [connects a client](guides/connect-agents.md) to `collab-mcp`. A reply is compact text of at most 8,000
characters. A refusal is a tool error that names the cause and the next step. A misspelt argument is refused. Every tool
also takes `agent`, [the caller's name](guides/connect-agents.md#who-is-acting). Required arguments are in bold."""


EVENTS_INTRO = """\
A [history line](format.md#history-lines) is `- TIME @who action detail: note`. Words in capitals and numbers stand
for values, and a form that starts with a colon is a note that Collab words itself. A line with any other action or
detail is kept and shown as it is."""


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    cells = (" | ".join(cell.replace("|", r"\|") for cell in row) for row in lines)
    return "\n".join(f"| {row} |" for row in cells) if rows else ""


def command_sections(path, command):
    if isinstance(command, TyperGroup):
        for name, each in command.commands.items():
            yield from command_sections(f"{path} {name}", each) if not each.hidden else ()
        return
    own = [each for each in command.params if not each.hidden and each.rich_help_panel != "Shared options"]
    arguments = [each for each in own if each.param_type_name == "argument"]
    names = [(each.metavar or each.name.upper()).strip("[]") for each in arguments]
    usage = " ".join(
        [path, *(name if each.required else f"[{name}]" for name, each in zip(names, arguments, strict=True))]
    )
    yield f"### `{usage}`"
    yield inspect.cleandoc(command.help or "")
    options = [
        [
            f"`{', '.join(each.opts + each.secondary_opts)}{'' if each.is_flag else ' ' + (each.metavar or 'VALUE')}`",
            each.help or "",
        ]
        for each in own
        if each.param_type_name == "option"
    ]
    yield table(["Option", "Meaning"], options)


def cli_page():
    root = app.build()
    yield from ("# Command reference", NOTICE, CLI_INTRO)
    for panel, names in app.PANELS.items():
        yield f"## {panel}"
        for name in names:
            yield from command_sections(f"collab {name}", root.get_command(Context(root), name))


def arguments_of(schema, prefix=""):
    for name, each in schema["properties"].items():
        shown = f"**`{prefix}{name}`**" if name in schema.get("required", ()) else f"`{prefix}{name}`"
        if name != "agent":
            yield [shown, ", ".join(each.get("enum", [each["type"]])), each.get("description", "")]
        if "properties" in each.get("items", {}):
            yield from arguments_of(each["items"], f"{name}[].")


def mcp_page():
    yield from ("# MCP reference", NOTICE, MCP_INTRO, "## Arguments", MCP_ARGUMENTS, "## The server")
    flags = [each for each in parser()._actions if each.dest not in ("help", "version")]
    yield table(
        ["Option", "Meaning"],
        [[f"`{' '.join([each.option_strings[0], each.metavar or '']).strip()}`", each.help] for each in flags],
    )
    yield "## Tools"
    for tool in describe_tools(TOOLSET, Host()):
        yield from (f"### `{tool.name}`", tool.description)
        yield table(["Argument", "Type", "Meaning"], list(arguments_of(tool.input_schema)))
    yield from (
        "## Resources",
        table(["URI", "Holds"], [[f"`{each.uri}`", each.description] for each in TOOLSET.resources]),
    )
    yield from (
        "## Prompts",
        table(["Name", "Purpose"], [[f"`{each.name}`", each.description] for each in TOOLSET.prompts]),
    )


def expected(codec):
    try:
        codec.read("?!")
    except ValueError as error:
        return f"{error}{'; several separated by commas' * codec.many}"
    return "texts separated by commas" if codec.many else "text"


def status_rows(lifecycle):
    for name, status in lifecycle.by_name.items():
        following = ", ".join(f"`{each}`" for each in lifecycle.by_name if each in status.leads_to)
        yield [f"`{name}`", status.category.name.lower().replace("_", " "), following]


def fields_page():
    yield from ("# Fields", NOTICE, "Every kind also has a description, `**Acceptance**` criteria and a `**History**`.")
    yield "A status's category is what it means to the rules. By hand you can type any status of the record's kind."
    for kind in KINDS:
        title = kind.type if kind.kind == "ticket" else kind.kind
        yield f"## {title.replace('_', ' ').capitalize()} (`{kind.prefix}-001`)"
        rows = [
            [f"`{each.key}`", f"`{name}`", expected(each.codec), each.codec.write(each.default) if each.default else ""]
            for name, each in kind.table.by_name.items()
        ]
        rows += [
            [f"`**{each.label}**`", f"`{name}`", "a labelled part with text", ""] for name, each in kind.parts.items()
        ]
        yield table(["In the file", "In Python and JSON", "Value", "Default"], rows)
        yield table(["Status", "Category", "Collab can change it to"], list(status_rows(kind.lifecycle)))
    yield from ("## History events", EVENTS_INTRO)
    yield table(["Action", "Meaning", "What can follow the action"], list(map(event_row, ALL_EVENTS.values())))


def event_row(event):
    def stand_in(name):
        value = event.declared[name]
        is_count = value.default is None
        return value.write(2) if is_count else {"to": "NAME", "along_with": "ID"}.get(name, name.upper())

    def shown(form, lead=""):
        return f"`{lead}{form.template.format_map({name: stand_in(name) for name in form.placeholders})}`"

    forms = [shown(form) for form in event.details if form.is_written] + [shown(form, ": ") for form in event.notes]
    return [f"`{event.word}`", " ".join(event.__doc__.split()), "; ".join(forms)]


def definitions(owner):
    """The public functions of a class in the order of its source, each as its last definition has it."""
    body = ast.parse(inspect.getsource(owner)).body[0].body
    found = {node.name: node for node in body if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)}
    return [node for name, node in found.items() if name == "__init__" or not name.startswith(NOT_PUBLIC)]


def function_sections(name, node):
    """The signature is read from the source, where the annotations stand as they were written."""
    node.args.args = [each for each in node.args.args if each.arg != "self"]
    returns = "" if node.name == "__init__" else f" -> {ast.unparse(node.returns)}"
    if any(ast.unparse(each) == "property" for each in node.decorator_list):
        signature = f"{name}: {ast.unparse(node.returns)}"
    else:
        signature = f"{'async ' * isinstance(node, ast.AsyncFunctionDef)}{name}({ast.unparse(node.args)}){returns}"
    signature = signature.replace("builtins.", "").replace("=", " = ")
    yield from (f"### `{name}`", f"`{signature}`", ast.get_docstring(node) or "")


def class_sections(title, owner):
    for node in definitions(owner):
        yield from function_sections(title if node.name == "__init__" else f"{title}.{node.name}", node)


def api_page():
    yield from ("# Library reference", NOTICE, "[The Python library](library.md) explains results and errors.")
    yield "## Functions"
    for name in filter(str.islower, collab.__all__):
        yield from function_sections(name, ast.parse(inspect.getsource(getattr(collab, name))).body[0])
    for topic in (ProjectBase, *collab.Project.__bases__):
        yield f"## {topic.__doc__.rstrip('.')}"
        yield from class_sections("Project", topic)
    yield from ("## Running agents", *class_sections("Runner", collab.Runner))
    yield "## Keywords for the values of records"
    keywords = (values.TaskValues, values.TicketValues, values.PromotedValues, values.RecordChanges)
    yield table(
        ["Type", "Keys"],
        [[f"`{each.__name__}`", ", ".join(f"`{key}`" for key in each.__annotations__)] for each in keywords],
    )
    yield "## Results"
    results = {name: getattr(collab, name) for name in collab.results.__all__}
    yield table(
        ["Type", "Attributes"],
        [
            [f"`{name}`", ", ".join(f"`{each}`" for each in attributes(result))]
            for name, result in results.items()
            if hasattr(result, "_fields")
        ],
    )


def attributes(result):
    properties = [name for name, each in vars(result).items() if isinstance(each, property)]
    return [*result._fields, *properties]


PAGES = {"cli.md": cli_page, "mcp.md": mcp_page, "fields.md": fields_page, "api.md": api_page}


def render(name):
    return re.sub(r"\n{3,}", "\n\n", "\n\n".join(PAGES[name]())).strip() + "\n"


if __name__ == "__main__":
    for page in PAGES:
        (Path(__file__).parent / page).write_text(render(page), "utf-8", newline="\n")
