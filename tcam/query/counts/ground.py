"""Turns places in a camera's picture into metres, given four or more points on flat ground that have both."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from tcam.query.counts.config import COUNTING
from tcam.query.counts.coordinates import cross, parse_numbers, require_shares

MIN_POINTS = 4
MAX_POINTS = 50
MIN_EXTENT_M = 0.5
MAX_EXTENT_M = 2000.0
ON_A_LINE = 0.01  # how far a point may be off a line, as a share of the points' extent
MAX_ERROR = 0.05  # of a point against the fit, likewise


@dataclass(frozen=True, eq=False)
class Ground:
    points: np.ndarray  # (points, 4): x and y as shares of the picture, and then in metres
    homography: np.ndarray  # from the picture to metres about the points' centre. Its divisor is positive on the ground
    outline: np.ndarray  # (corners, 2): the area that the points cover, in the picture

    @classmethod
    def of(cls, value: Any) -> "Ground":
        """Checks and fits a list of points. A `ValueError` is the end of a sentence about the ground."""
        import cv2  # slow to import, and most counts have no ground

        points = _parse(value)
        xy = points[:, :2]
        # Map coordinates run to millions, and OpenCV fits in 32 bits.
        metres = points[:, 2:] - points[:, 2:].mean(axis=0)
        _require_spread(xy, "in the picture")
        _require_spread(metres, "on the ground")
        _require_metres(metres)

        homography = _fit(xy, metres)
        if len(points) > MIN_POINTS and _errors_m(homography, xy, metres).max() > MAX_ERROR * _extent(metres):
            raise ValueError(_misfit(xy, metres))
        _, divisors = _project(homography, xy)
        if divisors.min() <= 0:
            raise ValueError("has its points in another order on the ground than in the picture. Two may be swapped")
        corners = cv2.convexHull(xy.astype(np.float32), returnPoints=False).ravel()
        return cls(points, homography, xy[corners.astype(int)])

    def metres(self, xy: np.ndarray) -> np.ndarray:
        """Returns where places of the picture lie on the ground. Those that are far from the points are NaN."""
        metres, divisors = _project(self.homography, xy)
        outline_m, _ = _project(self.homography, self.outline)
        is_near = (divisors > 0) & (_insides(COUNTING.ground_reach * outline_m, metres) >= 0).all(axis=0)
        return np.where(is_near[:, None], metres, np.nan)

    def covers(self, line: np.ndarray) -> bool:
        """Tells whether any part of a line lies in the area that the points cover."""
        along = np.linspace(line[0], line[1], 1001)
        return bool((_insides(self.outline, along) >= -1e-9).all(axis=0).any())


def _parse(value: Any) -> np.ndarray:
    if not isinstance(value, list | tuple | np.ndarray):
        raise ValueError("needs a list of points, each [x, y, x_m, y_m]")
    if not MIN_POINTS <= len(value) <= MAX_POINTS:
        raise ValueError(f"needs from {MIN_POINTS} to {MAX_POINTS} points, and has {len(value)}")
    rows = [parse_numbers(point) for point in value]
    for number, row in enumerate(rows, start=1):
        if len(row) != 4:
            raise ValueError(f"has {len(row)} numbers in point {number}, but each point needs four: [x, y, x_m, y_m]")
    points = np.array(rows)
    require_shares(points[:, :2].ravel())
    return points


def _extent(points: np.ndarray) -> float:
    return float(np.linalg.norm(points[:, None] - points, axis=2).max())


def _require_metres(metres: np.ndarray) -> None:
    extent_m = _extent(metres)
    if not MIN_EXTENT_M <= extent_m <= MAX_EXTENT_M:
        raise ValueError(
            f"is {extent_m:.4g} m across, and can be from {MIN_EXTENT_M:g} to {MAX_EXTENT_M:,.0f} m. "
            "Give metres, and not degrees or another unit"
        )


def _require_spread(points: np.ndarray, place: str) -> None:
    """Fails unless four of the points have no three on one line, which is what a homography needs."""
    tolerance = ON_A_LINE * _extent(points)
    for first, second in combinations(range(len(points)), 2):
        if np.allclose(points[first], points[second], rtol=0, atol=tolerance / 10):
            raise ValueError(f"has its points {first + 1} and {second + 1} at one place {place}")
    for first, second in combinations(points, 2):
        distances = np.abs(cross(second - first, points - first)) / np.linalg.norm(second - first)
        on_line = np.flatnonzero(distances < tolerance) + 1
        if len(on_line) >= len(points) - 1:
            numbers = ", ".join(map(str, on_line))
            raise ValueError(f"has its points {numbers} on one line {place}. Spread them out, like a square's corners")


def _fit(xy: np.ndarray, metres: np.ndarray) -> np.ndarray:
    import cv2

    homography, _ = cv2.findHomography(xy, metres)
    if homography is None:
        raise ValueError("has points that fit no flat ground. Check each of them")
    _, divisors = _project(homography, xy)
    return homography * np.sign(np.median(divisors))


def _project(homography: np.ndarray, xy: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Returns the places in metres, and their divisors, which change sign at the horizon."""
    projected = xy @ homography[:, :2].T + homography[:, 2]
    with np.errstate(divide="ignore", invalid="ignore"):
        return projected[:, :2] / projected[:, 2:], projected[:, 2]


def _errors_m(homography: np.ndarray, xy: np.ndarray, metres: np.ndarray) -> np.ndarray:
    fitted, _ = _project(homography, xy)
    return np.linalg.norm(fitted - metres, axis=1)


def _misfit(xy: np.ndarray, metres: np.ndarray) -> str:
    """Blames the point without which the others fit best. Any four fit exactly, so of five none can be blamed."""
    if len(xy) == MIN_POINTS + 1:
        return "has points that fit no flat ground. Check each of them, or add a sixth to learn which is wrong"
    trials = []
    for left_out in range(len(xy)):
        others = np.arange(len(xy)) != left_out
        errors_m = _errors_m(_fit(xy[others], metres[others]), xy, metres)
        trials.append((errors_m[others].max(), left_out + 1, errors_m[left_out]))
    _, number, error_m = min(trials)
    return f"has points that fit no flat ground. Point {number} is {error_m:.1f} m from where the others put it"


def _insides(corners: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Returns (edges, places), which is positive where a place is on the inner side of a convex polygon's edge."""
    edges = np.roll(corners, -1, axis=0) - corners
    orientation = np.sign(cross(corners, edges).sum())
    return orientation * cross(edges[:, None], places - corners[:, None])
