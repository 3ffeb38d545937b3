"""`collab watch` reports each change once."""

import json
import subprocess
from contextlib import contextmanager

from collab.render.events import event_json, event_line

from support import COLLAB, cli, hand_edit


def told(follower):
    return [event_line(event).partition(" ")[2] for event in follower.look()]


def test_writes_are_told_once_and_a_renewed_lease_is_not(ann, claude, clock):
    ann.add("Tables")
    follower = ann.follow()
    claude.claim("1")
    (event,) = map(event_json, follower.look())
    assert (event["id"], event["by"], event["action"], event["by_hand"]) == ("TASK-001", "@claude", "claimed", False)
    assert event["changes"]["status"] == {"from": "todo", "to": "in_progress"}
    clock.advance(minutes=30)
    claude.renew()
    assert told(follower) == []
    claude.comment("1", "Two\nlines \x1b[2J")
    assert told(follower) == ["TASK-001 @claude commented [in_progress] Tables: Two ⏎ lines \\x1b[2J"]
    ann.delete("1", force=True)
    assert [event.action for event in follower.look()] == ["forced", "deleted"]


def test_hand_edits_are_events(ann, path):
    ann.add("Tables")
    follower = ann.follow()
    for old, new, expected in [
        ("status: todo", "status: Done", "TASK-001 (by hand) edited status todo → done [done] Tables"),
        ("status: Done", "status: dnoe", "TASK-001 (by hand) broken [broken] Tables: status cannot be 'dnoe'"),
        ("status: dnoe", "status: todo", "TASK-001 (by hand) mended [todo] Tables"),
        ("## Tasks\n", "## Tasks\n\n### TASK-7: Login\n", "TASK-7 (by hand) added [todo] Login"),
        ("### TASK-7: Login\n", "", "TASK-7 (by hand) removed [todo] Login"),
        ("project: Kanban", "project: Shop", "(by hand) edited setting project"),
        ("# Kanban\n", "# Kanban\n\nA shop.\n", "(by hand) edited text outside the records"),
        ("## Tasks\n", "## Tasks\n\n- [ ] Logo\n", "(by hand) typed a task that has no ID yet: - [ ] Logo"),
    ]:
        hand_edit(path, old, new)
        assert told(follower) == [expected]


def test_damage_is_told_once_and_what_changed_meanwhile_after_it(ann, path):
    ann.add("Tables")
    follower, whole = ann.follow(), path.read_bytes()
    path.write_bytes(whole + b"\n<<<<<<< HEAD\na\n=======\nb\n>>>>>>> other\n")
    assert [event.action for event in (*follower.look(), *follower.look())] == ["damaged"]
    path.unlink()
    assert told(follower)[0].startswith("damaged: ")
    path.write_bytes(whole.replace(b"Tables", b"Views"))
    assert told(follower) == ["mended", "TASK-001 (by hand) edited title [todo] Views"]


@contextmanager
def watching(*arguments):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen([COLLAB, "watch", *arguments], **pipes) as process:
        try:
            assert "Watching" in process.stderr.readline()
            yield process.stdout
        finally:
            process.kill()


def test_the_command_streams_into_a_pipe_and_takes_ticks_flags(ann, claude):
    with watching() as plain, watching("--json", "-f", "In Progress", "-i", "0.1") as filtered:
        ann.add("Tables")
        assert plain.readline().endswith(" TASK-001 @ann created [todo] Tables\n")
        ann.add("Login")
        claude.claim("2")
        events = iter(lambda: json.loads(filtered.readline()), None)
        assert next(event for event in events if event["action"] != "created")["id"] == "TASK-002"
        claude.done("2")
        assert next(events)["status"] == "done"


def test_an_unknown_status_is_refused(ann):
    assert cli("watch", "--filter", "soon", "--json").json["error"]["code"] == "bad-value"
