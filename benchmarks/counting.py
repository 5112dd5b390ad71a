"""What `tcam count` takes over a synthetic index of a million boxes: `python -m benchmarks.counting`."""

import tempfile
from datetime import UTC, datetime, timedelta

import numpy as np
import pyarrow as pa

from benchmarks.measuring import measure
from tcam.index.parquet import conform, write_table
from tcam.index.publishing import final_videos
from tcam.index.reader import Index
from tcam.index.schemas import SCHEMAS
from tcam.index.writer import writing

VIDEOS, OBJECTS, FRAMES, VIDEO_S, CAMERAS = 200, 50, 100, 60.0, 4
AREAS = ["--line=a=0.5,0,0.5,1", "--line=b=0,0.4,1,0.6", "--zone=c=0.1,0.1,0.5,0.05,0.9,0.1,0.9,0.9,0.5,0.6,0.1,0.9"]


def make_up(index: Index) -> None:
    rng, total, start = np.random.default_rng(0), VIDEOS * OBJECTS, datetime(2026, 3, 31, tzinfo=UTC)
    owners, ids = np.repeat(np.arange(VIDEOS).astype(str), OBJECTS), np.arange(total).astype(str)
    x, y = rng.uniform(0, 1000, (2, total, 1)) + rng.normal(0, 20, (2, total, FRAMES)).cumsum(axis=2)
    times_s = rng.uniform(0, VIDEO_S - 10, (total, 1)) + np.arange(FRAMES) / 12
    boxes = {"time_s": times_s, "x0": x - 20, "x1": x + 20, "y0": y - 60, "y1": y}
    keys = {"video_id": owners, "entity_id": ids}
    tables = {
        "entities": keys | {"object_id": ids, "label": rng.choice(["car", "person", "bus"], total)},
        "boxes": {name: each.repeat(FRAMES) for name, each in keys.items()}
        | {name: each.ravel() for name, each in boxes.items()},
    }
    facts = {"status": "ok", "annotation_id": "a", "shard": 0, "width": 1000, "height": 1000, "duration_s": VIDEO_S}
    facts |= {"n_rows": dict.fromkeys(SCHEMAS, 0) | {"entities": OBJECTS, "boxes": OBJECTS * FRAMES}}
    videos = [
        facts
        | dict.fromkeys(("video_id", "uri", "path"), str(number))
        | {"source": str(number % CAMERAS), "recorded_at": start + timedelta(seconds=number // CAMERAS * VIDEO_S)}
        for number in range(VIDEOS)
    ]
    with writing(index) as writer:
        writer.record(settings={})
        writer.update_tables()
        for name, columns in tables.items():
            write_table(index.shard_file(name, 0), SCHEMAS[name], [conform(pa.table(columns), SCHEMAS[name])])
        writer.commit([final_videos(index, 0, videos, writer.scratch)])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        make_up(Index(folder))
        for more in ("--every=15m", "--events"):
            run = measure("count", folder, *AREAS, more)
            print(f"{more}: {len(run.result):,} rows in {run.wall_s:.1f} s and {run.peak_mb:,.0f} MB")
