"""Times as people type and see them: in this machine's zone. The file and JSON keep UTC."""

from datetime import UTC, datetime


def from_local(moment: datetime) -> datetime:
    """Convert a moment to UTC. One without a zone is taken as local time."""
    try:
        return moment.astimezone(UTC)
    except (OSError, OverflowError, ValueError):  # The system knows no zone for it: on Windows, before 1970.
        return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def to_local(moment: datetime) -> datetime:
    try:
        return moment.astimezone()
    except (OSError, OverflowError, ValueError):
        return moment


def read_local_time(text: str) -> datetime:
    """Parse an ISO date or time. Raises ValueError."""
    text = text.strip().upper()
    moment = datetime.fromisoformat(text.removesuffix(" UTC"))
    return from_local(moment.replace(tzinfo=UTC) if text.endswith(" UTC") and not moment.tzinfo else moment)


def show_time(moment: datetime) -> str:
    """Format a local time with its offset, so that it means the same wherever it is read or typed again."""
    return to_local(moment).isoformat(timespec="seconds").replace("+00:00", "Z")
