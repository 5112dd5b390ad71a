"""Finds crossings and visits on the paths of many objects at once. Each object's points stand together, in order."""

import numpy as np

from tcam.query.counts.areas import Area, cross
from tcam.query.counts.config import COUNTING

ROUNDING = 1e-6


def crossings(line: Area, xy: np.ndarray, owners: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each: the first point past the line, the share of the step to it that lay before the line, and the way."""
    start, along = line.points[0], line.points[1] - line.points[0]
    past = cross(along, xy - start) / np.linalg.norm(along)
    clear = np.flatnonzero(np.abs(past) > COUNTING.margin)
    is_across = (owners[clear[1:]] == owners[clear[:-1]]) & ((past[clear[1:]] > 0) != (past[clear[:-1]] > 0))
    # Amid jitter, it is the last step over the line that counts.
    steps = 1 + np.flatnonzero((past[1:] > 0) != (past[:-1] > 0))
    rows = steps[np.searchsorted(steps, clear[1:][is_across], "right") - 1]
    shares = past[rows - 1] / (past[rows - 1] - past[rows])
    places = (xy[rows - 1] + shares[:, None] * (xy[rows] - xy[rows - 1]) - start) @ along / (along @ along)
    meets = np.abs(places - 0.5) <= 0.5 + ROUNDING
    is_upright = abs(along[1]) >= abs(along[0])
    gains = (past[rows] > 0) == (along[1] < 0 if is_upright else along[0] > 0)
    ways = np.where(gains, *(("right", "left") if is_upright else ("down", "up")))
    return rows[meets], shares[meets], ways[meets]


def visits(zone: Area, xy: np.ndarray, breaks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first and the last point of each. `breaks` marks the points that do not go on from the one before."""
    depths = _depths(zone, xy)
    stays = np.cumsum(breaks | (depths < -COUNTING.margin))
    outline = np.linalg.norm(np.subtract(*zone.edges), axis=1).sum()
    deep = stays[depths >= min(COUNTING.depth, zone.size / outline / 2)]
    inside = np.flatnonzero((depths >= 0) & np.isin(stays, deep))
    _, firsts, counts = np.unique(stays[inside], return_index=True, return_counts=True)
    return inside[firsts], inside[firsts + counts - 1]


def _depths(zone: Area, xy: np.ndarray) -> np.ndarray:
    """How far inside each point is. A box ends at the picture's edge, so a side of the zone there is no way out."""
    depths, xy = np.full(len(xy), -np.inf), xy.clip(ROUNDING, 1 - ROUNDING)
    low, high = zone.points.min(axis=0) - COUNTING.margin, zone.points.max(axis=0) + COUNTING.margin
    near = np.flatnonzero(((xy >= low) & (xy <= high)).all(axis=1))
    (x, y), squares, is_inside = xy[near].T.copy(), np.ones(len(near)), np.zeros(len(near), bool)
    for (x0, y0), (x1, y1) in zip(*zone.edges, strict=True):
        right, down, wide, tall = x - x0, y - y0, x1 - x0, y1 - y0
        is_inside ^= ((y0 > y) != (y1 > y)) & ((wide * down > tall * right) == (tall > 0))
        if not ((x0 == x1 and x0 in (0, 1)) or (y0 == y1 and y0 in (0, 1))):
            share = ((right * wide + down * tall) / (wide**2 + tall**2)).clip(0, 1)
            np.minimum(squares, (right - share * wide) ** 2 + (down - share * tall) ** 2, out=squares)
    depths[near] = np.where(is_inside, 1, -1) * np.sqrt(squares)
    return depths
