"""Lists of videos, as people type them or save them from a spreadsheet."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from io import StringIO

import pyarrow as pa

from tcam.errors import UsageError
from tcam.index.parquet import read_table
from tcam.io.spreadsheet import Sheet
from tcam.io.storage import read_text
from tcam.io.times import parse_time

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
        rows = [table.column_names, *(list(row.values()) for row in table.to_pylist())]
        return list(_entries(Sheet(uri, rows, PATH_COLUMNS)))
    if uri.lower().endswith(".txt"):
        # Windows' "Copy as path" puts quotes around a path.
        return [Listed(line.strip().strip('"')) for line in StringIO(read_text(uri), newline=None) if line.strip()]
    return list(_entries(Sheet.of_csv(uri, PATH_COLUMNS)))


def _entries(sheet: Sheet) -> Iterator[Listed]:
    path_column = sheet.columns((*PATH_COLUMNS, "source", "recorded_at"))[0]
    for place, cells in sheet.records():
        if not cells[path_column]:
            raise UsageError(f"{place}, has no {path_column}.")
        try:
            recorded_at = parse_time(cells["recorded_at"]) if cells.get("recorded_at") else None
        except ValueError as error:
            raise UsageError(
                f"{place}: write recorded_at {cells['recorded_at']!r} in the form 2026-03-31 14:05:00."
            ) from error
        yield Listed(cells[path_column], cells.get("source") or None, recorded_at)
