"""Tables as people type them or save them from a spreadsheet."""

import csv
import math
import re
import warnings
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from io import BytesIO, StringIO
from typing import Any
from zipfile import BadZipFile, ZipFile

from tcam.errors import UsageError
from tcam.io.storage import read_bytes
from tcam.io.text import read_text

Rows = Sequence[Sequence[Any]]

WORKBOOKS, OTHER_WORKBOOKS = (".xlsx", ".xlsm"), (".xls", ".xlsb", ".ods", ".numbers")
MAX_WORKBOOK_BYTES = 512 * 2**20  # unpacked
HEADER_WITHIN_ROWS, TITLE_ROWS = 100, 6
_END = "\x1e"  # a last row, which a quote that is never closed swallows


def column_name(cell: object) -> str:
    return re.sub(r"[\s-]+", "_", str(cell or "").replace("\ufeff", "").strip().casefold())


@dataclass(frozen=True)
class Sheet:
    """Its header names one of `keys`. `others` are further columns that it may have."""

    uri: str
    rows: Rows
    keys: Collection[str]
    others: Collection[str] = ()

    @classmethod
    def at(cls, uri: str, keys: Collection[str], others: Collection[str] = (), separators: str = ",;\t|") -> "Sheet":
        if uri.lower().endswith(OTHER_WORKBOOKS):
            raise UsageError(f"{uri} is a spreadsheet that TCAM does not read. Save it as .xlsx or .csv.")
        if uri.lower().endswith(WORKBOOKS):
            sheets = {name: cls(uri, rows, keys, others) for name, rows in _worksheets(uri).items()}
            if len(named := [name for name, sheet in sheets.items() if sheet.has_header]) > 1:
                raise UsageError(f"{uri} has such a table in the sheets {named[0]!r} and {named[1]!r}. Keep one.")
            return sheets[named[0]] if named else cls(uri, [], keys)
        text = f"{read_text(uri)}\n{_END}"
        try:
            readers = (csv.reader(StringIO(text, None), delimiter=mark, skipinitialspace=True) for mark in separators)
            readings = [cls(uri, list(reader), keys, others) for reader in readers]
        except csv.Error as error:
            raise UsageError(f"{uri} is not a CSV file: {error}.") from error
        # A table of one column may have commas in its text, and shows no separator in its header.
        sheet = max(readings, key=lambda each: (each._worth(each._header[1]), -max(map(len, each.rows))))
        if sheet.rows[-1] != [_END]:
            raise UsageError(f"{uri}, row {len(sheet.rows)}, opens a quote that is never closed.")
        return replace(sheet, rows=sheet.rows[:-1])

    @property
    def has_header(self) -> bool:
        return bool(self._header[1])

    @cached_property
    def _header(self) -> tuple[int, list[str]]:
        """The first row that names a key, unless that is a title above a likelier one."""
        named = ((number, list(map(column_name, row))) for number, row in enumerate(self.rows[:HEADER_WITHIN_ROWS]))
        candidates = ((number, names) for number, names in named if not set(names).isdisjoint(self.keys))
        first, best = next(candidates, (0, []))
        for number, names in candidates:
            if number > first + TITLE_ROWS:
                break
            (known, width), (best_known, best_width) = self._worth(names), self._worth(best)
            is_title = best_width == 1 and (width > 1 or list(self.rows[number]) != list(self.rows[first]))
            if known > best_known or is_title:
                first, best = number, names
        return first, best

    def _worth(self, names: list[str]) -> tuple[int, int]:
        return len(set(names) & {*self.keys, *self.others}), sum(map(bool, names))

    def columns(self, among: Collection[str]) -> list[str]:
        """Those of these columns that the sheet has."""
        if not (names := self._header[1]):
            raise UsageError(f"{self.uri} needs a header row with a column named one of: {', '.join(self.keys)}.")
        for name in among:
            if names.count(name) > 1:
                raise UsageError(f"{self.uri} has {names.count(name)} columns named {name!r}. Keep one.")
        return [name for name in among if name in names]

    def records(self) -> Iterator[tuple[str, dict[str, str]]]:
        """Each row's place, for messages, and its cells."""
        header, names = self._header[0], list(self._header[1])
        while names and not names[-1]:
            names.pop()
        for number, row in enumerate(self.rows[header + 1 :], start=header + 2):
            values = ["" if cell is None else str(cell).strip() for cell in row]
            if not any(values) or [column_name(value) for value in values[: len(names)]] == names:
                continue
            if any(values[len(names) :]):
                raise UsageError(
                    f"{self.uri}, row {number}, has more cells than the header. "
                    "Name every column, and put quotes around a value that holds the separator."
                )
            yield f"{self.uri}, row {number}", dict.fromkeys(names, "") | dict(zip(names, values, strict=False))


def _worksheets(uri: str) -> dict[str, Rows]:
    """The visible ones, with the values that their formulas last had."""
    import openpyxl  # slow to import

    try:
        with ZipFile(file := BytesIO(read_bytes(uri))) as parts:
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
    text = cells.get(name, "")
    if not text:
        raise UsageError(f"{place}, has no {name}.")
    if re.fullmatch(rf"[1-9]\d{{0,2}}{'[,.]' if name == 'frame' else ','}\d{{3}}", text):
        raise UsageError(f"{place}: the mark in {name} {text!r} could mean thousands or decimals. Leave it out.")
    # A space, or a mark that another follows, can only group thousands.
    plain = re.sub(r"(?<=\d)(?:\s(?=\d{3})|[,.](?=\d{3}[,.]))", "", text).replace(",", ".")
    with suppress(ValueError):
        if math.isfinite(value := float(plain)):
            return value
    raise UsageError(f"{place}: {name} {text!r} is not a number.")
