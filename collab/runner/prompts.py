"""What a started agent is told. It reaches the agent on standard input, never as an argument."""

from collections.abc import Sequence

from collab.model.phrases import listed
from collab.render.outcomes import outcome_text
from collab.render.plain import one_line
from collab.rules.context import Outcome
from collab.store.integration_branch import INTEGRATION

MAX_WORK_CHARACTERS = 24_000
BEGIN_AGAIN = (
    "This worktree holds no earlier work on the task, which may have been done in another clone. "
    "Do the whole task, and not only what the notes ask for."
)

_COMMANDS = {
    "build": 'collab done {id} --check all -n "SUMMARY"',
    "review": 'collab review {id} --approve (or --changes -n "WHAT MUST CHANGE")',
    "test": 'collab review {id} --approve (or --changes -n "WHAT FAILED")',
    "answer": 'collab answer {id} "ANSWER"',
    "plan": 'collab add "TITLE" --{kind} {id}',
    "check": "collab done {id} --check all",
}


def briefing(agent: str, guidance: str, taken: Outcome, *, has_tools: bool) -> str:
    """The main part of the prompt: who the agent is, its work, and how to report."""
    record = taken.record
    assert record
    lines = [
        f"You are {agent}, on a team that works from a Collab ledger. {guidance}".strip(),
        "",
        outcome_text(taken, MAX_WORK_CHARACTERS).strip(),
        "",
        f"You were started for {record.id} alone, and already hold it. Nobody reads what you print: only what "
        "you record in the ledger counts. If you cannot go on, `ask` a blocking question, or `release` the work "
        "with a note for the next run. Never edit the ledger's file. When you have reported, stop.",
    ]
    if not has_tools:
        command = _COMMANDS[taken.work].format(id=record.id, kind=record.kind)
        lines.append(f"Each tool is also a command, such as: {command}")
    return "\n".join(lines)


def permissions(allowed: Sequence[str]) -> str:
    """Say which shell commands are allowed, so that the agent wastes no turns finding out."""
    commands = ", ".join(f"`{command}`" for command in ("git status", "git diff", "git log", *allowed))
    return f"Shell commands are refused unless they begin with {commands}."


def describe_worktree(
    work: str, branch: str, changed: Sequence[str], conflicts: Sequence[str], check: str | None
) -> str:
    """Describe the worktree: its branch, what the branch changes, and any conflicts to resolve."""
    lines = [f"This folder is a git worktree on the branch {branch}. Stay in it, and do not push."]
    if changed:
        lines.append(f"The branch changes {_files(changed)}. `git diff {INTEGRATION}...HEAD` shows how.")
    if work != "build":
        return "\n".join(lines if work == "test" else [*lines, "Change no files."])
    lines.append("You need not commit: what you leave here is committed for you.")
    if check:
        lines.append(f"Your work is merged only if this passes afterwards: {check}")
    if conflicts:
        lines.append(
            f"First resolve the conflicts with {INTEGRATION} in {_files(conflicts)}. "
            "Edit those files so that they keep what both sides need, with no markers left."
        )
    return "\n".join(lines)


def _files(paths: Sequence[str]) -> str:
    return listed([one_line(path, 200) for path in paths], 40)
