"""One of the processes that race for claims."""

import collab

from support import LONG

RACERS = 8
ROUNDS = 200 if LONG else 40


def race(path, name, barrier, results):
    project, won = collab.Project(path, name), []
    for round in range(1, ROUNDS + 1):
        barrier.wait()
        try:
            # Claims by ID, and by `next` under a fresh name, since `next` gives back what one holds.
            taken = project.claim(str(round)) if round % 2 else project.acting_as(f"{name}.{round}").next()
            won += [(round, taken.record.id)] if taken.record else []
        except collab.Refused as refusal:
            assert refusal.code == "held"
        if barrier.wait() == 0:
            project.add(f"Task {round + 1}")
    results.put(won)
