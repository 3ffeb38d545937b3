import random
import re

import mistune
import pytest

from collab.format.fences import OPENER, fence_or_comment_end
from collab.text.markdown import FenceTracker, fence_in, split_front_matter, table_cells

LINES = ["```", "````", "~~~", "~~~~", "```py", "~~~ a`b", "```a`b", "``` ", "  ```", "  ~~~", "``", "Text"]


def random_texts():
    """Each opens with a fence, and ends in a line that is no fence."""
    rng = random.Random(1)
    for _ in range(2000):
        yield [rng.choice(LINES[:6]), *rng.choices(LINES, k=rng.randrange(5)), "Last"]


def lines_of_first_block(lines):
    fences = FenceTracker()
    for count, line in enumerate(lines, 1):
        assert fences.advance(fence_in(line))
        if not fences.is_open:
            return count
    return None


def test_the_tracker_ends_a_block_of_code_where_a_markdown_reader_does():
    parse = mistune.create_markdown(renderer=None)
    for lines in random_texts():
        count = lines_of_first_block(lines)
        assert parse("\n".join(lines))[0]["raw"].splitlines() == lines[1 : count - 1 if count else None], lines


def test_the_ledgers_scanner_ends_a_block_of_code_where_the_tracker_does():
    for lines in random_texts():
        data = "\n".join(lines).encode()
        opener = re.match(OPENER, data)
        end = fence_or_comment_end(data, opener[0], opener.end())
        assert lines_of_first_block(lines) == (data.count(b"\n", 0, end) + 1 if end >= 0 else None), lines


@pytest.mark.parametrize(
    ("row", "cells"),
    [
        ("| a | b |", [" a ", " b "]),
        ("a | b", ["a ", " b"]),
        ("|| b ||\r", ["", " b ", ""]),
        (r"| a \| b | c \|", [r" a \| b ", r" c \|"]),
        ("|", [""]),
    ],
)
def test_a_row_is_split_at_its_unescaped_bars(row, cells):
    assert table_cells(row) == cells


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("---\na: 1\n---\nText", ("a: 1\n", "Text", 4)),
        ("\n--- \r\na: 1\r\n...\r\nText", ("a: 1\r\n", "Text", 5)),
        ("---\n---", ("", "", 2)),
        ("---\na: 1\n----\nText", (None, "---\na: 1\n----\nText", 1)),
        ("Text\n---\na: 1\n---\n", (None, "Text\n---\na: 1\n---\n", 1)),
    ],
)
def test_front_matter_is_split_from_the_body(text, parts):
    assert split_front_matter(text) == parts
