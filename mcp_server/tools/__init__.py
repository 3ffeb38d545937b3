"""Collab's own tools: arguments in, one library call, text out."""

from ..toolkit import Toolset
from . import plans, queries, tasks, team

TOOLSET = Toolset(
    name="collab",
    # Codex shows a model only about 250 characters of this.
    instructions=(
        "Your team's task ledger. Call `status` first. Then loop: `next`, do the work, `comment` on progress, `done`. "
        "`ask` when stuck. Never edit COLLAB.md yourself. Subagents pass their own name as `agent`."
    ),
    tools=(*queries.TOOLS, *tasks.TOOLS, *team.TOOLS, *plans.TOOLS),
    resources=(*queries.RESOURCES, *plans.RESOURCES),
    prompts=plans.PROMPTS,
)
