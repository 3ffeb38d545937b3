"""Random sequences of writes, saves and git commands, with teammates and strangers, against a simple oracle.

Every change brings a word of its own, and the oracle knows only which words the ledger must hold and must not.
MODEL_SEEDS=2000 runs more sequences.
"""

import os
import random
import re
import shutil
from collections import Counter
from contextlib import suppress

import pytest

import collab
from collab.store.journal import storage

from support import Clock, git

STEPS = 30
GATE = "- needs approval: spend_money\n"


class Oracle:
    def __init__(self):
        self.present, self.absent = set(), set()
        self.typed = set()
        """The words that came or went without a history line."""
        self.unseen = {}
        """Whether each word of a save is to be present, until a call or a commit takes the save in."""
        self.holders, self.gated = {}, set()

    def expect(self, word, present):
        self.forget(word)
        (self.present if present else self.absent).add(word)

    def forget(self, word):
        """Either result is right."""
        self.present.discard(word)
        self.absent.discard(word)

    def see_saves(self):
        for word, present in self.unseen.items():
            self.expect(word, present)
        self.unseen = {}

    def lose_sight_of_saves(self):
        """Git may discard them, keep them, or bring them back later."""
        for word in self.unseen:
            self.forget(word)
        self.unseen = {}

    def check(self, ledger):
        text = ledger.to_bytes().decode()
        counts = Counter(words_in(text))
        quoted = Counter(words_in(" ".join(re.findall("@collab overruled text: .*", text))))
        assert {word: counts[word] for word in self.present if counts[word] - quoted[word] != 1} == {}
        assert {word for word in self.absent if counts[word]} == set()
        assert not ledger.duplicates
        tasks = {task.uid: task for task in ledger.records.values()}
        assert {mark: tasks[mark].holder for mark in self.holders} == self.holders
        assert [mark for mark in self.gated if not tasks[mark].needs_approval or tasks[mark].approved_by] == []


def words_in(text):
    return re.findall(r"word[0-9]+x", text)


def history_of(text):
    return sorted(re.findall(r"(?m)^- (\S+Z) @\S+ (\w+)", text))


class Story:
    def __init__(self, folder, seed, own_branch):
        self.folder, self.repo, self.own_branch = folder, folder / "mine", own_branch
        self.path, self.dice, self.clock, self.oracle = self.repo / "COLLAB.md", random.Random(seed), Clock(), Oracle()
        self.told, self.words = [], 0
        self.on_the_hub, self.strangers_words = {}, set()
        self.ever_shown, self.their_texts = [], set()
        self.is_file_free = True
        """False once a write may be waiting for the file, which the next read then brings up to date."""

        git(folder, "init", "--bare", "hub.git")
        git(folder, "clone", "hub.git", "mine")
        owner = collab.init(self.path, name="Model", own_branch=own_branch)
        owner = collab.Project(self.path, "@ann", clock=self.clock)
        owner.add([{"title": "One"}, {"title": "Two"}, {"title": "Three"}])
        self.deployment = owner.add("Deploy", needs_approval="publish_or_deploy").record.uid
        self.oracle.gated.add(self.deployment)
        self.git("add", "-A")
        self.git("commit", "-m", "Start")
        self.git("push", "-u", "origin", "main")
        if own_branch:
            owner.sync(push=True)
        git(folder, "clone", "hub.git", "theirs")
        self.git("branch", "side")
        self.server = collab.Project(self.path, "@claude", clock=self.clock)
        self.reload()

    def git(self, *arguments):
        return git(self.repo, *arguments, check=False)

    def word(self):
        self.words += 1
        return f"word{self.words}x"

    def project(self, name):
        """A server that remembers, or a command that starts anew."""
        is_server = self.dice.random() < 0.5
        return self.server.acting_as(name) if is_server else collab.Project(self.path, name, clock=self.clock)

    def file(self):
        return self.path.read_text("utf-8") if self.path.exists() else ""

    def branch(self):
        return (self.repo / ".git/HEAD").read_text().strip().rpartition("/")[2]

    # Calls

    def look(self):
        was_clean = self.is_file_free and not self.git("status", "--porcelain", "--", "COLLAB.md")
        self.oracle.see_saves()
        ledger = self.project("@ann").ledger()
        self.oracle.check(ledger)
        if was_clean:
            assert self.git("status", "--porcelain", "--", "COLLAB.md") == ""
        return ledger

    def write(self):
        self.oracle.see_saves()
        self.clock.advance(seconds=self.dice.choice([0, 0, 1, 60]))
        bot, word = self.project(self.dice.choice(["@claude", "@codex"])), self.word()
        task = self.dice.choice(bot.list().records)
        verb = self.dice.choice(["add", "comment", "comment", "claim", "field", "gate", "undone"])
        with suppress(collab.Refused):
            if verb == "add":
                bot.add(word)
            elif verb == "claim" and not task.holder:
                self.oracle.holders[task.uid] = bot.claim(task.id, note=word).record.holder
            elif verb == "field":
                bot.edit(task.id, fields={f"key{self.words}": word})
            elif verb == "gate" and not task.needs_approval and not task.holder:
                bot.edit(task.id, needs_approval="spend_money", note=word)
                self.oracle.gated.add(task.uid)
            else:
                bot.comment(task.id, word)
            self.oracle.expect(word, True)
            if verb == "undone":
                bot.undo()
                self.oracle.expect(word, False)
        self.is_file_free = self.file().encode() == bot.ledger().to_bytes()

    # The editor

    def reload(self):
        self.buffer, self.shown, self.typed_in_buffer = self.file(), [], set()

    def type(self):
        self.reload()
        self.type_without_reloading()

    def type_without_reloading(self):
        if "## Tasks\n" not in self.buffer or "<<<<<<<" in self.buffer:
            return
        oracle, word = self.oracle, self.word()
        if self.buffer != self.file():
            oracle.lose_sight_of_saves()
        # History lines cannot tell this buffer from a later version that differs only in what was typed.
        for text in self.shown:
            if history_of(text) == history_of(self.buffer):
                for each in set(words_in(text)) ^ set(words_in(self.buffer)):
                    oracle.forget(each)

        fields = re.findall(r"(?m)^- (?:key|note)[0-9]+: (word[0-9]+x)$", self.buffer)
        comments = re.findall(r"(?m)commented: (word[0-9]+x)$", self.buffer)
        removable = sorted(oracle.present.intersection(fields + comments) - oracle.unseen.keys())
        heading = self.dice.choice(re.findall(r"(?m)^### TASK-00[1-4] · .*\n\n", self.buffer))
        kind = self.dice.choice(["field", "field", "prose", "task", "remove", "remove"])
        if kind == "remove" and removable:
            word = self.dice.choice(removable)
            # An old buffer without the word looks like an even older one that never had it.
            is_old = history_of(self.buffer) != history_of(self.file())
            could_be_older = any(word not in text for text in self.shown_with_history_of(self.buffer))
            self.buffer = re.sub(rf"- (key|note)[0-9]+: {word}\n", "", self.buffer).replace(word, "gone")
            # And a teammate's earlier commit may have been put in the file by git.
            if (is_old and could_be_older and word not in self.typed_in_buffer) or self.buffer in self.their_texts:
                oracle.forget(word)
            else:
                oracle.unseen[word] = False
        else:
            old, new = {
                "prose": ("# Model\n", f"# Model\n\n{word}\n"),
                "task": ("## Tasks\n", f"## Tasks\n\n- [ ] {word}\n"),
            }.get(kind, (heading, f"{heading}- note{self.words}: {word}\n"))
            self.buffer = self.buffer.replace(old, new, 1)
            oracle.unseen[word] = True
            self.typed_in_buffer.add(word)
        self.told.append(f"({kind} {word})")
        self.path.write_text(self.buffer, "utf-8", newline="\n")
        self.shown, self.is_file_free = [], False

    def shown_with_history_of(self, text):
        return [each for each in self.ever_shown if history_of(each) == history_of(text)]

    # Git

    def move(self, *arguments):
        """A git command that may take the file away from under the person."""
        if not self.own_branch:
            self.oracle.lose_sight_of_saves()
        self.git(*arguments)
        self.note_file()
        self.accept_what_is_on_main()
        for command in ("merge", "rebase", "cherry-pick", "revert"):
            if f"git {command} --abort" in self.git("status") if command == arguments[0] else False:
                self.work_while_stopped(command)
        if "both modified" in self.git("status"):
            self.work_while_stopped("pull" if arguments[0] == "pull" else "stash")

    def work_while_stopped(self, command):
        before = self.file()
        self.write()
        assert self.own_branch or self.file() == before
        for each in ("merge", "rebase") if command == "pull" else [command]:
            self.git(each, "--abort")
        self.git("reset", "--hard")

    def commit(self):
        (self.repo / f"code{self.word()}").write_text("code")
        text, parent, has_unseen_save = self.file(), self.git("show", "HEAD:COLLAB.md"), bool(self.oracle.unseen)
        self.git("add", "-A")
        self.git("commit", "-m", "Work", *self.dice.choice([[], [], [], ["--amend"] * self.has_own_commit()]))
        self.accept_what_is_on_main()
        if self.own_branch:
            return
        self.oracle.see_saves()
        if has_unseen_save and history_of(parent) == history_of(text):
            # Staging hides whether the person removed a word, or typed into git's version, which never had it.
            earlier = {word for each in self.shown_with_history_of(text) for word in words_in(each)}
            for word in earlier - {
                *words_in(text),
                *words_in(parent),
            }:
                self.oracle.forget(word)

    def has_own_commit(self):
        return bool(self.git("rev-list", "-1", "HEAD", "--not", "--remotes"))

    def discard(self):
        self.move(*self.dice.choice(["reset --hard", "checkout -- .", "restore COLLAB.md"]).split())

    def reset(self):
        if self.has_own_commit():
            self.move("reset", self.dice.choice(["--hard", "--hard", "--soft", "--mixed"]), "HEAD~")

    def stash(self):
        self.move("stash")
        self.dice.choice([self.look, lambda: None])()
        self.move("stash", self.dice.choice(["pop", "drop"]))

    def switch(self):
        self.move("switch", "--force", "side" if self.branch() == "main" else "main")

    def combine(self):
        if self.branch() != "pr":
            other = "side" if self.branch() == "main" else "main"
            way = self.dice.choice(["merge --no-edit", "merge --squash", "cherry-pick", "rebase"]).split()
            if way == ["rebase"] and other == "side":
                return
            self.commit()
            self.move(*way, other)
            if "--squash" in way:
                self.git("commit", "-m", "Squashed")
                self.accept_what_is_on_main()

    def revert(self):
        if self.has_own_commit() and self.branch() != "pr":
            self.commit()
            self.move("revert", "--no-edit", self.dice.choice(["HEAD", "HEAD~" if self.own_commits() > 1 else "HEAD"]))

    def own_commits(self):
        return len(self.git("rev-list", "--first-parent", "HEAD", "--not", "--remotes").split())

    def fetch(self):
        self.git("fetch")
        for word, present in self.on_the_hub.items():
            self.oracle.expect(word, present)
        self.on_the_hub = {}

    def pull(self):
        if self.branch() == "main":
            self.dice.choice([self.commit, self.discard])()
            self.fetch()
            self.dice.choice([self.look, lambda: None])()
            self.move("pull", "--no-edit", self.dice.choice(["--rebase", "--no-rebase"]))
            self.git("push")
        if self.own_branch:
            self.oracle.see_saves()
            self.fetch()
            self.project("@ann").sync(pull=True, push=True)

    # Other people

    def elsewhere(self, branch, change):
        """Commit a change in another clone, and push it."""
        theirs, start = self.folder / "theirs", "collab-ledger" if self.own_branch else "main"
        git(theirs, "fetch")
        git(theirs, "switch", "--force", "--detach", f"origin/{start}")
        shutil.rmtree(theirs / ".git/collab", ignore_errors=True)
        scratch = self.folder / "scratch"
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir()
        shutil.copy(theirs / "COLLAB.md", scratch)
        self.clock.advance(seconds=1)
        change(collab.Project(scratch / "COLLAB.md", "@bob", clock=self.clock))
        shutil.copy(scratch / "COLLAB.md", theirs)
        self.their_texts.add((scratch / "COLLAB.md").read_text("utf-8"))
        git(theirs, "commit", "-am", "Work")
        git(theirs, "push", "--force", "origin", f"HEAD:refs/heads/{branch or start}")

    def teammate(self):
        word, kind = self.word(), self.dice.choice(["add", "comment", "type"])

        def change(project):
            if kind == "type":
                text = project.path.read_text("utf-8").replace(" · Two\n\n", f" · Two\n\n- note{self.words}: {word}\n")
                project.path.write_text(text, "utf-8", newline="\n")
            else:
                project.add(word) if kind == "add" else project.comment("2", word)

        self.elsewhere(None, change)
        self.on_the_hub[word] = True
        self.told.append(f"({kind} {word})")

    def stranger(self):
        """Look at a pull request that approves the deployment, in one of the ways that people do."""
        if self.branch() == "pr":
            return
        word = self.word()

        def change(project):
            if self.dice.random() < 0.5:
                project.add(self.word())
                self.oracle.expect(f"word{self.words}x", False)
                self.strangers_words.add(f"word{self.words}x")
            text = project.path.read_text("utf-8").replace(
                "publish_or_deploy\n", "publish_or_deploy\n- approved by: @ann\n"
            )
            project.path.write_text(text.replace(" · One\n\n", f" · One\n\n- mine: {word}\n"), "utf-8", newline="\n")

        self.elsewhere("pr", change)
        self.oracle.expect(word, False)
        self.strangers_words.add(word)
        self.fetch()
        if self.own_branch:
            return
        home, way = self.branch(), self.dice.choice(["switch", "switch", "checkout", "squash"])
        self.told.append(f"({way})")
        self.discard()
        if way == "switch":
            self.move("switch", "--force", "-C", "pr", "origin/pr")
        else:
            self.move(*{"checkout": "checkout origin/pr -- .", "squash": "merge --squash origin/pr"}[way].split())
        there = [self.look, self.write, self.type] + [self.commit, self.stash] * (way == "switch")
        for step in self.dice.choices(there, k=self.dice.randrange(3)):
            self.run(step.__name__)
        self.move("reset", "--hard")
        self.move("switch", "--force", home)
        if way != "switch":  # Git keeps no trace of those, so saving that buffer later is like pasting its text.
            self.reload()

    def accept_what_is_on_main(self):
        """An old buffer can carry a stranger's text into a commit of ours. On main it counts, like anybody's."""
        if self.strangers_words and "approved by" in self.git("show", "main:COLLAB.md"):
            self.oracle.gated.discard(self.deployment)
            for word in self.strangers_words:
                self.oracle.forget(word)

    def run(self, step):
        self.told.append(step)
        getattr(self, step)()
        self.note_file()

    def note_file(self):
        self.shown.append(self.file())
        self.ever_shown.append(self.file())


WEIGHTS = {
    "write": 8,
    "look": 4,
    "type": 4,
    "type_without_reloading": 3,
    "reload": 1,
    "commit": 3,
    "discard": 1,
    "reset": 1,
    "stash": 1,
    "switch": 2,
    "combine": 1,
    "revert": 0.5,
    "fetch": 0.5,
    "pull": 1.5,
    "teammate": 1.5,
    "stranger": 1,
}


@pytest.mark.parametrize("seed", range(int(os.environ.get("MODEL_SEEDS", 5))))
def test_the_ledger_only_moves_forward(tmp_path, seed, monkeypatch):
    monkeypatch.setattr(storage, "MOST_APPENDED_VERSIONS", 12)
    story = Story(tmp_path, seed, own_branch=seed % 5 == 4)
    try:
        for step in story.dice.choices(list(WEIGHTS), list(WEIGHTS.values()), k=STEPS):
            story.run(step)
        story.run("look")
    except (AssertionError, collab.CollabError) as error:
        error.add_note(" ".join(story.told))
        raise
    assert story.oracle.present
    shutil.rmtree(tmp_path, ignore_errors=True)
