"""The ledger's names for the people in a source."""

import re
from functools import lru_cache

from collab.importers.items import Batch

_ADDRESS = re.compile(r"\s*([^\s@]+)@([^\s@]+)\s*")


@lru_cache(maxsize=4096)
def name_of(text: str) -> str:
    """`Ann O'Neil` is @ann-oneil and `ann@example.com` is @ann. Empty if there is no name in it."""
    text = re.sub(r"['’]|\[bot\]|[<(].*", "", text.strip().lower()).lstrip("@").partition("@")[0]
    name = re.sub(r"[^\w.-]+", "-", text).strip(".-")[:64].strip(".-")
    return name and f"@{name}"


def disambiguate_names(batch: Batch) -> None:
    """Where two addresses would give one name, each keeps its domain: `alex@example.com` is @alex-example.com."""
    spellings = {name for item in batch.items for name in (item.assignee, item.holder, item.created_by)}
    spellings |= {each.by for item in batch.items for each in item.history}
    addresses = {text: found.groups() for text in spellings if (found := _ADDRESS.fullmatch(text.lower()))}
    owners: dict[str, set[tuple[str, ...]]] = {}
    for text, address in addresses.items():
        owners.setdefault(name_of(text), set()).add(address)
    longer = {text: "-".join(address) for text, address in addresses.items() if len(owners[name_of(text)]) > 1}
    if not longer:
        return
    for item in batch.items:
        item.assignee, item.holder, item.created_by = (
            longer.get(name, name) for name in (item.assignee, item.holder, item.created_by)
        )
        item.history = [each._replace(by=longer.get(each.by, each.by)) for each in item.history]
