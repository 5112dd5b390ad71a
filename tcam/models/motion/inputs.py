"""Turns tracks into what the network reads. Lengths are in `unit_px` and velocities per second."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import uniform_filter

from tcam.models.points.camera import scene_steps_px
from tcam.types import MotionField

POSITION = slice(0, 3)
VELOCITY = slice(3, 14)
VISIBILITY = slice(14, 17)
TRACK_CHANNELS = 17
SIDEWAYS = [0, 3, 5, 7]  # the channels that change sign in a mirror
FROM_CAMERA = [3, 4, 7, 8, 9, 10, 11, 13]  # those that need the camera's motion
MAP_SHAPE = (24, 40)
TIMELINE_BINS = 24
TIMELINE_CHANNELS = 22
SLOW = 0.03  # velocities are linear up to about this, and logarithmic beyond


@dataclass(frozen=True)
class ClipInputs:
    tracks: np.ndarray  # (N, K, TRACK_CHANNELS) over K bins of time; zero where the track is not seen
    motion_map: np.ndarray  # (K, *MAP_SHAPE, TRACK_CHANNELS): the mean of the tracks in each cell
    salience: np.ndarray  # (N,) chance of being sampled: long tracks and those that stand out count more

    def sample(self, count: int, rng: np.random.Generator) -> np.ndarray:
        return rng.choice(len(self.salience), min(count, len(self.salience)), replace=False, p=self.salience)

    def anchors_first(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Returns an order of all tracks that starts with a sample of `count` anchors."""
        anchors = self.sample(count, rng)
        return np.concatenate([anchors, np.setdiff1d(np.arange(len(self.salience)), anchors)])


def mirror(values: np.ndarray) -> np.ndarray:
    """Returns values (..., TRACK_CHANNELS) as they would be in the mirror image."""
    is_sideways = np.isin(np.arange(TRACK_CHANNELS), SIDEWAYS)
    return np.where(is_sideways, -values, values)


def bin_middles_s(times_s: np.ndarray, bins: int) -> np.ndarray:
    return times_s[0] + (np.arange(bins) + 0.5) / bins * (times_s[-1] - times_s[0])


def bin_overlaps_s(times_s: np.ndarray, bins: int) -> np.ndarray:
    """Returns (T-1, bins): the seconds that each step shares with each equal part of the clip."""
    edges = np.linspace(times_s[0], times_s[-1], bins + 1)
    overlaps = np.minimum(times_s[1:, None], edges[1:]) - np.maximum(times_s[:-1, None], edges[:-1])
    return np.where(overlaps > 1e-6, overlaps, 0).astype(np.float32)


def _squash(values: np.ndarray, scale: float | np.ndarray) -> np.ndarray:
    return np.arcsinh(values / scale) / 3


def _speed(velocity: np.ndarray) -> np.ndarray:
    return np.hypot(velocity[..., :1], velocity[..., 1:])


class Kinematics:
    """Each step of each track: its place, and its velocity in the picture and relative to the scene."""

    def __init__(self, field: MotionField) -> None:
        self.field = field
        self.seen = field.tracks.stepped
        xy = field.tracks.xy_px
        per_second = (1 / (np.diff(field.times_s) * field.unit_px)).astype(np.float32)[:, None]
        self.half_size = np.array([field.width, field.height], np.float32) / (2 * field.unit_px)
        self.place = ((xy[:, 1:] + xy[:, :-1]) / (2 * field.unit_px) - self.half_size) * self.seen[..., None]
        self.in_picture = np.diff(xy, axis=1) * per_second * self.seen[..., None]
        self.in_scene = scene_steps_px(field) * per_second

    def clip_inputs(self, bins: int) -> ClipInputs:
        """Averages the tracks over equal bins of time, and returns them as the network's inputs."""
        overlaps_s = bin_overlaps_s(self.field.times_s, bins)
        duration_s = float(overlaps_s.sum())
        seen_s = self.seen.astype(np.float32) @ overlaps_s
        track, time = np.nonzero(seen_s)
        seconds = seen_s[track, time, None]

        def binned(values: np.ndarray) -> np.ndarray:
            return np.tensordot(values, overlaps_s, (1, 0))[track, :, time] / seconds

        place = binned(self.place)
        in_picture = binned(self.in_picture)
        in_scene = binned(self.in_scene)
        wobble = np.sqrt(np.maximum(binned(self.in_scene**2) - in_scene**2, 0))
        typical_speed = float(np.median(_speed(in_scene))) + 0.003
        life_s = seen_s.sum(axis=1)
        travel = np.einsum("nsc,s->nc", self.in_scene, overlaps_s.sum(axis=1))
        mean_velocity = travel / np.maximum(life_s, 1e-6)[:, None]
        values = np.concatenate(
            [
                # POSITION
                place / self.half_size,
                (2 * (time[:, None] + 0.5) / bins - 1),
                # VELOCITY
                _squash(in_scene, SLOW),
                _squash(in_picture, 2 * SLOW),
                _squash(mean_velocity[track], 2 * typical_speed),
                _squash(_speed(in_scene), SLOW),
                _squash(_speed(in_scene), typical_speed),
                _squash(_speed(wobble), SLOW),
                _squash(_speed(in_picture), SLOW),
                _squash(_speed(in_picture - in_scene), SLOW),
                # VISIBILITY
                np.ones_like(seconds),
                seconds * bins / duration_s,
                _squash(life_s[track, None], 0.2),
            ],
            axis=1,
            dtype=np.float32,
        )
        tracks = np.zeros((*seen_s.shape, TRACK_CHANNELS), np.float32)
        tracks[track, time] = values
        standing_out = np.clip(_speed(in_scene)[:, 0] / (3 * typical_speed + SLOW), 0.25, 1.5)
        salience = np.bincount(track, standing_out * seconds[:, 0], len(tracks)) + 1e-9
        return ClipInputs(tracks, _motion_map(values, time, bins), salience / salience.sum())

    def timeline(self, members: np.ndarray) -> np.ndarray:
        """Returns (TIMELINE_BINS, TIMELINE_CHANNELS): how a group of tracks shifts, swells and turns as a whole."""
        count = self.seen[members].sum(axis=0)
        overlaps_s = bin_overlaps_s(self.field.times_s, TIMELINE_BINS)
        weights = overlaps_s * count[:, None]
        present = (weights.sum(axis=0) > 0)[:, None]
        weights = weights / np.maximum(weights.sum(axis=0), 1e-9)
        per_bin = [weights.T @ values for values in self._group_steps(members)]
        centre, shift, in_picture, extent, unrest, swell, twist = per_bin
        size = 2 * float(extent.max(axis=1)[present[:, 0]].mean())
        duration_s = float(overlaps_s.sum())
        peak = float(_speed(shift).max()) + 1e-3
        columns = [
            centre / self.half_size,
            _squash(shift, 0.3 * size),
            shift / peak,
            _squash(shift.cumsum(axis=0) * duration_s / TIMELINE_BINS, 0.3 * size),
            _squash(in_picture - shift, 0.5 * size),
            np.log(extent / size + 1e-3) / 2,
            _squash(_speed(unrest), 0.1 * size),
            _squash(swell, 0.05),
            _squash(twist, 0.1),
            _speed(shift) / peak,
            np.log1p(weights.T @ count)[:, None] / 4,
            np.tile([np.log(size) / 2, np.log(duration_s) / 2, 1], (TIMELINE_BINS, 1)),
        ]
        return np.concatenate(columns, axis=1, dtype=np.float32) * present

    def _group_steps(self, members: np.ndarray) -> list[np.ndarray]:
        """Returns seven measures of a group of tracks, each (T-1, 2)."""
        seen = self.seen[members]
        count = seen.sum(axis=0)

        def mean(values: np.ndarray) -> np.ndarray:
            return (values * seen[..., None]).sum(axis=0) / np.maximum(count, 1)[:, None]

        centre = mean(self.place[members])
        shift = mean(self.in_scene[members])
        in_picture = mean(self.in_picture[members])
        # Each track's place and velocity, relative to the group's.
        arm = self.place[members] - centre
        drift = self.in_scene[members] - shift
        spread = mean(arm**2) + 1e-4
        extent = np.sqrt(spread)
        unrest = np.sqrt(mean(drift**2))
        swell = mean(arm * drift) / spread
        twist = mean(arm[..., ::-1] * drift) / spread.sum(axis=1, keepdims=True)
        return [centre, shift, in_picture, extent, unrest, swell, twist]


def _motion_map(values: np.ndarray, time: np.ndarray, bins: int) -> np.ndarray:
    """Returns (bins, *MAP_SHAPE, TRACK_CHANNELS): the mean of the tracks' values in each cell of each bin."""
    rows, columns = MAP_SHAPE
    cells = ((values[:, :2] + 1) / 2 * (columns, rows)).astype(np.int64)
    column, row = cells.clip(0, (columns - 1, rows - 1)).T
    cell = (time * rows + row) * columns + column
    share = values[:, VISIBILITY][:, 1]
    sums = [np.bincount(cell, channel * share, bins * rows * columns) for channel in values.T]
    total = np.stack(sums, axis=1, dtype=np.float32).reshape(bins, rows, columns, -1)
    # An empty cell borrows from its neighbours, so that the map does not depend on how dense the tracks are.
    total += 0.3 * uniform_filter(total, (1, 3, 3, 1), mode="constant")
    return total / np.maximum(total[..., VISIBILITY][..., :1], 1e-3)
