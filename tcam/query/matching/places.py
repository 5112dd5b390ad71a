"""Finds when objects are at a line or a zone, and when they are near each other."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from tcam import boxes
from tcam.query.counts import geometry
from tcam.query.counts.areas import LINE, Area
from tcam.query.language.conditions import AtArea
from tcam.query.matching.config import PLACES
from tcam.query.matching.paths import Paths
from tcam.query.matching.spans import Spans, runs


def names_of(area: Area) -> list[str]:
    """A text may name a line, or one of the directions that the areas file has named."""
    return [area.name, *(area.named_directions or ())]


def times_at(condition: AtArea, area: Area, paths: Paths) -> Spans:
    """Returns the spans in which the objects are at the area. The groups are the objects."""
    feet = paths.feet
    if condition.how == "near":
        return _while(paths, _is_near(area, paths))
    if area.kind == LINE:
        rows, _, directions = geometry.crossings(area, feet, paths.owners)
        return _moments(paths, rows if condition.name == area.name else rows[directions == condition.name])
    firsts, lasts = geometry.Stays(area, feet, paths.is_first).visits()
    if condition.how == "entering":
        return _moments(paths, firsts[~paths.is_first[firsts]])
    if condition.how == "leaving":
        is_last = np.roll(paths.is_first, -1)
        return _moments(paths, lasts[~is_last[lasts]])
    return Spans(paths.owners[firsts], paths.times_s[firsts], paths.times_s[lasts] + PLACES.tick_s / 2)


def _moments(paths: Paths, rows: np.ndarray) -> Spans:
    return Spans(paths.owners[rows], paths.times_s[rows], paths.times_s[rows]).widened(PLACES.moment_s)


def _while(paths: Paths, holds: np.ndarray) -> Spans:
    next_times_s = np.where(np.roll(paths.is_first, -1), paths.times_s, np.roll(paths.times_s, -1))
    steps = Spans(paths.owners, paths.times_s, next_times_s)[holds]
    return runs(steps, PLACES.tick_s)[1]


def _is_near(area: Area, paths: Paths) -> np.ndarray:
    """An object is near an area if its feet are inside it, or within the object's own size of its edge."""
    size_px = np.array([paths.video["width"], paths.video["height"]])
    feet_px = paths.feet * size_px
    distances_px = np.full(len(feet_px), np.inf)
    for start, end in zip(*area.edges, strict=True):
        edge_px = (end - start) * size_px
        offsets_px = feet_px - start * size_px
        along = (offsets_px @ edge_px / (edge_px @ edge_px)).clip(0, 1)
        distances_px = np.minimum(distances_px, np.linalg.norm(offsets_px - along[:, None] * edge_px, axis=1))
    is_near = distances_px < PLACES.near_sides * boxes.sides(paths.boxes_px)
    if area.kind != LINE:
        for first, last in zip(*geometry.Stays(area, paths.feet, paths.is_first).visits(), strict=True):
            is_near[first : last + 1] = True
    return is_near


def encounters(paths: Paths, is_subject: np.ndarray, is_other: np.ndarray) -> tuple[Spans, np.ndarray]:
    """Returns the moments at which a subject is near another object, and which object that is at each."""
    ticks = pd.concat(_on_ticks(paths), ignore_index=True)
    pairs = ticks[is_subject[ticks.owner]].merge(ticks[is_other[ticks.owner]], on="tick", suffixes=("", "_other"))
    distances_px = np.hypot(pairs.x - pairs.x_other, pairs.y - pairs.y_other)
    reach_px = PLACES.near_sides * (pairs.side + pairs.side_other) / 2 + (pairs.width + pairs.width_other) / 2
    near = pairs[(distances_px < reach_px) & (pairs.owner != pairs.owner_other)]
    times_s = near.tick.to_numpy() * PLACES.tick_s
    return Spans(near.owner.to_numpy(), times_s, times_s).widened(PLACES.tick_s / 2), near.owner_other.to_numpy()


def _on_ticks(paths: Paths) -> Iterator[pd.DataFrame]:
    """Yields each object's feet and size at times that all objects share."""
    for rows in np.split(np.arange(len(paths.owners)), np.flatnonzero(paths.is_first)[1:]):
        times_s = paths.times_s[rows]
        first, last = np.round(times_s[[0, -1]] / PLACES.tick_s).astype(int)
        ticks = np.arange(first, last + 1)
        boxes_px = np.column_stack([np.interp(ticks * PLACES.tick_s, times_s, edge) for edge in paths.boxes_px[rows].T])
        columns = {"x": boxes.centres(boxes_px)[:, 0], "y": boxes_px[:, 3], "width": boxes.sizes(boxes_px)[:, 0]}
        yield pd.DataFrame({"owner": paths.owners[rows[0]], "tick": ticks, "side": boxes.sides(boxes_px)} | columns)
