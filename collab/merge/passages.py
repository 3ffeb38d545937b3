"""Checksums of the passages of a text, by which a change is recognised when git brings it a second time."""

import re
import zlib

# A passage ends wherever a block of the file can: at a heading, the end of the front matter, or a closing comment.
_BOUNDARY = re.compile(rb"\n(?:#|---|<!--)")


def passage_checksums(text: bytes) -> set[int]:
    """Return a checksum for each passage. A block gives the same checksums alone as it does within its file."""
    plain = text.replace(b"\r\n", b"\n") if b"\r" in text else text
    return {zlib.crc32(each.strip(b"#\n")) for each in _BOUNDARY.split(b"\n" + plain)} - {0}
