"""How arbitrary text is stored so that it comes back as given, renders as given, and never reads as structure.

Three devices do it, and Markdown readers understand them all:

- A word that Markdown would take for markup, such as a glob, is put in a code span. An empty comment follows it,
  which tells these backticks from the ones that were given. No formatter changes either.
- Character references stand for what cannot be in the file as it is.
- Block quotes go around lines that look like headings, fields or fences.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar

from collab.errors import Invalid
from collab.format.accidental_markup import content_start, heading_mark, misread_words
from collab.text.markdown import FenceTracker, plain_fence_in

MAX_TEXT_BYTES = 256 * 1024

text_filter: ContextVar[Callable[[str], str] | None] = ContextVar("text_filter", default=None)
"""Set for the length of one write, to mask secrets. Every text that a caller gives passes through `clean`."""

ADDED = "<!---->"
"""Follows Markdown that Collab added, and that is not part of the text."""
LITERAL = rf"`[^`\s]++`{ADDED}"

_LINE_BREAK = f"<br>{ADDED}"
_CONTROL = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ufeff]"
_UNSAFE_IN_CODE = rf"{_CONTROL}|&(?=lt;|amp;|#[0-9]{{1,5}};)"
_UNSAFE = rf"{_CONTROL}|&(?=#?\w++;)|<(?=[A-Za-z/!?])"
_MAY_NEED_ESCAPING = rf"(?m){_CONTROL}|[*_\\&<#]|[-= \t]$"
_ONLY_WORDS = r"[A-Za-z0-9 @().,/-]*+"
_STORED = rf"&(lt|amp|#[0-9]{{1,5}});|`([^`\s]++)`{ADDED}|{_LINE_BREAK}"
_TAG = r"<(?=[A-Za-z/!?])"
_LAST_BLANK = r"(?m)[ \t]$"
_PLAIN_SPANS = r"(?:[^`]*+(?<![^ (])`[^`|]++`(?!`))*+[^`]*+"
_CLOSED_SPANS = r"(?:[^`]*+(?<!\\)`[^`]++`(?!`))*+[^`]*+"
_INDENTED_CODE = r"(?: {4}| *\t)[ \t]*+(?![-*+][ \t]|[0-9]{1,9}[.)][ \t])"
_QUOTE_MARK = r"(?m)^[ \t]*> ?"


def clean(text: str, what: str = "the text") -> str:
    """`text` as it will come back: with LF line ends, no outer blank space, and `text_filter` applied."""
    try:
        size = len(text.encode())
    except UnicodeEncodeError:
        raise Invalid("bad-text", f"{what} is not valid Unicode", "send it as UTF-8") from None
    if size > MAX_TEXT_BYTES:
        raise Invalid(
            "too-large",
            f"{what} has {size:,} bytes; the limit is 256 KB",
            "put it in a file, and name the file",
        )
    text = text.replace("\r\n", "\n").replace("\r", "\n").strip()
    apply_filter = text_filter.get()
    return apply_filter(text) if apply_filter else text


def escape(text: str) -> str:
    """Lines of Markdown as they are stored. Lists, links, code and emphasis stay; HTML and headings become text."""
    if not re.search(_MAY_NEED_ESCAPING, text):
        return text
    certain = "<" not in text or _code_is_certain(text)
    lines, above = [], ""
    for line, is_code in _lines(text):
        if is_code:
            lines.append(_code(line, certain))
        else:
            lines.append(_prose(line, certain, heading_mark(line, above)))
        above = "" if is_code else line
    return _finished("\n".join(lines))


def escape_line(text: str) -> str:
    """Like `escape`, for a place that holds one line."""
    if "\n" in text:
        certain = "`" not in text
        return _LINE_BREAK.join(_prose(line, False) if certain else _hide(line) for line in text.split("\n"))
    return _finished(_prose(text, _code_is_certain(text))) if re.search(_MAY_NEED_ESCAPING, text) else text


def escape_title(text: str) -> str:
    """Like `escape_line`. A heading would lose a final `#`."""
    stored = escape_line(text)
    if not stored.endswith("#"):
        return stored
    start, space, word = stored.rpartition(" ")
    if word.rstrip("#").isalnum() and re.fullmatch(_CLOSED_SPANS, start):
        return start + space + _literal(word)
    return stored[:-1] + reference("#")


def escape_item(text: str) -> str:
    """An item of a list that is separated by commas, such as a path. Nothing in it is meant as Markdown."""
    return _without_markdown(text, hidden=",", also=",[" if text.startswith("[") else ",")


def escape_detail(text: str) -> str:
    """The words of a history line that precede its colon. A backtick there would pair with one in the note."""
    return _without_markdown(text, hidden=":`")


def unescape(text: str) -> str:
    return re.sub(_STORED, _resolve, text) if "&" in text or ADDED in text else text


def reference(character: str) -> str:
    return f"&#{ord(character)};"


def quote(text: str, indent: str = "") -> str:
    return "\n".join(f"{indent}> {line}" if line else f"{indent}>" for line in text.split("\n"))


def unquote(text: str) -> str:
    """Remove one level of block quote from the lines that have one."""
    return re.sub(_QUOTE_MARK, "", text)


def _resolve(found: re.Match[str]) -> str:
    name = found[1]
    if name is None:
        return found[2] or "\n"
    if not name.startswith("#"):
        return "<" if name == "lt" else "&"
    number = int(name[1:])
    return found[0] if 0xD800 <= number <= 0xDFFF else chr(number)


def _reference_to(found: re.Match[str]) -> str:
    return {"&": "&amp;", "<": "&lt;"}.get(found[0]) or reference(found[0])


def _without_markdown(text: str, hidden: str, also: str = "") -> str:
    """One line, with references for the characters in `hidden`. Words with one of `also` are made literal."""
    if re.fullmatch(_ONLY_WORDS, text) and not any(each in text for each in hidden):
        return text
    references = {ord(each): reference(each) for each in hidden} | {ord("\n"): _LINE_BREAK}
    words = () if "`" in text else misread_words(text, tags=False, emphasis=False, also=also)
    pieces = _cut(text, words)
    return "".join(_literal(piece) if is_word else _hide(piece).translate(references) for piece, is_word in pieces)


def _literal(word: str) -> str:
    """A word without blank space or backticks, as Markdown that shows exactly its characters."""
    return f"`{word}`{ADDED}"


def _hide(text: str) -> str:
    """With references for control characters and HTML, which could conceal the rest of the rendered file."""
    return re.sub(_UNSAFE, _reference_to, text)


def _finished(stored: str) -> str:
    """Hooks and editors take blank space off the ends of lines."""
    return re.sub(_LAST_BLANK, _reference_to, stored)


def _prose(line: str, certain: bool, heading: tuple[int, int] | None = None) -> str:
    """`certain` says that every Markdown reader finds the same code in this text, so `<` can stay as it is there."""
    if not re.fullmatch(_CLOSED_SPANS, line):
        start = heading[0] if heading else len(line)
        return _hide(line[:start]) + "".join(map(reference, line[start : start + 1])) + _hide(line[start + 1 :])
    words = misread_words(line, tags=certain, emphasis=True)
    pieces = []
    for piece, is_word in _cut(line, sorted([*words, heading]) if heading else words):
        parts = [] if is_word else piece.split("`")
        parts[::2] = map(_hide, parts[::2])
        parts[1::2] = [_code(part, certain) for part in parts[1::2]]
        pieces.append(_literal(piece) if is_word else "`".join(parts))
    return "".join(pieces)


def _code(text: str, certain: bool) -> str:
    """A reference shows in code, so there are as few as can be."""
    text = re.sub(_UNSAFE_IN_CODE, _reference_to, text)
    return text.replace(ADDED, f"&lt;{ADDED[1:]}") if certain else re.sub(_TAG, "&lt;", text)


def _cut(line: str, words: Iterable[tuple[int, int]]) -> Iterator[tuple[str, bool]]:
    """The line in pieces, each with whether it is one of the words."""
    at = 0
    for start, end in words:
        yield line[at:start], False
        yield line[start:end], True
        at = end
    yield line[at:], False


def _lines(text: str) -> Iterator[tuple[str, bool]]:
    """Each line, and whether it seems to be part of a block of code."""
    fences = FenceTracker()
    follows_prose = False
    for line in text.split("\n"):
        may_be_fence = "```" in line or "~~~" in line
        fence = plain_fence_in(line[content_start(line) :]) if may_be_fence else None
        is_code = fences.advance(fence) or (not follows_prose and bool(re.match(_INDENTED_CODE, line)))
        follows_prose = not is_code and bool(line.strip())
        yield line, is_code


def _code_is_certain(text: str) -> bool:
    """Whether the text has only plain fences and code spans, about which Markdown readers cannot disagree."""
    fences = FenceTracker()
    has_links = "](" in text or "]:" in text
    for line in text.split("\n"):
        fence = plain_fence_in(line)
        if not fence and ("```" in line or "~~~" in line):
            return False
        if fence and (fence.indent or "<" in line or line.endswith((" ", "\t"))):
            return False
        if fences.advance(fence):
            continue
        if has_links or not re.fullmatch(_PLAIN_SPANS, line) or ("<" in line and re.match(_INDENTED_CODE, line)):
            return False
    return not fences.is_open
