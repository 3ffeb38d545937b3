"""A ledger on its own branch shows in no `git status`, so Collab says when it has long gone unsynced."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from collab.git.commits import Commits
from collab.store.live import LiveLedger
from collab.store.location import LEDGER_NAME

LONG = timedelta(days=1)


def overdue_sync(live: LiveLedger) -> Iterator[str]:
    location, now = live.location, datetime.now(UTC)
    assert location.home
    git, branch = Commits(location.home), f"refs/heads/{location.branch}"
    refs = git.lines("for-each-ref", "--format=%(committerdate:unix) %(refname)", *live.state.refs[2:])
    committed = datetime.fromtimestamp(max((int(line.split()[0]) for line in refs), default=0), UTC)

    if now - committed > LONG:
        times = (datetime.fromisoformat(each.write["at"]) for each in live.file.versions.all if each.write)
        first = min((at for at in times if at > committed), default=now)
        text = live.file.versions.text.replace(b"\r\n", b"\n")
        if now - first > LONG and text != git.file(branch, LEDGER_NAME):
            yield f"The ledger has gone uncommitted for {_days(now - first)}. Run `collab sync --push`."
            return
    if any(line.endswith(branch) for line in refs) and git.lines("remote"):
        unpushed = git.lines("log", "--format=%ct", branch, "--not", "--remotes", "--")
        age = now - datetime.fromtimestamp(int(unpushed[-1]), UTC) if unpushed else timedelta()
        if unpushed and age > LONG:
            yield f"{location.branch} has gone unpushed for {_days(age)}. Run `collab sync --push`."


def _days(age: timedelta) -> str:
    return "a day" if age.days == 1 else f"{age.days} days"
