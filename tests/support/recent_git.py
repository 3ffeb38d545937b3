"""A recent git, and Jujutsu: from `.tools`, where `.ci/run` puts them, or else from PATH."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from support import BIN, ROOT, git


def use_recent_git(monkeypatch):
    """For the rest of the test, which is skipped if there is none."""
    monkeypatch.setenv("PATH", os.pathsep.join([str(BIN), str(ROOT / ".tools" / "bin"), os.environ["PATH"]]))
    version = re.search(r"(\d+)\.(\d+)", git(Path.cwd(), "--version"))
    if tuple(map(int, version.groups())) < (2, 45):
        pytest.skip("needs git 2.45")


def use_jj(monkeypatch, home):
    """For the rest of the test, with its settings in the folder `home`."""
    use_recent_git(monkeypatch)
    if not shutil.which("jj"):
        pytest.skip("jj is not installed")
    (home / "jj.toml").write_text('[user]\nname = "Ann"\nemail = "ann@example.com"\n')
    monkeypatch.setenv("JJ_CONFIG", str(home / "jj.toml"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(home))


def jj(folder, *arguments):
    done = subprocess.run(["jj", *map(str, arguments)], cwd=folder, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()
