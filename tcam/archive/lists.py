"""Lists of videos, as people type them or save them from a spreadsheet."""

import csv
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from io import StringIO
from typing import Any

import pyarrow as pa

from tcam.errors import UsageError
from tcam.storage import read_text
from tcam.tables.parquet import read_table

LIST_SUFFIXES = (".txt", ".csv", ".tsv", ".parquet")
PATH_COLUMNS = ("uri", "path", "video", "file")


@dataclass(frozen=True)
class Listed:
    location: str
    source: str | None = None
    recorded_at: datetime | None = None


def read_list(uri: str) -> list[Listed]:
    if uri.lower().endswith(".parquet"):
        try:
            table = read_table(uri)
        except pa.ArrowInvalid as error:
            raise UsageError(f"{uri} is not a Parquet file.") from error
        return list(_entries(uri, [table.column_names, *(list(row.values()) for row in table.to_pylist())]))
    text = read_text(uri)
    if uri.lower().endswith(".txt"):
        # Windows' "Copy as path" puts quotes around a path.
        return [Listed(line.strip().strip('"')) for line in StringIO(text, newline=None) if line.strip()]
    try:
        readings = [
            list(csv.reader(StringIO(text, newline=None), delimiter=mark, skipinitialspace=True)) for mark in ",;\t"
        ]
    except csv.Error as error:
        raise UsageError(f"{uri} is not a CSV file: {error}.") from error
    return list(_entries(uri, max(readings, key=_header_width)))


def parse_time(value: str | datetime) -> datetime:
    """ISO 8601. A time with no zone is UTC."""
    if isinstance(value, str):
        value = datetime.fromisoformat(re.sub(r"^(\d{4})[/.](\d\d)[/.](\d\d)", r"\1-\2-\3", value.removesuffix(" UTC")))
    return value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC)


def _names(row: Sequence[Any]) -> list[str]:
    return [re.sub(r"[\s-]+", "_", str(cell).strip().casefold()) for cell in row]


def _header_row(rows: Sequence[Sequence[Any]]) -> int | None:
    return next((number for number, row in enumerate(rows) if set(_names(row)) & set(PATH_COLUMNS)), None)


def _header_width(rows: Sequence[Sequence[Any]]) -> int:
    header = _header_row(rows)
    return 0 if header is None else len(rows[header])


def _entries(uri: str, rows: Sequence[Sequence[Any]]) -> Iterator[Listed]:
    header = _header_row(rows)
    if header is None:
        raise UsageError(f"{uri} needs a header row with a column named one of: {', '.join(PATH_COLUMNS)}.")
    names = _names(rows[header])
    path_column = next(name for name in PATH_COLUMNS if name in names)
    for name in (path_column, "source", "recorded_at"):
        if names.count(name) > 1:
            raise UsageError(f"{uri} has {names.count(name)} columns named {name!r}. Keep one.")
    for number, row in enumerate(rows[header + 1 :], start=header + 2):
        values = ["" if cell is None else str(cell).strip() for cell in row]
        if not any(values) or _names(row) == names:
            continue
        if any(values[len(names) :]):
            raise UsageError(f"{uri}, row {number}, has more cells than the header. Put quotes around such a path.")
        cells = dict(zip(names, values, strict=False))
        if not cells.get(path_column):
            raise UsageError(f"{uri}, row {number}, has no {path_column}.")
        try:
            recorded_at = parse_time(cells["recorded_at"]) if cells.get("recorded_at") else None
        except ValueError as error:
            raise UsageError(
                f"{uri}, row {number}: write recorded_at {cells['recorded_at']!r} in the form 2026-03-31 14:05:00."
            ) from error
        yield Listed(cells[path_column], cells.get("source") or None, recorded_at)
