"""Others' changes count once they are on the main branch, or on the ledger's own. This merges them in."""

from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from pathlib import PurePosixPath

from collab.git.commits import Commits, Content
from collab.git.ignore_lines import IGNORE_FILE, declaration
from collab.merge import Side
from collab.merge.passages import passages
from collab.model.diff import diff
from collab.store.intake.counted import Change, changed_passages
from collab.store.intake.merging import merge_file, take_content
from collab.store.live import LiveLedger
from collab.store.location import ARCHIVE_NAME, LEDGER_NAME

SHARED_EVENT = b"Z @collab shared"

_MOST_TAKEN = 20
_PLACES = ("heads", "remotes/*")


class MainBranch:
    """A shared ledger hears from its remote before it `may_merge_code`.

    A code branch mostly repeats what the remote has already, and only the remote's later version can show that.
    """

    def __init__(self, live: LiveLedger, git: Commits, *, may_merge_code: bool = False) -> None:
        self._may_merge_code = may_merge_code or not live.location.sharing.exists()
        self._live, self._git, self._location = live, git, live.location
        self._strange: dict[str, bool] = {}

    @cached_property
    def tips(self) -> list[str]:
        """Of the main branch: the remote's first, as its IDs are known to more people."""
        name, remote = self._name_and_remote
        return self._tips_of(name, remote)

    @cached_property
    def own_branch_tips(self) -> list[str]:
        return self._tips_of(self._location.branch, self._name_and_remote[1])

    @property
    def keeper(self) -> Side:
        """Main keeps its IDs, but those of a shared ledger never change."""
        return "ours" if self._location.sharing.exists() else "theirs"

    def take_in(self) -> None:
        """Merge whatever is new on the branches that count."""
        live = self._live
        live.state = live.state._replace(main_waits=False)
        name, remote = self._name_and_remote
        for tip in self._latest(self.tips):
            self.take_commit(tip)
        # A shared ledger follows its branch by asking the remote.
        for tip in self._latest(self.own_branch_tips) if self._follows_own_branch() else ():
            self.take_commit(tip, own_branch=True)
        branches = (name, self._location.branch)
        refs = [f"refs/{place}/{each}" for each in branches for place in ("heads", f"remotes/{remote}")]
        live.state = live.state._replace(main=name, refs=refs, unjoined=self._unjoined(remote))

    def take_in_up_to(self, commit: str) -> None:
        """Merge as much of the main branch as this commit contains."""
        if on_main := commit and self._git.fork_point(commit, self.tips):
            self.take_commit(on_main)

    def take_commit(self, commit: str, *, own_branch: bool = False) -> None:
        """Merge what has changed since the last of its ancestors that was taken in."""
        fork = self._git.fork_point(commit, self._taken)
        if fork == commit:
            return
        if not own_branch:
            self._follow_layout(fork, commit)
        names = self._names(own_branch)
        old, new = ([self._git.blob_ids([each], name)[0] for name in names] for each in (fork, commit))
        if new[0] and new != old:
            if not (own_branch or self._may_merge_code):
                self._live.state = self._live.state._replace(main_waits=True)
                return
            base, content = (Content(*map(self._git.blob, ids)) for ids in (old, new))
            earlier = partial(self._earlier_texts, fork, commit, names)
            if not take_content(self._live, base, content, self.keeper, Change(self._git, fork, commit), earlier):
                return  # The commit that repairs it is then merged from the same base.
        self.mark_taken(commit)

    def has_new_setting(self) -> bool:
        """Whether what was just taken in names another main branch."""
        return self._setting != self._live.parse(self._live.file.versions.text).settings.main_branch

    def has_taken(self, commit: str) -> bool:
        return self._git.fork_point(commit, self._taken) == commit

    def mark_taken(self, commit: str) -> None:
        if commit in self._taken:
            return
        taken = [*self._taken, commit]
        if len(taken) > _MOST_TAKEN:
            needed = {*self._git.lines("merge-base", "--independent", *taken), *self.tips}
            taken = [each for each in taken if each in needed][-10 * _MOST_TAKEN :]
        self._taken = taken
        self._live.state = self._live.state._replace(taken=taken)

    def content(self, commit: str, *, own_branch: bool = False) -> Content:
        return Content(*(self._git.file(commit, name) for name in self._names(own_branch)))

    def is_strangers(self, commit: str) -> bool:
        """Whether the commit has changes to the ledger that were not made here, are not on main, and are not live."""
        if commit not in self._strange:
            self._strange[commit] = bool(commit) and self._has_news(commit)
        return self._strange[commit]

    def declares_own_branch(self, commit: str) -> bool:
        name = PurePosixPath(self._location.relative).with_name(IGNORE_FILE)
        return declaration(self._location.path.name) in self._git.file(commit, str(name))

    def _earlier_texts(self, fork: str, commit: str, names: tuple[str, str], side: Side) -> Iterator[bytes]:
        """Ours are the ledger's versions, and the commits that it had taken in. Theirs are the commits since."""
        if side == "theirs":
            yield from self._git.texts_since(fork, commit, *names)
            return
        yield from self._live.file.versions.earlier_texts()
        if fork:
            yield from self._git.texts_since("", fork, *names)

    def _has_news(self, commit: str) -> bool:
        fork = self._git.fork_point(commit, [*self.tips, *self._taken])
        if fork == commit:
            return False
        old, new = self._git.blob_ids([fork, commit], self._location.relative)
        if old == new or not new:
            return False
        file, base, text = self._live.file, self._git.blob(old), self._git.blob(new)
        base, text = map(self._live.redactions.clean, (base, text))
        changed = changed_passages(base, text)
        counted = Change(self._git, fork, commit).counted(file.versions, changed)
        if changed - counted.surely <= passages(file.versions.text):
            return False
        result = merge_file(self._live, file, base, text, counted, "ours")
        return result is None or bool(diff(self._live.parse(file.versions.text), result.merged.ledger))

    def _follow_layout(self, fork: str, commit: str) -> None:
        """Somebody has moved the ledger to its own branch, or back."""
        if (declared := self.declares_own_branch(commit)) != self.declares_own_branch(fork):
            self._live.set_layout(own_branch=declared)

    def _follows_own_branch(self) -> bool:
        return self._live.state.own_branch and not self._location.sharing.exists()

    def _unjoined(self, remote: str) -> str:
        if self._location.sharing.exists():
            return ""
        branch = f"{remote}/{self._location.branch}"
        text = self._live.file.versions.text
        if tip := self._refs.get(f"refs/remotes/{branch}"):
            is_shared = SHARED_EVENT in (text if self._follows_own_branch() else self._git.file(tip, LEDGER_NAME))
        else:  # A shallow or single-branch clone does not fetch that branch.
            fetched = self._git.lines("config", "--get-all", f"remote.{remote}.fetch") if SHARED_EVENT in text else []
            is_shared = bool(fetched) and not any("*" in each for each in fetched)
        return branch if is_shared else ""

    def _names(self, own_branch: bool) -> tuple[str, str]:
        return (LEDGER_NAME, ARCHIVE_NAME) if own_branch else (self._location.relative, self._location.relative_archive)

    def _latest(self, tips: Sequence[str]) -> list[str]:
        """A tip that contains the other has the IDs and the resolved conflicts that people see."""
        new = [tip for tip in tips if tip not in self._live.state.taken]
        independent = self._git.lines("merge-base", "--independent", *new) if len(new) > 1 else new
        return [tip for tip in new if tip in independent]

    def _tips_of(self, branch: str, remote: str) -> list[str]:
        refs = f"refs/remotes/{remote}/{branch}", f"refs/heads/{branch}"
        return list(dict.fromkeys(self._refs[ref] for ref in refs if ref in self._refs))

    @cached_property
    def _taken(self) -> list[str]:
        return self._git.existing(self._live.state.taken)

    @cached_property
    def _listing(self) -> list[list[str]]:
        """Each candidate's name, its commit, the ref that it points to, and its remote."""
        live = self._live
        names = {self._setting, live.state.main, "main", "master", self._location.branch} - {""}
        patterns = ["refs/remotes/*/HEAD", *(f"refs/{place}/{name}" for name in names for place in _PLACES)]
        layout = "--format=%(refname) %(objectname) %(symref) %(upstream:remotename)"
        listing = [line.split(" ") for line in self._git.lines("for-each-ref", layout, *patterns)]
        # The remote's default branch may have any name.
        defaults = {target.split("/", 3)[3] for _, _, target, _ in listing if target.startswith("refs/remotes/")}
        others = {*defaults, *([] if live.state.main else [self._git.checkout.branch()])} - names - {""}
        if others:
            patterns = [f"refs/{place}/{name}" for name in others for place in _PLACES]
            listing += [line.split(" ") for line in self._git.lines("for-each-ref", layout, *patterns)]
        return listing

    @cached_property
    def _refs(self) -> dict[str, str]:
        return {ref: commit for ref, commit, _, _ in self._listing}

    @cached_property
    def _setting(self) -> str:
        return self._live.parse(self._live.file.versions.text).settings.main_branch

    @cached_property
    def _name_and_remote(self) -> tuple[str, str]:
        """Without a setting: the remote's default branch, else main or master, else the first that was seen."""
        remotes = sorted({ref.split("/")[2] for ref in self._refs if ref.startswith("refs/remotes/")})
        remote = "origin" if "origin" in remotes or not remotes else remotes[0]
        targets = {ref: target for ref, _, target, _ in self._listing}
        default = targets.get(f"refs/remotes/{remote}/HEAD", "").removeprefix(f"refs/remotes/{remote}/")
        usual = next((name for name in ("main", "master") if self._tips_of(name, remote)), "")
        name = self._setting or default or usual or self._live.state.main or self._git.checkout.branch()
        upstream = next((each for ref, _, _, each in self._listing if ref == f"refs/heads/{name}"), "")
        return name, upstream if upstream not in ("", ".") else remote
