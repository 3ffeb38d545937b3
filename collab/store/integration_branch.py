"""The branch into which `collab run` merges finished work, and a notice when the user's branch lacks some of it."""

from collections.abc import Iterator

from collab.errors import Unavailable
from collab.git.memo import remembered, stamp_of
from collab.store.location import Location

INTEGRATION = "collab/integration"


def unmerged_work(location: Location) -> Iterator[str]:
    """Yield a notice if the checked-out branch lacks work that the integration branch has.

    Git is started only where `collab run` has been used, and only once after each move of either branch.
    """
    checkout = location.checkout
    if checkout is None or not (location.state / "runner").is_dir():
        return
    branch = checkout.branch()
    if branch.startswith("collab/"):
        return

    from collab.git.command import Git
    from collab.git.merged_work import lacks_work

    def ask() -> bool:
        return lacks_work(Git(checkout.root), "HEAD", f"refs/heads/{INTEGRATION}", ignoring=location.relative)

    files = checkout.ref_files(f"refs/heads/{name}" for name in (INTEGRATION, branch) if name)
    try:
        is_behind = remembered(location.state / "unmerged", stamp_of(files), ask)
    except Unavailable:
        return
    if is_behind:
        yield f"{INTEGRATION} holds finished work that your branch lacks. To take it: git merge {INTEGRATION}"
