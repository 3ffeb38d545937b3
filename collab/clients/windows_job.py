"""A Windows job object: it contains a process and its descendants, and ends them if Collab is killed."""

import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager

assert sys.platform == "win32"

# The published stubs give these functions wrong types.
import win32api  # type: ignore[import-untyped]  # noqa: E402
import win32con  # type: ignore[import-untyped]  # noqa: E402
import win32job  # type: ignore[import-untyped]  # noqa: E402

SUSPENDED: int = win32con.CREATE_SUSPENDED
_END_SECONDS = 10


@contextmanager
def confined(pid: int) -> Iterator[None]:
    """Put a process that was started `SUSPENDED` in a job. Leaving the block ends it and its descendants."""
    with closing(win32job.CreateJobObject(None, "")) as job:
        limits = win32job.QueryInformationJobObject(job, win32job.JobObjectExtendedLimitInformation)
        limits["BasicLimitInformation"]["LimitFlags"] = win32job.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
        win32job.SetInformationJobObject(job, win32job.JobObjectExtendedLimitInformation, limits)
        with closing(
            win32api.OpenProcess(win32con.PROCESS_SET_QUOTA | win32con.PROCESS_TERMINATE, False, pid)
        ) as process:
            win32job.AssignProcessToJobObject(job, process)
        try:
            yield
        finally:
            win32job.TerminateJobObject(job, 1)
            # Until they are gone, their open files can be neither moved nor removed.
            deadline, accounts = time.monotonic() + _END_SECONDS, win32job.JobObjectBasicAccountingInformation
            while win32job.QueryInformationJobObject(job, accounts)["ActiveProcesses"] and time.monotonic() < deadline:
                time.sleep(0.002)
