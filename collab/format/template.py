"""The prose of a new ledger."""

from collab.format.formatter_comments import OPENING, with_formatter_comments
from collab.format.text import escape_title, unescape

_TEMPLATE = """\
# {name}

People and agents run this project from this file. Edit it freely, or use `collab`.

## Tasks
"""


def initial_text(name: str) -> str:
    return with_formatter_comments(_TEMPLATE.format(name=escape_title(name)).encode()).decode()


def is_initial_text(prose: str, name: str) -> bool:
    """Whether the prose is still that of a new ledger for a project of this name."""
    return unescape(prose.replace(OPENING, "")).split() == _TEMPLATE.format(name=name).split()
