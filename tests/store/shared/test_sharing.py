import random
import socket
import threading
from datetime import UTC, datetime, timedelta

import pytest

import collab
from collab.api.archive import archive
from collab.api.repository import sharing
from collab.api.repository.syncing import sync
from collab.store.shared import store

from support import COLLAB, cli, connect, errors, git, hand_edit, needs_posix_shell, refused
from support.shared_clones import GitServer, Race

TITLES = ("Build the roof", "Paint a wall", "Lay the floor")


@pytest.fixture
def server(tmp_path):
    server = GitServer(tmp_path)
    yield server
    server.close()


def house(path, titles=TITLES):
    collab.init(path, name="House")
    collab.Project(path, "@ann").add([{"title": title} for title in titles], allow_duplicate=True)
    hand_edit(path, "# House\n", "# House\n\nIt has one door.\n")


def join(path, name="@claude"):
    sharing.share(path)
    return collab.Project(path, name)


@pytest.fixture
def here(server, request, monkeypatch):
    """The first clone. It has moved the ledger to its own branch, unless the test uses `still_tracked`."""
    path = server.found("here", house)
    is_tracked = "still_tracked" in request.fixturenames or getattr(request, "param", "") == "tracked"
    with monkeypatch.context() as patched:
        if is_tracked:
            patched.setattr(sharing, "set_layout", lambda *arguments, **options: None)
        project = join(path)
    if not is_tracked:
        git(path.parent, "commit", "-m", "Move the ledger")
        git(path.parent, "push", "origin", "main")
    return project


@pytest.fixture
def still_tracked():
    """The first version shared a ledger and left it tracked with the code."""


@pytest.fixture
def there(server, here):
    """Another clone, with an agent of the same name."""
    return join(server.clone("there"))


def task(project, id):
    return project.show(id).record


def commit(project, message="Work"):
    git(project.path.parent, "commit", "-am", message)


def test_one_task_has_one_holder_and_one_id_one_task(here, there):
    assert [each.next().record.id for each in (here, there, here)] == ["TASK-001", "TASK-002", "TASK-001"]
    with pytest.raises(collab.Refused):
        there.done("1")
    added = [each.add([{"title": title}]).record.id for each, title in ((here, "Dig"), (there, "Sweep"))]
    assert added == ["TASK-004", "TASK-005"]
    here.status()
    assert here.path.read_bytes() == there.path.read_bytes()
    assert errors(here) == []


def test_a_refusal_is_never_given_from_an_old_version(here, there):
    here.status(), here.status()
    there.add([{"title": "Dig"}])
    assert here.claim("4").record.holder == "@claude"


def test_the_same_decision_in_the_same_second_makes_another_commit(here, there, monkeypatch):
    for name in ("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"):
        monkeypatch.setenv(name, "2027-01-02T09:00:00Z")
    now = datetime.now(UTC)
    people = [collab.Project(each.path, "@ann", clock=lambda: now) for each in (here, there)]
    for each in people:
        each.status(), each.status()
    assert people[0].claim("1").summary != people[1].claim("1").summary


def test_the_users_branch_index_and_files_are_left_alone(server, here):
    folder = here.path.parent
    (folder / "staged.txt").write_text("Mine")
    git(folder, "add", "staged.txt")
    git(folder, "tag", "-a", "-m", "Mine", "v1")
    (folder / ".git/hooks/pre-push").write_text("#!/bin/sh\nexit 1\n", newline="\n")
    (folder / ".git/hooks/pre-push").chmod(0o755)
    git(server.repository, "config", "receive.denyNonFastForwards", "true")
    before = [(folder / ".git" / name).read_bytes() for name in ("HEAD", "index", "config", "refs/heads/main")]
    here.done(here.next().record.id)
    assert [(folder / ".git" / name).read_bytes() for name in ("HEAD", "index", "config", "refs/heads/main")] == before
    assert git(folder, "status", "--porcelain").split() == ["A", "staged.txt"]
    assert git(folder, "branch").split() == ["*", "main"]
    assert not (folder / ".git/FETCH_HEAD").exists()
    assert git(server.repository, "for-each-ref", "--format=%(refname:short)").split() == ["collab-ledger", "main"]


def test_hand_edits_flow_out_as_others_writes_flow_in(here, there):
    there.claim("1")
    hand_edit(here.path, "Build the roof", "Build a  *flat*  roof")
    hand_edit(here.path, "one door", "two doors")
    hand_edit(here.path, "## Tasks\n", "## Tasks\n\n- [ ] Buy nails\n")
    here.status()
    there.comment("2", "Blue")
    assert (task(here, "1").title, task(here, "1").holder) == ("Build a  *flat*  roof", "@claude")
    assert task(here, "4").title == "Buy nails"
    assert here.path.read_bytes() == there.path.read_bytes()
    assert b"two doors" in there.path.read_bytes()
    assert errors(there) == []


def test_an_old_buffer_saved_twice_keeps_both_sides(here, there):
    buffer = here.path.read_text("utf-8")
    there.edit("1", priority="high")
    there.done(there.claim("2").record.id)
    there.add([{"title": "Dig"}])
    here.status()
    typed = "\n### TASK-004 · Sweep\n\n- status: todo\n"
    for old, new in (("## Tasks\n", f"## Tasks\n\n- [ ] Buy nails\n{typed}"), ("the roof", "the chimney")):
        buffer = buffer.replace(old, new)
        here.path.write_bytes(buffer.encode())
        here.comment("3", new[-7:])
    found = {each.title: (each.id, each.status, each.priority) for each in there.list(status="all").records}
    assert found == {
        "Build the chimney": ("TASK-001", "todo", "high"),
        "Paint a wall": ("TASK-002", "done", "medium"),
        "Lay the floor": ("TASK-003", "todo", "medium"),
        "Dig": ("TASK-004", "todo", "medium"),
        "Sweep": ("TASK-005", "todo", "medium"),
        "Buy nails": ("TASK-006", "todo", "medium"),
    }
    assert len(there.ledger().records) == 6


@pytest.mark.parametrize("shared_by_then", [False, True])
def test_a_branch_switch_erases_nothing(server, here, there, shared_by_then, still_tracked):
    folder = here.path.parent
    if shared_by_then:
        here.claim("3", lease=1000)
        commit(here)
    git(folder, "branch", "old")
    hand_edit(there.path, "one door", "two doors")
    hand_edit(there.path, "Paint a wall", "Paint all walls")
    there.done(there.next().record.id)
    there.add([{"title": "Dig"}])
    there.acting_as("@ann").register("@gemini", roles=["cto"])
    there.acting_as("@ann").delete("2")
    collab.Project(here.path, "@claude", clock=lambda: datetime.now(UTC) + timedelta(seconds=500)).status()
    commit(here)
    before = server.ledger()
    git(folder, "switch", "old")
    here.acting_as("@codex").status()
    assert server.ledger() == before == here.ledger().to_bytes().decode()
    assert git(folder, "status", "--porcelain") == ""


def test_a_record_that_is_cut_out_is_deleted_for_all_and_no_old_copy_brings_it_back(here, there):
    text = here.path.read_text("utf-8")
    here.path.write_bytes(text.replace(here.ledger().find("2").raw.decode(), "").encode())
    here.acting_as("@ann").delete("3")
    there.status()
    there.path.write_bytes(text.encode())
    assert [each.id for each in there.list().records] == ["TASK-001"]


def test_a_history_line_that_is_reworded_four_times_is_there_once(server, here):
    here.comment("1", "this is *it*")
    for old, new in ["*_", "_+", "+=", "=~"]:
        hand_edit(here.path, f"{old}it{old}", f"{new}it{new}")
        here.list()
    assert [server.ledger().count(text) for text in ("commented: this is", "this is ~it~")] == [1, 1]


def test_an_approval_that_is_typed_and_taken_out_again_is_withdrawn(here, there):
    here.acting_as("@ann").edit("1", needs_approval="spend_money")
    buffer = here.path.read_bytes()
    hand_edit(here.path, "spend_money\n", "spend_money\n- approved by: @ann\n")
    here.list()
    assert task(there, "1").approved_by
    here.path.write_bytes(buffer)
    here.list()
    with refused("approval"):
        there.claim("1")


def test_a_strangers_branch_changes_nothing_for_the_team(server, here, still_tracked):
    here.acting_as("@ann").edit("1", needs_approval="spend_money")
    commit(here)
    git(here.path.parent, "push", "origin", "main")
    stranger = server.clone("stranger")
    hand_edit(stranger, "spend_money\n", "spend_money\n- approved by: @ann\n")
    git(stranger.parent, "commit", "-am", "Approve")
    git(here.path.parent, "fetch", stranger.parent, "main:pr")
    before = server.ledger()
    git(here.path.parent, "switch", "pr")
    with refused("approval"):
        here.claim("1")
    assert server.ledger() == before


@pytest.mark.parametrize("founded_before", [False, True])
def test_a_secret_that_is_edited_out_stays_out(server, founded_before):
    path = server.found("here", house)
    ann = join(path, "@ann") if founded_before else collab.Project(path, "@ann")
    ann.comment("1", "The password is hunter2")
    git(path.parent, "commit", "--allow-empty", "-am", "Work")
    hand_edit(path, "hunter2", "in the vault")
    there = join(path) and join(server.clone("there"))
    there.comment("2", "Seen")
    ann.list()
    assert ["hunter2" in text for text in (server.ledger(), path.read_text("utf-8"))] == [False, False]


def test_a_change_that_also_comes_by_an_ordinary_branch_is_applied_once(server, here, there, still_tracked):
    hand_edit(here.path, "Paint a wall", "Paint two walls")
    hand_edit(here.path, "one door", "two doors")
    hand_edit(here.path, "## Tasks\n", "## Tasks\n\n- [ ] Buy nails\n")
    commit(here)
    git(here.path.parent, "push", "origin", "main")
    here.comment("1", "Tiles")
    here.edit("2", title="Paint three walls")
    hand_edit(here.path, "two doors", "three doors")
    here.status()
    for _ in ("the edits as they were typed", "and with their history"):
        before = server.ledger()
        git(there.path.parent, "checkout", "--", ".")
        git(there.path.parent, "pull", "--ff-only")
        there.status()
        assert server.ledger() == before == there.ledger().to_bytes().decode()
        here.comment("1", "Slate")
        git(here.path.parent, "commit", "--allow-empty", "-am", "More")
        git(here.path.parent, "push", "origin", "main")
        here.release(here.claim("1").record.id)


def test_a_clone_that_joins_brings_its_own_work_and_no_shared_id_changes(server, here, still_tracked):
    late = collab.Project(server.clone("late"), "@codex")
    sharing.stop(late.path)
    late.add([{"title": "Sweep"}, {"title": "Mop", "depends_on": ["Sweep"]}])
    late.done(late.claim("3").record.id)
    hand_edit(late.path, "Paint a wall", "Paint all walls")
    commit(late)
    here.add([{"title": "Dig"}])
    hand_edit(here.path, "Build the roof", "Build a roof")
    here.status()
    assert "TASK-004 is now TASK-006" in " ".join(sharing.share(late.path).notes)
    assert late.claim("4").record.title == "Dig"
    assert [task(here, id).title for id in "126"] == ["Build a roof", "Paint all walls", "Sweep"]
    assert (task(here, "3").status, task(here, "4").holder) == ("done", "@codex")
    assert task(here, "5").depends_on == ("TASK-006",)


@pytest.mark.parametrize("here", ["own branch", "tracked"], indirect=True)
def test_a_clone_that_has_not_joined_grants_no_claim_unless_it_chooses_to(server, here):
    here.claim("1")
    late = collab.Project(server.clone("late"), "@codex")
    assert "run `collab share`" in late.status().notices[0]
    for _ in ("packed by the clone", "as a fetch leaves it"):
        with refused("not-joined"):
            late.next()
        git(late.path.parent, "branch", "-rd", "origin/collab-ledger")
        git(late.path.parent, "fetch")
    sharing.stop(late.path)
    assert late.claim("2").record.holder == "@codex"


def test_of_two_claims_that_meet_when_a_clone_joins_the_earlier_stands(server, here, still_tracked):
    here.claim("1")
    late = collab.Project(server.clone("late"), "@codex")
    sharing.stop(late.path)
    collab.Project(late.path, "@codex", clock=lambda: datetime.now(UTC) + timedelta(seconds=5)).claim("1")
    assert "held by @claude, not in_progress, held by @codex" in " ".join(sharing.share(late.path).notes)


def test_a_clone_without_the_file_gets_it(server, here, monkeypatch, still_tracked):
    path = server.clone("bare")
    git(path.parent, "rm", "COLLAB.md")
    monkeypatch.chdir(path.parent)
    assert cli("share", "--json").json["branch"] == "collab-ledger"
    assert path.read_bytes() == here.path.read_bytes()
    path.unlink()
    assert cli("share").code == 0
    assert path.read_bytes() == here.path.read_bytes()


def test_line_ends_are_each_clones_own(server, here, there):
    there.path.write_bytes(there.path.read_bytes().replace(b"\n", b"\r\n"))
    there.claim("1")
    here.claim("2")
    there.status()
    assert b"\r" not in here.path.read_bytes()
    assert there.path.read_bytes() == here.path.read_bytes().replace(b"\n", b"\r\n")
    assert "by hand" not in server.ledger()


def test_a_damaged_file_is_neither_sent_nor_overwritten(server, here):
    before = server.ledger()
    hand_edit(here.path, "It has", "<<<<<<< ours\nA\n=======\nB\n>>>>>>> theirs\nIt has")
    damaged = here.path.read_bytes()
    with pytest.raises(collab.Damaged):
        here.claim("1")
    assert (server.ledger(), here.path.read_bytes()) == (before, damaged)


def test_the_archive_is_shared_too(server, here, there):
    old = there.path.read_bytes()
    here.done(here.claim("1").record.id)
    archive(here)
    there.status()
    there.path.write_bytes(old)
    there.location.archive.unlink()
    assert task(there, "1").status == "done"
    assert "TASK-001" not in there.ledger().records
    assert there.location.archive.read_bytes() == here.location.archive.read_bytes()


def test_undo_reaches_every_clone_unless_another_has_built_on_the_write(here, there):
    here.claim("1")
    here.comment("2", "Mistake")
    there.status()
    here.undo()
    assert [entry.action for entry in task(there, "2").history] == ["created", "undid"]
    there.acting_as("@codex").comment("1", "Seen")
    with refused("built-on"):
        here.undo()


def test_undo_takes_a_hand_edit_back_in_every_clone(here, there):
    hand_edit(here.path, "Paint a wall", "Paint the cat")
    here.status()
    assert task(there, "2").title == "Paint the cat"
    here.acting_as("@ann").undo()
    assert task(there, "2").title == "Paint a wall"


def test_a_shallow_clone_that_has_not_joined_grants_no_claim(server, here, tmp_path):
    git(tmp_path, "clone", "--depth=1", server.url, "shallow")
    shallow = collab.Project(tmp_path / "shallow", "@codex")
    with refused("no-ledger"):
        shallow.next()
    sync(shallow, pull=True)
    with refused("not-joined"):
        shallow.next()


def test_a_ledger_that_is_still_tracked_moves_while_it_is_shared(server, here, there, still_tracked):
    assert cli("move", "--to", "branch", "--file", here.path).code == 0
    git(here.path.parent, "commit", "-m", "Move the ledger")
    git(here.path.parent, "push", "origin", "main")
    there.claim("1")
    git(there.path.parent, "restore", "COLLAB.md")
    git(there.path.parent, "pull")
    here.claim("2")
    there.status()
    assert (there.path.read_bytes(), git(there.path.parent, "status", "--porcelain")) == (here.path.read_bytes(), "")


def test_work_goes_on_while_git_has_the_file(server, here, still_tracked):
    (here.path.parent / ".git/MERGE_HEAD").touch()
    hand_edit(here.path, "It has", "<<<<<<< ours\nIt has")
    during = here.path.read_bytes()
    here.claim("1")
    assert here.path.read_bytes() == during
    (here.path.parent / ".git/MERGE_HEAD").unlink()
    hand_edit(here.path, "<<<<<<< ours\nIt has one", "It has no")
    assert task(here, "1").holder == "@claude"
    assert "It has no door" in server.ledger()


def test_offline(server, here, there):
    here.claim("1")
    here.status(), here.status()
    there.comment("1", "From there")
    server.stop()
    for write in (lambda: here.claim("2"), lambda: here.add([{"title": "Dig"}]), lambda: here.done("1")):
        with refused("offline") as caught:
            write()
        assert "refused" in caught.value.message
    assert len(here.list().records) == 3
    assert "under a minute ago" in here.news()[0]
    tomorrow = collab.Project(here.path, "@codex", clock=lambda: datetime.now(UTC) + timedelta(days=1))
    tomorrow.comment("1", "From here")
    assert "waits" in tomorrow.news()[0]
    git(here.path.parent, "reset", "--hard")
    server.start()
    here.status()
    assert [entry.note for entry in task(there, "1").history[2:]] == ["From there", "From here"]
    assert task(there, "1").holder == "@claude"


def test_a_remote_that_never_answers_holds_up_nothing(here, monkeypatch):
    monkeypatch.setattr(store, "FETCH_SECONDS", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        git(here.path.parent, "remote", "set-url", "origin", f"git://127.0.0.1:{silent.getsockname()[1]}/x")
        assert any("no answer" in notice for notice in here.status().notices)
        assert here.news() == []


@needs_posix_shell
def test_git_gets_no_terminal_to_ask_on(here, tmp_path):
    ssh = tmp_path / "ssh"
    ssh.write_bytes(b'#!/bin/sh\nread password < /dev/tty || echo "No terminal $GIT_TERMINAL_PROMPT" >&2; exit 255\n')
    ssh.chmod(0o755)
    git(here.path.parent, "config", "core.sshCommand", ssh)
    git(here.path.parent, "remote", "set-url", "origin", "ssh://127.0.0.1/x")
    with refused("offline") as caught:
        here.claim("1")
    assert "No terminal 0" in caught.value.message


@pytest.mark.parametrize("when", ["pre-receive", 'reference-transaction; [ "$1" = committed ] || exit 0'])
@needs_posix_shell
def test_a_push_whose_answer_is_lost_is_found_out(server, here, when):
    name, _, condition = when.partition("; ")
    server.hook(name, f'{condition}\nrm "$0"; kill -9 $PPID')
    assert here.claim("1").summary == "@claude claimed TASK-001."
    assert not (server.repository / "hooks" / name).exists()
    assert server.ledger().count("@claude claimed") == 1


@needs_posix_shell
def test_a_push_that_cannot_be_found_out_is_not_acknowledged(server, here, monkeypatch):
    monkeypatch.setattr(store, "DEADLINE_SECONDS", 0.2)
    moved = server.repository.with_name("away.git")
    server.hook("reference-transaction", f'[ "$1" = committed ] || exit 0\nrm "$0"; mv "$PWD" {moved}; kill -9 $PPID')
    with refused("unconfirmed"):
        here.claim("1")
    moved.rename(server.repository)
    assert task(here, "1").holder == "@claude"
    assert here.news() == ["The unconfirmed `claim` by @claude did go through."]


def test_a_remote_that_refuses_says_why(server, here):
    server.hook("pre-receive", "echo This branch is protected; exit 1")
    with refused("push-refused") as caught:
        here.claim("1")
    assert "This branch is protected" in caught.value.message
    assert task(here, "1").holder is None


@pytest.mark.parametrize("damage", [("-f", "collab-ledger", "collab-ledger~1"), ("-D", "collab-ledger")])
def test_what_the_branch_loses_is_sent_again(server, here, there, damage):
    here.claim("1")
    git(server.repository, "branch", *damage)
    there.comment("2", "Blue")
    here.status()
    assert (task(there, "1").holder, task(here, "2").history[-1].note) == ("@claude", "Blue")


def test_a_lease_allows_for_a_clock_a_minute_ahead(here, there):
    now = datetime.now(UTC)
    collab.Project(here.path, "@claude", clock=lambda: now).claim("1", lease=100)

    def seen_after(seconds):
        return collab.Project(there.path, "@codex", clock=lambda: now + timedelta(seconds=seconds))

    with pytest.raises(collab.Refused):
        seen_after(150).claim("1")
    assert seen_after(165).claim("1").record.holder == "@codex"


def test_who_waits_sees_remote_changes(here, there, monkeypatch):
    monkeypatch.setattr(store, "POLL_SECONDS", 0.05)
    watcher = here.watch()
    there.add([{"title": "Test the roof", "role": "qa_engineer"}])
    assert watcher.wait(60)
    here.acting_as("@ann").register("@gemini", roles=["architect"])
    later = threading.Timer(0.2, there.add, [[{"title": "Draw a plan", "work": "design"}]])
    later.start()
    assert here.acting_as("@gemini").next(wait=60).record.title == "Draw a plan"
    later.join()


def test_stopping_keeps_everything_and_sharing_again_merges(server, here, there):
    there.claim("1")
    assert cli("share", "--stop", "--file", here.path).code == 0
    before = server.ledger()
    assert here.next().record.id == "TASK-002"
    assert server.ledger() == before
    assert git(here.path.parent, "for-each-ref", "refs/collab") == ""
    there.done("1")
    sharing.share(here.path)
    assert [task(there, id).status for id in "12"] == ["done", "in_progress"]


@pytest.mark.anyio
async def test_a_server_that_was_running_before_follows(server, here):
    path = server.clone("late")
    async with connect(path, "@codex") as agent:
        await agent.status()
        sharing.share(path)
        here.claim("1")
        assert "TASK-002" in await agent.next()
    assert task(here, "2").holder == "@codex"


def test_a_shallow_clone_and_its_worktree_take_part(server, here, tmp_path):
    git(tmp_path, "clone", "--depth=1", "--single-branch", server.url, "shallow")
    git(tmp_path / "shallow", "worktree", "add", "../side")
    side = join(tmp_path / "side/COLLAB.md", "@codex")
    side.claim("1")
    git(tmp_path / "shallow", "gc", "--prune=now")
    side.done("1")
    assert task(here, "1").status == "done"
    assert git(tmp_path / "side", "status", "--porcelain") == ""


def test_sharing_needs_a_remote_that_answers(server, repo):
    with refused("no-remote"):
        sharing.share()
    git(repo, "remote", "add", "upstream", server.url)
    server.hook("pre-receive", "exit 1")
    with refused("push-refused"):
        sharing.share()
    server.stop()
    with refused("offline"):
        sharing.share()
    assert cli("add", "Still mine").code == 0


def test_clones_race_while_clients_and_the_server_are_killed(server):
    first = server.found("clone0", lambda path: house(path, [f"Step {number}" for number in range(12)]))
    paths = [first, *(server.clone(f"clone{number}") for number in (1, 2, 3))]
    for path in paths:
        sharing.share(path)
    race = Race(server, paths)
    race.run(random.Random(1), pause=0.2, most=12)
    assert race.check() == 12
    assert race.kills


def test_sharing_goes_on_through_a_remote_that_was_renamed(here, there):
    git(here.path.parent, "remote", "rename", "origin", "hub")
    with pytest.raises(collab.Unavailable, match="origin was renamed or removed; run `collab share REMOTE`"):
        here.claim("TASK-001")
    here.comment("TASK-002", "Waited.")
    assert sharing.share(here.path).summary == "In sync with hub/collab-ledger."
    here.claim("TASK-001")
    assert (task(there, "TASK-001").holder, task(there, "TASK-002").history[-1].note) == ("@claude", "Waited.")


@needs_posix_shell
def test_a_hook_can_read_a_shared_ledger_during_a_pull(here, there, still_tracked):
    git(there.path.parent, "commit", "--allow-empty", "-am", "Theirs")
    git(there.path.parent, "push")
    hook = here.path.parent / ".git" / "hooks" / "pre-commit"
    hook.write_text(f'#!/bin/sh\n"{COLLAB}" list > seen\n')
    hook.chmod(0o755)
    sync(here, pull=True)
    assert "Build the roof" in (here.path.parent / "seen").read_text()


@pytest.mark.parametrize("first", [True, False])
def test_a_remote_must_push_to_where_it_fetches_from(server, first):
    path = server.found("here", house)
    if not first:
        join(server.clone("there"))
    git(server.folder, "init", "--bare", "fork.git")
    git(path.parent, "remote", "set-url", "--push", "origin", server.folder / "fork.git")
    with refused("bad-remote"):
        sharing.share(path)
    assert not collab.Project(path).location.sharing.exists()
    git(path.parent, "remote", "set-url", "--push", "origin", server.repository)
    assert join(path).next().record.id == "TASK-001"
