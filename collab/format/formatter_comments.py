"""The comments around a ledger's text that tell Prettier and markdownlint to leave it alone.

The closing ones belong to no block: they are part of the gap after one, and a write keeps them at the end of the file.
"""

import re

OPENING = "<!-- prettier-ignore-start -->"
CLOSING_LINES = ("<!-- prettier-ignore-end -->", "<!-- markdownlint-disable-file -->")
CLOSING = "\n".join(CLOSING_LINES)

CLOSING_GAP = re.compile(rb"\n%s\s++%s[\r\n]*+" % tuple(line.encode() for line in CLOSING_LINES))


def split_at_closing_comments(text: bytes) -> tuple[bytes, bytes, bytes]:
    """Return the text above the closing comments, the comments with the line ends around them, and the text below."""
    if not (found := CLOSING_GAP.search(text)):
        return text, b"", b""
    above = text[: found.start()].rstrip(b"\r\n")
    return above, text[len(above) : found.end()], text[found.end() :]


def with_formatter_comments(data: bytes, body: int = 0, newline: bytes = b"\n") -> bytes:
    """Return the file with any comments that it lacks. `body` is the offset of the text below its front matter."""
    if OPENING.encode() not in data:
        data = data[:body] + OPENING.encode() + newline * 2 + data[body:]
    if not CLOSING_GAP.search(data):
        data = data.rstrip(b"\r\n") + f"\n\n{CLOSING}\n".encode().replace(b"\n", newline)
    return data
