"""Finds crossings and visits on the paths of many objects at once. Each object's points stand together, in order."""

import numpy as np

from tcam.query.counts.areas import Area, cross
from tcam.query.counts.config import COUNTING

ROUNDING = 1e-6


def crossings(line: Area, xy: np.ndarray, owners: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each: the first point past the line, the share of the step to it that lay before the line, and the way."""
    start, along = line.points[0], line.points[1] - line.points[0]
    past = _past(line, xy)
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


def deciding_crossings(line: Area, xy: np.ndarray, owners: np.ndarray) -> np.ndarray:
    """Returns the few points of each path that, with any later points, give the crossings that are still to come.

    They are its last point clear of the line, the two of its last step over the line since, and its last point.
    """
    past = _past(line, xy)
    ends = last_of_each(owners)
    clear = np.flatnonzero(np.abs(past) > COUNTING.margin)
    clear = clear[last_of_each(owners[clear])]
    steps = 1 + np.flatnonzero(((past[1:] > 0) != (past[:-1] > 0)) & (owners[1:] == owners[:-1]))
    steps = steps[last_of_each(owners[steps])]
    clear_of_path = np.full(len(ends), len(xy))
    clear_of_path[np.searchsorted(ends, clear)] = clear
    steps = steps[steps > clear_of_path[np.searchsorted(ends, steps)]]
    return np.unique(np.r_[clear, steps - 1, steps, ends])


def last_of_each(owners: np.ndarray) -> np.ndarray:
    """Returns the last place of each run of equal values."""
    return np.flatnonzero(np.r_[owners[1:] != owners[:-1], True][: len(owners)])


def _past(line: Area, xy: np.ndarray) -> np.ndarray:
    along = line.points[1] - line.points[0]
    return cross(along, xy - line.points[0]) / np.linalg.norm(along)


class Stays:
    """Cuts paths wherever they break off or are clear of a zone. A stay that gets deep into the zone is a visit."""

    def __init__(self, zone: Area, xy: np.ndarray, breaks: np.ndarray) -> None:
        """`breaks` marks the points that do not go on from the one before."""
        depths = _depths(zone, xy)
        outline = np.linalg.norm(np.subtract(*zone.edges), axis=1).sum()
        self.numbers = np.cumsum(breaks | (depths < -COUNTING.margin))  # of each point's stay
        self._is_inside = depths >= 0
        self._is_deep = depths >= min(COUNTING.depth, zone.size / outline / 2)

    def visits(self) -> tuple[np.ndarray, np.ndarray]:
        """Returns the first and the last point of each."""
        return self._bounds(self._is_inside & np.isin(self.numbers, self.numbers[self._is_deep]))

    def deciding(self, ends: np.ndarray) -> np.ndarray:
        """Returns the few points of each path's last stay that, with any later points, give the same visit."""
        is_open = np.isin(self.numbers, self.numbers[ends])
        firsts, lasts = self._bounds(is_open & self._is_inside)
        deep, _ = self._bounds(is_open & self._is_deep)
        first_outside = np.setdiff1d(lasts, ends) + 1
        return np.unique(np.r_[firsts, deep, lasts, first_outside, ends])

    def _bounds(self, is_chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Returns the first and the last of the chosen points in each stay that has any."""
        chosen = np.flatnonzero(is_chosen)
        _, firsts, counts = np.unique(self.numbers[chosen], return_index=True, return_counts=True)
        return chosen[firsts], chosen[firsts + counts - 1]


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
