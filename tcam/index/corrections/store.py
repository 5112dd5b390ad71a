"""The table `corrections`. Each correction is a file of its own that never changes, so making one needs no lock."""

import re
from datetime import UTC, datetime, timedelta
from functools import partial
from uuid import uuid4

import pyarrow as pa

from tcam.errors import DamagedError
from tcam.index.parquet import read_table, write_table
from tcam.index.reader import BACKUP, CORRECTIONS, Index, visible_files
from tcam.index.schemas import CORRECTIONS_SCHEMA
from tcam.io.storage import in_parallel, move, read_bytes, replace_bytes
from tcam.types import Row

REJECT = "reject"
LABEL = "label"
CAPTION = "caption"
MERGE = "merge"
SPLIT = "split"
CROSSING = "crossing"
UNDO = "undo"

COPIES = f"{BACKUP}/{CORRECTIONS}"  # nothing can make a correction again, so each has a second file
_OWN_NAME = re.compile(r"[0-9a-f]{12}\.parquet")


def file_names(index: Index, folder: str = CORRECTIONS) -> set[str]:
    """Returns the names of the corrections' files in a folder of the index."""
    location = f"{index.root}/{folder}"
    names = (uri.removeprefix(f"{location}/") for uri in visible_files(location, ".parquet"))
    return {name for name in names if _OWN_NAME.fullmatch(name)}


def read_records(index: Index) -> pa.Table:
    """Returns the rows of all corrections, the oldest first. It includes those that have been undone."""
    # A correction is written before its copy, so the copies have to be listed first.
    copied = file_names(index, COPIES)
    names = file_names(index)
    if copied - names:
        raise DamagedError.of(f"{index.root}/{CORRECTIONS}/{min(copied - names)}", "is missing")
    if not names:
        return pa.Table.from_batches([], CORRECTIONS_SCHEMA)
    uris = [f"{index.root}/{CORRECTIONS}/{name}" for name in sorted(names)]
    parts = in_parallel(partial(read_table, schema=CORRECTIONS_SCHEMA), uris, index.root)
    return pa.concat_tables(parts).sort_by("made_at")


def rows_of(records: pa.Table) -> list[Row]:
    """Returns the records as rows. Their `marks` stay Arrow arrays, since a track may have thousands."""
    rows = records.drop_columns("marks").to_pylist()
    for row, marks in zip(rows, records["marks"], strict=True):
        row["marks"] = marks.values
    return rows


def rows_in_force(records: pa.Table) -> list[Row]:
    """Returns the rows of the corrections that have not been undone."""
    undone = set(records["undoes"].to_pylist())
    return [row for row in rows_of(records) if row["kind"] != UNDO and row["correction_id"] not in undone]


def save_correction(index: Index, rows: list[Row], earlier: pa.Table) -> str:
    """Stores the rows of one correction, and returns its id. `earlier` has the records that it was made upon."""
    correction_id = uuid4().hex[:12]
    made_at = datetime.now(UTC)
    if len(earlier):
        # The later of two corrections wins, even if this machine's clock is behind the last one's.
        made_at = max(made_at, earlier["made_at"][-1].as_py() + timedelta(microseconds=1))
    stamped = [row | {"correction_id": correction_id, "made_at": made_at} for row in rows]
    name = f"{correction_id}.parquet"
    folder = f"{index.root}/{CORRECTIONS}"
    # The name is hidden at first, since pandas would read a partial file that has any other.
    write_table(f"{folder}/.{name}.new", CORRECTIONS_SCHEMA, [pa.Table.from_pylist(stamped, CORRECTIONS_SCHEMA)])
    move(f"{folder}/.{name}.new", f"{folder}/{name}")
    replace_bytes(f"{index.root}/{COPIES}/{name}", read_bytes(f"{folder}/{name}"))
    return correction_id
