"""Record IDs, and the uids that tell apart two records that took the same ID."""

import re
import zlib

from collab.errors import Invalid

PREFIX_PATTERN = r"[A-Za-z][A-Za-z0-9_]{0,31}"
ID_PATTERN = rf"{PREFIX_PATTERN}-[A-Za-z0-9](?:[A-Za-z0-9_.-]{{0,62}}[A-Za-z0-9])?"
USUAL_ID_PATTERN = r"([A-Z]{1,32}+)-(?:[1-9][0-9]{3,8}|[0-9]{3})"
"""Matches the IDs that Collab makes. Such an ID is its own key."""
UID_ALPHABET = "abcdefghijklmnopqrstuvwxyz234567"
UID_LENGTH = 8

_ID = re.compile(ID_PATTERN)
_NUMBERED = r"(.*?-)0*([0-9]{1,9})((?:[.-].*)?)"
_USUAL = re.compile(USUAL_ID_PATTERN)


def is_id(text: str) -> bool:
    return _ID.fullmatch(text) is not None


def check_id(text: str) -> str:
    if not is_id(text.strip()):
        raise Invalid("bad-id", f"{text[:80]!r} is not an ID", "an ID is a prefix, a hyphen and more: KAN-002")
    return text.strip()


def key_of(id: str) -> str:
    """Return the spelling under which an ID is looked up: `task-2` and `TASK-002` have one key."""
    if _USUAL.fullmatch(id):
        return id
    id = id.upper()
    parts = re.fullmatch(_NUMBERED, id)
    return f"{parts[1]}{parts[2]:0>3}{parts[3]}" if parts else id


def prefix_of(key: str) -> str:
    return key.partition("-")[0]


def number_of(key: str) -> int:
    """Return the number after the prefix: 12 for TASK-012 and TASK-012.3, and 0 if there is none."""
    parts = re.fullmatch(_NUMBERED, key)
    return int(parts[2]) if parts else 0


def uid_from(number: int) -> str:
    """Encode the low 40 bits of a number as a uid, five bits to a character."""
    return "".join(UID_ALPHABET[(number >> (5 * place)) & 31] for place in range(UID_LENGTH))


def derived_uid(text: str) -> str:
    """Return a uid that depends only on the text, so that every clone derives the same one."""
    data = text.encode()
    return uid_from(zlib.crc32(data) << 8 | zlib.crc32(data[::-1]) & 0xFF)
