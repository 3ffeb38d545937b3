"""A Markdown document as a tree of sections. Mistune finds the blocks."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from html import unescape
from textwrap import indent
from typing import Any

import mistune

from collab.importers.requirements.cleaning import as_markdown
from collab.text.requirement_words import BACKGROUND, names_phase, unnumbered, without_state, without_struck

Token = dict[str, Any]

CAPTION = 7
"""The level of a bold or short line that introduces what follows, as a heading would."""

_MARKDOWN = mistune.create_markdown(renderer=None, plugins=["table", "strikethrough"])
_MARKUP = re.compile(r"[*_~\[\\&]|<(?:br|/?(?:b|strong|a)\b)")
_BOLD_LINE = re.compile(r"(?:[^\w\s*]{1,3} ?)?(\*\*|__)[^\n]{1,120}?\1:?(?P<rest>[^\n]{0,40})")
_DUNDER = re.compile(r"__[a-z]+__")
_UNDERSCORE_PLACEHOLDER = "\ufdd0"
_MAX_MARKUP_LENGTH = 2000
_MAX_BRACKETS = 20


@dataclass(eq=False)
class Section:
    """A heading, the blocks right under it, and its subsections."""

    heading: str
    level: int
    blocks: list[Token] = field(default_factory=list)
    parts: list["Section"] = field(default_factory=list)

    @cached_property
    def _read(self) -> tuple[str, bool]:
        text, done = without_state(plain_text(self.heading))
        title, ticked = without_state(unnumbered(text))
        return without_struck(title or text, done or ticked), done or ticked

    @property
    def title(self) -> str:
        """The heading without its markup, section number and signs of progress. Empty if it is struck out."""
        return self._read[0]

    @property
    def done(self) -> bool:
        return self._read[1]

    @property
    def is_numbered(self) -> bool:
        text = without_state(plain_text(self.heading))[0]
        return unnumbered(text) != text

    def walk(self) -> Iterator["Section"]:
        yield self
        for part in self.parts:
            yield from part.walk()


def read_sections(text: str) -> Section:
    """The whole document. Its heading is the document's title, if it has one."""
    state = mistune.BlockState()
    state.process(as_markdown(text))
    _MARKDOWN.block.parse(state)
    path = [Section("", 0)]
    blocks = [token for token in state.tokens if token["type"] not in ("blank_line", "block_html")]
    for token, following in zip(blocks, [*blocks[1:], {"type": ""}], strict=False):
        if token["type"] == "thematic_break":
            del path[1 + sum(0 < each.level < CAPTION for each in path) :]
            continue
        heading = _as_heading(token, following)
        if heading is None:
            path[-1].blocks.append(token)
            continue
        while path[-1].level >= heading.level:
            path.pop()
        path[-1].parts.append(heading)
        path.append(heading)
    root = path[0]
    titles = [part for part in root.parts if part.level == 1]
    if titles and (not names_phase(titles[0].title) or any(names_phase(part.title) for part in titles[0].parts)):
        if len(root.parts) == 1 and not any(block["type"] == "list" for block in root.blocks):
            return titles[0]
        root.heading = titles[0].heading
    return root


def _as_heading(token: Token, following: Token) -> Section | None:
    if token["type"] == "heading":
        return Section(token["text"], token["attrs"]["level"])
    if token["type"] != "paragraph":
        return None
    text = token["text"].strip()
    if "\n" in text or len(text) > 160:
        return None
    bold = _BOLD_LINE.fullmatch(text)
    introduces = following["type"] in ("list", "table")
    label, _, value = plain_text(text).partition(":")
    if value.strip() and BACKGROUND.match(label):
        return None
    if bold and not without_state(f"x: {bold['rest'].strip()}")[0].removeprefix("x"):
        # A phase in bold outranks the captions within it.
        return Section(text, CAPTION + (not names_phase(plain_text(text))))
    if names_phase(plain_text(text)) and (introduces or bold) and not text.endswith("."):
        return Section(text, CAPTION)
    return Section(text, CAPTION + 1) if introduces and text.endswith((":", "：")) and len(text) <= 60 else None


@lru_cache(maxsize=256)
def plain_text(text: str) -> str:
    """One line of Markdown as a reader sees it. Code keeps its backticks, and what is struck out its tildes."""
    text = " ".join(text.split())
    # Mistune takes quadratic time over brackets that are never closed.
    if len(text) > _MAX_MARKUP_LENGTH or text.count("[") > _MAX_BRACKETS or not _MARKUP.search(text):
        return text
    # Markdown would show `__init__.py` without its underscores, which no author means.
    hidden = _DUNDER.sub(lambda found: found[0].replace("_", _UNDERSCORE_PLACEHOLDER), text)
    shown = "".join(_pieces(_MARKDOWN.inline(hidden, {"ref_links": {}})))
    return " ".join(shown.replace(_UNDERSCORE_PLACEHOLDER, "_").split())


def _pieces(tokens: Iterable[Token]) -> Iterator[str]:
    for token in tokens:
        kind = token["type"]
        if kind == "codespan":
            yield f"`{token['raw']}`"
        elif kind == "inline_html":
            yield " " if re.match(r"<(?:br|/?(?:b|strong|a)\b|!--)", token["raw"]) else token["raw"]
        elif kind == "strikethrough":
            yield from ("~~", *_pieces(token["children"]), "~~")
        elif "children" in token:
            yield from _pieces(token["children"])
        else:
            yield unescape(token.get("raw", " "))


def rows(table: Token) -> tuple[list[str], list[list[str]]]:
    """A table's column names, in lower case, and its cells."""
    head, body = table["children"]
    names = [plain_text(cell["text"]).lower() for cell in head["children"]]
    return names, [[cell["text"] for cell in row["children"]] for row in body["children"]]


def markdown(blocks: Iterable[Token]) -> str:
    """Blocks as Markdown again, with their inline text as it was typed."""
    return "\n\n".join(filter(None, map(_block_text, blocks)))


def section_text(section: Section) -> str:
    """A section as text, with its headings in bold."""
    parts = filter(None, [markdown(section.blocks), *map(section_text, section.parts)])
    return "\n\n".join([f"**{plain_text(section.heading)}**", *parts])


def _block_text(token: Token) -> str:
    kind = token["type"]
    if kind == "block_code":
        fence = token.get("marker") or "```"
        return f"{fence}{token.get('attrs', {}).get('info', '')}\n{token['raw'].rstrip()}\n{fence}"
    if kind == "block_quote":
        return indent(markdown(token["children"]), "> ", lambda _: True)
    if kind == "list":
        return "\n".join(f"- {indent(markdown(item['children']), '  ').lstrip()}" for item in token["children"])
    if kind == "table":
        head = [cell["text"] for cell in token["children"][0]["children"]]
        return "\n".join(f"| {' | '.join(row)} |" for row in (head, ["---"] * len(head), *rows(token)[1]))
    return str(token.get("text", "")).strip()
