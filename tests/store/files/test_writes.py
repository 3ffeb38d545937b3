"""The write path under failures, kills, and editors that ignore the lock."""

import errno
import multiprocessing
import os
import pathlib
import random
import signal
import stat
import sys
import time
from types import SimpleNamespace

import pytest

import collab
from collab.store.files import atomic, contents, lock
from collab.store.location import as_spelt_on_disk

from support import LONG, errors, hand_edit, refused

# Python warns of forking beside the test runner's threads. The children only write a ledger, and a fresh
# interpreter for each would be slow.
pytestmark = pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs fork, signals or file modes")


@pytest.fixture(params=["swap", "rename", "link"])
def either_way(request, monkeypatch):
    """With the system's atomic exchange, as on systems without one, and as on Windows."""
    if request.param != "swap":
        monkeypatch.setattr(atomic, "_system_swap", lambda: None)
    if request.param == "link":
        monkeypatch.setattr(atomic, "_rename_over", atomic._rename_over_link)


def notes(path):
    return [entry.note for entry in collab.Project(path).show("1").record.history[1:]]


def test_a_failure_at_each_step_leaves_the_old_ledger_or_the_new(either_way, path, ann, monkeypatch):
    ann.add("A")
    steps = {"left": 0, "failed": 0}

    def failing(real):
        def step(*arguments, **keywords):
            steps["left"] -= 1
            if steps["left"] == 0:
                steps["failed"] += 1
                raise OSError(errno.ENOSPC, "No space left on device")
            return real(*arguments, **keywords)

        return step

    for owner, names in ((os, "open write fsync"), (pathlib.Path, "open replace unlink chmod"), (atomic, "_swap")):
        for name in names.split():
            monkeypatch.setattr(owner, name, failing(getattr(owner, name)))
    for number in range(1, 100):
        before = notes(path)
        steps["left"], failed = number, steps["failed"]
        try:
            ann.comment("1", f"Note {number}")
            allowed = [[*before, f"Note {number}"]]
        except collab.Unavailable as error:
            assert "No space left" in error.message
            allowed = [before]
        steps["left"] = 0
        assert notes(path) in allowed
        if steps["failed"] == failed:
            break
    assert steps["failed"] >= 10
    assert sorted(each.name for each in path.parent.iterdir()) == [".collab", "COLLAB.md"]


def write_within_a_quota(path):
    import resource

    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))
    with refused("write-failed"):
        collab.Project(path, "@bot").add("Large", description="x" * 10_000)


@posix_only
def test_a_disk_that_fills_in_the_middle_leaves_the_old_ledger(path):
    before = path.read_bytes()
    writer = multiprocessing.get_context("fork").Process(target=write_within_a_quota, args=[path])
    writer.start()
    writer.join()
    assert (writer.exitcode, path.read_bytes()) == (0, before)
    assert not list(path.parent.glob("*.tmp"))


def write_for_ever(project, round, acknowledged):
    for number in range(10**6):
        project.comment("1", f"{round}.{number}")
        os.write(acknowledged, f"{round}.{number}\n".encode())


@posix_only
def test_killed_writers_lose_nothing_and_leave_no_lock(path, ann):
    ann.add("A")
    dice, acknowledged = random.Random(1), set()
    for round in range(200 if LONG else 50):
        reading, writing = os.pipe()
        writer = multiprocessing.get_context("fork").Process(target=write_for_ever, args=[ann, round, writing])
        writer.start()
        os.close(writing)
        with os.fdopen(reading) as lines:
            acknowledged.add(lines.readline().strip())  # From here on it does nothing but write.
            time.sleep(dice.random() * 0.003)
            writer.kill()
            writer.join()
            acknowledged.update(lines.read().split())
        assert not ann.ledger().document.damage
    assert acknowledged <= set(notes(path))
    assert errors(ann) == []
    ann.add("B")
    assert not list(path.parent.glob("*.tmp"))


@pytest.mark.parametrize("moment", ["_write", "_swap"])
@pytest.mark.parametrize("in_place", [True, False])
def test_a_save_during_a_write_survives(either_way, moment, in_place, path, ann, monkeypatch):
    ann.add("A")
    real, saved = getattr(atomic, moment), []

    def save_first(*arguments, **keywords):
        if not saved:
            saved.append(path.read_bytes().replace(b"# Kanban", b"# Typed by Ann"))
            target = path if in_place else path.with_name("editor.swap")
            target.write_bytes(saved[0])
            target.replace(path)
        return real(*arguments, **keywords)

    monkeypatch.setattr(atomic, moment, save_first)
    ann.comment("1", "Ours")
    assert b"# Typed by Ann" in path.read_bytes()
    assert notes(path) == ["Ours"]


@pytest.mark.parametrize("either_way", ["rename", "link"], indirect=True)
def test_without_an_exchange_a_save_in_place_at_the_last_moment_survives(either_way, path, ann, monkeypatch):
    ann.add("A")
    real = atomic._rename

    def save_first(*arguments, **keywords):
        monkeypatch.setattr(atomic, "_rename", real)
        hand_edit(path, "# Kanban", "# Typed by Ann")
        return real(*arguments, **keywords)

    monkeypatch.setattr(atomic, "_rename", save_first)
    ann.comment("1", "Ours")
    assert b"# Typed by Ann" in path.read_bytes()
    assert notes(path) == ["Ours"]
    assert sorted(each.name for each in path.parent.iterdir()) == [".collab", "COLLAB.md"]


def test_on_windows_a_reader_lets_a_writer_go_first(path, monkeypatch):
    spare = contents.temporary_path(path)
    spare.write_bytes(b"new")
    monkeypatch.setattr(contents, "sys", SimpleNamespace(platform="win32"))
    clock = SimpleNamespace(time=lambda: spare.stat().st_mtime, sleep=lambda _: spare.replace(path))
    monkeypatch.setattr(contents, "time", clock)
    assert not contents.has_contents(path, b"new", replacing=True)
    assert contents.has_contents(path, b"new")


@pytest.mark.parametrize("failures", [2, 1000])
def test_a_rename_that_windows_refuses_is_tried_again(failures, path, ann, monkeypatch):
    real, left = os.replace, [failures]

    def replace(*arguments):
        left[0] -= 1
        if left[0] >= 0:
            raise PermissionError(errno.EACCES, "The file is in use")
        real(*arguments)

    monkeypatch.setattr(atomic, "_system_swap", lambda: None)
    monkeypatch.setattr(atomic.time, "sleep", lambda _: None)
    monkeypatch.setattr(os, "replace", replace)
    if failures == 2:
        ann.add("A")
    else:
        with refused("write-failed"):
            ann.add("A")
    assert len(ann.list().records) == (failures == 2)
    assert not list(path.parent.glob("*.tmp"))


def test_a_held_lock_times_out_naming_its_holder_and_readers_go_on(ann, monkeypatch):
    monkeypatch.setattr(lock, "LOCK_TIMEOUT", 0.05)
    with lock.locked(ann.location.write_lock()):
        with refused("locked") as caught:
            ann.add("A")
        assert f"process {os.getpid()}" in caught.value.message
        assert ann.list().records == []
    monkeypatch.undo()
    assert ann.add("A").record.id == "TASK-001"


@posix_only
def test_the_mode_is_kept_and_links_lead_only_inside_the_project(path, tmp_path, tmp_path_factory):
    path.chmod(0o640)
    (tmp_path / "link.md").symlink_to(path)
    collab.Project("link.md").add("A")
    assert (tmp_path / "link.md").is_symlink()
    assert stat.S_IMODE(path.stat().st_mode) == 0o640

    outside = tmp_path_factory.mktemp("outside") / "COLLAB.md"
    outside.symlink_to(path)
    with refused("link-outside"):
        collab.Project(outside)


def test_a_server_sees_an_edit_that_keeps_size_and_time(path, ann):
    ann.add("Aaa")
    times = path.stat()
    path.write_bytes(path.read_bytes().replace(b"Aaa", b"Bbb"))
    os.utime(path, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert ann.show("1").record.title == "Bbb"


def test_any_letter_case_of_a_path_leads_to_one_spelling(path):
    assert as_spelt_on_disk(pathlib.Path(str(path).swapcase())).samefile(path)
    assert as_spelt_on_disk(path.with_name("collab.MD")).name == "COLLAB.md"
    (path.parent / "caf\u00e9").mkdir()
    assert as_spelt_on_disk(path.parent / "cafe\u0301").name == "caf\u00e9"
