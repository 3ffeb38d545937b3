"""The logs of `collab run`, one folder for each run. Program output is kept here, and never enters the ledger."""

import json
from contextlib import suppress
from pathlib import Path

from collab.format.events import Asked
from collab.format.history import SYSTEM, Entry
from collab.format.kinds import Question
from collab.format.record import Record
from collab.model.ledger import Ledger
from collab.model.run_failures import ProgramOutput, has_output, unresolved_failures
from collab.store.location import Location


def logs_folder(location: Location) -> Path:
    return location.state / "runner" / "logs"


def options_file(location: Location) -> Path:
    """Where `collab run --save` keeps its options."""
    return location.state / "runner" / "options.json"


def run_folders(location: Location) -> list[Path]:
    """The folder of each run, oldest first."""
    return sorted(logs_folder(location).glob("[0-9]*"))


def keep_output(log: Path, record: Record, entry: Entry, source: str, text: str) -> None:
    """Store `text`, the end of `log`, in a file next to it that is named after the history line which it explains."""
    stored = {"source": source, "text": text, "log": log.name}
    with suppress(OSError):  # A full disk must not keep the work from being given back.
        log.with_name(_file_name(record, entry)).write_text(json.dumps(stored), encoding="utf-8")


def program_output(
    location: Location, ledger: Ledger, record: Record, entry: Entry | None = None
) -> list[ProgramOutput]:
    """The program output that explains one history line or, without `entry`, each of the record's open failures.

    For an open question that `collab run` asked, it is the output of the work that the question is about.
    """
    if entry:
        return [_read(location, record, entry)] if has_output(entry) else []
    if isinstance(record, Question) and (work := escalated_work(ledger, record)):
        record = work
    return [_read(location, record, each) for each in unresolved_failures(record)]


def escalated_work(ledger: Ledger, question: Question) -> Record | None:
    """The work that has failed too often, if this is the open question that `collab run` asked about it."""
    if question.finished or not question.about:
        return None
    work = ledger.get(question.about)
    if work is None:
        return None
    asked_by_run = (entry for entry in work.history if isinstance(entry, Asked) and entry.by == SYSTEM)
    return work if any(ledger.key(entry.question) == question.key for entry in asked_by_run) else None


def still_needed(folders: list[Path], ledger: Ledger) -> set[Path]:
    """The folders that hold the output of an unfinished record's failure."""
    folder_of = {path.name: folder for folder in folders for path in folder.glob("output-*.json")}
    if not folder_of:
        return set()
    names = (_file_name(record, entry) for record in ledger.records.values() for entry in unresolved_failures(record))
    return {folder_of[name] for name in names if name in folder_of}


def _file_name(record: Record, entry: Entry) -> str:
    """The name of the file with a history line's output. It has the record's uid, which outlasts a renumbering."""
    return f"output-{record.uid}-{entry.at:%Y%m%dT%H%M%S}-{entry.action}.json"


def _read(location: Location, record: Record, entry: Entry) -> ProgramOutput:
    name = _file_name(record, entry)
    for folder in reversed(run_folders(location)):
        with suppress(OSError, ValueError):
            stored = json.loads((folder / name).read_bytes())
            return ProgramOutput(entry, stored["source"], stored["text"], str(folder / stored["log"]))
    return ProgramOutput(entry)
