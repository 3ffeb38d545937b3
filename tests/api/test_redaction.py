"""`collab redact` takes a text out of everything but commits, and it stays out."""

import json
import random
import shutil
import sys

import pytest

import collab
from collab.api.repository import sharing
from collab.store.journal import redacted_versions

from support import cli, git, refused, spawn_cli
from support.ledger_in_git import Editor, commit, is_clean, notes, project, record, titles

SECRET = "hunter2-Zq81xw"
KEY = "-----BEGIN KEY-----\nMIIEvQIBADANBgkqhkiG9w0BAQEFAASC\nBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj\n-----END KEY-----"


@pytest.fixture
def path(path_in_git):
    return path_in_git


def holders(folder, text="Zq81xw"):
    """The names of the files that hold the text, apart from git's own."""
    files = [*folder.glob("COLLAB*"), *(folder / ".git" / "collab").rglob("*")]
    return sorted(path.name for path in files if path.is_file() and text.lower().encode() in path.read_bytes().lower())


def new_log(ann, name="agent.log"):
    folder = ann.location.state / "runner" / "logs" / "000001-20270101-0000"
    folder.mkdir(parents=True, exist_ok=True)
    return folder / name


@pytest.fixture
def leaked(ann):
    ann.comment("TASK-001", f"The password is {SECRET}, I think.")


def test_the_text_leaves_the_ledger_the_archive_local_state_and_backups(repo, path, ann, leaked):
    ann.edit("TASK-002", description=f"Log in with {SECRET}")
    ann.edit("TASK-002", status="cancelled")
    ann.archive()
    with refused("not-found"):
        ann.show(f"{SECRET}!")
    for copy in (repo / "COLLAB.md.bak", repo / "COLLAB.md.1bak", ann.location.state / "journal.damaged"):
        shutil.copy(path, copy)
    new_log(ann, "agent.prompt").write_text(f"Use {SECRET}\n")

    result = ann.redact(SECRET)

    assert (holders(repo), result.ids, result.commits) == ([], ["TASK-001", "TASK-002"], [])
    assert notes(ann, "TASK-001") == ["The password is REDACTED, I think."]
    assert record(ann, "TASK-002").description == "Log in with REDACTED"
    assert SECRET not in str(result) and "change it" in result.notes[-1]
    ann.redact(SECRET)
    assert [event.action for event in ann.ledger().events].count("redacted") == 1
    assert not ann.validate()


@pytest.mark.parametrize(
    "text", ['p<b>a"Zq81xw\\é&amp;', "a*b_Zq81xw*", "open src/*Zq81xw now", "s* and Zq81xw", "k:Zq81xw,1", "😀Zq81xw"]
)
def test_every_spelling_goes(repo, ann, text):
    ann.add(
        f"See x{text} here",
        description=f"x{text}y\n```\n{text}\n```",
        tags=[f"t{text}".replace(",", ";")][: "," not in text],
    )
    line = json.dumps({"text": text, "inner": json.dumps([text])})
    new_log(ann).write_text(line + "\n")
    ann.redact(text)
    task = record(ann, "TASK-004")
    assert (task.title, task.description) == ("See xREDACTED here", "xREDACTEDy\n```\nREDACTED\n```")
    assert holders(repo) == []
    assert json.loads(json.loads(new_log(ann).read_text())["inner"])[0].rstrip("*") == "REDACTED"


def test_a_text_of_several_lines_is_read_from_standard_input(repo, ann):
    ann.comment("TASK-001", f"The key:\n{KEY}\nKeep it safe.")
    new_log(ann).write_text(json.dumps(KEY))
    result = spawn_cli("redact", "-", "--json", cwd=repo, input=KEY + "\n")
    assert json.loads(result.out)["ids"] == ["TASK-001"]
    assert notes(ann, "TASK-001") == ["The key:\n" + "REDACTED\n" * 4 + "Keep it safe."]
    assert holders(repo, "MIIEvQ") == holders(repo, "BKcwgg") == []


def test_a_log_that_is_being_appended_to_loses_nothing(ann, leaked):
    with new_log(ann).open("ab", buffering=0) as log:
        log.write(b"\xff " + f"{SECRET} and secret\n".encode())
        ann.redact(f"{SECRET}\nsecret")
        log.write(b"More\n")
    first, second = new_log(ann).read_bytes().splitlines()
    assert (first.replace(b"*", b""), second) == (b"\xff REDACTED and REDACTED", b"More")


def test_a_dry_run_changes_nothing(repo, path, ann, leaked):
    before = holders(repo), path.read_bytes()
    assert "Would redact the text in TASK-001, and in 1 local file." in cli("redact", SECRET, "--dry-run").out
    assert (holders(repo), path.read_bytes()) == before
    ann.comment("TASK-002", SECRET)
    assert notes(ann, "TASK-002") == [SECRET]


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("hunt", "too-short"),
        (" \n", "too-short"),
        ("is REDACTED", "bad-text"),
        ("Nowhere at all", "not-found"),
        ("TASK-001", "structure"),
        ("TASK-099", "structure"),
        ("status", "structure"),
        ("in_progress", "structure"),
        ("@ann commented", "structure"),
        ("2031-01-01", "structure"),
        ("## Tasks", "structure"),
    ],
)
def test_a_text_that_cannot_be_redacted_is_refused_and_not_recorded(path, ann, leaked, text, code):
    before = path.read_bytes()
    with refused(code):
        ann.redact(text)
    assert (path.read_bytes(), ann.refusals(), ann.location.redactions.exists()) == (before, [], False)


def test_only_a_person_in_a_shell_of_their_own_can_redact(ann, claude, leaked, monkeypatch):
    with refused("person-only"):
        claude.redact(SECRET)
    assert cli("redact", "the", SECRET).code == 2
    monkeypatch.setenv("AI_AGENT", "1")
    assert cli("redact", SECRET, "--as", "@ann").code == 1
    assert SECRET in notes(ann, "TASK-001")[0] and "Zq81xw" not in str(ann.refusals())


@pytest.mark.parametrize("summed", [True, False])
def test_it_cannot_be_undone_but_earlier_writes_can(repo, ann, leaked, monkeypatch, summed):
    if not summed:
        monkeypatch.setattr(redacted_versions, "_MAX_CHECKSUMMED_BYTES", 0)
    ann.edit("TASK-002", description=f"Log in with {SECRET}")
    ann.edit("TASK-002", description="Ask Ann")
    number = ann.undoable()[0].number
    ann.redact(SECRET)
    with refused("not-undoable"):
        ann.undo()
    ann.undo(number)
    assert (record(ann, "TASK-002").description, holders(repo)) == ("Log in with REDACTED", [])


@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
def test_every_version_stays_apart_from_the_text(repo, path, ann, newline):
    def versions():
        with ann.session.local_store.opened() as live:
            return [live.file.versions.text_of(each) for each in live.file.versions.all]

    path.write_bytes(path.read_bytes().replace(b"\r\n", b"\n").replace(b"\n", newline))
    chance, editor = random.Random(1), Editor(path)
    for number in range(40):
        id, text = f"TASK-00{chance.randint(1, 3)}", chance.choice([f"é {SECRET} {SECRET}", f"A\n{SECRET}", "No"])
        if number % 10 == 5:
            editor.type("Two", f"Two {SECRET}").save()
        ann.edit(id, description=f"{text} {number}") if chance.random() < 0.7 else ann.comment(id, text)
    expected = [text.replace(SECRET.encode(), b"REDACTED") for text in versions()]
    ann.redact(SECRET)
    assert (versions()[: len(expected)], holders(repo)) == (expected, [])


def test_an_approval_stays_valid(ann, claude):
    ann.add("Deploy", description=f"With {SECRET}", needs_approval=["merge_protected_branch"])
    ann.approve("TASK-004")
    ann.redact(SECRET)
    assert claude.claim("TASK-004").record.status == "in_progress"


@pytest.mark.parametrize("summed", [True, False])
def test_a_stale_save_counts_without_bringing_it_back(repo, path, ann, leaked, monkeypatch, summed):
    if not summed:
        monkeypatch.setattr(redacted_versions, "_MAX_CHECKSUMMED_BYTES", 0)
    editor = Editor(path)
    ann.comment("TASK-003", "Later")
    ann.redact(SECRET)
    editor.type("Two", f"Two with {SECRET}").save()
    assert (titles(ann)["TASK-002"], notes(ann, "TASK-003")) == ("Two with REDACTED", ["Later"])
    assert (notes(ann, "TASK-001"), holders(repo)) == (["The password is REDACTED, I think."], [])


@pytest.mark.parametrize("move", [("stash",), ("checkout", "--", "."), ("reset", "--hard")])
def test_a_checkout_does_not_bring_it_back(repo, ann, leaked, move):
    commit(repo)
    ann.redact(SECRET)
    git(repo, *move)
    assert "REDACTED" in notes(ann, "TASK-001")[0]
    assert holders(repo) == ["COLLAB.md"] and is_clean(repo)
    ann.comment("TASK-002", "Next")
    assert holders(repo) == []


def test_a_teammates_older_commit_does_not_bring_it_back(tmp_path, repo, ann, leaked):
    commit(repo)
    git(tmp_path, "clone", repo, "other")
    project(tmp_path / "other", "@ann").comment("TASK-001", f"Yes, {SECRET}")
    commit(tmp_path / "other")
    ann.redact(SECRET)
    git(repo, "restore", "COLLAB.md")
    git(repo, "pull", "--ff-only", tmp_path / "other")
    assert sorted(notes(ann, "TASK-001")) == ["The password is REDACTED, I think.", "Yes, REDACTED"]
    ann.restore()
    assert holders(repo) == []


def test_later_writes_imports_and_refusals_do_not_bring_it_back(tmp_path, repo, ann, claude, leaked):
    ann.redact(SECRET)
    claude.comment("TASK-002", f"Try {SECRET}")
    assert "was redacted earlier" in claude.news()[0]
    ann.comment("TASK-003", f"Try {SECRET}")
    (tmp_path / "tasks.csv").write_text(f"title,description\nImported,Use {SECRET}\n")
    ann.import_(tmp_path / "tasks.csv")
    with pytest.raises(collab.CollabError):
        claude.edit("TASK-002", priority=SECRET)
    with refused("not-found"):
        claude.show(SECRET)
    assert notes(ann, "TASK-002") == notes(ann, "TASK-003") == ["Try REDACTED"]
    assert (record(ann, "TASK-004").description, holders(repo)) == ("Use REDACTED", [])


def test_the_reply_names_the_commits_that_hold_it(repo, ann, leaked):
    def named(revision):
        return git(repo, "rev-parse", revision).strip()

    git(repo, "stash")
    ann.comment("TASK-002", "Next")
    git(repo, "stash")
    ann.restore()
    commit(repo, "Amended away")
    amended = named("HEAD")
    git(repo, "commit", "--amend", "-m", "Kept")
    result = ann.redact(SECRET)
    found = dict(result.commits)
    assert found.keys() == {named("stash@{0}"), named("stash@{1}"), amended, named("HEAD")}
    assert (found[amended], found[named("HEAD")]) == ("", "refs/heads/main")
    assert "It is still in 4 commits" in result.notes[0]


@pytest.mark.parametrize("own_branch", [False, True])
def test_no_commit_message_or_report_quotes_it(tmp_path, repo, ann, leaked, own_branch):
    ann.edit("TASK-002", title=f"Log in with {SECRET}")
    if own_branch:
        cli("move", "--to", "branch")
        commit(repo)
    cli("sync")
    ann.redact(SECRET)
    assert cli("sync").code == 0
    message = git(repo, "log", "-1", "--format=%B", "collab-ledger" if own_branch else "main")
    git(tmp_path, "clone", repo, "ci")
    changes = cli("diff", "HEAD~1", "--file", tmp_path / "ci")
    report = cli("validate", "--base", "HEAD~1", "--file", tmp_path / "ci")
    for text in (message, changes.out, report.out):
        assert "redacted a text" in text and SECRET not in text
    assert report.code == 0


def test_the_reply_says_when_git_is_using_the_file(repo, ann, leaked):
    git(repo, "bisect", "start")
    assert ann.redact(SECRET).file_waits and holders(repo) == ["COLLAB.md"]
    git(repo, "bisect", "reset")
    ann.status()
    assert holders(repo) == []


@pytest.mark.skipif(sys.platform == "win32", reason="needs file modes")
def test_what_recognises_it_is_as_private_as_the_ledger(path, ann, leaked):
    path.chmod(0o600)
    ann.redact(SECRET)
    assert ann.location.redactions.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("layout", ["shared", "branch", "code"])
def test_another_clone_that_takes_it_in_cleans_itself(tmp_path, repo, path, ann, leaked, layout):
    ann.comment("TASK-002", f"The key:\n{KEY}")
    ann.edit("TASK-003", description="Stays as it is")
    commit(repo)
    other = tmp_path / "other"
    if layout == "branch":
        assert cli("move", "--to", "branch").code == 0
        commit(repo)
    git(tmp_path, "clone", "--bare", repo, "remote.git")
    git(repo, "remote", "add", "origin", tmp_path / "remote.git")
    if layout == "shared":
        sharing.share(path)
        git(tmp_path, "clone", "remote.git", other)
        sharing.share(other / "COLLAB.md")
    else:
        git(tmp_path, "clone", "remote.git", other)
    teammate = project(other, "@ann")
    teammate.status()
    editor = Editor(other / "COLLAB.md")
    new_log(teammate).write_text(f"{SECRET}\n{KEY}")

    result = ann.redact(SECRET)
    ann.redact(KEY)
    ann.edit("TASK-003", description="REDACTED")
    if layout == "shared":
        assert any("collab" in each.ref for each in result.commits)
        assert SECRET not in git(tmp_path / "remote.git", "show", "collab-ledger:COLLAB.md")
    elif layout == "branch":
        assert cli("sync", "--push").code == cli("sync", "--pull", "--file", other).code == 0
    else:
        commit(repo)
        git(other, "pull", repo)

    teammate.status()
    assert holders(other) == holders(other, "MIIEvQ") == []
    editor.type("Two", "Second").save()
    teammate.comment("TASK-001", "Stays as it is")
    assert (titles(teammate)["TASK-002"], holders(other)) == ("Second", [])
    assert notes(teammate, "TASK-001") == ["The password is REDACTED, I think.", "Stays as it is"]
