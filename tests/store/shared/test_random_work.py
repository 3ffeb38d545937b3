"""Two clones do things at random: write, type into old copies, let git put old copies back, go offline."""

import random
from contextlib import suppress

import pytest

import collab
from collab.api.repository import sharing

from support import LONG, errors, git

ROUNDS = 40 if LONG else 1


class Clone:
    def __init__(self, path, story):
        sharing.share(path)
        self.path, self.story, self.dice = path, story, story.dice
        self.bot, self.person = collab.Project(path, "@claude"), collab.Project(path, "@ann")
        self.copies = [path.read_text("utf-8")]

    def some_task(self):
        return self.dice.choice(list(self.bot.ledger().records))

    def comment(self):
        id, word = self.some_task(), self.story.word()
        self.bot.comment(id, word)
        self.story.once.append(word)

    def add(self):
        word = self.story.word()
        self.story.ids[word] = self.person.add([{"title": word}], allow_duplicate=True).record.id
        self.story.once.append(word)

    def work(self):
        if task := self.bot.next().record:
            self.story.done.append(self.bot.done(task.id).record.uid)

    def type(self):
        """Into the file, or into a buffer that was opened earlier."""
        text, word = self.dice.choice([self.path.read_text("utf-8"), *self.copies[-3:]]), self.story.word()
        heading = f"### TASK-{self.dice.randrange(3, 9):03} "
        edits = {
            "## Tasks\n": f"## Tasks\n\n- [ ] {word}\n",
            "# House\n": f"# House\n\n{word}\n",
            "Build the roof\n\n": f"Build the roof\n\n- {word}: yes\n",
        }
        if heading not in text:
            edits["### TASK-002 "] = f"{heading}· {word}\n\n- status: todo\n\n### TASK-002 "
        self.copies.append(text.replace(*self.dice.choice(list(edits.items())), 1))
        self.path.write_bytes(self.copies[-1].encode())
        self.story.typed.append(word)
        self.bot.status()

    def go_back(self):
        self.bot.status()
        self.path.write_bytes(self.dice.choice(self.copies).encode())
        self.bot.status()

    def connect(self, online=None):
        online = self.dice.random() < 0.6 if online is None else online
        git(self.path.parent, "remote", "set-url", "origin", "../project.git" if online else "../nowhere.git")


class Story:
    def __init__(self, seed):
        self.dice, self.words = random.Random(seed), 0
        self.once, self.typed, self.done, self.ids = [], [], [], {}

    def word(self):
        self.words += 1
        return f"word{self.words}x"


@pytest.mark.parametrize("seed", range(ROUNDS))
def test_nothing_is_lost_or_done_twice(seed, repo, tmp_path):
    collab.init(name="House", force=True)
    collab.Project(agent="@ann").add([{"title": "Build the roof"}, {"title": "Paint a wall"}])
    git(repo, "commit", "-am", "Tasks")
    git(tmp_path, "clone", "--bare", repo, "project.git")
    story = Story(seed)
    for name in ("here", "there"):
        git(tmp_path, "clone", "project.git", name)
    clones = [Clone(tmp_path / name / "COLLAB.md", story) for name in ("here", "there")]
    for _ in range(30):
        clone = story.dice.choice(clones)
        with suppress(collab.Unavailable, collab.NotFound):
            story.dice.choice([clone.comment, clone.add, clone.work, clone.type, clone.go_back, clone.connect])()
        clone.copies.append(clone.path.read_text("utf-8"))
    for clone in (*clones, clones[0]):
        clone.connect(online=True)
        clone.bot.status()

    text, ledger = clones[0].path.read_text("utf-8"), clones[0].bot.ledger()
    assert text == clones[1].path.read_text("utf-8")
    assert errors(clones[0].bot) == []
    assert [word for word in story.once + story.typed if text.count(word) != 1] == [], text
    assert {title: ledger.find(id).title for title, id in story.ids.items()} == {title: title for title in story.ids}
    assert sorted(story.done) == sorted(each.uid for each in ledger.records.values() if each.status == "done")
