"""Gives the points of paths, and so the crossings of lines, their speeds over the ground."""

import logging
from collections import Counter, defaultdict

import numpy as np
import pandas as pd

from tcam.query.counts.areas import LINE, Area
from tcam.query.counts.config import COUNTING
from tcam.query.counts.ground import Ground
from tcam.types import Row

KM_H_PER_M_S = 3.6
_OUTSIDE = (
    "The line %r lies outside the area that the ground points of %r cover, so its crossings have no speed. "
    "Move it inside, or add points around it."
)
_UNKNOWN = (
    "At the line %r, %s of %s crossings have no speed. They are far outside the area that the ground points cover, "
    "at the picture's edge, or seen too briefly."
)


class Gauge:
    """Measures speeds in the videos of a count whose camera has ground points, and stands still."""

    def __init__(self, videos: list[Row], areas: list[Area]) -> None:
        self._grounds: list[Ground] = []
        self._ground_numbers = np.full(len(videos), -1)  # for each video
        self._covered = {area: np.zeros(len(videos), bool) for area in areas if area.kind == LINE}
        self._n_crossings: Counter[str] = Counter()  # that should have a speed, by line
        self._n_unknown: Counter[str] = Counter()

        fixed_by_camera: dict[str, list[int]] = defaultdict(list)
        for number, video in enumerate(videos):
            if not video.get("camera_moves"):
                fixed_by_camera[video["camera"]].append(number)
        self._covers: dict[tuple[Ground, Area], bool] = {}  # many cameras may share both
        for camera, numbers in fixed_by_camera.items():
            self._add_camera(camera, numbers)

    def _add_camera(self, camera: str, video_numbers: list[int]) -> None:
        lines = [line for line in self._covered if line.applies_to(camera)]
        ground = lines[0].setup_of(camera).ground if lines else None
        if ground is None:
            return
        if ground not in self._grounds:
            self._grounds.append(ground)
        self._ground_numbers[video_numbers] = self._grounds.index(ground)
        for line in lines:
            if (ground, line) not in self._covers:
                self._covers[ground, line] = ground.covers(line.points)
                if not self._covers[ground, line]:
                    logging.getLogger(__name__).warning(_OUTSIDE, line.name, camera)
            self._covered[line][video_numbers] = self._covers[ground, line]

    def with_speeds(self, points: pd.DataFrame) -> pd.DataFrame:
        speeds = np.full(len(points), np.nan)
        if self._grounds:
            ground_numbers = self._ground_numbers[points.video]
            for number in np.unique(ground_numbers[ground_numbers >= 0]):
                is_own = ground_numbers == number
                speeds[is_own] = speeds_km_h(points[is_own], self._grounds[number])
        return points.assign(speed_km_h=speeds)

    def checked(self, events: pd.DataFrame, area: Area) -> pd.DataFrame:
        """Returns the events at an area without the speeds of a line that lies outside the ground points."""
        if area.kind != LINE:
            return events
        is_covered = self._covered[area][events.video]
        self._n_crossings[area.name] += int(is_covered.sum())
        self._n_unknown[area.name] += int(events.speed_km_h[is_covered].isna().sum())
        return events.assign(speed_km_h=events.speed_km_h.where(is_covered))

    def warn_of_unknown_speeds(self) -> None:
        for name, n_unknown in self._n_unknown.items():
            if n_unknown:
                logging.getLogger(__name__).warning(_UNKNOWN, name, f"{n_unknown:,}", f"{self._n_crossings[name]:,}")


def speeds_km_h(points: pd.DataFrame, ground: Ground) -> np.ndarray:
    """Returns each point's speed, from how far its entity gets in a window around it. It is NaN where it is unknown.

    The points have the columns that `Piece` describes. The feet of a box that the picture's edge cuts are no feet.
    """
    metres = ground.metres(points[["x", "y"]].to_numpy())
    usable = np.flatnonzero(np.isfinite(metres[:, 0]) & ~points.is_cut.to_numpy())
    speeds = np.full(len(points), np.nan)
    if not len(usable):
        return speeds

    # Put the entities one after another on one axis, so far apart that no window reaches from one into the next.
    times_s = (points.axis_s - points.origin_s).to_numpy()[usable]
    entities, _ = pd.factorize(points.entity.to_numpy()[usable])
    times_s = times_s + entities * (np.ptp(times_s) + 2 * COUNTING.speed_window_s)
    order = np.argsort(times_s)
    times_s = times_s[order]
    metres = metres[usable[order]]

    reach_s = COUNTING.speed_window_s / 2 + 1e-3
    firsts = np.searchsorted(times_s, times_s - reach_s)
    lasts = np.searchsorted(times_s, times_s + reach_s) - 1
    seen_s = times_s[lasts] - times_s[firsts]
    distances_m = np.linalg.norm(metres[lasts] - metres[firsts], axis=1)
    is_known = seen_s >= COUNTING.min_speed_window_s
    speeds[usable[order][is_known]] = KM_H_PER_M_S * distances_m[is_known] / seen_s[is_known]
    return speeds
