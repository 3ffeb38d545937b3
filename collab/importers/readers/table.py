"""CSV, as spreadsheets and trackers save it, with a header row that names the columns."""

import csv
import io
import re
from collections.abc import Callable, Iterator
from datetime import date, timedelta
from itertools import islice
from typing import NamedTuple

from collab.importers import DateOrder
from collab.importers.exporting import FORMULA
from collab.importers.fields import HOURS, field_of, fill_with_ledger_fields, is_date
from collab.importers.items import Batch, Remark, SourceItem, check_count
from collab.importers.loading import MAX_SOURCE_BYTES
from collab.importers.loose_values import label, unreadable
from collab.importers.translation import means_dropped, status_of
from collab.text.markdown import table_cells

_DELIMITERS = ",;\t|"
_MAX_ROWS_ABOVE_HEADER = 20
_MAX_COLUMNS = 2000
_NUMERIC_DATE = re.compile(r"(\d{1,2})([/.-])(\d{1,2})\2(\d{4}|\d\d)\b(.*)")
_SERIAL_DATE = re.compile(r"[3-6]\d{4}(?:[.,]\d+)?")
_WITH_THOUSANDS = re.compile(r"[1-9]\d{0,2}([.,'\s])\d{3}(?:([.,])\d+)?")
_DECIMAL = re.compile(r"\d+([.,])\d{1,2}")
_MARKDOWN_RULE = re.compile(r"^[ |:]*+-++[ :]*+\|[ |:-]*+$", re.M)
_TOTALS = frozenset({"total", "totals", "grand total", "sum"})


class _Row(NamedTuple):
    line: int
    cells: list[str]


class _Header(NamedTuple):
    known_columns: int
    delimiter: str
    row: _Row


def recognises(text: str, name: str, *, surely: bool) -> bool:
    """With `surely`, leave out what could also be Markdown: a lone `TODO` line, or a table with bars."""
    header = _header(text, name)
    if header and header.known_columns > 1:
        return not surely or (header.delimiter != "|" and not name.lower().endswith(".md"))
    return bool(header and not surely and header.row.line == 1 and header.row.cells[0][:1].isalnum())


def read(text: str, name: str, dates: DateOrder | None = None) -> Batch:
    header = _header(text, name)
    if not header:
        hint = "give it a first row that names the columns, such as: title,status,priority"
        raise unreadable(name, "no column is called title, summary, name or task", hint)
    names = [cell or f"column {number}" for number, cell in enumerate(header.row.cells, 1)]
    if len(names) > _MAX_COLUMNS:
        raise unreadable(name, f"it has more than {_MAX_COLUMNS:,} columns", "remove those that are not needed")
    batch = Batch(links_to_ledger=True)
    rows = []
    for row in _rows(text, header.delimiter, name, strict=True):
        is_blank_or_rule = not "".join(row.cells).strip("-: ")
        if row.line <= header.row.line or row.cells == header.row.cells or is_blank_or_rule:
            continue
        if any(row.cells[len(names) :]):
            cause = f"the row has {len(row.cells)} cells, and the header {len(names)}"
            raise unreadable(f"{name}:{row.line}", cause, f"put quotes around cells that hold {header.delimiter!r}")
        rows.append(row)
        check_count(name, len(rows))
    _normalise_dates(names, rows, name, dates)
    _normalise_hours(names, rows, name, header.delimiter)
    for row in rows:
        item = _item(names, row, name)
        if row is rows[-1] and label(item.title or item.id) in _TOTALS and not item.status:
            batch.skipped.append(Remark(item.where, "a row of totals"))
        elif item.title or item.description:
            batch.items.append(item)
        else:
            batch.skipped.append(Remark(item.where, "a row with no title"))
    _read_jira_columns(batch.items)
    return batch


def _read_jira_columns(items: list[SourceItem]) -> None:
    """Jira names a parent and a comment's author by internal IDs, and shows cancelled work as Done."""
    accounts = {
        item.fields.pop(column): person
        for item in items
        for column, person in (("assignee id", item.assignee), ("reporter id", item.created_by))
        if person and column in item.fields and "issue id" in item.fields
    }
    by_number = {item.fields["issue id"]: item.id for item in items if "issue id" in item.fields}
    for item in items:
        item.history = [each._replace(by=accounts.get(each.by, each.by)) for each in item.history]
        if isinstance(item.parent, str):
            item.parent = by_number.get(item.parent, item.parent)
        if status_of(item) == "done" and means_dropped(item.fields.get("resolution", "")):
            item.status = "cancelled"


def _rows(text: str, delimiter: str, name: str, *, strict: bool) -> Iterator[_Row]:
    if delimiter == "|" and _MARKDOWN_RULE.search(text):
        yield from _markdown_rows(text)
        return
    csv.field_size_limit(MAX_SOURCE_BYTES)
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=strict)
    line = 1
    try:
        for cells in reader:
            if any(cells := [cell.strip() for cell in cells]):
                yield _Row(line, cells)
            line = reader.line_num + 1
    except csv.Error as error:
        hint = "close the quote, and double any quote inside a quoted cell"
        raise unreadable(f"{name}:{line}", f"not valid CSV ({error})", hint) from None


def _markdown_rows(text: str) -> Iterator[_Row]:
    """Read a Markdown table. Quotes mean nothing there, and a bar inside a cell has a backslash before it."""
    for number, line in enumerate(text.split("\n"), 1):
        cells = [cell.strip().replace("\\|", "|") for cell in table_cells(line)]
        if any(cells):
            yield _Row(number, cells)


def _header(text: str, name: str) -> _Header | None:
    """The row, and the delimiter, that give the most columns of known name. None if it has no title."""
    headers = []
    for delimiter in _DELIMITERS:
        for row in islice(_rows(text[:200_000], delimiter, name, strict=False), _MAX_ROWS_ABOVE_HEADER):
            fields = {field_of(cell) for cell in row.cells if len(cell) < 40}
            headers.append(_Header(len(fields - {None}), delimiter, row))
    best = max(headers, key=lambda each: (each.known_columns, -each.row.line, len(each.row.cells)), default=None)
    return best if best and "title" in map(field_of, best.row.cells) else None


def _item(names: list[str], row: _Row, name: str) -> SourceItem:
    cells = (cell[1:] if cell[:1] == "'" and FORMULA.match(cell, 1) else cell for cell in row.cells)
    return fill_with_ledger_fields(SourceItem(f"{name}:{row.line}"), zip(names, cells, strict=False))


def _cells_of(wanted: Callable[[str], bool], names: list[str], rows: list[_Row]) -> list[tuple[_Row, int]]:
    columns = {number for number, name in enumerate(names) if wanted(name)}
    return [(row, column) for row in rows for column in range(len(row.cells)) if column in columns]


def _normalise_dates(names: list[str], rows: list[_Row], name: str, order: DateOrder | None) -> None:
    """Rewrite 31/01/2027 as 2027-01-31. One unmistakable date settles the order for the whole file."""
    found = []
    for row, column in _cells_of(is_date, names, rows):
        cell = row.cells[column]
        if parts := _NUMERIC_DATE.fullmatch(cell):
            found.append((row, column, parts))
        elif _SERIAL_DATE.fullmatch(cell):  # A spreadsheet's count of days.
            row.cells[column] = str(date(1899, 12, 30) + timedelta(int(cell[:5])))
    orders = {order} if order else {_evident_order(parts) for _, _, parts in found} - {None}
    for row, column, parts in found:
        first, _, second, year, rest = parts.groups()
        if len(orders) != 1 and int(first) != int(second):
            cause = f"{parts[0]!r} could have the day or the month first"
            raise unreadable(f"{name}:{row.line}", cause, "say which, with `--dates dmy` or `--dates mdy`")
        day, month = (first, second) if "dmy" in orders else (second, first)
        year = year if len(year) == 4 else f"20{year}"
        try:
            row.cells[column] = f"{date(int(year), int(month), int(day))}{rest}"
        except ValueError:
            raise unreadable(f"{name}:{row.line}", f"{parts[0]!r} is not a date in that order") from None


def _normalise_hours(names: list[str], rows: list[_Row], name: str, delimiter: str) -> None:
    """Rewrite 1,200 as 1200 or 1.2, whichever the file's other numbers show it to be."""
    cells = _cells_of(lambda column: field_of(column) in HOURS, names, rows)
    decimal_marks = {found[1] for row, column in cells if (found := _DECIMAL.fullmatch(row.cells[column]))}
    decimal_marks = decimal_marks or ({"."} if delimiter == "," else set())
    for row, column in cells:
        if found := _WITH_THOUSANDS.fullmatch(row.cells[column]):
            if found[1] in ".," and not found[2] and len(decimal_marks) != 1:
                cause = f"{found[0]!r} could be about one hour or thousands"
                raise unreadable(f"{name}:{row.line}", cause, "write it with no separator, or with two decimals")
            decimal = found[1] in decimal_marks and not found[2]
            row.cells[column] = found[0].replace(found[1], "." if decimal else "")


def _evident_order(parts: re.Match[str]) -> DateOrder | None:
    if int(parts[3]) > 12:
        return "mdy"
    return "dmy" if int(parts[1]) > 12 or parts[2] == "." else None
