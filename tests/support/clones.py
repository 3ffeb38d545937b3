"""Two clones of one repository, with real git."""

import subprocess

import collab
from collab.api.repository.driver_setup import install_driver

from support import git


class Clone:
    def __init__(self, folder, clock):
        self.folder, self.path, self.clock = folder, folder / "COLLAB.md", clock
        self.ann = collab.Project(self.path, "@ann", clock=clock)

    def acting_as(self, name):
        self.clock.advance(seconds=1)
        return self.ann.acting_as(name)

    def git(self, *arguments, check=True):
        return git(self.folder, *arguments, check=check)

    def commit(self, message="Work"):
        self.git("add", "-A")
        self.git("commit", "-qm", message)

    def pull(self, *options):
        """Whether git merged without a conflict."""
        command = ["git", "pull", "--no-rebase", "--no-edit", *options]
        return subprocess.run(command, cwd=self.folder, capture_output=True).returncode == 0

    def task(self, title):
        (found,) = [record for record in self.ann.ledger().records.values() if record.title == title]
        return found

    def text(self):
        return self.path.read_bytes().decode()


def two_clones(folder, clock, driver=True):
    """`one` is the origin of `two`. Both have the tasks Schema, API and Docs."""
    (folder / "one").mkdir()
    git(folder / "one", "init", "-q")
    collab.init(folder / "one" / "COLLAB.md", name="Kanban")
    one = Clone(folder / "one", clock)
    for title in ("Schema", "API", "Docs"):
        one.ann.add(title, tags=["old", "kept"])
    one.commit("Start")
    git(folder, "clone", "-q", "one", "two")
    two = Clone(folder / "two", clock)
    for clone in (one, two):
        install_driver(clone.path, remove=not driver)
    return one, two


def add_chain(clone, name, count=5):
    previous = ["TASK-001"]
    for number in range(count):
        previous = [clone.ann.add(f"{name} {'abcdefgh'[number] * 4}", depends_on=previous).record.id]


def assert_chain(clone, name, count=5):
    previous = "TASK-001"
    for number in range(count):
        task = clone.task(f"{name} {'abcdefgh'[number] * 4}")
        assert task.depends_on == (previous,)
        previous = task.id
