"""Checksums of the passages of a text, by which a change is recognised when git brings it a second time."""

import zlib


def passages(text: bytes) -> set[int]:
    """One checksum for each heading with what stands below it."""
    plain = text.replace(b"\r\n", b"\n") if b"\r" in text else text
    return {zlib.crc32(each.strip(b"#\n")) for each in plain.split(b"\n#")}
