"""What a count is about: some videos, each with its camera's view and the spans of time that are counted in it."""

import logging
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

import duckdb
import numpy as np
import pyarrow as pa

from tcam.errors import TcamError
from tcam.index.reader import Index
from tcam.index.scenes import read_scene
from tcam.io.storage import composed, in_parallel
from tcam.query.counts.conditions import FILMED, MOMENT, Condition
from tcam.query.counts.views import Views
from tcam.query.sql import FINDINGS
from tcam.tracking.recordings import Recording, recordings
from tcam.types import Row

APART_S = 10.0  # between two videos with no clock time, on the axis
SECONDS_AT_ONCE = 2**19  # of footage that a condition on time is tested on

# An index can have many videos, so these rows are kept small. A URI is needed only to tell a camera by its folder.
_VIDEOS = """
    SELECT video_id, if(source IS NULL, uri, NULL) AS uri, path, source, stream, shard, width, height, duration_s,
           recorded_at, overlap_s, annotation_id IS NOT NULL AS is_annotated,
           coalesce(n_rows['boxes'], if(n_expressions > 0, NULL, 0)) AS n_boxes
    FROM videos WHERE status = 'ok'
"""
_SCENES = "SELECT video_id, camera_moves, scene FROM videos ORDER BY recorded_at, path"
_SECONDS = f"""
    SELECT number, second FROM (
        SELECT *, to_timestamp((greatest(second, from_s) + least(second + 1, to_s)) / 2) AS {MOMENT}
        FROM ({FILMED}) JOIN (SELECT *, unnest(range(floor(from_s)::BIGINT, ceil(to_s)::BIGINT)) AS second FROM spans)
        USING (video_id)
    ) AS {FINDINGS}
    WHERE {{condition}} ORDER BY ALL
"""


@dataclass(frozen=True)
class Footage:
    """A video has a `camera`, and an `origin_s`: its start on the axis of time, in seconds since 1970."""

    recordings: list[Recording]  # of the whole index
    videos: list[Row]  # those that are counted, by camera and time. Each has `spans_s` on the axis, and later a `view`
    unannotated: list[Row]  # those that would be
    cameras: set[str]  # of the whole index

    @classmethod
    def of(cls, database: duckdb.DuckDBPyConnection, condition: Condition | None) -> "Footage":
        indexed = [row for batch in database.sql(_VIDEOS).to_arrow_reader(10_000) for row in batch.to_pylist()]
        _place_on_the_axis(indexed)
        annotated = [video for video in indexed if video["is_annotated"]]
        videos = indexed
        if condition:
            meeting = _ids_meeting(database, FILMED, condition.on_videos)
            videos = [video for video in videos if video["video_id"] in meeting]
        for video in videos:
            # Where two files overlap, the earlier one is the footage.
            repeated_s = min(video["overlap_s"] or 0.0, video["duration_s"])
            video["spans_s"] = [(video["origin_s"] + repeated_s, video["origin_s"] + video["duration_s"])]
        if condition and condition.on_moments:
            videos = list(_within_times(database, videos, condition.on_moments))
        unannotated = [video for video in videos if not video["is_annotated"]]
        counted = [video for video in videos if video["is_annotated"]]
        counted.sort(key=lambda video: (video["camera"], video["origin_s"]))
        return cls(list(recordings(annotated)), counted, unannotated, {video["camera"] for video in indexed})

    def of_cameras(self, cameras: set[str]) -> "Footage":
        return replace(self, videos=[video for video in self.videos if video["camera"] in cameras])

    def require_annotation(self) -> None:
        if self.unannotated:
            warning = "Videos that are not annotated yet, and are left out of the footage: %s, such as %r."
            logging.getLogger(__name__).warning(warning, f"{len(self.unannotated):,}", self.unannotated[0]["path"])
        for video in self.videos:
            if video["n_boxes"] is None:
                raise TcamError(
                    f"{video['path']} was annotated before TCAM stored boxes. `tcam annotate --force` adds them."
                )

    def find_views(self, index: Index, database: duckdb.DuckDBPyConnection) -> None:
        """Gives each video its `view`, and warns of the cameras that a fixed line does not suit."""
        by_id = {video["video_id"]: video for video in self.videos}
        views: dict[str, Views] = defaultdict(Views)
        moving = []
        for batch in database.sql(_SCENES).to_arrow_reader(10_000):
            rows = [row for row in batch.to_pylist() if row["video_id"] in by_id]
            older = [row for row in rows if row["scene"] is None]  # until the next run stores theirs
            scenes = in_parallel(lambda row: read_scene(index.file_of, by_id[row["video_id"]]), older)
            for row, scene in zip(older, scenes, strict=True):
                row.update(scene)
            for row in rows:
                video = by_id[row["video_id"]]
                video["view"] = views[video["camera"]].number(video, row["scene"])
                if row["camera_moves"]:
                    moving.append(video["path"])

        for video in self.videos:
            if len(views[video["camera"]].first_paths) == 1:
                video["view"] = None
        for camera, own in views.items():
            if len(own.first_paths) > 1:
                warning = "The camera %r has %s different views, which are counted apart. The second begins with %r."
                logging.getLogger(__name__).warning(warning, camera, len(own.first_paths), own.first_paths[1])
        if moving:
            warning = "Lines and zones are fixed in the picture, but the camera moves in %s of the videos, such as %r."
            logging.getLogger(__name__).warning(warning, f"{len(moving):,}", moving[0])


def _place_on_the_axis(videos: list[Row]) -> None:
    """Videos with no clock time go before 1970, one after another."""
    timeless_s = 0.0
    for video in videos:
        video["source"] = video["source"] and sys.intern(video["source"])
        video["camera"] = composed(video["source"] or video["path"])
        if video["recorded_at"]:
            video["origin_s"] = video["recorded_at"].timestamp()
        else:
            timeless_s -= video["duration_s"] + APART_S
            video["origin_s"] = timeless_s


def _ids_meeting(database: duckdb.DuckDBPyConnection, videos: str, condition: str) -> set[str]:
    rows = database.sql(videos).set_alias(FINDINGS).filter(condition).select("video_id").fetchall()
    return {video_id for (video_id,) in rows}


def _within_times(database: duckdb.DuckDBPyConnection, videos: list[Row], condition: str) -> Iterator[Row]:
    """Cuts the videos' spans to the seconds that can meet the condition, and drops the videos with none."""
    timeless = _ids_meeting(database, f"SELECT *, NULL::TIMESTAMPTZ AS {MOMENT} FROM ({FILMED})", condition)
    yield from (video for video in videos if not video["recorded_at"] and video["video_id"] in timeless)
    timed = [video for video in videos if video["recorded_at"]]
    batches = defaultdict(list)
    for video, total_s in zip(timed, np.cumsum([video["duration_s"] for video in timed]), strict=True):
        batches[total_s // SECONDS_AT_ONCE].append(video)
    for batch in batches.values():
        spans = {
            "number": np.arange(len(batch)),
            "video_id": [video["video_id"] for video in batch],
            "from_s": [video["origin_s"] for video in batch],
            "to_s": [video["origin_s"] + video["duration_s"] for video in batch],
        }
        database.register("spans", pa.table(spans))
        found = database.sql(_SECONDS.format(condition=condition)).fetchnumpy()
        numbers, firsts = np.unique(found["number"], return_index=True)
        for number, seconds in zip(numbers, np.split(found["second"], firsts)[1:], strict=True):
            video = batch[number]
            gaps = np.flatnonzero(np.diff(seconds) > 1)
            runs_s = np.column_stack([seconds[np.r_[0, gaps + 1]], seconds[np.r_[gaps, -1]] + 1])
            video["spans_s"] = runs_s.clip(*video["spans_s"][0]).tolist()
            yield video
