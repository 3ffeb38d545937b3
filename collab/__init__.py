"""Coding agents and people run a project together from one readable file.

    import collab

    project = collab.Project("COLLAB.md", agent="@claude")
    task = project.add("Create the tables", priority="high").record
    project.claim(task.id)
    project.done(task.id)

The names here, which include those of `collab.results`, are the public API. docs/library.md describes it.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.1.0"

if TYPE_CHECKING:
    from collab.api.init import init as init
    from collab.api.init import recommends_own_branch as recommends_own_branch
    from collab.api.repository.merge_driver import merge_driver as merge_driver
    from collab.api.repository.sharing import share as share
    from collab.api.repository.validation import validate as validate
    from collab.api.values import NewTask as NewTask
    from collab.errors import CollabError as CollabError
    from collab.errors import Damaged as Damaged
    from collab.errors import Invalid as Invalid
    from collab.errors import NotFound as NotFound
    from collab.errors import Refused as Refused
    from collab.errors import Unavailable as Unavailable
    from collab.project import Project as Project
    from collab.results import *  # noqa: F403
    from collab.runner.control import Runner as Runner
else:
    from collab import results

    # A name is imported at its first use, so that a command loads only what it needs.
    _MODULES = results.MODULES | {
        "CollabError": "collab.errors",
        "Damaged": "collab.errors",
        "Invalid": "collab.errors",
        "NewTask": "collab.api.values",
        "NotFound": "collab.errors",
        "Project": "collab.project",
        "Refused": "collab.errors",
        "Runner": "collab.runner.control",
        "Unavailable": "collab.errors",
        "init": "collab.api.init",
        "merge_driver": "collab.api.repository.merge_driver",
        "recommends_own_branch": "collab.api.init",
        "share": "collab.api.repository.sharing",
        "validate": "collab.api.repository.validation",
    }
    __all__ = sorted(_MODULES)

    def __getattr__(name):
        if name not in _MODULES:
            raise AttributeError(f"module 'collab' has no attribute {name!r}")
        return getattr(import_module(_MODULES[name]), name)

    def __dir__():
        return [*globals(), *__all__]
