"""Finds crossings and visits on the paths of many objects at once.

`xy` has the points of all paths, and `owners` has the object of each point. An object's points are adjacent, in order.
"""

import numpy as np

from tcam.query.counts.areas import Area
from tcam.query.counts.config import COUNTING
from tcam.query.counts.coordinates import cross

ROUNDING = 1e-6


def crossings(line: Area, xy: np.ndarray, owners: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Finds where the paths cross a line.

    For each crossing it returns the row of the first point past the line, the share of the step to that point which
    lies before the line, and the direction.
    """
    distances = _signed_distances(line, xy)
    sides = distances > 0

    # An object has crossed once it is clear of the line on the other side from where it last was clear of it.
    clear = np.flatnonzero(np.abs(distances) > COUNTING.margin)
    before = clear[:-1]
    after = clear[1:]
    is_across = (owners[after] == owners[before]) & (sides[after] != sides[before])

    # Amid jitter, it is the last step over the line that counts.
    steps = 1 + np.flatnonzero(sides[1:] != sides[:-1])
    rows = steps[np.searchsorted(steps, after[is_across], "right") - 1]
    shares = distances[rows - 1] / (distances[rows - 1] - distances[rows])

    # The step has to pass between the two ends of the line, which are at the positions 0 and 1.
    start, end = line.points
    along = end - start
    crossed_xy = xy[rows - 1] + shares[:, None] * (xy[rows] - xy[rows - 1])
    positions = (crossed_xy - start) @ along / (along @ along)
    is_between_ends = np.abs(positions - 0.5) <= 0.5 + ROUNDING

    rows = rows[is_between_ends]
    return rows, shares[is_between_ends], np.where(sides[rows], *line.directions)


def deciding_crossings(line: Area, xy: np.ndarray, owners: np.ndarray) -> np.ndarray:
    """Returns the rows of the few points of each path that later crossings depend on.

    They are its last point clear of the line, both points of its last step over the line since, and its last point.
    """
    distances = _signed_distances(line, xy)
    sides = distances > 0
    ends = last_of_each(owners)

    clear = np.flatnonzero(np.abs(distances) > COUNTING.margin)
    last_clear = clear[last_of_each(owners[clear])]

    is_step_over = (sides[1:] != sides[:-1]) & (owners[1:] == owners[:-1])
    steps = 1 + np.flatnonzero(is_step_over)
    last_steps = steps[last_of_each(owners[steps])]

    # A path that has never been clear of the line gets a row past all others, so that none of its steps is kept.
    last_clear_by_path = np.full(len(ends), len(xy))
    last_clear_by_path[np.searchsorted(ends, last_clear)] = last_clear
    paths_of_steps = np.searchsorted(ends, last_steps)
    last_steps = last_steps[last_steps > last_clear_by_path[paths_of_steps]]
    return np.unique(np.r_[last_clear, last_steps - 1, last_steps, ends])


def last_of_each(owners: np.ndarray) -> np.ndarray:
    """Returns the last position of each run of equal values."""
    is_last = np.ones(len(owners), bool)
    is_last[:-1] = owners[1:] != owners[:-1]
    return np.flatnonzero(is_last)


def _signed_distances(line: Area, xy: np.ndarray) -> np.ndarray:
    """Returns each point's distance from the line, which is positive on its right-hand side."""
    start, end = line.points
    along = end - start
    return cross(along, xy - start) / np.linalg.norm(along)


class Stays:
    """Cuts paths wherever they break off or are clear of a zone. A stay that gets deep into the zone is a visit."""

    def __init__(self, zone: Area, xy: np.ndarray, breaks: np.ndarray) -> None:
        """`breaks` marks the points that do not go on from the one before."""
        depths = _depths(zone, xy)
        is_clear = depths < -COUNTING.margin
        self.numbers = np.cumsum(breaks | is_clear)  # the number of each point's stay
        self._is_inside = depths >= 0
        self._is_deep = depths >= _min_depth(zone)

    def visits(self) -> tuple[np.ndarray, np.ndarray]:
        """Returns the rows of the first and the last point of each visit."""
        is_visit = np.isin(self.numbers, self.numbers[self._is_deep])
        return self._bounds(self._is_inside & is_visit)

    def deciding(self, ends: np.ndarray) -> np.ndarray:
        """Returns the rows of the few points that decide each path's last stay. `ends` are the paths' last rows."""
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


def is_in_zone(zone: Area, xy: np.ndarray) -> np.ndarray:
    """Marks the points that are deep enough in a zone for a visit."""
    return _depths(zone, xy) >= _min_depth(zone)


def _min_depth(zone: Area) -> float:
    starts, ends = zone.edges
    perimeter = np.linalg.norm(starts - ends, axis=1).sum()
    return min(COUNTING.depth, zone.size / perimeter / 2)  # less for a narrow zone


def _depths(zone: Area, xy: np.ndarray) -> np.ndarray:
    """Returns how far inside the zone each point is. That is negative outside, and minus infinity far outside."""
    xy = xy.clip(ROUNDING, 1 - ROUNDING)
    low = zone.points.min(axis=0) - COUNTING.margin
    high = zone.points.max(axis=0) + COUNTING.margin
    near = np.flatnonzero(((xy >= low) & (xy <= high)).all(axis=1))
    x, y = xy[near].T.copy()  # contiguous arrays are faster in the loop

    is_inside = np.zeros(len(near), bool)
    squared_distances = np.ones(len(near))
    starts, ends = zone.edges
    for (x0, y0), (x1, y1) in zip(starts, ends, strict=True):
        edge_x = x1 - x0
        edge_y = y1 - y0
        offset_x = x - x0
        offset_y = y - y0

        # A point is inside if a ray from it to the right crosses an odd number of edges.
        is_level = (y0 > y) != (y1 > y)
        is_left_of_edge = (edge_x * offset_y > edge_y * offset_x) == (edge_y > 0)
        is_inside ^= is_level & is_left_of_edge

        # A box ends at the picture's border, so an edge that lies on the border is no way out of the zone.
        is_on_border = (x0 == x1 and x0 in (0, 1)) or (y0 == y1 and y0 in (0, 1))
        if is_on_border:
            continue
        projection = (offset_x * edge_x + offset_y * edge_y) / (edge_x**2 + edge_y**2)
        nearest = projection.clip(0, 1)
        squared_to_edge = (offset_x - nearest * edge_x) ** 2 + (offset_y - nearest * edge_y) ** 2
        np.minimum(squared_distances, squared_to_edge, out=squared_distances)

    depths = np.full(len(xy), -np.inf)
    depths[near] = np.where(is_inside, 1, -1) * np.sqrt(squared_distances)
    return depths
