"""CSV, with a row for each finding, that a spreadsheet opens safely."""

import csv
import re
from collections.abc import Callable
from io import StringIO

from tcam.export.targets import one_file
from tcam.io.storage import replacing
from tcam.query.selection import COLUMNS, Selection

# A spreadsheet that expects another separator starts a cell there, whatever the quotes say.
_FORMULA = re.compile(r"""(^|[;\t\r\n])(?=[\s"]*[=+\-@\uff1d\uff0b\uff0d\uff20])""")


def write_sheet(selection: Selection, out: str, advance: Callable[[float], None]) -> list[str]:
    with replacing(target := one_file(out, "findings.csv")) as file:
        file.write(f"{','.join(COLUMNS)}\r\n".encode("utf-8-sig"))  # without the mark, Excel misreads UTF-8
        for _, findings in selection.by_video():
            csv.writer(lines := StringIO()).writerows(
                [_cell(finding[name]) for name in COLUMNS] for finding in findings
            )
            file.write(lines.getvalue().encode())
            advance(1)
    return [target]


def _cell(value: object) -> object:
    if isinstance(value, str):
        return _FORMULA.sub(r"\1'", value)
    return round(value, 4) if isinstance(value, float) else value
