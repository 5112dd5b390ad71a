"""Indexes of made-up objects that follow a script, with the columns that search reads. Each file is a shard."""

from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from itertools import pairwise

import numpy as np
import pyarrow as pa

from tcam.config.settings import Settings
from tcam.index.parquet import write_table
from tcam.index.publishing import final_videos
from tcam.index.reader import Index
from tcam.index.schemas import BOX_COLUMNS, SCHEMAS
from tcam.index.writer import writing
from tcam.stages.annotation_config import choose_annotation

MONDAY_AT_EIGHT = datetime(2026, 3, 2, 8, tzinfo=UTC)
SIDE_PX = 1000
CATEGORIES = {"car": "vehicle", "van": "vehicle", "bicycle": "vehicle", "dog": "animal", "person": "person"}


@dataclass
class Actor:
    """Each stop is a time in seconds, and the x and y of the feet as shares of the picture."""

    name: str  # the text of all its findings
    label: str
    stops: list
    columns: dict = field(default_factory=dict)
    action: str | None = None
    relation: tuple | None = None  # its name, and the other actor's number
    carried_by: int | None = None


def add_camera(folder, camera, actors, files=1, file_s=60, since=MONDAY_AT_EIGHT, zone="UTC", looks=None, parked=()):
    """`looks` gives an actor's row of `appearances`, and `parked` has the boxes of cars that never move."""
    index = Index(str(folder))
    with writing(index) as writer:
        settings = Settings(timezone=zone)
        writer.record(settings=settings.stored)
        writer.update_tables()
        choose_annotation(index, settings, None, None, None).adopt(writer)
        object_ids = {}
        for number in range(files):
            video_id = f"{camera.replace(' ', '')}{number}"
            tables = {table: [] for table in ("entities", "expressions", "boxes", "appearances")}
            for place, actor in enumerate(actors):
                rows = _rows_of(actor, video_id, place, number * file_s, file_s)
                for entity in rows["entities"]:
                    entity["object_id"] = object_ids.setdefault(place, entity["entity_id"])
                    if looks:
                        tables["appearances"].append(entity | looks(actor))
                for table, own in rows.items():
                    tables[table] += own
            still = {"video_id": video_id, "label": "car", "score": 0.6, "start_s": 0, "end_s": file_s}
            tables["still_objects"] = [still | dict(zip(BOX_COLUMNS, box, strict=True)) for box in parked]
            video = {
                "video_id": video_id,
                "uri": f"/archive/{video_id}.mp4",
                "archive": "/archive",
                "path": f"{video_id}.mp4",
                "shard": max(index.shards("videos"), default=-1) + 1,
                "status": "ok",
                "annotation_id": "a",
                "fingerprint": "f",
                "width": SIDE_PX,
                "height": SIDE_PX,
                "duration_s": file_s,
                "source": camera,
                "recorded_at": since and since + timedelta(seconds=number * file_s),
                "n_expressions": len(tables["expressions"]),
                "n_rows": {table: len(tables.get(table, ())) for table in SCHEMAS},
            }
            for table, rows in tables.items():
                write_table(index.file_of(table, video), SCHEMAS[table], [pa.Table.from_pylist(rows, SCHEMAS[table])])
            writer.commit([final_videos(index, video["shard"], [video], writer.scratch)])
    return index


def _rows_of(actor, video_id, place, origin_s, file_s):
    times_s, xs, ys = np.array(actor.stops, float).T
    times_s = times_s - origin_s
    start_s, end_s = max(0, times_s[0]), min(file_s, times_s[-1])
    if start_s >= end_s:
        return {"entities": []}
    ids = {"video_id": video_id, "entity_id": f"{video_id}-{place}"}
    shared = ids | {"uri": f"/archive/{video_id}.mp4", "subject": actor.label, "score": 0.9, "text": actor.name}

    expressions = []
    for (first_s, x0, y0), (last_s, x1, y1) in pairwise(zip(times_s, xs, ys, strict=True)):
        if first_s < end_s and last_s > start_s:
            ways = {"left": x1 < x0, "right": x1 > x0, "up": y1 < y0, "down": y1 > y0}
            kinds = [way for way, goes in ways.items() if goes]
            leg = {"start_s": max(first_s, start_s), "end_s": min(last_s, end_s), "moving": bool(kinds)}
            expressions.append(shared | leg | {"motion_kinds": kinds, "action": actor.action if kinds else None})
    if actor.relation:
        name, other = actor.relation
        related = {"relation": name, "other_entity_ids": [f"{video_id}-{other}"], "motion_kinds": [], "moving": True}
        expressions.append(shared | related | {"start_s": start_s, "end_s": end_s})
    for number, expression in enumerate(expressions):
        expression["expression_id"] = f"{ids['entity_id']}-{number}"

    boxes = []
    for time_s in np.arange(start_s, end_s, 0.2):
        x, y = (SIDE_PX * np.interp(time_s, times_s, values) for values in (xs, ys))
        boxes.append(ids | {"time_s": time_s, "x0": x - 20, "y0": y - 40, "x1": x + 20, "y1": y})
    entity = shared | {"label": actor.label, "category": CATEGORIES[actor.label], "start_s": start_s, "end_s": end_s}
    entity |= {"first_x": SIDE_PX * xs[0], "first_y": SIDE_PX * ys[0], "last_x": SIDE_PX * xs[-1]}
    entity |= {"last_y": SIDE_PX * ys[-1], "area_share": 0.002}
    entity["speed_sides_s"] = np.hypot(np.diff(xs), np.diff(ys)).sum() * SIDE_PX / 40 / np.ptp(times_s)
    if actor.carried_by is not None:
        entity["carried_by"] = f"{video_id}-{actor.carried_by}"
    return {"entities": [entity | actor.columns], "expressions": expressions, "boxes": boxes}
