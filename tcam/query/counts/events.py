"""Finds each crossing of a line, and each visit to a zone, in paths that come a piece at a time."""

import logging
from collections.abc import Iterator

import numpy as np
import pandas as pd
import pyarrow as pa

from tcam.errors import UsageError
from tcam.query.counts import geometry
from tcam.query.counts.areas import EVERY_CAMERA, LINE, Area
from tcam.query.counts.config import COUNTING
from tcam.query.counts.footage import Footage
from tcam.query.counts.paths import Paths, Piece
from tcam.query.counts.speeds import Gauge

CAMERAS_SHOWN = 10  # in a message
FOUND = pa.schema(
    {
        "video": pa.int64(),
        "entity_id": pa.string(),
        "area": pa.string(),
        "direction": pa.string(),
        "axis_s": pa.float64(),
        "duration_s": pa.float64(),
        "whole_object": pa.uint64(),
        "speed_km_h": pa.float64(),
        "is_parked": pa.bool_(),
    }
)


def areas_by_camera(areas: list[Area], footage: Footage) -> dict[str, list[Area]]:
    """Returns the areas that apply to each camera of the footage. A camera that has none is left out."""
    _check_cameras(areas, footage.cameras)
    declared: dict[str, list[Area]] = {}
    for area in areas:
        declared.setdefault(area.camera, []).append(area)

    by_camera = {}
    for video in footage.videos:
        camera = video["camera"]
        applying = declared.get(EVERY_CAMERA, []) + declared.get(camera, [])
        if applying:
            by_camera[camera] = applying
    return by_camera


def _check_cameras(areas: list[Area], cameras: set[str]) -> None:
    """Warns if an area names a camera that the index lacks, and fails if all of them do."""
    named = set()
    for area in areas:
        named.update([area.camera, *area.setups])
    unknown = sorted(named - cameras - {EVERY_CAMERA})
    if not unknown:
        return
    known = ", ".join(repr(camera) for camera in sorted(cameras)[:CAMERAS_SHOWN])
    if len(cameras) > CAMERAS_SHOWN:
        known += " and more"
    message = f"The index has no camera {unknown[0]!r}. A camera is a video's source, or else its path: {known}."
    if all(area.camera in unknown for area in areas):
        raise UsageError(message)
    logging.getLogger(__name__).warning("%s", message)


def find_events(paths: Paths, areas: list[Area]) -> Iterator[pa.Table]:
    """Yields the events at all areas, as tables with the schema `FOUND`."""
    cameras = np.array([video["camera"] for video in paths.videos], object)
    gauge = Gauge(paths.videos, areas)
    watchers = []
    for area in areas:
        applies = (cameras == area.camera) | (area.camera == EVERY_CAMERA)
        watchers.append(_Watcher(area, applies))
    for piece in paths.pieces():
        piece = Piece(gauge.with_speeds(piece.points), piece.going_on)
        for area, watcher in zip(areas, watchers, strict=True):
            events = watcher.watch(piece)
            if len(events):
                events = gauge.checked(events, area).assign(is_parked=False)
                yield pa.Table.from_pandas(events, FOUND, preserve_index=False)
    gauge.warn_of_unknown_speeds()


class _Watcher:
    """Follows the objects at one area. Of a path that goes on, it keeps only the few points that can still matter."""

    def __init__(self, area: Area, applies: np.ndarray) -> None:
        self._area = area
        self._applies = applies  # for each video, whether the area applies to it
        self._kept = pd.DataFrame()

    def watch(self, piece: Piece) -> pd.DataFrame:
        """Returns the events that the next piece of the paths completes."""
        fresh = piece.points[self._applies[piece.points.video]]
        if fresh.empty and self._kept.empty:
            return pd.DataFrame()
        points = _in_order(self._kept, fresh)
        goes_on = np.isin(points.object, piece.going_on)
        if self._area.kind == LINE:
            events, deciding = self._crossings(points)
        else:
            events, deciding = self._visits(points, goes_on)
        kept_rows = deciding[goes_on[deciding]]
        self._kept = points.iloc[kept_rows].drop(columns="is_break")
        return events.assign(area=self._area.name)

    def _crossings(self, points: pd.DataFrame) -> tuple[pd.DataFrame, np.ndarray]:
        """Returns the crossings of the line, and the rows of the points that later crossings depend on."""
        xy = points[["x", "y"]].to_numpy()
        objects = points.object.to_numpy()
        times_s = points.axis_s.to_numpy()
        rows, shares, directions = geometry.crossings(self._area, xy, objects)
        crossed_s = times_s[rows - 1] + shares * (times_s[rows] - times_s[rows - 1])
        # A crossing between two files belongs to the later one, so it is no earlier than that file's start.
        crossed_s = np.maximum(points.origin_s.to_numpy()[rows], crossed_s)
        # The speed is that of the two points of the step, or of the one that has any.
        before, after = points.speed_km_h.to_numpy()[[rows - 1, rows]]
        speeds = (np.fmin(before, after) + np.fmax(before, after)) / 2
        events = points.iloc[rows][["video", "entity_id", "whole_object"]]
        events = events.assign(axis_s=crossed_s, direction=directions, duration_s=np.nan, speed_km_h=speeds.round(2))
        return events, geometry.deciding_crossings(self._area, xy, objects)

    def _visits(self, points: pd.DataFrame, goes_on: np.ndarray) -> tuple[pd.DataFrame, np.ndarray]:
        """Returns the visits to the zone that are over, and the rows of the points that later visits depend on."""
        breaks = points.is_break.to_numpy()
        times_s = points.axis_s.to_numpy()
        stays = geometry.Stays(self._area, points[["x", "y"]].to_numpy(), breaks)
        firsts, lasts = stays.visits()

        # The last stay of a path that goes on may not be over yet.
        path_ends = geometry.last_of_each(points.object.to_numpy())
        open_ends = path_ends[goes_on[path_ends]]
        is_over = ~np.isin(stays.numbers[firsts], stays.numbers[open_ends])
        firsts = firsts[is_over]
        lasts = lasts[is_over]

        # A visit ends at the first point outside the zone, or at its own last point if the path breaks off there.
        breaks_after = np.r_[breaks[1:], True]
        ends = np.where(breaks_after[lasts], lasts, lasts + 1)
        durations_s = times_s[ends] - times_s[firsts]
        events = points.iloc[firsts][["video", "entity_id", "whole_object", "axis_s"]]
        events = events.assign(direction=None, duration_s=durations_s.round(3), speed_km_h=np.nan)
        return events, stays.deciding(path_ends)


def _in_order(kept: pd.DataFrame, fresh: pd.DataFrame) -> pd.DataFrame:
    """Returns the points by object and time, with `is_break` for those that do not go on from the one before."""
    points = pd.concat([kept, fresh], ignore_index=True) if len(kept) else fresh
    is_fresh = np.arange(len(points)) >= len(kept)
    order = np.lexsort((points.shown_s, points.video, is_fresh, points.object))
    is_new = _is_new_footage(points.object.to_numpy()[order], points.shown_s.to_numpy()[order])
    order = order[is_new]
    points = points.iloc[order].reset_index(drop=True)
    return points.assign(is_break=_breaks(points, is_fresh[order]))


def _is_new_footage(objects: np.ndarray, shown_s: np.ndarray) -> np.ndarray:
    """Marks the points that are later than all before them on their path. Files that overlap repeat some."""
    reached_s = pd.Series(shown_s).groupby(objects).cummax().to_numpy()
    starts_path = objects[1:] != objects[:-1]
    is_later = shown_s[1:] > reached_s[:-1]
    return np.r_[True, starts_path | is_later]


def _breaks(points: pd.DataFrame, is_fresh: np.ndarray) -> np.ndarray:
    """Marks the points that start a path, or that follow a long absence of their object."""
    objects = points.object.to_numpy()
    starts_path = np.r_[True, objects[1:] != objects[:-1]]

    # A gap between two entities is no absence: an object that goes on in a later file has stood still in view.
    entities = points.entity.to_numpy()
    is_same_entity = entities[1:] == entities[:-1]
    is_long_gap = np.diff(points.shown_s) > COUNTING.absent_s
    # Nor is a gap before a kept point, since the points in it have only been left out.
    follows_absence = np.r_[False, is_long_gap & is_same_entity] & is_fresh
    return starts_path | follows_absence
