"""Imports run one way."""

import ast
from functools import cache
from graphlib import TopologicalSorter

import pytest

from support import ROOT

TIERS = [
    ["errors"],
    ["text"],
    ["format"],
    ["model"],
    ["merge"],
    ["rules"],
    ["operations"],
    ["git"],
    ["store"],
    ["render"],
    ["api", "clients", "importers", "project", "schema"],
    ["board", "compat", "runner", "serving"],
    ["results"],
]
INTERNAL = ("format", "model", "merge", "rules", "operations", "git", "store", "api")
TIER_OF = {name: number for number, names in enumerate(TIERS) for name in names}


@cache
def nodes(path):
    """A module's imports, attributes and calls."""
    kinds = ast.Import, ast.ImportFrom, ast.Attribute, ast.Call
    return [node for node in ast.walk(ast.parse(path.read_bytes())) if isinstance(node, kinds)]


def imports(path):
    """The absolute names that a module imports, also inside functions."""
    package = ["collab", *path.relative_to(ROOT).parts[path.is_relative_to(ROOT / "collab") : -1]]
    for node in nodes(path):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = [*(package[: len(package) - node.level + 1] if node.level else ()), *filter(None, [node.module])]
            yield from (".".join([*base, alias.name]) for alias in node.names)


def modules(folder):
    return [path for path in sorted((ROOT / folder).rglob("*.py")) if path != ROOT / "collab" / "__init__.py"]


def test_each_tier_of_the_library_imports_only_those_before_it():
    for path in modules("collab"):
        own = TIER_OF[path.relative_to(ROOT).parts[1].removesuffix(".py")]
        used = {name.split(".")[1] for name in imports(path) if name.startswith("collab.")} - {"__version__"}
        assert {name for name in used if TIER_OF[name] > own} == set(), path


def test_no_modules_import_each_other():
    paths = [path for folder in ("collab", "cli", "mcp_server") for path in modules(folder)]
    names = {
        "collab." + ".".join(path.relative_to(ROOT).with_suffix("").parts).removeprefix("collab."): path
        for path in paths
    }
    graph = {
        name: {each for used in imports(path) for each in (used, used.rpartition(".")[0]) if each in names}
        for name, path in names.items()
    }
    assert len(list(TopologicalSorter(graph).static_order())) == len(names)


@pytest.mark.parametrize(
    ("folder", "forbidden"),
    [
        ("collab", ("typer", "rich", "mcp")),
        ("cli", ("collab.mcp_server",)),
        ("mcp_server", ("collab.cli", "typer", "rich")),
    ],
)
def test_front_ends_stay_apart_and_out_of_the_library(folder, forbidden):
    for path in modules(folder):
        assert not [name for name in imports(path) if f"{name}.".startswith(tuple(f"{each}." for each in forbidden))], (
            path
        )


@pytest.mark.parametrize("folder", ["cli", "mcp_server"])
def test_front_ends_import_no_internals(folder):
    for path in modules(folder):
        used = {name.split(".")[1] for name in imports(path) if name.startswith("collab.")}
        assert used & set(INTERNAL) == set(), path


@pytest.mark.parametrize("folder", ["cli", "mcp_server"])
def test_front_ends_run_no_operations_of_their_own(folder):
    """Only through a project's session could they get a `Context`."""
    for path in modules(folder):
        attributes = [node for node in nodes(path) if isinstance(node, ast.Attribute)]
        used = {ast.unparse(node) for node in attributes if node.attr in ("session", "with_session", "transact")}
        assert used <= {"request.context.session", "ctx.session"}, path  # Those are the MCP connection's.


def test_front_ends_take_no_name_from_a_module_that_only_imports_it():
    """Or an internal could come in by way of `render` or `compat`. `collab` itself offers the public names."""
    for path in modules("cli") + modules("mcp_server"):
        for name in imports(path):
            module, _, taken = name.rpartition(".")
            source = ROOT.joinpath(*module.split(".")).with_suffix(".py")
            if module.startswith("collab.") and source.is_file():
                assert taken not in {each.rpartition(".")[2] for each in imports(source)}, (path, name)


def test_the_library_prints_nothing():
    for path in modules("collab"):
        calls = [node.func for node in nodes(path) if isinstance(node, ast.Call)]
        assert not [call for call in calls if isinstance(call, ast.Name) and call.id == "print"], path
