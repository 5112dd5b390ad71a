"""What each run has recorded of itself: one JSON file, named by the time of its start."""

import json
from typing import Any

from tcam.index.lock import holders
from tcam.index.reader import Index
from tcam.io.storage import files_under, in_parallel, read_json, replace_bytes

Record = dict[str, Any]


def save_run(index: Index, record: Record) -> None:
    replace_bytes(f"{index.root}/runs/{record['run_id']}.json", json.dumps(record, indent=2).encode())


def last_runs(index: Index, count: int) -> list[Record]:
    """The newest first. One that says it is running and holds no lock has died."""
    uris = [uri for uri in files_under(f"{index.root}/runs") if uri.endswith(".json")]
    alive = {holder.run_id for holder in holders(index) if holder.is_alive}
    return [
        record | {"outcome": "died"} if record["outcome"] == "running" and record["run_id"] not in alive else record
        for record in in_parallel(read_json, uris[::-1][:count])
    ]
