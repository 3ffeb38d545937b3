"""Starting a child process, and ending it with everything that it has started."""

import os
import sys
import time

import psutil
import pytest

from collab.clients import processes
from collab.git.programs import find_program

from support import has_ended, needs_posix_shell

SLEEPER = [sys.executable, "-Sc", "import time; time.sleep(600)"]
START_SLEEPER = f"import subprocess as s; p = s.Popen({SLEEPER!r}, start_new_session=%s); print(p.pid, flush=True)"


def running(folder, command, record=lambda _: None):
    return processes.running(
        command, folder=folder, environment=os.environ, stdin=None, log=folder / "log", record=record
    )


def printed_process(folder):
    while not (folder / "log").read_text().endswith("\n"):
        time.sleep(0.01)
    return psutil.Process(int((folder / "log").read_text()))


def test_a_child_that_could_not_be_recorded_never_runs(tmp_path):
    def fail(_):
        time.sleep(0.05)
        raise OSError("disk full")

    with pytest.raises(OSError, match="disk full"), running(tmp_path, "echo it > ran", fail):
        pass
    assert not (tmp_path / "ran").exists()


def test_a_grandchild_in_a_session_of_its_own_is_ended_too(tmp_path):
    with running(tmp_path, [sys.executable, "-Sc", START_SLEEPER % True + "; p.wait()"]):
        grandchild = printed_process(tmp_path)
    assert has_ended(grandchild)


def test_what_a_command_leaves_running_is_ended(tmp_path):
    with running(tmp_path, [sys.executable, "-Sc", START_SLEEPER % False]) as child:
        assert child.wait() == 0
        left = printed_process(tmp_path)
    assert has_ended(left)


@needs_posix_shell
def test_a_child_that_ignores_the_request_is_killed(tmp_path, monkeypatch):
    monkeypatch.setattr(processes, "_GRACE_SECONDS", 0.1)
    with running(tmp_path, "trap '' TERM; echo $$; exec sleep 600") as child:
        printed_process(tmp_path)
    assert child.returncode == -9


@pytest.mark.skipif(sys.platform == "win32", reason="there nothing outlives the run that started it")
def test_what_outlives_its_leader_is_found_by_a_later_run(tmp_path):
    identities = []
    with running(tmp_path, "sleep 600 & echo $!", identities.append) as child:
        child.wait()
        left = printed_process(tmp_path)
        assert not processes.end_orphan(identities[0]._replace(folder=str(tmp_path / "elsewhere")))
        assert processes.end_orphan(identities[0])
        assert has_ended(left)


def test_a_stranger_with_the_same_number_is_left_alone(tmp_path):
    identities = []
    with running(tmp_path, SLEEPER, identities.append) as child:
        assert not processes.end_orphan(identities[0]._replace(born=identities[0].born - 100))
        assert child.poll() is None


def test_a_program_is_never_taken_from_the_current_folder(tmp_path):
    installed = tmp_path / "Program Files"
    installed.mkdir()
    # As npm installs it: a script for sh, and one for cmd.
    for file in (folder / name for folder in (tmp_path, installed) for name in ("codex", "codex.cmd")):
        file.touch(0o755)
    assert find_program("codex", str(installed)) == str(installed / ("codex" + ".cmd" * (sys.platform == "win32")))
    assert find_program("codex", str(tmp_path / "empty")) is None


@pytest.mark.parametrize(
    ("command", "missing"),
    [("npmm test", True), ("collab validate", False), ("cd web && npm test", False), ("%TOOL% test", False)],
)
def test_a_program_that_cmd_cannot_find_is_told_from_one_that_fails(tmp_path, command, missing):
    assert processes.cmd_lacks(command, tmp_path, os.environ["PATH"]) == missing
