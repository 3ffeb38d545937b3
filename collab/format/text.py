"""How arbitrary text is stored so that it comes back as given, renders as given, and never reads as structure.

Three techniques do that, and Markdown readers understand them all:

- A word that Markdown would take for markup, such as a glob, is put in a code span. An empty comment follows it,
  which shows that Collab added the backticks. No formatter changes a code span or a comment.
- Character references replace the characters that cannot be in the file as they are.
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
"""A function that masks secrets, set during one write. `clean` applies it to every text that a caller gives."""

ADDED = "<!---->"
"""The marker that follows Markdown which Collab added, and which is not part of the text."""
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
    """Return `text` as it will be read back: with LF line ends, stripped, and with `text_filter` applied."""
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
    """Escape lines of Markdown for storing. Lists, links, code and emphasis stay, but HTML and headings become text."""
    if not re.search(_MAY_NEED_ESCAPING, text):
        return text
    unambiguous = "<" not in text or _code_is_unambiguous(text)
    lines, above = [], ""
    for line, is_code in _classify_lines(text):
        if is_code:
            lines.append(_escape_code(line, unambiguous))
        else:
            lines.append(_escape_prose(line, unambiguous, heading_mark(line, above)))
        above = "" if is_code else line
    return _escape_trailing_blanks("\n".join(lines))


def escape_line(text: str) -> str:
    """Like `escape`, for a place that holds one line."""
    if "\n" in text:
        lines = text.split("\n")
        if "`" in text:
            return _LINE_BREAK.join(map(_escape_unsafe, lines))
        return _LINE_BREAK.join(_escape_prose(line, unambiguous=False) for line in lines)
    if not re.search(_MAY_NEED_ESCAPING, text):
        return text
    return _escape_trailing_blanks(_escape_prose(text, _code_is_unambiguous(text)))


def escape_title(text: str) -> str:
    """Like `escape_line`, but also protects a final `#`, which a heading would lose."""
    stored = escape_line(text)
    if not stored.endswith("#"):
        return stored
    start, space, word = stored.rpartition(" ")
    if word.rstrip("#").isalnum() and re.fullmatch(_CLOSED_SPANS, start):
        return start + space + _as_code_span(word)
    return stored[:-1] + reference("#")


def escape_item(text: str) -> str:
    """Escape an item of a comma-separated list, such as a path. Nothing in it is meant as Markdown."""
    return _without_markdown(text, hidden=",", also=",[" if text.startswith("[") else ",")


def escape_detail(text: str) -> str:
    """Escape the words of a history line before its colon. A backtick there would pair with one in the note."""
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
    """Escape text as one line.

    Each character in `hidden` becomes a reference. A word with a character in `also` is put in a code span.
    """
    if re.fullmatch(_ONLY_WORDS, text) and not any(each in text for each in hidden):
        return text
    references = {ord(each): reference(each) for each in hidden} | {ord("\n"): _LINE_BREAK}
    words = () if "`" in text else misread_words(text, tags=False, emphasis=False, also=also)
    stretches = _split_at_words(text, words)
    return "".join(
        _as_code_span(stretch) if is_word else _escape_unsafe(stretch).translate(references)
        for stretch, is_word in stretches
    )


def _as_code_span(word: str) -> str:
    """Wrap a word that has no blank space or backticks, so that Markdown shows exactly its characters."""
    return f"`{word}`{ADDED}"


def _escape_unsafe(text: str) -> str:
    """Replace control characters and HTML with references, since they could conceal the rest of the rendered file."""
    return re.sub(_UNSAFE, _reference_to, text)


def _escape_trailing_blanks(stored: str) -> str:
    """Replace a blank at the end of a line with a reference, since hooks and editors would remove it."""
    return re.sub(_LAST_BLANK, _reference_to, stored)


def _escape_prose(line: str, unambiguous: bool, heading: tuple[int, int] | None = None) -> str:
    """Escape one line that is not in a code block. `heading` is the span of any mark that makes it a heading.

    `unambiguous` says that every Markdown reader finds the same code spans in the text, so `<` can stay in those.
    """
    if not re.fullmatch(_CLOSED_SPANS, line):
        start = heading[0] if heading else len(line)
        return (
            _escape_unsafe(line[:start])
            + "".join(map(reference, line[start : start + 1]))
            + _escape_unsafe(line[start + 1 :])
        )
    words = misread_words(line, tags=unambiguous, emphasis=True)
    stretches = []
    for stretch, is_word in _split_at_words(line, sorted([*words, heading]) if heading else words):
        parts = [] if is_word else stretch.split("`")
        parts[::2] = map(_escape_unsafe, parts[::2])
        parts[1::2] = [_escape_code(part, unambiguous) for part in parts[1::2]]
        stretches.append(_as_code_span(stretch) if is_word else "`".join(parts))
    return "".join(stretches)


def _escape_code(text: str, unambiguous: bool) -> str:
    """Escape as little as possible, because a reference in code is shown as it is written."""
    text = re.sub(_UNSAFE_IN_CODE, _reference_to, text)
    return text.replace(ADDED, f"&lt;{ADDED[1:]}") if unambiguous else re.sub(_TAG, "&lt;", text)


def _split_at_words(line: str, words: Iterable[tuple[int, int]]) -> Iterator[tuple[str, bool]]:
    """Split the line at the spans in `words`, and yield each stretch with whether it is one of them."""
    at = 0
    for start, end in words:
        yield line[at:start], False
        yield line[start:end], True
        at = end
    yield line[at:], False


def _classify_lines(text: str) -> Iterator[tuple[str, bool]]:
    """Yield each line, and whether it seems to be part of a code block."""
    fences = FenceTracker()
    follows_prose = False
    for line in text.split("\n"):
        may_be_fence = "```" in line or "~~~" in line
        fence = plain_fence_in(line[content_start(line) :]) if may_be_fence else None
        is_code = fences.advance(fence) or (not follows_prose and bool(re.match(_INDENTED_CODE, line)))
        follows_prose = not is_code and bool(line.strip())
        yield line, is_code


def _code_is_unambiguous(text: str) -> bool:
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
