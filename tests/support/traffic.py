"""Indexes of made-up objects on given paths. Each file has a shard of its own."""

from datetime import UTC, datetime, timedelta

import numpy as np
import pyarrow as pa

from tcam.index.parquet import write_table
from tcam.index.publishing import final_videos
from tcam.index.reader import Index
from tcam.index.schemas import SCHEMAS
from tcam.index.writer import writing
from tcam.stages.link import link_objects

EIGHT = datetime(2026, 3, 31, 8, tzinfo=UTC)
SIDE_PX, FPS = 1000, 10


def path(*stops, label="car"):
    """Each stop is a time in seconds, and the x and y of the feet."""
    times_s, xs, ys = np.array(stops, float).T
    frames = np.arange(round(FPS * times_s[0]), round(FPS * times_s[-1]) + 1) / FPS
    return label, np.column_stack([frames, np.interp(frames, times_s, xs), np.interp(frames, times_s, ys)])


def _box(x, y):
    return {"x0": SIDE_PX * x - 30, "y0": SIDE_PX * y - 60, "x1": SIDE_PX * x + 30, "y1": SIDE_PX * y}


def add_file(
    folder,
    paths,
    start_s=0,
    duration_s=60,
    source="gate",
    since=EIGHT,
    zone="UTC",
    stills=(),
    late_s=0,
    entity_columns=None,
    silent=(),
    **columns,
):
    """It shows this part of the paths. Its clock time is `late_s` off, and `stills` are places of parked cars.

    `entity_columns` has more values by the number of a path, and the paths in `silent` have no expression.
    """
    entity_columns = entity_columns or {}
    index, name = Index(str(folder)), f"{source}-{start_s}"
    tables = {table: [] for table in ("entities", "expressions", "boxes", "still_objects")}
    for number, (label, points) in enumerate(paths):
        if len(own := points[(points[:, 0] >= start_s) & (points[:, 0] < start_s + duration_s)] - (start_s, 0, 0)):
            ids = dict.fromkeys(("entity_id", "object_id", "expression_id"), f"{name}-{number}")
            row = ids | {"label": label, "subject": label, "score": 0.9, "start_s": own[0, 0], "end_s": own[-1, 0]}
            tables["entities"].append(row | {"detected_as": label} | entity_columns.get(number, {}))
            if number not in silent:
                tables["expressions"].append(row)
            tables["boxes"] += [ids | {"time_s": time_s} | _box(x, y) for time_s, x, y in own.tolist()]
    tables["still_objects"] = [{"label": "car", "start_s": 0, "end_s": duration_s} | _box(*xy) for xy in stills]
    with writing(index) as writer:
        writer.record(settings={"timezone": zone})
        writer.update_tables()
        shard = max(index.shards("videos"), default=-1) + 1
        for table, rows in tables.items():
            filled = pa.Table.from_pylist([row | {"video_id": name} for row in rows], SCHEMAS[table])
            write_table(
                index.file_of(table, {"video_id": name, "shard": shard, "duration_s": duration_s}),
                SCHEMAS[table],
                [filled],
            )
        video = {
            "video_id": name,
            "uri": f"/archive/{name}.mp4",
            "path": f"{name}.mp4",
            "archive": "/archive",
            "shard": shard,
        }
        video |= {"status": "ok", "annotation_id": "a", "width": SIDE_PX, "height": SIDE_PX, "duration_s": duration_s}
        video |= {
            "source": source,
            "recorded_at": since and since + timedelta(seconds=start_s + late_s),
            "fingerprint": "f",
            "size_bytes": 1,
        }
        video |= columns
        video |= {
            "n_expressions": len(tables["expressions"]),
            "n_rows": {each: len(tables.get(each, ())) for each in SCHEMAS},
        }
        writer.commit([final_videos(index, shard, [video], writer.scratch)])
        link_objects(writer, {row["video_id"]: row for row in index.videos()})
    return index
