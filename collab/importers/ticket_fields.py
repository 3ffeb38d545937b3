"""AI Collaboration's words for a ticket's values."""

from collections.abc import Mapping
from typing import Any

from collab.format.kinds import Ticket
from collab.format.values import word
from collab.importers.loose_values import as_list, as_text, as_words, label

PRIORITIES = {"wishlist": "lowest", "whenever": "lowest"}
TICKET_KEYS = {
    "objective": "description",
    "overview": "description",
    "affectedComponents": "components",
    "estimatedEffort": "effort",
    "estimatedTimeline": "effort",
    "riskOfNotAddressing": "risks",
    "rolloutPlan": "rollout",
    # These are prose, not links.
    "dependencies": "relies on",
}


def ticket_values(kind: type[Ticket], data: Mapping[str, Any]) -> dict[str, Any]:
    """The values as `ticket` and `edit` take them. What the kind has no field for becomes a custom field."""
    values: dict[str, Any] = {}
    for key, value in data.items():
        spaced = label(TICKET_KEYS.get(key, key))
        known = kind.labels.get(word(spaced)) or kind.table.by_key.get(word(spaced))
        name = spaced if known is None or spaced in ("title", "description") else known.name
        text = as_text(value)
        if spaced == "acceptance criteria":
            values["criteria"] = list(map(as_text, as_list(value)))
        elif name in ("components", "tags") and known:
            values[name] = as_words(value)
        elif name == "priority":
            values[name] = PRIORITIES.get(text.lower(), text)
        elif name in ("title", "description") or (known and (name in kind.parts or name in kind.table.by_name)):
            values[name] = "\n\n".join(filter(None, [values.get(name), text]))
        else:
            values.setdefault("fields", {})[spaced] = text
    return values
