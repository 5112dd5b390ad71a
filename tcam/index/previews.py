"""Reads a few of a video's stored pictures, without its tracks and features."""

from collections.abc import Callable

import pyarrow as pa
import pyarrow.compute as pc

from tcam.index.parquet import rereading, rows_of_video
from tcam.index.schemas import SCHEMAS, schema_of
from tcam.io.storage import exists
from tcam.types import Preview, Row

FileOf = Callable[[str, Row], str]  # of a table and a video, whether it is staged or published

_CLIP_COLUMNS = schema_of("clips", ["video_id", "clip_id", "start_s", "end_s", "times_s", "camera_motion"])


@rereading
def clip_rows(file_of: FileOf, video: Row) -> pa.Table:
    uri = file_of("clips", video)
    parts = rows_of_video(uri, _CLIP_COLUMNS, video["video_id"]) if exists(uri) else ()
    return pa.concat_tables([_CLIP_COLUMNS.empty_table(), *parts])


@rereading
def read_previews(file_of: FileOf, video: Row, clip_ids: list[int]) -> dict[int, Preview]:
    previews: dict[int, Preview] = {}
    for clip_id in clip_ids:
        if clip_id in previews:  # it was in the row group of an earlier one
            continue
        uri = file_of("previews", video)
        for rows in rows_of_video(uri, SCHEMAS["previews"], video["video_id"], clip_id=(clip_id, clip_id)):
            for row in rows.filter(pc.field("clip_id").isin(clip_ids)).to_pylist():
                previews[row["clip_id"]] = Preview(row["h264"])
    return previews


def spread(count: int, most: int) -> list[int]:
    """Returns up to `most` evenly spaced places among `count`, with the first and the last."""
    if count <= most:
        return list(range(count))
    return [number * (count - 1) // (most - 1) for number in range(most)]
