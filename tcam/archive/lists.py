"""Reads lists of videos, as people type them or save them from a spreadsheet."""

import posixpath
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from io import StringIO

from tcam.errors import DamagedError, UsageError
from tcam.index.parquet import read_table
from tcam.io.spreadsheet import OTHER_WORKBOOKS, TITLE_ROWS, WORKBOOKS, Sheet
from tcam.io.storage import absolute, exists
from tcam.io.text import read_text
from tcam.io.times import TimeReader, UnclearTimeError

LIST_SUFFIXES = (".txt", ".csv", ".tsv", ".parquet", *WORKBOOKS, *OTHER_WORKBOOKS)
OTHER_COLUMNS = ("source", "recorded_at")
PATH_COLUMNS = ("uri", "path", "video", "file")


@dataclass(frozen=True)
class Listed:
    location: str
    source: str | None = None
    times: list[datetime] = field(default_factory=list)  # the readings of its `recorded_at`


def read_list(uri: str, read_time: TimeReader) -> list[Listed]:
    """Reads a list of videos from a Parquet file, a text file, a CSV file or a workbook."""
    if uri.lower().endswith(".parquet"):
        return list(_entries(_parquet_sheet(uri), read_time))
    if uri.lower().endswith(".txt"):
        return _read_text_list(uri, read_time)
    return list(_entries(Sheet.at(uri, PATH_COLUMNS, OTHER_COLUMNS), read_time))


def _parquet_sheet(uri: str) -> Sheet:
    try:
        table = read_table(uri)
    except DamagedError as error:
        raise UsageError(f"{uri} is not a Parquet file.") from error
    rows = [list(row.values()) for row in table.to_pylist()]
    return Sheet(uri, [table.column_names, *rows], PATH_COLUMNS)


def _read_text_list(uri: str, read_time: TimeReader) -> list[Listed]:
    lines = [line.strip() for line in StringIO(read_text(uri), newline=None) if line.strip()]
    top_rows = [line.replace('"', "").split("\t") for line in lines[:TITLE_ROWS]]
    top = Sheet(uri, top_rows, PATH_COLUMNS)
    # A spreadsheet's "Unicode text" has a header. But a list may also begin with a folder of frames called `video`.
    if top.has_header and not exists(absolute(top.rows[0][0], posixpath.dirname(uri))):
        return list(_entries(Sheet.at(uri, PATH_COLUMNS, OTHER_COLUMNS, "\t"), read_time))
    return [Listed(line.strip('"')) for line in lines]  # Windows' "Copy as path" puts quotes around a path


def _entries(sheet: Sheet, read_time: TimeReader) -> Iterator[Listed]:
    path_column = sheet.columns((*PATH_COLUMNS, *OTHER_COLUMNS))[0]
    for place, cells in sheet.records():
        if not cells[path_column]:
            raise UsageError(f"{place}, has no {path_column}.")
        try:
            times = read_time.readings(cells["recorded_at"]) if cells.get("recorded_at") else []
        except UnclearTimeError as error:
            raise UsageError(f"{place}: recorded_at {cells['recorded_at']!r} {error}.") from error
        source = cells.get("source", "").replace("\xa0", " ")
        yield Listed(cells[path_column], source or None, times)
