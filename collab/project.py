"""The public API: every verb, under the name that it has in the CLI and over MCP."""

from collab.api.methods.access import Access
from collab.api.methods.git import InGit
from collab.api.methods.maintenance import Maintenance
from collab.api.methods.plans import Plans
from collab.api.methods.queries import Queries
from collab.api.methods.tasks import Tasks
from collab.api.methods.team import Team


class Project(Queries, Tasks, Team, Plans, Maintenance, InGit, Access):
    """One ledger, as one agent or person.

        project = Project("COLLAB.md", agent="@claude")
        if task := project.next().record:
            project.done(task.id, note="The tables are in.")

    A verb that returns has made its change durable. One that raises CollabError has changed nothing.
    """
