"""The prose of a new ledger."""

from collab.format.formatter_comments import OPENING, guarded
from collab.format.text import escape_title, unescape

_TEMPLATE = """\
# {name}

People and agents run this project from this file. Edit it freely, or use `collab`.

## Tasks
"""


def first_text(name: str) -> str:
    return guarded(_TEMPLATE.format(name=escape_title(name)).encode()).decode()


def is_first_text(prose: str, name: str) -> bool:
    return unescape(prose.replace(OPENING, "")).split() == _TEMPLATE.format(name=name).split()
