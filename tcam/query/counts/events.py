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

FOUND = pa.schema(
    {
        "video": pa.int64(),
        "entity_id": pa.string(),
        "area": pa.string(),
        "direction": pa.string(),
        "axis_s": pa.float64(),
        "duration_s": pa.float64(),
    }
)


def areas_by_camera(areas: list[Area], footage: Footage) -> dict[str, list[Area]]:
    if unknown := sorted({area.camera for area in areas} - footage.cameras - {EVERY_CAMERA}):
        known = ", ".join(map(repr, sorted(footage.cameras)[:10])) + " and more" * (len(footage.cameras) > 10)
        message = f"The index has no camera {unknown[0]!r}. A camera is a video's source, or else its path: {known}."
        if all(area.camera in unknown for area in areas):
            raise UsageError(message)
        logging.getLogger(__name__).warning("%s", message)
    own: dict[str, list[Area]] = {}
    for area in areas:
        own.setdefault(area.camera, []).append(area)
    both = {video["camera"]: own.get(EVERY_CAMERA, []) + own.get(video["camera"], []) for video in footage.videos}
    return {camera: found for camera, found in both.items() if found}


def find_events(paths: Paths, areas: list[Area]) -> Iterator[pa.Table]:
    """Yields rows of the schema `FOUND`."""
    cameras = np.array([video["camera"] for video in paths.videos], object)
    watchers = [_Watcher(area, (cameras == area.camera) | (area.camera == EVERY_CAMERA)) for area in areas]
    for piece in paths.pieces():
        for watcher in watchers:
            events = watcher.watch(piece)
            if len(events):
                yield pa.Table.from_pandas(events, FOUND, preserve_index=False)


class _Watcher:
    """Follows the objects at one area. Of a path that goes on, it keeps only the few points that can still matter."""

    def __init__(self, area: Area, applies: np.ndarray) -> None:
        self._area = area
        self._applies = applies  # for each video
        self._kept = pd.DataFrame()

    def watch(self, piece: Piece) -> pd.DataFrame:
        fresh = piece.points[self._applies[piece.points.video]]
        if fresh.empty and self._kept.empty:
            return pd.DataFrame()
        points = _in_order(self._kept, fresh)
        goes_on = np.isin(points.object, piece.going_on)
        events, kept = self._cross(points) if self._area.kind == LINE else self._visit(points, goes_on)
        self._kept = points.iloc[kept[goes_on[kept]]].drop(columns="is_break")
        return events.assign(area=self._area.name)

    def _cross(self, points: pd.DataFrame) -> tuple[pd.DataFrame, np.ndarray]:
        xy = points[["x", "y"]].to_numpy()
        owners = points.object.to_numpy()
        times_s = points.axis_s.to_numpy()
        rows, shares, ways = geometry.crossings(self._area, xy, owners)
        crossed_s = times_s[rows - 1] + shares * (times_s[rows] - times_s[rows - 1])
        events = points.iloc[rows][["video", "entity_id"]]
        events = events.assign(axis_s=np.maximum(points.origin_s.to_numpy()[rows], crossed_s), direction=ways)
        return events.assign(duration_s=np.nan), geometry.deciding_crossings(self._area, xy, owners)

    def _visit(self, points: pd.DataFrame, goes_on: np.ndarray) -> tuple[pd.DataFrame, np.ndarray]:
        breaks = points.is_break.to_numpy()
        times_s = points.axis_s.to_numpy()
        stays = geometry.Stays(self._area, points[["x", "y"]].to_numpy(), breaks)
        firsts, lasts = stays.visits()
        path_ends = geometry.last_of_each(points.object.to_numpy())
        is_over = ~np.isin(stays.numbers[firsts], stays.numbers[path_ends[goes_on[path_ends]]])
        firsts = firsts[is_over]
        lasts = lasts[is_over]
        ends_s = times_s[lasts + ~np.r_[breaks[1:], True][lasts]]  # the first point outside, if the path has one
        events = points.iloc[firsts][["video", "entity_id", "axis_s"]]
        events = events.assign(direction=None, duration_s=(ends_s - times_s[firsts]).round(3))
        return events, stays.deciding(path_ends)


def _in_order(kept: pd.DataFrame, fresh: pd.DataFrame) -> pd.DataFrame:
    """Returns the points by object and time, with `is_break` for those that do not go on from the one before."""
    points = pd.concat([kept, fresh], ignore_index=True) if len(kept) else fresh
    is_fresh = np.arange(len(points)) >= len(kept)
    order = np.lexsort((points.shown_s, points.video, is_fresh, points.object))
    owners = points.object.to_numpy()[order]
    shown_s = points.shown_s.to_numpy()[order]
    # Where two files overlap, the second shows again what the first has shown.
    reached_s = pd.Series(shown_s).groupby(owners).cummax().to_numpy()
    order = order[np.r_[True, (owners[1:] != owners[:-1]) | (shown_s[1:] > reached_s[:-1])]]
    points = points.iloc[order].reset_index(drop=True)

    # An object that goes on in a later file has been in view all the while, if only as a still one.
    entities = points.entity.to_numpy()
    is_absent = (np.diff(points.shown_s) > COUNTING.absent_s) & (entities[1:] == entities[:-1])
    is_absent = np.r_[False, is_absent] & is_fresh[order]  # between the kept points, others have been left out
    owners = points.object.to_numpy()
    return points.assign(is_break=np.r_[True, owners[1:] != owners[:-1]] | is_absent)
