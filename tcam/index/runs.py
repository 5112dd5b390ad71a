"""The records of an index's runs. Each is one JSON file, named by the time at which the run started."""

import json
import logging
from typing import Any

from tcam.errors import DamagedError
from tcam.index.lock import holders
from tcam.index.reader import Index, visible_files
from tcam.io.storage import in_parallel, read_record, replace_bytes

Record = dict[str, Any]

_FIELDS = {"run_id", "command", "started_at", "outcome", "error", "counts", "footage_s", "wall_s"}


def save_run(index: Index, record: Record) -> None:
    replace_bytes(f"{index.root}/runs/{record['run_id']}.json", json.dumps(record, indent=2).encode())


def run_files(index: Index) -> list[str]:
    """Returns the URIs of the records, the newest first."""
    return visible_files(f"{index.root}/runs", ".json")[::-1]


def read_run(uri: str) -> Record:
    record = read_record(uri)
    if not (isinstance(record, dict) and record.keys() >= _FIELDS):
        raise DamagedError.of(uri, "is not the record of a run")
    return record


def last_runs(index: Index, count: int) -> list[Record]:
    """Returns the latest records, the newest first. A run that claims to be running but has no lock has died."""

    def read(uri: str) -> Record | None:
        try:
            return read_run(uri)
        except DamagedError as error:
            logging.getLogger(__name__).warning("%s", error)
            return None

    alive = {holder.run_id for holder in holders(index) if holder.is_alive}
    records = []
    for record in in_parallel(read, run_files(index)[:count], index.root):
        if record is None:
            continue
        if record["outcome"] == "running" and record["run_id"] not in alive:
            record["outcome"] = "died"
        records.append(record)
    return records
