"""Work that comes from other tools, and the ledger in forms that other tools read."""

from typing import Literal

Format = Literal["tick", "yaml", "backlog", "taskmaster", "beads", "ai-collab", "github", "checklist", "csv", "collab"]
DateOrder = Literal["dmy", "mdy"]
