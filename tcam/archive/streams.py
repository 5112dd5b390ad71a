"""Gives each further video stream of a file, such as a dashcam's rear camera, a row of `videos` of its own.

Only the first stream is listed and identified. The rows of the others follow from its row.
"""

from posixpath import splitext

from tcam.index.schemas import SCHEMAS
from tcam.io.storage import digest
from tcam.types import Row

_FILE_COLUMNS = [
    "uri",
    "size_bytes",
    "fingerprint",
    "modified_at",
    "archive",
    "content_id",
    "source_from",
    "recorded_at",
    "recorded_at_from",
    "alternative_at",
]
_BLANK = dict.fromkeys(SCHEMAS["videos"].names)


def stream_id(video_id: str, stream: int) -> str:
    return digest(f"{video_id} {stream}".encode())


def later_stream_ids(first: Row) -> list[str]:
    return [stream_id(first["video_id"], stream) for stream in _later_streams(first)]


def streams_to_extract(first: Row, indexed: dict[str, Row], retry_failed: bool = False) -> list[Row]:
    """Returns unread rows for the later streams that the index lacks, or has from an earlier version of the file."""
    rows = []
    for stream in _later_streams(first):
        old = indexed.get(stream_id(first["video_id"], stream), _BLANK)
        is_retried = retry_failed and old["status"] == "failed"
        if is_retried or not _is_current(old, first):
            rows.append(_BLANK | _inherited(first, stream) | {"shard": old["shard"]})
    return rows


def streams_to_amend(first: Row, indexed: dict[str, Row]) -> list[Row]:
    """Returns the rows of the later streams that have to follow the first to a new place, source or time."""
    rows = []
    for stream in _later_streams(first):
        old = indexed.get(stream_id(first["video_id"], stream), _BLANK)
        amended = old | _inherited(first, stream)
        if _is_current(old, first) and amended != old:
            rows.append(amended)
    return rows


def _later_streams(row: Row) -> range:
    if row["stream"] or row["status"] != "ok":
        return range(0)
    return range(1, row["n_streams"] or 1)


def _is_current(row: Row, first: Row) -> bool:
    if row["fingerprint"] is None:
        return False
    has_moved = row["uri"] != first["uri"] and row["content_id"] == first["content_id"]
    return has_moved or row["fingerprint"] == first["fingerprint"]


def _inherited(first: Row, stream: int) -> Row:
    """Returns a later stream's columns. It is a camera of its own, so its path and its source get a suffix."""
    mark = f" (stream {stream + 1})"
    stem, suffix = splitext(first["path"])
    own = {
        "video_id": stream_id(first["video_id"], stream),
        "stream": stream,
        "path": f"{stem}{mark}{suffix}",
        "source": first["source"] and first["source"] + mark,
    }
    return {name: first[name] for name in _FILE_COLUMNS} | own
