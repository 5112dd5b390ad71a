"""CSV, with a row for each finding, that a spreadsheet opens safely."""

import csv
import re
from collections.abc import Callable
from io import StringIO

from tcam.export.targets import Targets, one_file
from tcam.io.storage import read_range, replacing
from tcam.query.selection import COLUMNS, Selection

# A spreadsheet that expects another separator starts a cell there, whatever the quotes say.
_FORMULA = re.compile(r"""(^|[;\t\r\n])(?=[\s"]*[=+\-@\uff1d\uff0b\uff0d\uff20])""")


def write_sheet(selection: Selection, out: str, targets: Targets, advance: Callable[[float], None]) -> list[str]:
    targets.require_free([target := one_file(out, "findings.csv")], _is_own)
    with replacing(target) as file:
        file.write(f"{','.join(COLUMNS)}\r\n".encode("utf-8-sig"))  # without the mark, Excel misreads UTF-8
        for _, findings in selection.by_video():
            csv.writer(lines := StringIO()).writerows(
                [_cell(finding[name]) for name in COLUMNS] for finding in findings
            )
            file.write(lines.getvalue().encode())
            advance(1)
    return [target]


def _is_own(uri: str, size: int) -> bool:
    """With the columns of this release or an earlier one, and none that a user has added."""
    header = read_range(uri, 0, 1000).partition(b"\r\n")[0]
    return b"expression_id" in header and ",".join(COLUMNS).encode("utf-8-sig").startswith(header)


def _cell(value: object) -> object:
    if isinstance(value, str):
        return _FORMULA.sub(r"\1'", value)
    return round(value, 4) if isinstance(value, float) else value
