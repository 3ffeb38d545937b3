"""Running a test in a process whose schema has three more lines, and whose other code is the same."""

import os
import runpy
import subprocess
import sys
from functools import wraps
from importlib.machinery import SourceFileLoader
from pathlib import Path

ADDITIONS = {
    "collab.format.kinds": (
        '    when: Condition | None = field("when", v.CONDITION, None)\n',
        '    replaces: str | None = field("replaces", v.id_of("task"), None)\n'
        '    reported_in: tuple[str, ...] = field("reported in", v.ids_of("ticket"), ())\n',
    ),
    "collab.format.statuses": (
        "TASK = Lifecycle(\n",
        '    Status("in_qa", Category.REVIEW, (TODO, DONE), can_be_held=True),\n',
    ),
}
"""For each module, one of its lines and the lines to add after that."""


def with_extended_schema(test):
    """In the test, tasks have the fields `replaces` and `reported in`, and the status `in_qa`. It takes no fixtures."""

    @wraps(test)
    def in_another_process():
        command = [sys.executable, __file__, test.__code__.co_filename, test.__name__]
        env = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1]), "PYTHONSAFEPATH": "1"}
        result = subprocess.run(command, env=env, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr

    return in_another_process


def extend_on_import():
    usual = SourceFileLoader.get_code

    def get_code(loader, name):
        if name not in ADDITIONS:
            return usual(loader, name)
        source = loader.get_source(name)
        line, added = ADDITIONS[name]
        assert source.count(line) == 1
        return compile(source.replace(line, line + added), loader.path, "exec")

    SourceFileLoader.get_code = get_code


if __name__ == "__main__":
    extend_on_import()
    runpy.run_path(sys.argv[1])[sys.argv[2]].__wrapped__()
