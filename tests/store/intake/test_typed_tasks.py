"""A task that was committed as typed, without an ID, is one task wherever git takes it."""

import pytest

import collab

from support import errors, git, hand_edit, refused

MOVES = {
    "stash": ([["stash"]], ["stash", "pop"]),
    "switch": ([["switch", "-c", "later"], ["commit", "-am", "Work"], ["switch", "main"]], ["merge", "later"]),
}


@pytest.mark.parametrize("typed", ["- [ ] Typed", "### Typed\n\n- status: todo"])
@pytest.mark.parametrize("finished", [False, True])
@pytest.mark.parametrize("move", MOVES)
def test_it_keeps_its_id_and_is_not_given_out_again(repo, clock, typed, finished, move):
    claude, codex = (collab.Project(repo, name, clock=clock) for name in ("@claude", "@codex"))
    hand_edit(claude.path, "## Tasks\n", f"## Tasks\n\n{typed}\n")
    git(repo, "commit", "-am", "Type a task")
    assert claude.next().record.id == "TASK-001"
    if finished:
        claude.done()
    away, back = MOVES[move]
    for command in away:
        git(repo, *command)

    clock.advance(seconds=5)
    assert codex.next().record is None
    assert codex.comment("1", "Seen").record.title == "Typed"
    with refused("finished" if finished else "held"):
        codex.claim("1")
    assert codex.add("Other").record.id == "TASK-002"

    git(repo, "commit", "-am", "Meanwhile")
    git(repo, *back)
    task, other = codex.list().records
    assert (task.id, task.status, other.id) == ("TASK-001", "done" if finished else "in_progress", "TASK-002")
    assert task.last("commented").note == "Seen"
    assert not errors(codex)
