"""Reminders to run `collab sync` when the ledger has gone uncommitted or unpushed for long.

A ledger on its own branch shows in no `git status`, so nothing else would remind the user.
"""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from collab.git.commits import Commits
from collab.store.live import LiveLedger
from collab.store.location import LEDGER_NAME

OVERDUE_AFTER = timedelta(days=1)


def sync_reminders(live: LiveLedger) -> Iterator[str]:
    """At most one reminder: that the ledger is uncommitted, or else that its branch is unpushed."""
    location, now = live.location, datetime.now(UTC)
    assert location.home
    git, local_ref = Commits(location.home), f"refs/heads/{location.branch}"
    lines = git.lines("for-each-ref", "--format=%(refname) %(committerdate:unix)", *live.state.own_branch_refs)
    commit_times = {ref: int(seconds or 0) for ref, _, seconds in (line.partition(" ") for line in lines)}
    last_commit_at = datetime.fromtimestamp(max(commit_times.values(), default=0), UTC)

    if now - last_commit_at > OVERDUE_AFTER:
        write_times = (datetime.fromisoformat(each.write["at"]) for each in live.file.versions.all if each.write)
        uncommitted_for = now - min((at for at in write_times if at > last_commit_at), default=now)
        text = live.file.versions.text.replace(b"\r\n", b"\n")
        if uncommitted_for > OVERDUE_AFTER and text != git.file(local_ref, LEDGER_NAME):
            yield f"The ledger has gone uncommitted for {_days(uncommitted_for)}. Run `collab sync --push`."
            return
    if local_ref not in commit_times or not git.lines("remote"):
        return
    if unpushed_times := git.lines("log", "--format=%ct", local_ref, "--not", "--remotes", "--"):
        unpushed_for = now - datetime.fromtimestamp(int(unpushed_times[-1]), UTC)
        if unpushed_for > OVERDUE_AFTER:
            yield f"{location.branch} has gone unpushed for {_days(unpushed_for)}. Run `collab sync --push`."


def _days(age: timedelta) -> str:
    return "a day" if age.days == 1 else f"{age.days} days"
