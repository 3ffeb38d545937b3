"""Markdown as a tree of a few harmless elements. The page builds nodes from it, and never parses HTML."""

import html
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any, cast

import mistune

Tree = list[Any]
"""A list of strings and elements. An element is `[tag, attributes, Tree]`."""

LONGEST = 20_000
"""Longer texts are shown as typed: on some input the parser's time grows with the square of the length."""

_parse = mistune.create_markdown(renderer=None, plugins=["strikethrough", "table", "task_lists", "url"])
_FOLLOWABLE = re.compile(r"https?://|mailto:", re.IGNORECASE)
# Unlike HTML, Markdown requires the semicolon, so `?a=1&copy=2` has no © in it.
_REFERENCE = re.compile(r"&#?\w+;")
_TAGS = {
    "paragraph": "p",
    "block_quote": "blockquote",
    "list_item": "li",
    "emphasis": "em",
    "strong": "strong",
    "strikethrough": "del",
    "thematic_break": "hr",
    "linebreak": "br",
    "softbreak": "br",
    "table": "table",
    "table_body": "tbody",
    "table_row": "tr",
}


@lru_cache(maxsize=1024)
def markdown(text: str) -> Tree:
    """Parse Markdown. HTML stays text, an image becomes a link, and only web and mail links can be followed."""
    if len(text) > LONGEST:
        return verbatim(text)
    try:
        return list(_nodes(cast(list[dict[str, Any]], _parse(text))))
    except RecursionError:
        return verbatim(text)


def verbatim(text: str) -> Tree:
    """Show the text exactly as typed. Markdown can hide some characters, such as a link's title."""
    return [["p", {"class": "verbatim"}, [text]]] if text else []


def _nodes(tokens: Iterable[dict[str, Any]]) -> Iterator[Any]:
    for token in tokens:
        kind, raw, attrs = token["type"], token.get("raw", ""), token.get("attrs", {})
        inside = list(_nodes(token.get("children", ())))
        match kind:
            case "text":
                yield _REFERENCE.sub(lambda found: html.unescape(found[0]), raw)
            case "codespan":
                yield ["code", {}, [raw]]
            case "block_code":
                yield ["pre", {}, [raw]]
            case "block_html":
                yield from verbatim(raw.rstrip())
            case "heading":
                yield [f"h{min(attrs['level'] + 3, 6)}", {}, inside]
            case "list":
                yield ["ol", {"start": attrs.get("start", 1)}, inside] if attrs["ordered"] else ["ul", {}, inside]
            case "task_list_item":
                yield ["li", {"class": "ticked" if attrs["checked"] else "unticked"}, inside]
            case "table_head":
                yield ["thead", {}, [["tr", {}, inside]]]
            case "table_cell":
                yield ["th" if attrs["head"] else "td", {}, inside]
            case "link" | "image" if _FOLLOWABLE.match(attrs["url"]):
                link = {"href": attrs["url"], "target": "_blank", "rel": "noopener noreferrer"}
                yield ["a", link, inside or [attrs["url"]]]
            case "link" | "image":
                yield from (*inside, f" ({attrs['url']})")
            case _ if kind in _TAGS:
                yield [_TAGS[kind], {}, inside]
            case _:
                yield from inside or filter(None, [raw])
