"""A pytest plugin that keeps the suite fast. It changes where and when tests run, and not what they check."""

import gc
import os
import shutil
import sys
from pathlib import Path

import pytest

from support import LONG

# Without cached bytecode, each command that a test starts would compile Collab again, and take three times as long.
# This stands here because pytest loads its other plugins before it calls any hook.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False

# By default the garbage collector would walk through all the loaded modules and tests again and again.
gc.set_threshold(50_000)

MEMORY = Path("/dev/shm")
NEEDED_BYTES = 2 * 2**30


def memory_is_usable():
    """Containers often have a small /dev/shm, from which git could not run a hook."""
    if sys.platform != "linux" or not os.access(MEMORY, os.W_OK):
        return False
    return shutil.disk_usage(MEMORY).free > NEEDED_BYTES and not os.statvfs(MEMORY).f_flag & os.ST_NOEXEC


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: takes several seconds, and so is started first")

    # Tests that use git take half the time in memory. `--basetemp` chooses another place.
    if not LONG and memory_is_usable():
        os.environ.setdefault("PYTEST_DEBUG_TEMPROOT", str(MEMORY))


@pytest.hookimpl(optionalhook=True, tryfirst=True)
def pytest_xdist_auto_num_workers():
    """One more than there are cores, since tests also wait for locks, leases and servers."""
    if "PYTEST_XDIST_AUTO_NUM_WORKERS" in os.environ:
        return None  # xdist reads it.
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()
    return cores + 1


def pytest_collection_modifyitems(items):
    """A slow test that started last would keep one core busy while the others are idle."""
    items.sort(key=lambda item: not item.get_closest_marker("slow"))


def pytest_collection_finish():
    """What has been loaded by now stays to the end, so the garbage collector need not look at it."""
    gc.freeze()
