"""Finding secrets of well-known shapes in text, in time that is linear in its length."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

MASK = "REDACTED"
"""One plain word, which is valid wherever the secret stood, and means nothing to Markdown."""

# To keep the search linear, each pattern either has a bounded length, or matches as soon as it is long enough.
_TOKENS = (
    r"gh[pousr]_[A-Za-z0-9]{30,}+|github_pat_\w{40,}+|glpat-[\w-]{20,}+",  # GitHub, GitLab
    r"sk-[\w-]{20,}+|xai-[A-Za-z0-9]{40,}+|gsk_[A-Za-z0-9]{40,}+|hf_[A-Za-z0-9]{30,}+",  # Model providers
    r"[sr]k_(?:live|test)_[A-Za-z0-9]{16,}+|whsec_[A-Za-z0-9]{24,}+|shp(?:at|ss|ca|pa)_[0-9a-f]{32}",  # Stripe, Shopify
    r"(?:xox[abeprs]|xapp)-[0-9][\w-]{14,}+|SG\.[\w-]{22}\.[\w-]{43}",  # Slack, SendGrid
    r"(?:AKIA|ASIA)[A-Z0-9]{16}\b|dop_v1_[0-9a-f]{64}|lin_api_[A-Za-z0-9]{40}",  # AWS, DigitalOcean, Linear
    r"AIza[\w-]{35,}+|ya29\.[\w-]{30,}+|GOCSPX-[\w-]{24,}+",  # Google
    r"npm_[A-Za-z0-9]{36,}+|pypi-AgE[\w-]{40,}+|dckr_pat_[\w-]{24,}+",  # Package registries
    r"(?<![_-])eyJ[\w-]{17,}+\.eyJ[\w-]++\.[\w-]{10,}+",  # JSON Web Tokens
    r"AGE-SECRET-KEY-1[A-Z0-9]{58}",
)
_BASE64 = r"[A-Za-z0-9+/=]"
_GAP = r"""(?:[\s>"',#]|\\[nr]|\+(?=\s))"""
"""What separates the lines of a key, in a quotation, in JSON or in source code."""
_ARMOUR = r"[A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
_KEY_HEADER = r"(?:Proc-Type|DEK-Info): [A-Za-z0-9,-]{1,60}+|(?:Version|Comment): .{0,100}"
_PRIVATE_KEY = (
    rf"-----BEGIN {_ARMOUR}(?:{_GAP}|{_KEY_HEADER})*+"
    rf"(?P<body>{_BASE64}{{8,}}+)(?:{_GAP}++{_BASE64}{{16,}}+)*+"
    rf"(?:(?:{_GAP}*+{_BASE64}{{1,15}}+){{0,2}}+{_GAP}*+-----END {_ARMOUR})?"
)
_NOT_IN_URLS = r'\s"<>`'
_URL_PASSWORD = (
    rf"://(?:[^{_NOT_IN_URLS}/:\[]{{0,256}}+:(?P<password>[^{_NOT_IN_URLS}/@]++(?:@[^{_NOT_IN_URLS}/@,;?#)]++(?=@))*+)"
    # A password with a slash in it must not be a port and a path.
    rf"|[^{_NOT_IN_URLS}/:\[@]{{0,256}}+:(?![0-9]*+/|port/|[${{])(?P<slashed>[^{_NOT_IN_URLS}@]{{1,128}}+))"
    r"@(?!sha256:)"
)
_SHAPES = (
    rf"(?P<key>{_PRIVATE_KEY})|{_URL_PASSWORD}"
    r"|://hooks\.slack\.com/services/(?P<hook>[A-Z0-9]{6,20}/[A-Z0-9]{6,20}/[A-Za-z0-9]{20,}+)"
    rf"""|(?i:aws_secret_access_key)["' ]{{0,4}}[=:]["' ]{{0,4}}(?P<aws>{_BASE64}{{40}})"""
    rf"|(?:(?<![A-Za-z0-9])|(?<=\\n))(?P<token>{'|'.join(_TOKENS)})"
)

_PLACEHOLDER_PASSWORD = (
    rf"{MASK}|\$(?:[A-Z_][A-Z0-9_]*|[a-z_]+)|[$#]?[{{(\[].*[}})\]]|%\w+%|%(?:\(\w+\))?s|[*xX.…]+"
    r"|(?i:(?:your|my)?[_-]?(?:pass(?:word|wd)?|pwd|token))|(?:[A-Z]+_)*(?:PASS(?:WORD)?|TOKEN|SECRET|KEY|PAT)"
    r"|[0-9]+[,;?#)\]'].*"  # A port, and then an address.
)
_RANDOM_PART = r"[A-Za-z0-9]{16}"
_WORD_CHARACTERS = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
_AS_ONE_LETTER = bytes.maketrans(_WORD_CHARACTERS, b"a" * len(_WORD_CHARACTERS))


class Secret(NamedTuple):
    kind: str
    """The words for it in a message, such as "a private key"."""
    start: int
    end: int
    fingerprint: str
    """The same wherever the secret stands, however its lines are wrapped or quoted."""


def may_hold_secret(data: bytes) -> bool:
    """Whether the text is worth searching. This rules out most texts, and is a hundred times faster than the search."""
    has_long_word = b"a" * 20 in data.translate(_AS_ONE_LETTER)
    return has_long_word or b"PRIVATE KEY" in data or (b"://" in data and b"@" in data)


def find_secrets(text: str, *, any_case: bool = False) -> Iterator[Secret]:
    if not may_hold_secret(text.encode(errors="replace")):
        return
    flags = re.ASCII | re.IGNORECASE if any_case else re.ASCII
    for found in re.finditer(_SHAPES, text, flags):
        group = found.lastgroup or 0
        if kind := _kind(found, str(group)):
            yield Secret(kind, *found.span(group), re.sub(r"[\s>]", "", found[0]))


def _kind(found: re.Match[str], group: str) -> str | None:
    """What kind of secret the match is. None for an example or a placeholder."""
    value = found[group]
    if group == "key":
        is_prose = found["body"].isalpha() and found["body"][1:].islower() and "-----END" not in value
        return None if is_prose else "a private key"
    if group in ("password", "slashed"):
        return None if re.fullmatch(_PLACEHOLDER_PASSWORD, value) else "a password in a URL"
    is_example = "xxxxxxxx" in value.lower() or "EXAMPLE" in value
    is_name = value.lower().startswith("sk-") and not re.search(_RANDOM_PART, value)
    return None if is_example or is_name else "an access token"


def mask_secrets(text: str, wanted: Callable[[Secret], bool] = lambda _: True, *, any_case: bool = False) -> str:
    pieces: list[str] = []
    position = 0
    for secret in filter(wanted, find_secrets(text, any_case=any_case)):
        pieces += text[position : secret.start], MASK
        position = secret.end
    return "".join([*pieces, text[position:]])
