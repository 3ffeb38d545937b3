"""Storing the fingerprints by which redacted texts are recognised, and removing such texts from backups and logs."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from collab.errors import Damaged
from collab.model.redactions import MIN_REDACTED_LENGTH, CleanedLine, LineFingerprint, Redactions
from collab.store.files.atomic import sync_file, write_file
from collab.store.location import Location
from collab.text.secret_shapes import MASK

_BATCH_BYTES = 4 * 1024 * 1024


class CleanedFiles(NamedTuple):
    """The backups and logs that held a redacted text."""

    cleaned: list[Path]
    failed: list[Path]
    """Those that could not be read or written."""


def load_redactions(location: Location) -> Redactions:
    path = location.redactions
    try:
        return Redactions([LineFingerprint(*each) for each in json.loads(path.read_bytes())])
    except FileNotFoundError:
        return Redactions()
    except (ValueError, TypeError):
        raise Damaged("bad-state", f"{path} cannot be read", "delete it, and redact the texts again") from None


def save_redactions(location: Location, redactions: Redactions) -> None:
    """Store the fingerprints, in a file that is no more readable than the ledger. The caller holds the lock."""
    write_file(location.redactions, json.dumps(redactions.fingerprints).encode(), like=location.journal)
    location.keep_private(location.redactions)


def clean_copies(location: Location, lines: Sequence[str], *, dry_run: bool = False) -> CleanedFiles:
    """Remove these texts from the backups and logs, and return the files that had them."""
    redactions = Redactions().including(lines)
    # The log of refused calls quotes what was given as an ID in capitals, and as a keyword in small letters.
    in_any_case = redactions.including(convert(line) for line in lines for convert in (str.upper, str.lower))
    copies = CleanedFiles([], [])
    for path in _backups(location):
        try:
            data = path.read_bytes()
            if (cleaned := redactions.clean(data)) != data:
                if not dry_run:
                    write_file(path, cleaned)
                copies.cleaned.append(path)
        except OSError:
            copies.failed.append(path)
    for path in _logs(location):
        try:
            is_refusals = path.parent == location.state
            if to_clean := list(_lines_to_clean(path, in_any_case if is_refusals else redactions)):
                if not dry_run:
                    _overwrite(path, to_clean)
                copies.cleaned.append(path)
        except FileNotFoundError:  # A run has removed its older logs.
            continue
        except OSError:
            copies.failed.append(path)
    return copies


def _backups(location: Location) -> list[Path]:
    import glob

    patterns = (f"{glob.escape(path.name)}.*bak" for path in (location.path, location.archive))
    backups = [path for pattern in patterns for path in location.path.parent.glob(pattern)]
    return list(filter(_is_plain_file, [*backups, *location.state.glob("*.damaged")]))


def _logs(location: Location) -> list[Path]:
    from collab.store.local.run_logs import logs_folder

    return list(filter(_is_plain_file, [*location.state.glob("refusals.*"), *logs_folder(location).rglob("*")]))


def _is_plain_file(path: Path) -> bool:
    return path.is_file() and not path.is_symlink()


def _lines_to_clean(path: Path, redactions: Redactions) -> Iterator[CleanedLine]:
    with path.open("rb") as file:
        start = 0
        while batch := file.read(_BATCH_BYTES) + file.readline():
            yield from (line._replace(offset=start + line.offset) for line in redactions.cleaned_lines(batch))
            start += len(batch)


def _overwrite(path: Path, lines: list[CleanedLine]) -> None:
    """Replace lines in place, padding or shortening the mask to keep their size, as an agent may be appending."""
    mask = MASK.encode()
    with path.open("r+b") as file:
        for offset, old, new in lines:
            fitting = mask if len(new) <= len(old) else mask[:MIN_REDACTED_LENGTH]
            line = new.replace(mask, fitting)
            file.seek(offset)
            file.write(line.replace(fitting, fitting + b"*" * (len(old) - len(line)), 1))
        file.flush()
        sync_file(file.fileno())
