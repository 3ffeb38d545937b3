"""A Markdown reader, such as GitHub's, shows text as it was given."""

import html
import re

import pytest
from markdown_it import MarkdownIt


def rendered(path):
    return MarkdownIt().render(path.read_text("utf-8").partition("\n---\n")[2])


def shown(path):
    return html.unescape(re.sub(r"<[^>]*>", "", rendered(path)))


@pytest.mark.parametrize(
    "word",
    [
        "src/__init__.py",
        "src/**/*.py",
        "__tests__/",
        "**/*.test.*",
        "src/{a,b}/*.ts",
        r"C:\temp\*.log",
        "&copy;",
        "<b>",
    ],
)
def test_a_path_is_shown_as_given_wherever_it_stands(word, path, ann):
    text = f"See {word} and ({word})."
    ann.add(text, description=text, criteria=[text], files=[word, "x"], fields={"own": text})
    ann.comment("1", f"{text}\n{text}")
    assert shown(path).count(text) == 6
    assert f"files: {word}, x" in shown(path)


@pytest.mark.parametrize("heading", ["# Why", "## Why", "Why\n===", "Why\n---", "- # Why", "# Why ` not"])
def test_a_heading_in_a_text_is_shown_as_text(heading, path, ann):
    mission = ann.start(f"Ship it\n\n{heading}\n\nBecause.").record
    ann.comment(mission.id, f"Note\n{heading}")
    assert not re.search(r"<h\d>[^\n]*Why", rendered(path))
    assert shown(path).count(heading.removeprefix("- ")) == 2


def test_markdown_that_is_meant_stays_markdown(path, ann):
    text = "This is *not* **very good**, see `a_b*` in snake_case and [docs](https://example.com/_a).\n\n* one * two"
    ann.add("One", description=text)
    assert f"\n\n{text}\n\n" in path.read_text("utf-8")
