"""Finding the main branch and the ledger's own branch, and merging their new commits into the live ledger.

Other people's changes count once they are on one of these two.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, partial
from pathlib import PurePosixPath
from typing import NamedTuple

from collab.errors import Damaged
from collab.format import skim
from collab.git.commits import Commits, Content
from collab.git.ignore_lines import IGNORE_FILE, declaration
from collab.merge import Side, merge
from collab.merge.passages import passage_checksums
from collab.model.diff import diff
from collab.store.intake.commit_merging import merge_file, take_content
from collab.store.intake.repeated_changes import CommitRange, changed_passages
from collab.store.live import LiveLedger
from collab.store.location import ARCHIVE_NAME, LEDGER_NAME

_PRUNE_TAKEN_ABOVE = 20
"""When more commits than this are marked as taken in, those that are ancestors of others are dropped."""
_MAX_TAKEN = 200
_MAX_MERGES = 20
"""How many of the latest merges in one intake are searched for branches of our own."""


class _Ref(NamedTuple):
    name: str
    commit: str
    target: str
    """For a symbolic ref, the ref that it points to."""
    upstream_remote: str


class MainBranch:
    """The main branch and the ledger's own branch, during one call.

    A shared ledger takes in the commits of a code branch only with `may_merge_code`, which is passed after a fetch.
    Those commits mostly repeat changes that the remote already has, which can only be seen after fetching it.
    """

    def __init__(self, live: LiveLedger, git: Commits, *, may_merge_code: bool = False) -> None:
        self._may_merge_code = may_merge_code or not live.location.sharing.exists()
        self._live, self._git, self._location = live, git, live.location
        self._is_strangers_cache: dict[str, bool] = {}

    @cached_property
    def tips(self) -> list[str]:
        """The last commits of the main branch. The remote's comes first, because more people know its IDs."""
        return self._tips_of(self._name, self._remote)

    @cached_property
    def own_branch_tips(self) -> list[str]:
        """The last commits of the ledger's own branch: the remote's, then the local one."""
        return self._tips_of(self._location.branch, self._remote)

    @property
    def side_that_keeps_ids(self) -> Side:
        """When two records have one ID, main's keeps it. But the IDs of a shared ledger never change."""
        return "ours" if self._location.sharing.exists() else "theirs"

    def take_new_commits(self) -> None:
        """Merge whatever is new on the two branches, and record which refs to watch from now on."""
        live = self._live
        live.state = live.state._replace(main_awaits_fetch=False)
        name, remote = self._name, self._remote
        for tip in self._new_tips(self.tips):
            self.take_commit(tip)
        if self._follows_own_branch():
            for tip in self._new_tips(self.own_branch_tips):
                self.take_commit(tip, own_branch=True)
        live.state = live.state._replace(
            main_branch=name,
            main_refs=_ref_names(name, remote),
            own_branch_refs=_ref_names(self._location.branch, remote),
            unjoined_branch=self._unjoined_branch(remote),
        )

    def take_in_up_to(self, commit: str) -> None:
        """Merge as much of the main branch as this commit contains."""
        if commit and (last_on_main := self._git.fork_point(commit, self.tips)):
            self.take_commit(last_on_main)

    def take_commit(self, commit: str, *, own_branch: bool = False) -> None:
        """Merge what a commit has changed since the last of its ancestors that was taken in."""
        fork, *other_forks = self._git.fork_points(commit, self._taken) or [""]
        if fork == commit:
            return
        if not own_branch:
            self._follow_layout(fork, commit)
        paths = self._paths(own_branch)
        old_blobs, new_blobs = self._blob_ids(fork, paths), self._blob_ids(commit, paths)
        has_ledger = bool(new_blobs[0])
        if has_ledger and new_blobs != old_blobs:
            if not (own_branch or self._may_merge_code):
                self._live.state = self._live.state._replace(main_awaits_fetch=True)
                return
            base = Content(*map(self._git.blob, old_blobs))
            for other in other_forks or self._own_branches_merged(fork, commit):
                base = self._with_other_fork(base, fork, other, own_branch=own_branch)
            content = Content(*map(self._git.blob, new_blobs))
            commits = CommitRange(self._git, fork, commit)
            earlier = partial(self._earlier_texts, fork, commit, paths)
            if not take_content(self._live, base, content, self.side_that_keeps_ids, commits, earlier):
                return  # The commit is damaged. The one that fixes it is then merged from the same base.
        self.mark_taken(commit)

    def has_setting_changed(self) -> bool:
        """Whether what was just taken in has changed the setting that names the main branch."""
        return self._setting != self._read_setting()

    def has_taken(self, commit: str) -> bool:
        return self._git.fork_point(commit, self._taken) == commit

    def mark_taken(self, commit: str) -> None:
        """Record that the commit and all its ancestors have been taken in."""
        if commit in self._taken:
            return
        taken = [*self._taken, commit]
        if len(taken) > _PRUNE_TAKEN_ABOVE:
            needed = {*self._git.lines("merge-base", "--independent", *taken), *self.tips}
            taken = [each for each in taken if each in needed][-_MAX_TAKEN:]
        self._taken = taken
        self._live.state = self._live.state._replace(taken_commits=taken)

    def content(self, commit: str, *, own_branch: bool = False) -> Content:
        """The ledger and the archive in a commit."""
        return Content(*(self._git.file(commit, path) for path in self._paths(own_branch)))

    def is_strangers(self, commit: str) -> bool:
        """Whether the commit has changes to the ledger that were not made here, are not on main, and are not live."""
        if commit not in self._is_strangers_cache:
            self._is_strangers_cache[commit] = bool(commit) and self._would_change_ledger(commit)
        return self._is_strangers_cache[commit]

    def declares_own_branch(self, commit: str) -> bool:
        """Whether the commit's `.gitignore` says that the ledger lives on its own branch."""
        ignore_file = PurePosixPath(self._location.relative).with_name(IGNORE_FILE)
        return declaration(self._location.path.name) in self._git.file(commit, str(ignore_file))

    def _own_branches_merged(self, fork: str, commit: str) -> Iterator[str]:
        """The branches merged since the fork whose every change to the ledger was committed here, and has counted."""
        git, path = self._git, self._location.relative
        if not fork:
            return
        for line in git.lines("rev-list", "--merges", "--parents", f"-n{_MAX_MERGES}", f"{fork}..{commit}"):
            for tip in line.split()[2:]:
                start = git.fork_point(tip, [fork])
                changed = changed_passages(git.file(start, path), git.file(tip, path))
                # Another commit may have swept in the same passage since, so look at every commit of the branch.
                own = {*git.lines("rev-list", f"{start}..{tip}" if start else tip)}
                counted = {
                    passage for each in self._live.file.versions.all if each.commit in own for passage in each.passages
                }
                if changed and changed <= counted:
                    yield tip

    def _with_other_fork(self, base: Content, fork: str, other_fork: str, *, own_branch: bool) -> Content:
        """A merge of two commits that have both been taken in is new only where it differs from their plain merge."""
        ancestor = self._git.fork_point(fork, [other_fork])
        old, other = (self.content(commit, own_branch=own_branch) for commit in (ancestor, other_fork))
        if other.archive != old.archive or other.ledger == old.ledger or not (old.ledger and base.ledger):
            return base
        try:
            merged = merge(*(self._live.parse(each.ledger) for each in (old, base, other)))
        except Damaged:
            return base
        # Git's merge may have decided these differently, and the difference would look like an edit.
        if merged.clashes or merged.renumbered or merged.conflicts:
            return base
        return base._replace(ledger=merged.ledger.to_bytes())

    def _earlier_texts(self, fork: str, commit: str, paths: tuple[str, str], side: Side) -> Iterator[bytes]:
        """The texts that one side of a merge has had before, in which the merge can recognise a squashed change."""
        if side == "theirs":
            yield from self._git.texts_since(fork, commit, *paths)
            return
        yield from self._live.file.versions.earlier_texts()
        if fork:
            yield from self._git.texts_since("", fork, *paths)

    def _would_change_ledger(self, commit: str) -> bool:
        """Whether merging the part of the commit that is neither on main nor taken in would change the ledger."""
        live, git = self._live, self._git
        fork = git.fork_point(commit, [*self.tips, *self._taken])
        if fork == commit:
            return False
        old, new = git.blob_ids([fork, commit], self._location.relative)
        if old == new or not new:
            return False
        base, text = live.redactions.clean(git.blob(old)), live.redactions.clean(git.blob(new))
        versions = live.file.versions
        changed = changed_passages(base, text)
        already_merged = CommitRange(git, fork, commit).already_merged(versions, changed)
        if changed - already_merged.surely <= passage_checksums(versions.text):
            return False
        result = merge_file(live, live.file, base, text, already_merged, "ours")
        return result is None or bool(diff(live.parse(versions.text), result.merged.ledger))

    def _follow_layout(self, fork: str, commit: str) -> None:
        """If somebody has moved the ledger to its own branch since the fork, or back, do the same here."""
        own_branch = self.declares_own_branch(commit)
        if own_branch != self.declares_own_branch(fork):
            self._live.set_layout(own_branch=own_branch)

    def _follows_own_branch(self) -> bool:
        """Whether the own branch is read from this clone's refs. A shared ledger asks the remote instead."""
        return self._live.state.own_branch and not self._location.sharing.exists()

    def _unjoined_branch(self, remote: str) -> str:
        """The branch through which the team shares the ledger, if there is one and this clone does not share."""
        if self._location.sharing.exists():
            return ""
        branch = f"{remote}/{self._location.branch}"
        text = self._live.file.versions.text
        if ref := self._refs.get(f"refs/remotes/{branch}"):
            on_branch = text if self._follows_own_branch() else self._git.file(ref.commit, LEDGER_NAME)
            is_shared = skim.says_it_is_shared(on_branch)
        else:
            is_shared = skim.says_it_is_shared(text) and self._fetches_only_some_branches(remote)
        return branch if is_shared else ""

    def _fetches_only_some_branches(self, remote: str) -> bool:
        """Whether this is a shallow or single-branch clone, which does not see the ledger's branch."""
        refspecs = self._git.lines("config", "--get-all", f"remote.{remote}.fetch")
        return bool(refspecs) and not any("*" in each for each in refspecs)

    def _paths(self, own_branch: bool) -> tuple[str, str]:
        """The paths of the ledger and the archive in a commit."""
        if own_branch:
            return LEDGER_NAME, ARCHIVE_NAME
        return self._location.relative, self._location.relative_archive

    def _blob_ids(self, commit: str, paths: Sequence[str]) -> list[str]:
        return [self._git.blob_ids([commit], path)[0] for path in paths]

    def _new_tips(self, tips: Sequence[str]) -> list[str]:
        """The tips to take in. One that another contains is left out: the later has the IDs that people see."""
        new = [tip for tip in tips if tip not in self._live.state.taken_commits]
        if len(new) < 2:
            return new
        independent = self._git.lines("merge-base", "--independent", *new)
        return [tip for tip in new if tip in independent]

    def _tips_of(self, branch: str, remote: str) -> list[str]:
        commits = (self._refs[name].commit for name in _ref_names(branch, remote) if name in self._refs)
        return list(dict.fromkeys(commits))

    @cached_property
    def _taken(self) -> list[str]:
        return self._git.existing(self._live.state.taken_commits)

    @cached_property
    def _refs(self) -> dict[str, _Ref]:
        """By name, the refs of the ledger's own branch and of every branch that may be the main one."""
        known_main = self._live.state.main_branch
        branches = {self._setting, known_main, "main", "master", self._location.branch} - {""}
        refs = self._list_refs(branches, "refs/remotes/*/HEAD")
        # The remote's default branch may have any name, and so may the first branch of a repository.
        others = {ref.target.split("/", 3)[3] for ref in refs if ref.target.startswith("refs/remotes/")}
        if not known_main:
            others.add(self._git.checkout.branch())
        if others := others - branches - {""}:
            refs += self._list_refs(others)
        return {ref.name: ref for ref in refs}

    def _list_refs(self, branches: Iterable[str], *other_patterns: str) -> list[_Ref]:
        patterns = [pattern for branch in branches for pattern in _ref_names(branch, remote="*")]
        fields = "--format=%(refname) %(objectname) %(symref) %(upstream:remotename)"
        return [_Ref(*line.split(" ")) for line in self._git.lines("for-each-ref", fields, *other_patterns, *patterns)]

    @cached_property
    def _setting(self) -> str:
        """The setting `main branch` as it was when the branch was chosen."""
        return self._read_setting()

    def _read_setting(self) -> str:
        return self._live.parse(self._live.file.versions.text).settings.main_branch

    @cached_property
    def _name(self) -> str:
        """The main branch: the setting, else the remote's default, else main or master, else the first ever seen."""
        remote = self._default_remote
        remote_head = self._refs.get(f"refs/remotes/{remote}/HEAD")
        default = remote_head.target.removeprefix(f"refs/remotes/{remote}/") if remote_head else ""
        usual = next((name for name in ("main", "master") if self._tips_of(name, remote)), "")
        return self._setting or default or usual or self._live.state.main_branch or self._git.checkout.branch()

    @cached_property
    def _remote(self) -> str:
        """The remote that the main branch tracks, else the default one."""
        local = self._refs.get(f"refs/heads/{self._name}")
        if local and local.upstream_remote not in ("", "."):
            return local.upstream_remote
        return self._default_remote

    @property
    def _default_remote(self) -> str:
        remotes = {name.split("/")[2] for name in self._refs if name.startswith("refs/remotes/")}
        return "origin" if "origin" in remotes or not remotes else min(remotes)


def _ref_names(branch: str, remote: str) -> list[str]:
    return [f"refs/remotes/{remote}/{branch}", f"refs/heads/{branch}"]
