"""Reads tables as people type them or save them from a spreadsheet."""

import csv
import math
import re
import warnings
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from io import BytesIO, StringIO
from typing import Any
from zipfile import BadZipFile, ZipFile

from tcam.errors import UsageError
from tcam.io.storage import read_bytes
from tcam.io.text import read_text

Rows = Sequence[Sequence[Any]]

WORKBOOKS = (".xlsx", ".xlsm")
OTHER_WORKBOOKS = (".xls", ".xlsb", ".ods", ".numbers")
MAX_WORKBOOK_BYTES = 512 * 2**20  # unpacked
HEADER_WITHIN_ROWS = 100
TITLE_ROWS = 6
SEPARATORS = ",;\t|"
_NO_SEPARATOR = "\0"  # which no text file holds
_END = "\x1e"  # a last row, which a quote that is never closed swallows


def column_name(cell: object) -> str:
    """Normalises a header cell, so that "Start Time" and "start-time" both give "start_time"."""
    text = str(cell or "").replace("\ufeff", "").strip().casefold()
    return re.sub(r"[\s-]+", "_", text)


@dataclass(frozen=True)
class Sheet:
    """A table whose header names one of `keys`. `others` are further columns that it may have."""

    uri: str
    rows: Rows
    keys: Collection[str]
    others: Collection[str] = ()

    @classmethod
    def at(cls, uri: str, keys: Collection[str], others: Collection[str] = (), separator: str | None = None) -> "Sheet":
        """Reads a workbook or a text file. Unless it is given, the separator is the one in the header."""
        if uri.lower().endswith(OTHER_WORKBOOKS):
            raise UsageError(f"{uri} is a spreadsheet that TCAM does not read. Save it as .xlsx or .csv.")
        if uri.lower().endswith(WORKBOOKS):
            return cls._from_workbook(uri, keys, others)
        return cls._from_text(uri, keys, others, separator)

    @classmethod
    def _from_workbook(cls, uri: str, keys: Collection[str], others: Collection[str]) -> "Sheet":
        sheets = {name: cls(uri, rows, keys, others) for name, rows in _worksheets(uri).items()}
        names = [name for name, sheet in sheets.items() if sheet.has_header]
        if len(names) > 1:
            raise UsageError(f"{uri} has such a table in the sheets {names[0]!r} and {names[1]!r}. Keep one.")
        return sheets[names[0]] if names else cls(uri, [], keys)

    @classmethod
    def _from_text(cls, uri: str, keys: Collection[str], others: Collection[str], separator: str | None) -> "Sheet":

        lines = list(StringIO(f"{read_text(uri)}\n{_END}", newline=None))
        try:
            rows = _parse(lines, separator or _separator_in_header(lines, keys, others))
        except csv.Error as error:
            raise UsageError(f"{uri} is not a CSV file: {error}.") from error
        if rows[-1] != [_END]:
            raise UsageError(f"{uri}, row {len(rows)}, opens a quote that is never closed.")
        return cls(uri, rows[:-1], keys, others)

    @property
    def has_header(self) -> bool:
        return self._header_row is not None

    @cached_property
    def _header_row(self) -> int | None:
        return _find_header(self.rows, self.keys, self.others)

    def _names(self) -> list[str]:
        if self._header_row is None:
            raise UsageError(f"{self.uri} needs a header row with a column named one of: {', '.join(self.keys)}.")
        names = [column_name(cell) for cell in self.rows[self._header_row]]
        while not names[-1]:
            names.pop()
        return names

    def columns(self, among: Collection[str]) -> list[str]:
        """Returns those of these columns that the sheet has."""
        names = self._names()
        for name in among:
            if names.count(name) > 1:
                raise UsageError(f"{self.uri} has {names.count(name)} columns named {name!r}. Keep one.")
        return [name for name in among if name in names]

    def records(self) -> Iterator[tuple[str, dict[str, str]]]:
        """Yields each row's place, for messages, and its cells."""
        names = self._names()
        first = (self._header_row or 0) + 1
        for number, row in enumerate(self.rows[first:], start=first + 1):
            values = ["" if cell is None else str(cell).strip() for cell in row]
            repeats_header = [column_name(value) for value in values[: len(names)]] == names
            if repeats_header or not any(values):
                continue
            if any(values[len(names) :]):
                raise UsageError(
                    f"{self.uri}, row {number}, has more cells than the header. "
                    "Name every column, and put quotes around a value that holds the separator."
                )
            cells = dict.fromkeys(names, "")
            cells.update(zip(names, values, strict=False))
            yield f"{self.uri}, row {number}", cells


def _parse(lines: Sequence[str], separator: str) -> list[list[str]]:
    return list(csv.reader(lines, delimiter=separator, skipinitialspace=True))


def _separator_in_header(lines: Sequence[str], keys: Collection[str], others: Collection[str]) -> str:
    """Returns the separator that splits the header into the most known columns.

    Sniffers go by the whole file, so they are misled by titles, and by the commas in a single column of sentences.
    """
    best_rank = None
    best_separator = _NO_SEPARATOR
    last_number = HEADER_WITHIN_ROWS
    for number, line in enumerate(lines[:HEADER_WITHIN_ROWS]):
        for separator in (_NO_SEPARATOR, *SEPARATORS):
            [row] = _parse([line], separator)
            if number > last_number or not _names_a_key(row, keys):
                continue
            last_number = min(last_number, number + TITLE_ROWS)
            # Of two lines that are equally likely, the first is a title.
            rank = (_header_score(row, {*keys, *others}), number)
            if best_rank is None or rank > best_rank:
                best_rank = rank
                best_separator = separator
    return best_separator


def _find_header(rows: Rows, keys: Collection[str], others: Collection[str]) -> int | None:
    """Returns the number of the first row that names a key, unless that is a title above a likelier one."""
    candidates = [number for number, row in enumerate(rows[:HEADER_WITHIN_ROWS]) if _names_a_key(row, keys)]
    if not candidates:
        return None
    best = candidates[0]
    for number in candidates[1:]:
        if number > best + TITLE_ROWS:
            break
        known, width = _header_score(rows[number], {*keys, *others})
        best_known, best_width = _header_score(rows[best], {*keys, *others})
        best_is_title = best_width == 1 and (width > 1 or list(rows[number]) != list(rows[best]))
        if known > best_known or best_is_title:
            best = number
    return best


def _names_a_key(row: Sequence[Any], keys: Collection[str]) -> bool:
    n_keys, _ = _header_score(row, keys)
    return n_keys > 0


def _header_score(row: Sequence[Any], known_names: Collection[str]) -> tuple[int, int]:
    """Counts the known columns that a row names, and its cells that are not empty."""
    names = [column_name(cell) for cell in row]
    n_known = len(set(names).intersection(known_names))
    n_filled = sum(1 for name in names if name)
    return n_known, n_filled


def _worksheets(uri: str) -> dict[str, Rows]:
    """Returns the visible sheets, with the values that their formulas last had."""
    import openpyxl  # slow to import

    file = BytesIO(read_bytes(uri))
    try:
        with ZipFile(file) as parts:
            if sum(part.file_size for part in parts.infolist()) > MAX_WORKBOOK_BYTES:
                raise UsageError(f"{uri} unpacks to over {MAX_WORKBOOK_BYTES // 2**20} MiB. Save the table as .csv.")
        with warnings.catch_warnings(action="ignore"):  # of styles that it does not know
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            shown = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
            for sheet in shown:
                sheet.reset_dimensions()  # some programs misstate them
            return {sheet.title: list(sheet.values) for sheet in shown}
    except (BadZipFile, KeyError, ValueError, SyntaxError) as error:
        raise UsageError(f"{uri} is not an Excel workbook, or it is damaged or has a password.") from error


def read_number(place: str, cells: dict[str, str], name: str) -> float:
    """Reads the number in a cell, which may have a decimal comma or grouped thousands."""
    text = cells.get(name, "")
    if not text:
        raise UsageError(f"{place}, has no {name}.")
    ambiguous_marks = "[,.]" if name == "frame" else ","
    if re.fullmatch(rf"[1-9]\d{{0,2}}{ambiguous_marks}\d{{3}}", text):
        raise UsageError(f"{place}: the mark in {name} {text!r} could mean thousands or decimals. Leave it out.")
    # A space, or a mark that another follows, can only group thousands.
    plain = re.sub(r"(?<=\d)(?:\s(?=\d{3})|[,.](?=\d{3}[,.]))", "", text).replace(",", ".")
    with suppress(ValueError):
        value = float(plain)
        if math.isfinite(value):
            return value
    raise UsageError(f"{place}: {name} {text!r} is not a number.")
