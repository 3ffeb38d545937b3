"""An everyday command spends much of its time on imports, so it loads only the modules that it needs."""

import subprocess
import sys
from importlib.util import find_spec

import pytest

from support import cli

pytestmark = pytest.mark.usefixtures("real_time")

OF_OTHERS = ["anyio", "asyncio", "dataclasses", "filelock", "mcp", "mistune", "psutil", "rich", "tempfile", "yaml"]
RARELY_NEEDED = [
    "api.repository",
    "clients",
    "compat",
    "git.command",
    "git.commits",
    "importers",
    "merge",
    "model.approval",
    "operations.plans",
    "operations.queries.history",
    "operations.tasks.editing",
    "render.data",
    "render.unread",
    "runner",
    "schema",
    "store.files.watcher",
    "store.intake",
    "store.local.refusals",
    "store.shared",
    "text.globs",
]
FOR_WRITING = ["format.splice", "model.redactions", "model.secrets", "operations.tasks.claims", "rules.transitions"]
FOR_THE_STATUS = ["operations.queries.status", "operations.team.agents", "rules.critical_path", "rules.progress"]
FOR_THE_QUEUE = ["operations.tasks.next_work", "rules.queue"]


def modules_loaded_by(line):
    script = "import sys; from collab.cli.app import run; code = run(sys.argv[1:]); print(code, *sys.modules)"
    command = [sys.executable, "-c", script, *line.split(), "--as", "@claude"]
    code, *modules = subprocess.check_output(command, encoding="utf-8").splitlines()[-1].split()
    assert code == "0"
    return set(modules)


@pytest.mark.parametrize(
    ("line", "most_modules", "not_needed"),
    [
        ("status", 151, FOR_WRITING),
        ("list", 140, FOR_WRITING + FOR_THE_STATUS + FOR_THE_QUEUE),
        ("add Paint", 150, FOR_THE_STATUS + FOR_THE_QUEUE),
        ("claim 2", 149, FOR_THE_STATUS + FOR_THE_QUEUE),
        ("next", 151, FOR_THE_STATUS),
        ("done 1", 146, FOR_THE_STATUS + FOR_THE_QUEUE),
    ],
)
def test_an_everyday_command_loads_only_what_it_needs(path_in_git, line, most_modules, not_needed):
    assert cli("claim", "1", "@claude").code == 0
    unwanted = {*OF_OTHERS, *(f"collab.{name}" for name in RARELY_NEEDED + not_needed)}
    loaded = modules_loaded_by(line)
    assert loaded & unwanted == set()
    # Each costs about a third of a millisecond. Import a new one inside its function, unless most calls need it.
    assert sum(name.startswith("collab.") for name in loaded) <= most_modules


def test_the_modules_that_must_stay_unloaded_exist():
    names = RARELY_NEEDED + FOR_WRITING + FOR_THE_STATUS + FOR_THE_QUEUE
    assert [name for name in names if not find_spec(f"collab.{name}")] == []
