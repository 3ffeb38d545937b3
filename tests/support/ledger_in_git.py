"""What the tests of the store share."""

import re

import collab

from support import git


def project(folder, name, clock=None):
    return collab.Project(folder / "COLLAB.md", name, **({"clock": clock} if clock else {}))


def commit(folder, message="Work"):
    git(folder, "add", "-A")
    git(folder, "commit", "-m", message)


def titles(project):
    return {record.id: record.title for record in project.list().records}


def record(project, id):
    """As the next call finds it."""
    return project.session.query(lambda ctx: ctx.ledger.find(id))


def notes(project, id):
    return [entry.note for entry in record(project, id).history if entry.action == "commented"]


def notices(project):
    return " ".join(project.status().notices)


def undo_number(text):
    """The number with which a notice offers to take the file as it is."""
    return int(re.search("`collab undo ([0-9]+)`", text)[1])


def is_clean(folder):
    return git(folder, "status", "--porcelain") == ""


class Editor:
    """A buffer that never reloads."""

    def __init__(self, path, by_rename=False):
        self.path, self.by_rename = path, by_rename
        self.text = path.read_bytes().decode()

    def type(self, old, new):
        assert old in self.text
        self.text = self.text.replace(old, new, 1)
        return self

    def cut(self, id):
        start = self.text.index(f"### {id}")
        end = self.text.find("\n##", start)
        self.text = self.text[:start] + (self.text[end + 1 :] if end > 0 else "")
        return self

    def save(self):
        target = self.path.with_name("buffer~") if self.by_rename else self.path
        target.write_bytes(self.text.encode())
        if self.by_rename:
            target.replace(self.path)
        return self
