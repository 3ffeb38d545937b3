"""Running real formatters on a file. A test is skipped if its formatter is not on PATH."""

import shutil
import subprocess

import pytest

OPTIONS = {"prettier": ["--write"], "markdownlint": ["--fix"], "mdformat": []}
FORMATTERS = [*OPTIONS, "trailing space"]


def run_formatter(name, path, *options):
    """Format the file in place, with the tool's defaults, and return its exit code."""
    if name == "trailing space":
        path.write_bytes(b"".join(line.rstrip() + b"\n" for line in path.read_bytes().rstrip().splitlines()))
        return 0
    if not (program := shutil.which(name)):
        pytest.skip(f"{name} is not installed")
    return subprocess.run([program, *(options or OPTIONS[name]), path.name], cwd=path.parent, check=False).returncode
