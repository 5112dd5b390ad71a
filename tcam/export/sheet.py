"""CSV that a spreadsheet opens safely."""

import csv
import re
from collections.abc import Iterable, Sequence
from io import StringIO
from itertools import chain

from tcam.export.task import Task
from tcam.io.outputs import Outputs
from tcam.query.selection import COLUMNS
from tcam.types import Row

# A spreadsheet that expects another separator starts a cell there, whatever the quotes say.
_FORMULA = re.compile(r"""(^|[;\t\r\n])(?=[\s"]*[=+\-@\uff1d\uff0b\uff0d\uff20])""")


def write_sheet(task: Task) -> list[str]:
    """A row for each finding."""
    target = task.file("findings.csv")
    task.targets.require_free([target])
    write_csv(task.targets, target, COLUMNS, chain.from_iterable(findings for _, findings in task.by_video()))
    return [target]


def write_csv(outputs: Outputs, uri: str, columns: Sequence[str], rows: Iterable[Row]) -> None:
    """Writes a table. It takes its place after the other outputs, since its rows may name them."""
    with outputs.open(uri, last=True) as draft:
        draft.write(f"{','.join(columns)}\r\n".encode("utf-8-sig"))  # without the mark, Excel misreads UTF-8
        for row in rows:
            line = StringIO()
            csv.writer(line).writerow(_cell(row[name]) for name in columns)
            draft.write(line.getvalue().encode())


def _cell(value: object) -> object:
    if isinstance(value, str):
        return _FORMULA.sub(r"\1'", value)
    return round(value, 4) if isinstance(value, float) else value
