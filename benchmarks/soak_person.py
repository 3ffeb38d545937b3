"""The person in the soak, who edits the file and uses git while the agents work, and kills their processes."""

import subprocess
import time
from collections import Counter
from contextlib import nullcontext, suppress

from soak_record import Call
from timing import COLLAB

import collab

OWNER = "@owner"
_PROSE = "# Soak\n"


def run(folder, *command, check=True):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if check and done.returncode:
        raise RuntimeError(f"{command} failed: {done.stdout}{done.stderr}")
    return done.returncode == 0


def set_up(folder, names, own_branch):
    """A repository with three more worktrees, and another clone. Returns the four checkouts, the main one first."""
    main = folder / "main"
    run(folder, "git", "init", "--initial-branch=main", "main")
    run(main, COLLAB, "init", "--name=Soak", *["--own-branch"] * own_branch)
    project = collab.Project(main / "COLLAB.md", OWNER)
    for number, name in enumerate(names):
        project.register(name, roles=["developer", "cto"] if number % 2 else ["developer"])
    run(main, "git", "add", "--all")
    run(main, "git", "commit", "--message=Start")
    run(main, COLLAB, "sync")
    worktrees = [folder / f"tree{number}" for number in (1, 2, 3)]
    for each in worktrees:
        run(main, "git", "worktree", "add", each)
    run(folder, "git", "clone", "main", "other")
    run(folder / "other", "git", "switch", "--create", "side")
    run(folder / "other", COLLAB, "setup", "git")
    run(main, "git", "remote", "add", "other", folder / "other")
    return [main, *worktrees]


class Person:
    """Does one thing at a time, so the only saves that cross are a person's and an agent's."""

    def __init__(self, main, record, mortals, dice, own_branch):
        self.main, self.other, self.path = main, main.with_name("other"), main / "COLLAB.md"
        self.record, self.mortals, self.dice, self.own_branch = record, mortals, dice, own_branch
        self.project = collab.Project(self.path, OWNER)
        self.counts, self.diary = Counter(), []
        self._typed = False
        """Whether there are hand edits that no call has seen and git does not have. A reset would discard them."""
        self._has_diverged = False
        self._approved, self._unmerged = set(), []

    def run(self, until):
        weights = {self.kill: 3, self.kill_writer: 3, self.hand_edit: 4, self.stale_save: 4, self.archive: 0.5}
        weights |= {self.reset: 2, self.merge: 2, self.switch: 2, self.stash: 2, self.sync: 1}
        while not until():
            self._wait_for(15, until)
            self._approve_one()
            self._do(self.dice.choices(list(weights), list(weights.values()))[0], until)

    def _do(self, act, until):
        began = time.monotonic()
        self.counts[act.__name__ if act(until) else f"{act.__name__} (refused)"] += 1
        self.diary.append((began, time.monotonic(), act.__name__))

    def kill(self, _):
        self.dice.choice(self.mortals).kill()
        return True

    def kill_writer(self, until):
        """Kill the holder of the lock as soon as it has touched the journal."""
        location = self.project.location
        holder, goal = location.write_lock().with_suffix(".pid"), len(self.record.calls) + 40
        size = location.journal.stat().st_size
        while len(self.record.calls) < goal and not until():
            before, size = size, location.journal.stat().st_size
            for each in self.mortals:
                if size != before and (process := each.process) and process.pid == int(holder.read_text()):
                    process.kill()
                    return True
            time.sleep(0.001)
        return False

    def hand_edit(self, _):
        return self._save(self._open())

    def stale_save(self, until):
        text = self._open()
        for _ in range(self.dice.choice([1, 1, 2])):
            self._wait_for(self.dice.choice([3, 10, 40]), until)
            text = self._save(text)
        return True

    def reset(self, until):
        self._keep_edits()
        self._wait_for(self.dice.choice([3, 30]), until)
        return self._git("reset", "--hard", check=False) and self._git("clean", "--force", "-x")

    def switch(self, until):
        """The agents go on while a branch is checked out that lacks their latest writes. Later it is merged."""
        self._keep_edits()
        self._git("branch", "--force", "older")
        self._wait_for(self.dice.choice([10, 60]), until)
        self._has_diverged = not self.own_branch
        self._leave("switch", "--force", "older", commit=True)
        self._work_elsewhere(until)
        if self.dice.random() < 0.5:
            self._leave("switch", "--force", "main", commit=True)
            self._work_elsewhere(until)
            self._merge_branch("older", until)
        else:
            self._merge_branch("main", until)
            self._git("switch", "--force-create", "main")
        self._has_diverged = False
        return True

    def stash(self, until):
        self._keep_edits()
        self._wait_for(self.dice.choice([10, 60]), until)
        self._has_diverged = not self.own_branch
        self._leave("stash", commit=False)
        self._work_elsewhere(until)
        if self._git("rev-parse", "--verify", "refs/stash", check=False):
            self._with_clean_tree("stash", self.dice.choice(["pop", "pop", "drop"]))
        self._has_diverged = False
        return True

    def merge(self, _):
        """Work from another clone, with an ID that has been taken here too."""
        elsewhere = collab.Project(self.other / "COLLAB.md", "@remote")
        if self.own_branch:
            # The remote's task keeps the ID. The one that loses it is the person's, so no worker is misled.
            with self.record.lull():
                self.sync(None)
                word = self.record.new_word()
                self.project.add(word, status="backlog")
                self._note("type", None, word, time.monotonic())
            run(self.other, COLLAB, "sync", "--pull")
        else:
            run(self.other, "git", "pull", "--no-rebase", "--no-edit", "origin", "main")
        ids = [id for id in self.record.open_tasks() if id in elsewhere.ledger().records]
        for id in [None, *self.dice.sample(ids, min(len(ids), 3))]:
            word = self.record.new_word()
            elsewhere.comment(id, word) if id else elsewhere.add(word, status="backlog")
            self._unmerged.append((id, word))
        run(self.other, COLLAB, "sync")
        if not self._collab("sync", "--pull", "--remote=other", *["--branch=side"] * (not self.own_branch)):
            return False
        while self._unmerged:
            self._note("merge", *self._unmerged.pop(), time.monotonic())
        return True

    def sync(self, _):
        return self._collab("sync")

    def archive(self, _):
        return self._collab("archive")

    def settle(self):
        """Merge what a refused pull has left in the other clone."""
        if self._unmerged and not self.merge(None):
            raise RuntimeError("the other clone cannot be merged, though nobody is writing")

    def check_files(self):
        """After the last write, the files are the live ledger and its archive."""
        ledger = self.project.ledger()
        for path, live in ((self.path, ledger), (self.project.location.archive, ledger.archive())):
            if live is not None and not (path.exists() and path.read_bytes() == live.to_bytes()):
                self._complain(f"{path.name} is not the live one")

    def _approve_one(self):
        for id, task in self.record.open_tasks().items():
            if "needs_approval" in task and id not in self._approved:
                began = time.monotonic()
                with suppress(collab.CollabError):
                    self.project.approve(id)
                    self._approved.add(id)
                    self._note("approve", id, None, began)
                return

    def _leave(self, *command, commit):
        """Among writes; or in a lull, when a read must leave the file as git made it, unless a write waits."""
        calm = self.dice.random() < 0.5
        with self.record.lull() if calm else nullcontext():
            is_waiting = any("which wait" in each for each in self.project.status().notices)
            self._write_code()
            if commit:
                self._commit()
            self._git(*command, check=calm or commit)
            made = self.path.read_bytes() if calm else None
            self.project.status()
            if calm and not is_waiting and self.path.read_bytes() != made:
                self._complain(f"the file was changed after git {command}")

    def _work_elsewhere(self, until):
        self._wait_for(self.dice.choice([5, 40]), until)
        self._do(self.dice.choice([self.kill, self.hand_edit, self.stale_save, self.reset]), until)
        self._wait_for(self.dice.choice([0, 20]), until)
        self._keep_edits()

    def _merge_branch(self, branch, until):
        """Sometimes the merge stays unfinished while the agents work, and sometimes it is then begun again."""
        stops = self.dice.random() < 0.5
        self._with_clean_tree("merge", "--no-edit", *["--no-commit", "--no-ff"] * stops, branch)
        if not self._git("rev-parse", "--verify", "MERGE_HEAD", check=False):
            return
        self._wait_for(20, until)
        if not self.own_branch:
            self._collab("sync", refusal="cannot-commit")
        if self.dice.random() < 0.5:
            self._git("commit", "--no-edit")
        else:
            self._git("merge", "--abort")
            self._with_clean_tree("merge", "--no-edit", branch)

    def _with_clean_tree(self, *command):
        """Git refuses while a tracked file has changes, so among the agents' writes it may take a lull."""
        self._commit()
        if not self._git(*command, check=self.own_branch):
            with self.record.lull():
                self._commit()
                self._git(*command)

    def _git(self, *words, check=True):
        began = time.monotonic()
        done = run(self.main, "git", *words, check=check)
        self.diary.append((began, time.monotonic(), f"git {' '.join(words)}{'' if done else ' (refused)'}"))
        return done

    def _collab(self, *words, refusal=None):
        """Whether the command has ended as it must: with that `refusal`, or with none."""
        began = time.monotonic()
        done = subprocess.run([COLLAB, *words], cwd=self.main, capture_output=True, text=True)
        self.diary.append((began, time.monotonic(), f"collab {' '.join(words)}"))
        is_right = f"error[{refusal}]" in done.stderr if refusal else not done.returncode
        if not is_right:
            self._complain(f"collab {' '.join(words)} answered: {done.stdout}{done.stderr}")
        return is_right

    def _complain(self, what):
        self.record.complaints.append(f"at {time.monotonic():.3f}, {what}")

    def _write_code(self):
        """So that git has something to stash or commit in either layout."""
        if self.own_branch:
            (self.main / f"{self.record.new_word()}.txt").touch()
            self._git("add", "--all")

    def _keep_edits(self):
        """A hand edit stays once it is committed, or once any call has seen it."""
        if self._typed and not self.own_branch and self.dice.random() < 0.5:
            self._commit()
        if self._typed:
            self.project.status()
            self._typed = False

    def _commit(self):
        if self._git("commit", "--all", "--allow-empty", "--message=Edits", check=False) and not self.own_branch:
            self._typed = False

    def _open(self):
        if not self.path.exists():  # `git clean` has removed it, and any call brings it back.
            self.project.status()
        return self.path.read_bytes().decode()

    def _save(self, text):
        """Type prose, a task or a field, and save in place or by renaming, as editors do."""
        word, began = self.record.new_word(), time.monotonic()
        id = self.record.some_open_task(self.dice)
        places = [("## Tasks\n", f"\n- [ ] {word}\n", None)]
        places += [] if self._has_diverged else [(_PROSE, f"\n{word}\n", None)]  # Two sides' prose would conflict.
        places += (
            [(f"### {id} · {self.record.tasks[id]['title']}\n\n", f"- note {word[1:]}: {word}\n", id)] if id else []
        )
        after, typed, id = self.dice.choice([place for place in places if place[0] in text])
        text = text.replace(after, after + typed, 1)
        target = self.dice.choice([self.path, self.path.with_name("buffer~")])
        target.write_bytes(text.encode())
        if target != self.path:
            target.replace(self.path)
        self._typed = True
        self._note("type", id, word, began)
        return text

    def _note(self, verb, id, word, began):
        self.record.note(Call(OWNER, "Person", verb, id, word, {}, began, time.monotonic(), "ok"))

    def _wait_for(self, calls, until):
        goal = len(self.record.calls) + calls
        while len(self.record.calls) < goal and not until():
            time.sleep(0.01)
