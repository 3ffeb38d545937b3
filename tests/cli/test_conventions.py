"""The command line's conventions. The rules themselves are tested in the library."""

import json
import os
import re
import subprocess

import pytest

from collab.cli.app import build

from support import COLLAB, cli, git, hand_edit, on_a_terminal, spawn_cli


def test_the_task_loop_with_the_installed_command():
    steps = [
        (["init", "-n", "Kanban"], "with @ann."),
        (["add", "Connect"], "Added TASK-001."),
        (["add", "Build auth", "-p", "high", "-t", "backend", "--depends-on", "TASK-001"], "Added TASK-002."),
        (["done", "1", "@claude"], "TASK-001 is done.\nNow ready: TASK-002."),
        (["claim", "TASK-002", "@claude"], "@claude claimed TASK-002."),
        (["comment", "TASK-002", "@claude", "-n", "Half way"], "Commented on TASK-002."),
        (["status", "@claude"], "@claude commented: Half way"),
        (["done", "@claude"], "TASK-002 is done."),
        (["list"], "TASK-001 [done] Connect\nTASK-002 [done] Build auth (high, #backend)\n"),
        (["validate"], "COLLAB.md is valid: 0 errors, 0 warnings."),
    ]
    for arguments, expected in steps:
        result = spawn_cli(*arguments)
        assert (result.code, result.err) == (0, "")
        assert expected in result.out


def test_exit_codes_and_errors(path):
    assert cli("next", "@claude").code == 3
    assert cli("show", "9") == (1, "", "error[not-found]: there is no TASK-009\nhint: `list` shows what there is\n")
    for usage in (["add"], ["add", "A", "--colour"], ["stats"], ["add", "Fix", "login"]):
        result = cli(*usage, "--json")
        assert (result.code, result.json["error"]["code"]) == (2, "usage")
    refusal = cli("claim", "9", "--json")
    assert (refusal.code, refusal.err, list(refusal.json["error"])) == (1, "", ["code", "message", "hint"])


def test_a_record_is_an_object_and_a_list_an_array(path):
    added = cli("add", "A", "-c", "works", "--field", "Sprint=3", "--json").json
    expected = {"id": "TASK-001", "title": "A", "status": "todo", "priority": "medium", "tags": [], "depends_on": []}
    expected |= {"assigned_to": None, "claimed_by": None, "ready": True, "description": "", "fields": {"Sprint": "3"}}
    assert added.items() >= (expected | {"criteria": [{"text": "works", "done": False}]}).items()
    assert added["history"][0].keys() >= {"at", "by", "action", "note"}
    assert cli("--json", "list").json == [cli("show", "1", "--json").json]


@pytest.mark.parametrize(
    "line",
    [
        *("status", "next", "claim", "claim 1", "done 1", "comment 1 -n x", "edit 1 -p 1", "delete 1", "release 1"),
        *("reopen 1", "log", "log --refused", "validate", "agent list -v", "agent register @bob", "list -f ids"),
    ],
)
def test_every_command_answers_in_json(line, path):
    cli("add", "A")
    assert isinstance(cli(*line.split(), "--json").json, dict | list)


def test_long_text_comes_from_standard_input_or_a_file_under_any_locale(path, tmp_path):
    text = "# 제목 🙂\n\n```sh\necho '$HOME'\n```\n\n- status: done"
    (tmp_path / "note.md").write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
    ascii_locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    spawn_cli("add", "A", "-d", "-", input=text, env=ascii_locale)
    cli("comment", "1", "--note-file", "note.md")
    task = cli("show", "1", "--json").json
    assert task["description"] == task["history"][-1]["note"] == text
    assert "제목 🙂" in spawn_cli("show", "1", env=ascii_locale).out


def test_a_batch_comes_as_json(path):
    batch = json.dumps([{"title": "A"}, {"title": "B", "depends_on": ["A"]}])
    added = spawn_cli("add", "--batch", "-", "--json", input=batch).json
    assert [task["depends_on"] for task in added] == [[], ["TASK-001"]]


def test_the_ledger_is_named_or_found_upward_and_only_init_creates_one(path, tmp_path, tmp_path_factory, monkeypatch):
    (tmp_path / "deep").mkdir()
    monkeypatch.chdir(tmp_path / "deep")
    assert cli("add", "Upward").code == 0
    monkeypatch.chdir(elsewhere := tmp_path_factory.mktemp("elsewhere"))
    assert "collab init" in cli("add", "Lost").err
    assert cli("add", "Lost", "--file", "missing.md").code == 1
    assert not list(elsewhere.iterdir())
    assert cli("add", "Named", "--file", path).code == 0
    monkeypatch.setenv("COLLAB_FILE", str(path))
    assert cli("list", "-f", "ids").out == "TASK-001\nTASK-002\n"


def test_init_never_destroys_a_ledger(path):
    cli("add", "Precious")
    before = path.read_bytes()
    assert (cli("init").code, path.read_bytes()) == (1, before)
    assert cli("init", "--force").code == 0
    assert path.with_name("COLLAB.md.bak").read_bytes() == before


@pytest.mark.parametrize(
    ("arguments", "environment", "name"),
    [
        (["@one", "--as", "@two"], {"COLLAB_AGENT": "three"}, "@one"),
        (["--as", "@two"], {"COLLAB_AGENT": "three"}, "@two"),
        ([], {"COLLAB_AGENT": "three", "CLAUDECODE": "1"}, "@three"),
        ([], {"CLAUDECODE": "1"}, "@claude"),
        ([], {"GEMINI_CLI": "1"}, "@gemini"),
        ([], {"COLLAB_AGENT": ""}, "@ann"),
    ],
)
def test_who_is_acting(arguments, environment, name, path, monkeypatch):
    for variable, value in environment.items():
        monkeypatch.setenv(variable, value)
    you = cli("status", *arguments, "--json").json["you"]
    assert (you["name"], you["is_person"]) == (name, name == "@ann")


def test_validate_names_file_line_code_and_hint(path):
    cli("add", "A")
    hand_edit(path, "status: todo", "status: soon")
    line = path.read_text("utf-8").splitlines().index("- status: soon") + 1
    result = cli("validate")
    assert result.code == 1
    assert result.out.startswith(
        f"COLLAB.md:{line}: error[bad-status]: TASK-001 is broken: status cannot be 'soon'\n  hint: "
    )


def test_a_terminal_gets_colour_and_folding_but_no_control_from_users(path):
    cli("add", "[red]A[/red] \x1b]0;owned\x07", "-d", "\x1b[2J")
    cli("add", "Finished")
    cli("done", "2")
    listing = on_a_terminal("list")
    assert "\x1b[32mready" in listing
    assert "1 finished; --all shows them." in listing
    for shown in (listing, on_a_terminal("show", "1"), on_a_terminal("status"), cli("list").out):
        assert "[red]A[/red] \\x1b]0;owned\\x07" in shown
        assert "\x1b[2J" not in shown


@pytest.mark.parametrize(("words", "expected"), [("cla", "claim"), ("show TA", "TASK-001"), ("claim 1 @a", "@ann")])
def test_commands_ids_and_names_complete(words, expected, path):
    cli("add", "A")
    asking = {
        "_COLLAB_COMPLETE": "complete_bash",
        "COMP_WORDS": f"collab {words}",
        "COMP_CWORD": str(len(words.split())),
    }
    assert spawn_cli(env=asking).out.split() == [expected]


def test_an_everyday_command_loads_no_heavy_library(path):
    cli("add", "A")
    loaded = spawn_cli("next", env={"PYTHONPROFILEIMPORTTIME": "1"}).err
    heavy = {"rich", "yaml", "mcp", "pydantic", "mistune"} | ({"filelock", "asyncio"} if os.name == "posix" else set())
    assert not heavy & {line.rpartition("|")[2].strip() for line in loaded.splitlines()}


def test_commit_takes_the_ledger_alone_and_only_when_asked(repo):
    (repo / "code.py").write_text("pass")
    git(repo, "add", "code.py")
    cli("add", "A", "--no-commit")
    assert git(repo, "rev-list", "--count", "HEAD") == "1"
    assert "Committed as" in cli("done", "1", "--commit").out
    assert git(repo, "show", "--name-only", "--format=") == "COLLAB.md"


def test_a_note_can_be_an_argument_and_a_list_can_grow(path):
    cli("add", "A", "-t", "a,b")
    cli("comment", "1", "Looks good")
    cli("comment", "1", "@claude", "@ann, thank you")
    task = cli("edit", "1", "--add-tags", "c", "--remove-tags", "a", "--json").json
    assert task["tags"] == ["b", "c"]
    assert [(each["by"], each["note"]) for each in task["history"][1:3]] == [
        ("@ann", "Looks good"),
        ("@claude", "@ann, thank you"),
    ]


def test_a_reader_that_leaves_early_gets_no_traceback(ann):
    ann.add("Long", description="word " * 50_000)
    with subprocess.Popen([COLLAB, "show", "1", "--json"], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.stderr.read() == b""


def test_a_pipe_gets_utf8_and_plain_line_ends_whatever_the_system(ann):
    ann.add("Café 日本")
    done = subprocess.run([COLLAB, "list"], capture_output=True, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert done.stdout == "TASK-001 [ready] Café 日本\n".encode()


@pytest.mark.skipif(os.name == "nt", reason="Windows removes no folder in which a process works")
@pytest.mark.parametrize("command", [["list"], ["init"], ["list", "--file", "~no-such-user/COLLAB.md"]])
def test_a_path_that_leads_nowhere_is_explained(tmp_path, monkeypatch, command):
    (gone := tmp_path / "worktree").mkdir()
    monkeypatch.chdir(gone)
    gone.rmdir()
    assert cli(*command, "--json").json["error"]["code"] == "bad-path"


def test_a_worktree_whose_repository_has_moved_grants_nothing(repo, tmp_path, monkeypatch):
    cli("add", "One", "--commit")
    git(repo, "worktree", "add", tmp_path / "linked")
    cli("claim", "1", "@ada")
    monkeypatch.chdir(tmp_path / "linked")
    moved = repo.rename(tmp_path / "moved")
    assert cli("claim", "1", "@bob", "--json").json["error"]["code"] == "broken-worktree"
    git(moved, "worktree", "repair")
    assert cli("claim", "1", "@bob", "--json").json["error"]["code"] == "held"


def test_every_commands_help_begins_as_a_sentence():
    root = build()
    helps = {name: root.get_command(None, name).help for name in root.list_commands(None)}
    assert [name for name, text in helps.items() if not re.match(r"[A-Z][a-z]*\b", text)] == []
