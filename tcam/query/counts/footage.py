"""Chooses the footage of a count: some videos, each with its camera's view and the spans of time that are counted."""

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

APART_S = 10.0  # the gap on the time axis between two videos that have no clock time
SECONDS_AT_ONCE = 2**19  # a condition on time is tested on this much footage in one query

# An index can have many videos, so these rows are kept small. A URI is needed only to tell a camera by its folder.
_VIDEOS = """
    SELECT video_id, if(source IS NULL, uri, NULL) AS uri, path, source, stream, shard, width, height, duration_s,
           recorded_at, overlap_s, annotation_id IS NOT NULL AS is_annotated,
           coalesce(n_rows['boxes'], if(n_expressions > 0, NULL, 0)) AS n_boxes
    FROM videos WHERE status = 'ok'
"""
_SCENES = "SELECT video_id, camera_moves, scene FROM videos ORDER BY recorded_at, path"
# The seconds of each video that meet a condition. Each is tested at the middle of the part that the video covers.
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
    """The videos of a count.

    The row of each video also has its `camera`, and its `origin_s`: its start on the time axis, in seconds since 1970.
    """

    recordings: list[Recording]  # of the whole index
    videos: list[Row]  # those that are counted, by camera and time. Each has `spans_s` on the axis, and later a `view`
    unannotated: list[Row]  # those that would be counted if they were annotated
    cameras: set[str]  # of the whole index

    @classmethod
    def of(cls, database: duckdb.DuckDBPyConnection, condition: Condition | None) -> "Footage":
        """Returns the footage in which an event can meet the condition."""
        indexed = []
        for batch in database.sql(_VIDEOS).to_arrow_reader(10_000):
            indexed += batch.to_pylist()
        _place_on_the_axis(indexed)

        videos = _choose_videos(database, indexed, condition)
        counted = [video for video in videos if video["is_annotated"]]
        counted.sort(key=lambda video: (video["camera"], video["origin_s"]))
        annotated = [video for video in indexed if video["is_annotated"]]
        return cls(
            recordings=list(recordings(annotated)),
            videos=counted,
            unannotated=[video for video in videos if not video["is_annotated"]],
            cameras={video["camera"] for video in indexed},
        )

    def of_cameras(self, cameras: set[str]) -> "Footage":
        return replace(self, videos=[video for video in self.videos if video["camera"] in cameras])

    def require_annotation(self) -> None:
        """Warns of videos that are not annotated, and fails if a counted one has no stored boxes."""
        if self.unannotated:
            warning = "Videos that are not annotated yet, and are left out of the footage: %s, such as %r."
            logging.getLogger(__name__).warning(warning, f"{len(self.unannotated):,}", self.unannotated[0]["path"])
        for video in self.videos:
            if video["n_boxes"] is None:
                raise TcamError(
                    f"{video['path']} was annotated before TCAM stored boxes. `tcam annotate --force` adds them."
                )

    def find_views(self, index: Index, database: duckdb.DuckDBPyConnection) -> None:
        """Gives each video its `view` and `camera_moves`, and warns of the cameras that a fixed line does not suit."""
        views: dict[str, Views] = defaultdict(Views)
        moving_paths = []
        for video, row in self._scenes(index, database):
            video["view"] = views[video["camera"]].number(video, row["scene"])
            video["camera_moves"] = row["camera_moves"]
            if row["camera_moves"]:
                moving_paths.append(video["path"])

        for video in self.videos:
            if len(views[video["camera"]].first_paths) == 1:
                video["view"] = None  # a camera's only view needs no number
        _warn_of_views(views, moving_paths)

    def _scenes(self, index: Index, database: duckdb.DuckDBPyConnection) -> Iterator[tuple[Row, Row]]:
        """Yields each counted video in the order of time, with a row that has its `scene` and `camera_moves`."""
        by_id = {video["video_id"]: video for video in self.videos}
        for batch in database.sql(_SCENES).to_arrow_reader(10_000):
            rows = [row for row in batch.to_pylist() if row["video_id"] in by_id]
            # The rows of an older release have no scene until the next run stores it.
            older = [row for row in rows if row["scene"] is None]
            scenes = in_parallel(lambda row: read_scene(index.file_of, by_id[row["video_id"]]), older)
            for row, scene in zip(older, scenes, strict=True):
                row.update(scene)
            for row in rows:
                yield by_id[row["video_id"]], row


def _warn_of_views(views: dict[str, Views], moving_paths: list[str]) -> None:
    logger = logging.getLogger(__name__)
    for camera, camera_views in views.items():
        first_paths = camera_views.first_paths
        if len(first_paths) > 1:
            warning = "The camera %r has %s different views, which are counted apart. The second begins with %r."
            logger.warning(warning, camera, len(first_paths), first_paths[1])
    if moving_paths:
        warning = "Lines and zones are fixed in the picture, but the camera moves in %s of the videos, such as %r."
        logger.warning(warning, f"{len(moving_paths):,}", moving_paths[0])


def _place_on_the_axis(videos: list[Row]) -> None:
    """Gives each video its `camera` and its `origin_s`. Videos with no clock time go before 1970, one after another."""
    timeless_s = 0.0
    for video in videos:
        if video["source"]:
            video["source"] = sys.intern(video["source"])  # many videos share one, so this saves memory
        video["camera"] = composed(video["source"] or video["path"])
        if video["recorded_at"]:
            video["origin_s"] = video["recorded_at"].timestamp()
        else:
            timeless_s -= video["duration_s"] + APART_S
            video["origin_s"] = timeless_s


def _choose_videos(database: duckdb.DuckDBPyConnection, videos: list[Row], condition: Condition | None) -> list[Row]:
    """Returns the videos that can meet the condition, and gives each the `spans_s` that are counted in it."""
    if condition:
        matching_ids = _ids_meeting(database, FILMED, condition.on_videos)
        videos = [video for video in videos if video["video_id"] in matching_ids]
    for video in videos:
        # Where two files overlap, the earlier one is the footage.
        repeated_s = min(video["overlap_s"] or 0.0, video["duration_s"])
        video["spans_s"] = [(video["origin_s"] + repeated_s, video["origin_s"] + video["duration_s"])]
    if condition and condition.on_moments:
        videos = list(_within_times(database, videos, condition.on_moments))
    return videos


def _ids_meeting(database: duckdb.DuckDBPyConnection, query: str, condition: str) -> set[str]:
    """Returns the ids of those videos of a query that meet a condition."""
    rows = database.sql(query).set_alias(FINDINGS).filter(condition).select("video_id").fetchall()
    return {video_id for (video_id,) in rows}


def _within_times(database: duckdb.DuckDBPyConnection, videos: list[Row], condition: str) -> Iterator[Row]:
    """Cuts the videos' spans to the seconds that can meet the condition, and drops the videos with none."""
    # A video with no clock time is kept whole if the condition can hold for an unknown moment.
    with_unknown_moment = f"SELECT *, NULL::TIMESTAMPTZ AS {MOMENT} FROM ({FILMED})"
    matching_ids = _ids_meeting(database, with_unknown_moment, condition)
    for video in videos:
        if not video["recorded_at"] and video["video_id"] in matching_ids:
            yield video

    timed = [video for video in videos if video["recorded_at"]]
    for batch in _batches(timed):
        for video, seconds in _seconds_meeting(database, batch, condition):
            start_s, end_s = video["spans_s"][0]
            video["spans_s"] = _as_spans(seconds).clip(start_s, end_s).tolist()
            yield video


def _batches(videos: list[Row]) -> list[list[Row]]:
    """Splits the videos into batches of about `SECONDS_AT_ONCE`."""
    totals_s = np.cumsum([video["duration_s"] for video in videos])
    batches = defaultdict(list)
    for video, total_s in zip(videos, totals_s, strict=True):
        batches[total_s // SECONDS_AT_ONCE].append(video)
    return list(batches.values())


def _seconds_meeting(
    database: duckdb.DuckDBPyConnection, videos: list[Row], condition: str
) -> Iterator[tuple[Row, np.ndarray]]:
    """Yields each video in which some seconds meet the condition, with those seconds in order."""
    spans = {
        "number": np.arange(len(videos)),
        "video_id": [video["video_id"] for video in videos],
        "from_s": [video["origin_s"] for video in videos],
        "to_s": [video["origin_s"] + video["duration_s"] for video in videos],
    }
    database.register("spans", pa.table(spans))
    found = database.sql(_SECONDS.format(condition=condition)).fetchnumpy()
    numbers, firsts = np.unique(found["number"], return_index=True)
    seconds_by_video = np.split(found["second"], firsts)[1:]
    for number, seconds in zip(numbers, seconds_by_video, strict=True):
        yield videos[number], seconds


def _as_spans(seconds: np.ndarray) -> np.ndarray:
    """Returns the start and the end of each run of consecutive seconds."""
    before_gaps = np.flatnonzero(np.diff(seconds) > 1)
    starts_s = seconds[np.r_[0, before_gaps + 1]]
    ends_s = seconds[np.r_[before_gaps, -1]] + 1
    return np.column_stack([starts_s, ends_s])
