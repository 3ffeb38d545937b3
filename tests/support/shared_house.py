"""The small project that the tests of a shared ledger work on."""

import collab
from collab.api.repository import sharing

from support import git, hand_edit

TITLES = ("Build the roof", "Paint a wall", "Lay the floor")


def house(path, titles=TITLES):
    collab.init(path, name="House")
    collab.Project(path, "@ann").add([{"title": title} for title in titles], allow_duplicate=True)
    hand_edit(path, "# House\n", "# House\n\nIt has one door.\n")


def join(path, name="@claude"):
    sharing.share(path)
    return collab.Project(path, name)


def task(project, id):
    return project.show(id).record


def commit(project, message="Work"):
    git(project.path.parent, "commit", "-am", message)
