"""Running the supervisor in this process, with agents that are lines for the shell."""

import queue
import threading
from contextlib import contextmanager

from collab.runner.options import RunSettings
from collab.runner.supervisor import Supervisor
from collab.store.files.lock import locked

from support import hand_edit

BUILD = 'echo "$COLLAB_AGENT" > "$COLLAB_TASK.txt"; collab done'


def run(project, *agents, **options):
    return Supervisor(project, RunSettings(agents, **{"max_time": 300} | options)).run()


@contextmanager
def running(project, *agents, **options):
    """Yields a function that waits for the next event with these words in it."""
    events = queue.SimpleQueue()
    boss = Supervisor(project, RunSettings(agents, **options), events.put)
    thread = threading.Thread(target=boss.run)
    thread.start()

    def expect(words):
        while words not in (event := events.get(timeout=60)).text:
            assert event.kind != "ended", event.text
        return event

    try:
        yield expect
    finally:
        boss.interrupt()
        thread.join()


def edit_between_writes(project, old, new):
    """A hand edit that does not race with the supervisor; the store's own tests cover that race."""
    with locked(project.location.write_lock()):
        hand_edit(project.path, old, new)


def add(project, count=1, **values):
    project.add([{"title": title, **values} for title in ("Login", "Search", "Billing", "Export")[:count]])


def task(project, id="1"):
    return project.ledger().find(id)


def printed(project, id):
    return project.output(id)[0].text


def told(log, kind):
    return [event.text for event in log.events if event.kind == kind]
