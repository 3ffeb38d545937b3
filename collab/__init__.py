"""Coding agents and people run a project together from one readable file.

    import collab

    project = collab.Project("COLLAB.md", agent="@claude")
    project.add("Create the tables", priority="high")
    task = project.next().record
    project.done(task.id)

The names in `api` are the public API; docs/library.md describes it.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.1.0"

if TYPE_CHECKING:
    from collab.api.public import *  # noqa: F403
else:

    def __getattr__(name: str) -> object:
        # Loaded at first use, so that the command can quiet the garbage collector before anything is imported.
        if name[0].isupper() or name in ("init", "__all__"):
            return getattr(import_module("collab.api.public"), name)
        raise AttributeError(f"module 'collab' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*globals(), *__getattr__("__all__")]
