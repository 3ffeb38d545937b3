"""Running a test in a process whose `format/kinds.py` has two more lines, and whose other code is the same."""

import os
import runpy
import subprocess
import sys
from functools import wraps
from importlib.machinery import SourceFileLoader
from pathlib import Path

AFTER = '    when: Condition | None = field("when", v.CONDITION, None)\n'
ADDED = """\
    replaces: str | None = field("replaces", v.id_of("task"), None)
    reported_in: tuple[str, ...] = field("reported in", v.ids_of("ticket"), ())
"""


def with_added_fields(test):
    """In the test, tasks have the fields `replaces` and `reported in`. It takes no fixtures."""

    @wraps(test)
    def in_another_process():
        command = [sys.executable, __file__, test.__code__.co_filename, test.__name__]
        env = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1]), "PYTHONSAFEPATH": "1"}
        result = subprocess.run(command, env=env, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr

    return in_another_process


def add_fields_on_import():
    usual = SourceFileLoader.get_code

    def get_code(loader, name):
        if name != "collab.format.kinds":
            return usual(loader, name)
        source = loader.get_source(name)
        assert source.count(AFTER) == 1
        return compile(source.replace(AFTER, AFTER + ADDED), loader.path, "exec")

    SourceFileLoader.get_code = get_code


if __name__ == "__main__":
    add_fields_on_import()
    runpy.run_path(sys.argv[1])[sys.argv[2]].__wrapped__()
