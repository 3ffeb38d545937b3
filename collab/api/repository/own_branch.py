"""Committing the ledger on its own branch, and exchanging that with a remote. No index or checkout is touched."""

from collab.api.repository.repository import Commit, Repository
from collab.errors import Damaged, Refused
from collab.git.commits import Commits, Content
from collab.model.diff import diff
from collab.render.changes import commit_message
from collab.store.intake.main_branch import MainBranch
from collab.store.live import LiveLedger
from collab.store.shared.branch import Branch


def commit_on_own_branch(live: LiveLedger, message: str | None = None, pulled: str = "") -> Commit | None:
    """Commit the live ledger after the local and the fetched branch, which it contains. None if it is the same.

    `pulled` is a commit that was just fetched. It may be from a remote that the ledger does not otherwise follow.
    """
    location, git = live.location, Commits(Repository(live.location.path).checkout)
    main, branch = MainBranch(live, git), Branch(git.checkout, "", location.branch)
    if holder := next((each for each in git.checkout.worktrees() if each.branch() == location.branch), None):
        raise Refused(
            "cannot-commit", f"{location.branch} is checked out in {holder.root}", "switch that to another branch"
        )
    tips = [*main.own_branch_tips, pulled] if pulled else main.own_branch_tips
    parents = _independent(git, list(dict.fromkeys(tips)))
    for parent in parents:
        main.take_commit(parent, own_branch=True)
        if not main.has_taken(parent):
            hint = "fix it on that branch; `collab validate` there names the line"
            raise Damaged("branch-damaged", f"the ledger on {location.branch} is damaged at {parent[:12]}", hint)

    content, before = live.content(), branch.content(parents[0]) if parents else Content(b"")
    made = None
    if len(parents) == 1 and content == before:
        tip = parents[0]
    else:
        earlier = live.parse(live.redactions.clean(before.ledger))
        text = (message or "").strip() or commit_message(diff(earlier, live.parse(content.ledger)))
        tip = branch.commit(content, parents, text)
        main.mark_taken(tip)
        made = Commit(tip[:7], text.partition("\n")[0])
    Repository(location.path).run("update-ref", "-m", "collab sync", f"refs/heads/{location.branch}", tip)
    return made


def fetch_own_branch(repository: Repository, remote: str, branch: str) -> str:
    """Returns the remote's commit, or nothing if it lacks the branch. Also in a clone that fetches a single branch."""
    done = repository.attempt("fetch", "--quiet", remote, f"+refs/heads/{branch}:refs/remotes/{remote}/{branch}")
    if done.returncode and repository.attempt("ls-remote", "--exit-code", remote, branch).returncode != 2:
        raise done.failure("nothing was changed; fix that and pull again")
    return "" if done.returncode else repository.resolve(f"refs/remotes/{remote}/{branch}")


def _independent(git: Commits, tips: list[str]) -> list[str]:
    needed = git.lines("merge-base", "--independent", *tips) if len(tips) > 1 else tips
    return [tip for tip in tips if tip in needed]
