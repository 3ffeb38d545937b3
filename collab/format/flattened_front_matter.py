"""Front matter that a formatter has taken for Markdown, as mdformat does without its plugin for front matter.

The first `---` becomes a rule, and the second makes a heading of the settings: `## collab: 1 review: required`.
"""

import re
from collections.abc import Collection

from collab.format.values import word

_RULE = rb"(?:_{3,}+|\*{3})"
FLATTENED = (
    rb"(?:%(rule)s|---(?=\s++## collab: [0-9]))\r?\n\r?\n(?=(?:#[^\n]*+\n\s*+)*?(?:## )?[A-Za-z][\w -]*+:)"
    rb"(?:(?!###)[^\n]*+\n){0,500}?(?:## [A-Za-z][\w -]*+:[^\r\n]*+|%(rule)s)(?=\r?\n|\Z)" % {b"rule": _RULE}
)
FLATTENED_STARTS = (b"_", b"*", b"---\n\n", b"---\r\n\r")
"""Every match of `FLATTENED` starts with one of these, and an ordinary ledger does not."""

_KEY_OR_QUOTED_VALUE = (
    r"(?<![^ ])(?P<key>(?i:review rounds)|[A-Za-z][\w-]*+):(?![^ ])"
    r"""|(?<=[:-] )(?:"[^"]*+"|(?:'[^']*+')++|\[[^\]]*+\])"""  # A value in quotes or brackets holds no key.
)
_ESCAPED = r"\\([!-/:-@\[-`{-~])"
_PARTS_OF_A_ROLE = ("takes", "guidance")


def settings_in(raw: bytes) -> list[tuple[str, str]]:
    """Return each key with its value, in order. The flattened text no longer shows which keys were nested."""
    lines = [line.strip() for line in raw.decode().split("\n")[1:]]
    if lines[-1].startswith("## "):
        lines[-1] = lines[-1][3:]
    text = re.sub(_ESCAPED, r"\1", " ".join(line for line in lines if line.strip("_*") and not line.startswith("#")))
    keys = [found for found in re.finditer(_KEY_OR_QUOTED_VALUE, text) if found["key"]]
    ends = [*(key.start() for key in keys[1:]), len(text)]
    return [(key["key"], text[key.end() : end].strip()) for key, end in zip(keys, ends, strict=False)]


def as_yaml(pairs: list[tuple[str, str]], known: Collection[str]) -> list[str] | None:
    """Rebuild the lines of the front matter. Return None if it nested anything but roles and teams.

    Only for those two is the nesting known.
    """
    lines, parent, in_group = [], "", False
    for key, value in pairs:
        if word(key) in known or not parent:
            parent = "" if value else word(key)
            in_group, depth = False, 0
        elif parent not in ("roles", "teams"):
            return None
        else:
            is_member = bool(value) if parent == "teams" else word(key) in _PARTS_OF_A_ROLE
            depth = 2 if is_member and in_group else 1
            in_group = depth == 2 or not value
        if not value and not depth and word(key) not in known:
            return None
        if value.startswith("- "):
            value = f"[{', '.join(value[2:].split(' - '))}]"
        lines.append(f"{'  ' * depth}{key}: {re.sub(r'^[|>][-+]? ', '', value)}".rstrip())
    return lines
