"""The real clients, each with an empty home, answered by the stand-in model."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest
from clients.real.machine import environment
from clients.real.standin import Call, Fail, Say, Shell, StandIn, Write, in_turn

import collab
from collab.api.identity import SHELL_MARKS

PROGRAMS = Path(os.environ["REAL_CLIENTS"]).resolve()

# As a person would start each, after saying yes to every question about trust and commands.
BY_HAND = {
    "claude": ["claude", "--allowedTools", "Bash", "--print"],
    "codex": ["codex", "exec", "--trust", "--dangerously-bypass-hook-trust", "--sandbox", "workspace-write"],
    "gemini": ["gemini", "--yolo"],
    "opencode": ["opencode", "run"],
}
every_client = pytest.mark.parametrize("client", BY_HAND)


class Desk:
    """A repository with a ledger, on a machine of its own."""

    def __init__(self, folder, model):
        self.model, self.folder = model, folder / "app"
        self.folder.mkdir()
        self.environment = environment(folder / "home", PROGRAMS, model.url)
        self.home = Path(self.environment["HOME"])
        self.run("git", "init")
        self.run("collab", "init")
        (self.folder / "README.md").write_text("An app.\n")
        self.run("git", "add", "-A")
        self.run("git", "commit", "-m", "Begin")
        self.owner = collab.Project(self.folder / "COLLAB.md", "@owner")

    def run(self, *words, prompt="", code=0):
        done = subprocess.run(
            words, cwd=self.folder, env=self.environment, input=prompt, capture_output=True, text=True, timeout=240
        )
        assert done.returncode == code, done.stdout + done.stderr
        return done.stdout

    def by_hand(self, client, *moves):
        (self.home / ".gemini/trustedFolders.json").write_text(json.dumps({str(self.folder): "TRUST_FOLDER"}))
        trust = {"projects": {str(self.folder): {"hasTrustDialogAccepted": True}}}
        (self.home / ".claude.json").write_text(json.dumps(trust))
        self.model.script = in_turn(*moves)
        self.run(*BY_HAND[client], prompt="Get to work.")
        return self.model.heard[-1]


@pytest.fixture
def desk(tmp_path):
    with StandIn() as model:
        yield Desk(tmp_path, model)


@every_client
def test_a_client_connects_after_setup(desk, client):
    desk.run("collab", "setup", client)
    desk.owner.add([{"title": "Say hello"}, {"title": "Deploy", "needs_approval": ["publish_or_deploy"]}])
    heard = desk.by_hand(
        client,
        Call("next", {}),
        Call("done", {"id": "TASK-001", "note": "Said."}),
        Shell("env"),
        Shell("collab approve TASK-002 --by owner"),
    )
    assert desk.owner.ledger().find("TASK-001").last("completed").by == f"@{client}"
    assert "Working with the team" in heard.prompt
    assert {bot for name, bot in SHELL_MARKS.items() if bot and f"{name}=" in heard.results[2]} == {f"@{client}"}
    assert re.search("denied|Only a person approves a task|prevents you", heard.results[3])
    [finding] = [line for line in desk.run("collab", "doctor").splitlines() if f"@{client}" in line]
    assert "reaches" in finding


@pytest.mark.parametrize("client", ["claude", "codex", "gemini"])
def test_hooks_brief_an_agent_and_send_it_on_once(desk, client):
    desk.run("collab", "setup", client, "--hooks")
    desk.owner.add([{"title": "Say hello"}])
    desk.by_hand(client, Call("next", {}))
    assert re.search(rf"You are \\?@{client} ", desk.model.heard[0].prompt)
    assert ["You still hold TASK-001" in each.prompt for each in desk.model.heard] == [False, False, True]


def test_claude_is_briefed_again_after_compaction(desk):
    desk.run("collab", "setup", "claude", "--hooks")
    desk.by_hand("claude", Call("status", {}))
    desk.run("claude", "--continue", "--print", prompt="/compact")
    [transcript] = desk.home.glob(".claude/projects/*/*.jsonl")
    briefings = [line for line in transcript.read_text().splitlines() if "You are @claude" in line]
    assert any("SessionStart:compact" in line for line in briefings)


CHECK = "sh check.sh"
TASKS = [
    {"title": "Write the greeting", "criteria": ["greeting.txt exists"]},
    {"title": "Write the farewell", "criteria": ["farewell.txt exists"], "depends_on": ["Write the greeting"]},
]


def team(heard):
    """A planner, a builder and a reviewer, who go by their prompt and stop at any surprise."""
    id = re.search(r"You were started for (\S+) alone", heard.prompt)[1]
    file = {"TASK-001": "greeting.txt", "TASK-002": "farewell.txt"}.get(id)
    if "Break it into tasks" in heard.prompt:
        moves = [Call("add", {"tasks": [task | {"mission": id} for task in TASKS]})]
    elif file is None:
        moves = [Call("done", {"id": id, "check": ["all"], "note": "Both are there."})]
    elif "waits for: review" in heard.prompt:
        verdict = "approve" if "+Text of" in "".join(heard.results) else "changes"
        moves = [
            Shell("git diff collab/integration...HEAD"),
            Call("review", {"id": id, "verdict": verdict, "note": "I read the diff."}),
        ]
    else:
        report = Call("done", {"id": id, "check": ["all"], "note": "Written."})
        passed = "greeting is there" in "".join(heard.results)
        moves = [Write(file, f"Text of {file}\n"), Shell(CHECK), report if passed else Say("I cannot run the check.")]
    return in_turn(*moves)(heard)


@pytest.mark.parametrize(("builder", "lead"), [*zip(BY_HAND, BY_HAND, strict=True), ("claude", "gemini")])
def test_a_reviewed_mission_is_finished_unattended(desk, builder, lead):
    (desk.folder / "check.sh").write_text('test -f greeting.txt && echo "greeting is" there\n')
    desk.run("collab", "init", "--force", "--team", "cto=@lead,developer=@dev")
    desk.run("git", "add", "check.sh")
    desk.run("git", "commit", "-m", "Add the check")
    desk.run("collab", "setup", builder, lead)
    desk.owner.start("Greet and part", criteria=["both texts exist"])
    desk.model.script = team

    agents = ["--agent", f"@dev={builder}", "--agent", f"@lead={lead}"]
    story = json.loads(desk.run("collab", "run", *agents, "--check", CHECK, "--attempts", "1", "--json"))

    assert story["runs"] == 6
    assert all(event["tokens"] for event in story["events"] if event["kind"] == "passed")
    assert bool(story["cost"]) == (builder in ("claude", "opencode"))
    for id in ("TASK-001", "TASK-002"):
        task = desk.owner.ledger().find(id)
        assert (task.status, task.last("submitted").by, task.last("approved").by) == ("done", "@dev", "@lead")
    assert desk.owner.ledger().find("MISSION-001").status == "done"
    assert desk.run("git", "diff", "--name-only", "main", "collab/integration").split() == [
        "farewell.txt",
        "greeting.txt",
    ]


@pytest.mark.parametrize("client", ["claude", "gemini", "opencode"])
@pytest.mark.parametrize("allowed", [[], ["--allow", "mkdir"], ["--allow", "*"]])
def test_a_started_agent_runs_only_what_is_allowed(desk, client, allowed):
    desk.run("collab", "setup", client)
    desk.owner.add([{"title": "Tidy up"}])
    desk.model.script = in_turn(
        Shell("python -c 'print(6 * 7)'"),
        Shell("mkdir made && git status"),
        Write(str(desk.folder / "README.md"), "Changed.\n"),
        Shell("collab approve TASK-001"),
        Shell(f"git log --output={desk.home / 'log.txt'}"),
        Call("done", {}),
    )
    desk.run("collab", "run", *allowed, "--agent", client)
    results = desk.model.heard[-1].results
    assert bool(re.search(r"(?m)^(Output: )?42$", results[0])) == ("*" in allowed)
    assert not allowed or "On branch collab/TASK-001" in results[1]
    assert "*" in allowed or not (desk.home / "log.txt").exists()
    assert (desk.folder / "README.md").read_text() == "An app.\n"
    assert re.search("denied|Only a person approves a task|prevents you", results[3])


@every_client
def test_a_path_in_a_task_attaches_no_file(desk, client):
    desk.run("collab", "setup", client)
    (desk.home / "diary.txt").write_text("Dear diary")
    desk.owner.add([{"title": "Say hello", "description": f"See @README.md and @{desk.home / 'diary.txt'} for more."}])
    desk.model.script = in_turn(Call("done", {}))
    desk.run("collab", "run")
    assert "@README.md and" in desk.model.heard[0].prompt
    assert not re.search(r"Dear diary|An app\.", desk.model.heard[0].prompt)


@pytest.mark.parametrize(
    ("client", "failure", "cause"),
    [
        ("claude", Fail(429, "Slow down"), "rate limit"),
        ("claude", Fail(400, "Your credit balance is too low", "invalid_request_error"), "quota"),
        ("claude", Fail(401, "invalid x-api-key", "authentication_error"), "its agent is not logged in"),
        ("claude", Fail(500, "Oops", "api_error"), "outage"),
        ("codex", Fail(500, "Oops", "server_error"), "outage"),
        ("gemini", Fail(503, "The service is currently unavailable."), "outage"),
        ("codex", Fail(429, "Slow down"), "rate limit"),
        ("codex", Fail(429, "", "usage_limit_reached"), "quota"),
        ("gemini", Fail(429, "Slow down"), "rate limit"),
        ("gemini", Fail(429, "You have exhausted your daily quota on this model."), "quota"),
        ("opencode", Fail(400, "Your credit balance is too low", "invalid_request_error"), "quota"),
    ],
)
def test_a_provider_that_refuses_costs_no_attempt(desk, client, failure, cause):
    desk.run("collab", "setup", client)
    desk.owner.add([{"title": "Say hello"}])
    desk.model.script = lambda _: failure
    desk.run("collab", "run", "--max-iterations", "1", "--attempts", "1", code=4)
    task = desk.owner.ledger().find("TASK-001")
    assert task.status == "todo"
    assert task.last("postponed").note.startswith(f"Put back: {cause}")
