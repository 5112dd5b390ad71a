"""What a count is about: some videos on one axis of time, and the paths of their objects' feet."""

import logging
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import duckdb
import numpy as np
import pandas as pd

from tcam.index.reader import Index
from tcam.query.counts.config import COUNTING
from tcam.query.sql import FINDINGS, JOINED, explained

TABLES = (*JOINED, "boxes", "regions", "clips")
ROWS_AT_ONCE = 2**18
APART_S = 10.0  # between two videos with no clock time, on the axis

_VIDEOS = """
    SELECT *, coalesce(source, path) AS camera FROM videos WHERE status = 'ok' AND annotation_id IS NOT NULL
"""
_ENTITIES = """
    SELECT video_id, entity_id, coalesce(object_id, entity_id) AS object_id, coalesce(label, subject) AS label
    FROM entities
"""
_FEET = """
    SELECT object, entity, time_s, ((x0 + x1) / 2 / width)::DOUBLE AS x, (y1 / height)::DOUBLE AS y
    FROM ({boxes}) JOIN counted USING (entity_id) ORDER BY object, origin_s, time_s
"""
_BOXES = "SELECT entity_id, time_s, x0, x1, y1 FROM boxes"
# Release 1 stored only the boxes of masks.
_AND_REGIONS = """
    UNION ALL SELECT entity_id, time_s, min(x0), max(x1), max(y1)
    FROM regions JOIN expressions USING (video_id, expression_id) SEMI JOIN boxless USING (video_id) GROUP BY ALL
"""
_MOVING = """
    SELECT video_id FROM clips GROUP BY ALL
    HAVING weighted_avg((camera_motion NOT IN ('still', 'shakes'))::INT, end_s - start_s) > ?
"""


@dataclass(frozen=True)
class Footage:
    videos: pd.DataFrame  # with `camera`, and `origin_s`: where it starts on the axis, which is in seconds since 1970
    entities: pd.DataFrame  # with their videos' columns, a number for each `object`, and whether each `is_wanted`
    cameras: set[str]  # of the whole index

    @classmethod
    def of(cls, index: Index, database: duckdb.DuckDBPyConnection, where: str | None) -> "Footage":
        annotated = database.sql(_VIDEOS)
        columns = "video_id, uri, path, camera, width, height, duration_s, epoch(recorded_at) AS origin_s"
        videos = annotated.select(f"{columns}, n_rows['boxes'] IS NULL AND n_expressions > 0 AS is_boxless").df()
        videos["has_clock"] = videos.origin_s.notna()
        videos["origin_s"] = videos.origin_s.fillna(-(videos.duration_s + APART_S).cumsum())
        videos = videos.sort_values(["camera", "origin_s"])
        entities = database.sql(_ENTITIES).df().merge(videos, on="video_id").assign(is_wanted=True)
        cameras = set(videos.camera)
        if where and where.strip():
            with explained(index, JOINED, where, (findings := database.view(FINDINGS)).columns):
                entities["is_wanted"] = entities.entity_id.isin(
                    findings.filter(where).select("entity_id").df().entity_id
                )
            videos = videos[_concerned(videos, set(entities.video_id[entities.is_wanted]), annotated, where)]
            entities = entities[entities.object_id.isin(entities.object_id[entities.is_wanted])]
        entities = entities.reset_index(drop=True)
        return cls(videos, entities.assign(object=entities.object_id.factorize()[0]), cameras)

    def paths(self, database: duckdb.DuckDBPyConnection, cameras: set[str]) -> Iterator[pd.DataFrame]:
        """A part at a time, each with whole objects. `entity` is a row of `entities`."""
        counted = self.entities[self.entities.camera.isin(cameras)].reset_index(names="entity")
        if counted.empty:
            return
        database.register("counted", counted[["entity_id", "entity", "object", "origin_s", "width", "height"]])
        database.register("boxless", counted.loc[counted.is_boxless.fillna(False), ["video_id"]].astype("string"))
        query, held = _FEET.format(boxes=_BOXES + _AND_REGIONS * bool(counted.is_boxless.any())), list[pd.DataFrame]()
        for batch in database.sql(query).to_arrow_reader(ROWS_AT_ONCE) or ():
            rows = batch.to_pandas()
            if whole := int(np.searchsorted(rows.object, rows.object.max())):
                yield pd.concat([*held, rows[:whole]], ignore_index=True)
                held = []
            held.append(rows[whole:])
        if held:
            yield pd.concat(held, ignore_index=True)

    def warn_of_moving_cameras(self, database: duckdb.DuckDBPyConnection, cameras: set[str]) -> None:
        moving = database.execute(_MOVING, [COUNTING.moving_camera_share]).df().video_id
        if len(paths := self.videos.path[self.videos.video_id.isin(moving) & self.videos.camera.isin(cameras)]):
            warning = "Lines and zones are fixed in the picture, but the camera moves in %s of the videos, such as %r."
            logging.getLogger(__name__).warning(warning, f"{len(paths):,}", paths.iloc[0])


def _concerned(videos: pd.DataFrame, found: set[str], annotated: duckdb.DuckDBPyRelation, where: str) -> pd.Series:
    """Those that meet a condition on videos. For another, each camera's from its first finding to its last."""
    with suppress(duckdb.BinderException):
        return videos.video_id.isin(annotated.filter(where).select("video_id").df().video_id)
    has_one = videos.video_id.isin(found)
    return has_one.groupby(videos.camera).cummax() & has_one[::-1].groupby(videos.camera).cummax()[::-1]
