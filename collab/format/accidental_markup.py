"""Finding the words that Markdown would mistake for markup, such as `src/__init__.py` and `src/**/*.py`."""

import re
from collections.abc import Iterator

_WORD = r"(?:`[^`]*+`|[^\s`]++)++"
_EMPHASIS = (
    r"""(?<![^\s("'\[])(?:(\*{1,3}+)(?![\s/.])[^*]++(?<![\s/\\])\1|(_)(?![\s/.])[^_]++(?<![\s/\\])_)"""
    r"""(?=[.,;:!?)"'\]]*+(?:\s|$))"""
)
_MISREAD = r"[*\\]|(?<![^\W_])_|_(?![^\W_])|&#?\w+;"
_TAG = r"<(?![ \t])"
_LINK = r"://|\]\(|\]:|\]\[|^www\.|^\[\^"
_UNFIT_FOR_CODE = r"[`|\x00-\x1f\x7f-\x9f\ufeff]|<!--"
_RULE = r"[ \t>]*+(?:[*_][ \t]*+){3,}+"
_LINE_START = r"(?:[ \t>]++|(?:[-*+]|[0-9]{1,9}[.)])[ \t])*+"
_HEADING_MARK = r"#{1,6}(?![^ \t])"


def misread_words(line: str, *, tags: bool, emphasis: bool, also: str = "") -> Iterator[tuple[int, int]]:
    """Yield the span of each word that Markdown would misread, outside the line's code spans, which must all be closed.

    With `tags`, a word that would open HTML counts too. With `emphasis`, `*this*` and `**that**` are taken to be
    intended, and a word does not include the punctuation around it. A word with a character in `also` counts too.
    """
    if emphasis and re.fullmatch(_RULE, line):
        return
    for word in re.finditer(_WORD, _without_emphasis(line) if emphasis else line):
        start, end = word.span()
        if emphasis:
            start, end = _without_punctuation(word[0], start)
        text = line[start:end]
        is_bullet_or_operator = text == "*" and line[end : end + 1] == " "
        if is_bullet_or_operator or re.search(_UNFIT_FOR_CODE, word[0]) or re.search(_LINK, word[0]):
            continue
        if (
            re.search(_MISREAD, text)
            or (tags and re.compile(_TAG).search(line, start, end + 1))
            or any(map(text.__contains__, also))
        ):
            yield start, end


def content_start(line: str) -> int:
    """Return where the line's text begins, after its indentation and the marks of any quotes and lists."""
    return next(re.finditer(_LINE_START, line)).end()


def heading_mark(line: str, above: str) -> tuple[int, int] | None:
    """Return the span of the `#`s that make the line a heading, or of the `===` that makes the line `above` one."""
    start = content_start(line)
    if hashes := re.compile(_HEADING_MARK).match(line, start):
        return hashes.span()
    underline = line.strip(" \t>")
    if above.strip(" \t>") and set(underline) in ({"="}, {"-"}):
        return line.index(underline), line.index(underline) + len(underline)
    return None


def _without_emphasis(line: str) -> str:
    """Replace the marks of emphasis with spaces, so that offsets stay the same."""

    def blanked(text: str, size: int) -> str:
        return " " * size + text[size:-size] + " " * size

    return re.sub(_EMPHASIS, lambda found: blanked(found[0], len(found[1] or found[2])), line)


def _without_punctuation(word: str, start: int) -> tuple[int, int]:
    inner = word.lstrip("(\"'")
    start += len(word) - len(inner)
    bare = inner.rstrip(".,;:!?\"'" if "(" in inner else ".,;:!?\"')")
    # A backslash would escape what is left outside, and a character reference needs its semicolon.
    return start, start + len(inner if bare.endswith("\\") or "&" in bare else bare)
