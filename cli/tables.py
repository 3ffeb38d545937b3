"""Rich output for a terminal. Users' text goes in as `Text`, never as markup."""

from collections.abc import Sequence

from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from collab import Ledger, Member, Record, Status
from collab.render.overview import about_you, holding_text, sections
from collab.render.plain import one_line, safe
from collab.render.records import criteria_lines, entry_line, facts, state_of, texts

from .invocation import current

STYLES = {
    **dict.fromkeys(("ready", "open", "active", "idle"), "green"),
    **dict.fromkeys(("claimed", "in_progress", "working"), "cyan"),
    **dict.fromkeys(("review", "decision"), "magenta"),
    **dict.fromkeys(("waiting", "paused", "high"), "yellow"),
    **dict.fromkeys(("blocked", "broken", "failed", "urgent"), "red"),
    **dict.fromkeys(("done", "cancelled", "skipped", "backlog", "offline", "low", "lowest"), "dim"),
}
_MOST_ROWS = 500


def console() -> Console:
    return Console(highlight=False, markup=False, emoji=False, no_color=current.plain or None)


def styled(word: str) -> Text:
    return Text(word, STYLES.get(word, ""))


def table(*columns: str, rows: Sequence[Sequence[Text | str]], wide: str = "Title") -> Table:
    """A table without the columns that are empty. Only the `wide` one wraps."""
    used = [index for index in range(len(columns)) if any(row[index] for row in rows)]
    grid = Table(box=None, header_style="bold", pad_edge=False)
    for name in (columns[index] for index in used):
        grid.add_column(name, no_wrap=name != wide, overflow="fold", max_width=None if name in (wide, "ID") else 24)
    for row in rows:
        grid.add_row(*(row[index] for index in used))
    return grid


def print_records(ledger: Ledger, records: Sequence[Record], fold: bool, empty: str) -> None:
    shown = [each for each in records if not (fold and each.finished)]
    folded = len(records) - len(shown)
    rows = [_row(ledger, each) for each in (shown[:_MOST_ROWS] if fold else shown)]
    screen = console()
    if rows:
        screen.print(table("ID", "Status", "Priority", "Who", "Title", "Tags", rows=rows))
    counts = {"more": len(shown) - len(rows), "finished": folded}
    left_out = [f"{count:,} {what}" for what, count in counts.items() if count]
    if left_out or not rows:
        screen.print(f"{' and '.join(left_out)}; --all shows them." if left_out else empty, style="dim")


def _row(ledger: Ledger, record: Record) -> list[Text | str]:
    priority = getattr(record, "priority", "medium")
    return [
        Text(record.id, "bold"),
        styled(state_of(ledger, record)),
        "" if priority == "medium" else styled(priority),
        record.holder or getattr(record, "assigned_to", None) or "",
        Text(one_line(record.title)),
        Text(one_line(", ".join(getattr(record, "tags", ()))), "dim"),
    ]


def print_record(ledger: Ledger, record: Record) -> None:
    screen = console()
    screen.print(
        Text.assemble(
            (f"{record.id} ", "bold"), styled(state_of(ledger, record)), (f" {one_line(record.title)}", "bold")
        )
    )
    grid = Table.grid(padding=(0, 2))
    grid.add_column(style="dim", no_wrap=True)
    grid.add_column(overflow="fold")
    for label, value in facts(ledger, record):
        grid.add_row(Text(label), Text(one_line(value)))
    screen.print(grid)
    lists = [("Criteria", "\n".join(criteria_lines(record))), ("History", "\n".join(map(entry_line, record.history)))]
    for label, body in (*texts(record), *lists):
        _print_section(screen, label, body)


def print_status(status: Status) -> None:
    screen = console()
    for index, text in enumerate(about_you(status)):
        screen.print(Text(text, "" if index else "bold"))
    for title, items in sections(status):
        more = [f"and {len(items) - 12:,} more"] if len(items) > 12 else []
        _print_section(screen, title, "\n".join([*items[:12], *more]))


def _print_section(screen: Console, title: str, body: str) -> None:
    if body:
        screen.print(Text(f"\n{title}" if title else "", "bold"))
        screen.print(Padding(Text(safe(body)), (0, 0, 0, 2), expand=False))


def print_members(members: Sequence[Member]) -> None:
    rows: list[list[Text | str]] = [
        [
            each.name,
            each.type,
            styled(each.status),
            ", ".join(each.roles),
            ", ".join(each.capabilities),
            holding_text(each),
        ]
        for each in members
    ]
    console().print(table("Agent", "Type", "Status", "Roles", "Capabilities", "Holding", rows=rows, wide="Holding"))
