"""Tables as people type them or save them from a spreadsheet."""

import csv
import math
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from io import StringIO
from typing import Any

from tcam.errors import UsageError
from tcam.io.storage import read_text

Rows = Sequence[Sequence[Any]]

_END = "\x1e"  # a last row, which a quote that is never closed swallows


def column_name(cell: object) -> str:
    return re.sub(r"[\s-]+", "_", str(cell).replace("\ufeff", "").strip().casefold())


@dataclass(frozen=True)
class Sheet:
    """The header is the first row that names one of `keys`."""

    uri: str
    rows: Rows
    keys: Collection[str]

    @classmethod
    def of_csv(cls, uri: str, keys: Collection[str]) -> "Sheet":
        text = f"{read_text(uri)}\n{_END}"
        try:
            readings = [
                cls(uri, list(csv.reader(StringIO(text, newline=None), delimiter=mark, skipinitialspace=True)), keys)
                for mark in ",;\t"
            ]
        except csv.Error as error:
            raise UsageError(f"{uri} is not a CSV file: {error}.") from error
        # A table of one column may have commas in its text, and shows no separator in its header.
        sheet = max(readings, key=lambda each: (len(each._header()[1]), -max(map(len, each.rows))))
        if sheet.rows[-1] != [_END]:
            raise UsageError(f"{uri}, row {len(sheet.rows)}, opens a quote that is never closed.")
        return cls(uri, sheet.rows[:-1], keys)

    def _header(self) -> tuple[int, list[str]]:
        for number, row in enumerate(self.rows):
            if set(names := [column_name(cell) for cell in row]) & set(self.keys):
                return number, names
        return 0, []

    def columns(self, among: Collection[str]) -> list[str]:
        """Those of these columns that the sheet has."""
        if not (names := self._header()[1]):
            raise UsageError(f"{self.uri} needs a header row with a column named one of: {', '.join(self.keys)}.")
        for name in among:
            if names.count(name) > 1:
                raise UsageError(f"{self.uri} has {names.count(name)} columns named {name!r}. Keep one.")
        return [name for name in among if name in names]

    def records(self) -> Iterator[tuple[str, dict[str, str]]]:
        """Each row's place, for messages, and its cells."""
        header, names = self._header()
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
