"""CSV that a spreadsheet opens safely."""

import csv
import re
from collections.abc import Iterable, Sequence
from io import StringIO
from itertools import chain

from tcam.export.targets import IsOwn
from tcam.export.task import Task
from tcam.io.storage import read_range, replacing
from tcam.query.selection import COLUMNS
from tcam.types import Row

# A spreadsheet that expects another separator starts a cell there, whatever the quotes say.
_FORMULA = re.compile(r"""(^|[;\t\r\n])(?=[\s"]*[=+\-@\uff1d\uff0b\uff0d\uff20])""")


def write_sheet(task: Task) -> list[str]:
    """A row for each finding."""
    releases = COLUMNS[: COLUMNS.index("expression_id") + 1], COLUMNS
    task.targets.require_free([target := task.file("findings.csv")], headed_by(*releases))
    write_csv(target, COLUMNS, chain.from_iterable(findings for _, findings in task.by_video()))
    return [target]


def write_csv(uri: str, columns: Sequence[str], rows: Iterable[Row]) -> None:
    with replacing(uri) as file:
        file.write(_header(columns))
        for row in rows:
            csv.writer(line := StringIO()).writerow(_cell(row[name]) for name in columns)
            file.write(line.getvalue().encode())


def headed_by(*choices: Sequence[str]) -> IsOwn:
    """A file to which a user has added a column is no longer TCAM's."""
    return lambda uri, size: read_range(uri, 0, 1000).startswith(tuple(map(_header, choices)))


def _header(columns: Sequence[str]) -> bytes:
    return f"{','.join(columns)}\r\n".encode("utf-8-sig")  # without the mark, Excel misreads UTF-8


def _cell(value: object) -> object:
    if isinstance(value, str):
        return _FORMULA.sub(r"\1'", value)
    return round(value, 4) if isinstance(value, float) else value
