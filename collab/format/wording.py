"""Reducing a Markdown text to its wording, which is the same in any style of Markdown.

Formatters exchange `*` and `_`, renumber lists, add blank lines and backslashes, and so on. They keep the wording.
An approval stores a digest of it, so any change to these rules voids the approvals that were given before.
"""

import re
from collections.abc import Iterator

from collab.text.markdown import FenceTracker, plain_fence_in

_PLAIN = r"(?:[A-Za-z][A-Za-z0-9 ,.:;?'\"/-]*+(?:\n++|\Z))*+"
_CONTAINERS = r"(?:\s*+(?:>|(?:[-*+]|[0-9]{1,9}[.)])(?!\S)))*+\s*+"
_LIST_MARK = r"[-*+]|[0-9]++[.)]"
_NUMBER = r" (?=[0-9]{1,3}[.)] )"
_MARKS_OF_CODE = r"(?m)(?:\\?`){3,}+|~{3,}+|^[ \t]*+\$ |^[ \t]++"
_RULE = r"[\s>]*+(?:[-*_=|:]\s*+){3,}+|[\s>]*+[-=]++\s*+"
_HEADING = r"^#++|(?<!\S)\\?#++\s*+$"
_ESCAPE_OR_CODE = r"\\([!-/:-@\[-`{-~])|\\$|(?<!`)(`{1,8}+)(?!`)(.{1,2000}?)(?<!`)\2(?!`)|(&#?\w++;)"
_ADDRESS = r"<([^\s<>]*?(?:://|@)[^\s<>]*+)>"
_MARK_BESIDE_A_WORD = r"(?<![^\W_])[*_]|[*_](?![^\W_])"
_EMPHASIS = r" ?[*_] ?"
_TABLE = r"(?m)^(?=[^\n]*\|)[ |:>]*+-[ |:-]*+$"
_HIDDEN_IN_CODE = str.maketrans("*_|<", "\x01\x02\x03\x04")


def wording(text: str) -> str:
    """Return a form that is equal for two styles of one Markdown text. Words, paths, numbers and code all count."""
    if re.fullmatch(_PLAIN, text):
        return " ".join(text.split())
    result = re.sub(_ADDRESS, r"\1", " ".join(_lines(text)))
    result = " ".join((result.replace("|", " ") if re.search(_TABLE, text) else result).split())
    # Emphasis needs two marks, and underscores inside `snake_case_words` are not marks.
    if result.count("*") + result.count("_") > 1 and re.search(_MARK_BESIDE_A_WORD, result):
        result = re.sub(_EMPHASIS, "*", result)
    return result


def title_wording(title: str) -> str:
    """Like `wording`, but ignoring final punctuation, which markdownlint removes from headings."""
    return wording(f"Title {title}").rstrip(".,;:!。，；：！ ")


def note_wording(note: str) -> str:
    """Like `wording`, but ignoring the marks of code and lists that formatters misread in a note.

    They misread them because a note begins in the middle of a line.
    """
    if note.startswith(("1. ", "1) ")):
        note = re.sub(_NUMBER, "\n", note)
    return wording(re.sub(_MARKS_OF_CODE, "", note))


def _lines(text: str) -> Iterator[str]:
    fences = FenceTracker()
    in_list = follows_text = False
    for line in text.expandtabs(4).split("\n"):
        start = next(re.finditer(_CONTAINERS, line)).end()
        marks, content = re.compile(_LIST_MARK).findall(line, 0, start), line[start:]
        fence = plain_fence_in(content.rstrip())
        is_indented = line.startswith("    ") and not (in_list or follows_text)
        if fences.is_open:
            fences.advance(fence)
            if fences.is_open:
                yield _code_line(line)
        elif is_indented:
            yield _code_line(line)
        elif not re.fullmatch(_RULE, line):
            in_list = bool(marks) or (in_list and not line[:1].strip())
            yield from ("-" for _ in marks)
            fences.advance(fence)
            yield fence.info if fence else _inline(content)
        follows_text = bool(line.strip()) and not (fence or is_indented)


def _inline(line: str) -> str:
    import html  # Few commands get here, and its table of entities takes a millisecond to load.

    if line.startswith("#"):
        line = re.sub(_HEADING, "", line).rstrip(".,;:! ")
    return re.sub(
        _ESCAPE_OR_CODE,
        lambda found: f"`{_code(found[3].strip())}`" if found[3] else found[1] or html.unescape(found[4] or ""),
        line,
    )


def _code_line(line: str) -> str:
    """Normalise a line of a code block. markdownlint removes the prompts from commands."""
    return _code(line.lstrip(" >").removeprefix("$ "))


def _code(text: str) -> str:
    """Replace the characters that are normalised outside code with placeholders, so that in code they still count."""
    return text.translate(_HIDDEN_IN_CODE)
