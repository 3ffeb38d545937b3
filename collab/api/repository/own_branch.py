"""Committing the ledger on its own branch. No index or checkout is touched."""

from collab.api.repository.repository import Commit, Repository
from collab.errors import Damaged, Refused
from collab.git.commits import Commits, Content
from collab.model.diff import diff
from collab.render.changes import commit_message
from collab.store.intake.main_branch import MainBranch
from collab.store.live import LiveLedger
from collab.store.shared.branch import Branch


def commit_on_own_branch(live: LiveLedger, message: str | None = None, pulled: str = "") -> Commit | None:
    """Commit the live ledger on top of the local and the fetched branch. Returns None if nothing has changed.

    `pulled` is a commit that was just fetched, perhaps from a remote that the ledger does not otherwise follow.
    """
    location = live.location
    repository = Repository(location.path)
    main = MainBranch(live, Commits(repository.checkout))
    branch = Branch(repository.checkout, "", location.branch)
    worktree = repository.worktree_on(location.branch)
    if worktree and worktree.exists():
        message = f"{location.branch} is checked out in {worktree}"
        raise Refused("cannot-commit", message, "switch that to another branch")
    tips = [*main.own_branch_tips, pulled] if pulled else main.own_branch_tips
    parents = repository.independent(tips)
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
    repository.run("update-ref", "-m", "collab sync", f"refs/heads/{location.branch}", tip)
    return made
