"""What a text says, whichever way its Markdown is spelled.

Formatters exchange `*` and `_`, renumber lists, add blank lines and backslashes, and so on. They keep the wording.
Approvals hold a digest of it, so any change to these rules voids approvals that were given before.
"""

import re
from collections.abc import Iterator

from collab.text.patterns import lazy_pattern

_PLAIN = lazy_pattern(r"(?:[A-Za-z][A-Za-z0-9 ,.:;?'\"/-]*+(?:\n++|\Z))*+")
_CONTAINERS = lazy_pattern(r"(?:\s*+(?:>|(?:[-*+]|[0-9]{1,9}[.)])(?!\S)))*+\s*+")
_LIST_MARK = lazy_pattern(r"[-*+]|[0-9]++[.)]")
_NUMBER = lazy_pattern(r" (?=[0-9]{1,3}[.)] )")
_MARKS_OF_CODE = lazy_pattern(r"(?:\\?`){3,}+|~{3,}+|^[ \t]*+\$ |^[ \t]++", re.MULTILINE)
_FENCE = lazy_pattern(r"(`{3,}+|~{3,}+)([^`]*+)")
_RULE = lazy_pattern(r"[\s>]*+(?:[-*_=|:]\s*+){3,}+|[\s>]*+[-=]++\s*+")
_HEADING = lazy_pattern(r"^#++|(?<!\S)\\?#++\s*+$")
_ESCAPE_OR_CODE = lazy_pattern(r"\\([!-/:-@\[-`{-~])|\\$|(?<!`)(`{1,8}+)(?!`)(.{1,2000}?)(?<!`)\2(?!`)|(&#?\w++;)")
_ADDRESS = lazy_pattern(r"<([^\s<>]*?(?:://|@)[^\s<>]*+)>")
_MARK_BESIDE_A_WORD = lazy_pattern(r"(?<![^\W_])[*_]|[*_](?![^\W_])")
_EMPHASIS = lazy_pattern(r" ?[*_] ?")
_TABLE = lazy_pattern(r"^(?=[^\n]*\|)[ |:>]*+-[ |:-]*+$", re.MULTILINE)
_HIDDEN_IN_CODE = str.maketrans("*_|<", "\x01\x02\x03\x04")


def wording(text: str) -> str:
    """The same for two spellings of one Markdown text. Words, paths, numbers and code all count."""
    if _PLAIN.fullmatch(text):
        return " ".join(text.split())
    said = _ADDRESS.sub(r"\1", " ".join(_lines(text)))
    said = " ".join((said.replace("|", " ") if _TABLE.search(text) else said).split())
    # One `*` or `_` is no emphasis, and neither are those of `snake_case_words` alone.
    if said.count("*") + said.count("_") > 1 and _MARK_BESIDE_A_WORD.search(said):
        said = _EMPHASIS.sub("*", said)
    return said


def title_wording(title: str) -> str:
    """markdownlint takes the punctuation off the end of a heading."""
    return wording(f"Title {title}").rstrip(".,;:!。，；：！ ")


def note_wording(note: str) -> str:
    """A note begins in the middle of a line, so formatters can mistake which of its lines are code, or list items."""
    if note.startswith(("1. ", "1) ")):
        note = _NUMBER.sub("\n", note)
    return wording(_MARKS_OF_CODE.sub("", note))


def _lines(text: str) -> Iterator[str]:
    fence, in_list, follows_text = "", False, False
    for line in text.expandtabs(4).split("\n"):
        start = next(_CONTAINERS.finditer(line)).end()
        marks, content = _LIST_MARK.findall(line, 0, start), line[start:]
        marker = _FENCE.fullmatch(content)
        is_indented = line.startswith("    ") and not (in_list or follows_text)
        if fence and marker and marker[1].startswith(fence) and not marker[2].strip():
            fence = ""
        elif fence or is_indented:
            # markdownlint takes the prompts off commands.
            yield _code(line.lstrip(" >").removeprefix("$ "))
        elif not _RULE.fullmatch(line):
            in_list = bool(marks) or (in_list and not line[:1].strip())
            yield from ("-" for _ in marks)
            fence = marker[1] if marker else ""
            yield marker[2] if marker else _inline(content)
        follows_text = bool(line.strip()) and not (marker or is_indented)


def _inline(line: str) -> str:
    import html  # Few commands get here, and its table of entities takes a millisecond to load.

    if line.startswith("#"):
        line = _HEADING.sub("", line).rstrip(".,;:! ")
    return _ESCAPE_OR_CODE.sub(
        lambda found: f"`{_code(found[3].strip())}`" if found[3] else found[1] or html.unescape(found[4] or ""), line
    )


def _code(text: str) -> str:
    """With stand-ins for the characters whose spelling does not count outside code."""
    return text.translate(_HIDDEN_IN_CODE)
