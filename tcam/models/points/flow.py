"""A point tracker that chains dense optical flow."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise

import cv2
import numpy as np

from tcam.models.points.camera import carry, fit_step
from tcam.models.points.config import FLOW
from tcam.models.points.landmarks import Landmarks
from tcam.models.points.seeds import SeedGrid
from tcam.types import Tracks

MIN_FLOW_SIDE = 32  # the flow's pyramid needs this much
PATCH = np.mgrid[-2:3, -2:3].reshape(2, -1).astype(np.float32) * 1.25 - 0.5  # OpenCV counts from a pixel's middle
MEAN = np.full(PATCH.shape[1], 1 / PATCH.shape[1], np.float32)


class FlowTracker:
    """Ends a track where forward and backward flow disagree, and fills the gaps with new ones on every frame."""

    def __init__(self, max_tracks: int) -> None:
        self.max_tracks = max_tracks

    def fetch(self) -> None:
        """Flow has no weights."""

    def track(self, images: np.ndarray) -> Tracks:
        height, width = images.shape[1:3]
        size = max(width, MIN_FLOW_SIDE), max(height, MIN_FLOW_SIDE)
        greys = [cv2.resize(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), size) for image in images]
        grid = SeedGrid(*size)
        flow = new_flow()
        landmarks = Landmarks.of(images)
        # The live tracks, and how many have been started in all.
        ids = np.zeros(0, np.int64)
        xy = np.zeros((0, 2), np.float32)
        count = 0
        steps = []
        for number, (before, after) in enumerate(pairwise(greys)):
            step = _Step(flow, before, after, grid.coarse, partial(landmarks.settle, number))
            kept = grid.uncrowded(xy)
            seeds = grid.gaps(xy[kept], step.has_own_motion(grid.fine))
            ids = np.concatenate([ids[kept], count + np.arange(len(seeds))])
            xy = np.concatenate([xy[kept], seeds])
            count += len(seeds)
            moved, trusted = step.follow(xy)
            ids = ids[trusted]
            steps.append((ids, xy[trusted], moved[trusted]))
            xy = moved[trusted]
        tracks = self._longest(steps, count)
        scale = np.array([width / size[0], height / size[1]], np.float32)
        return Tracks(tracks.xy_px * scale, tracks.visible)

    def _longest(self, steps: list[tuple[np.ndarray, np.ndarray, np.ndarray]], count: int) -> Tracks:
        """Assembles the `max_tracks` longest tracks. A step has ids, and their points before and after it."""
        lengths = np.zeros(count, np.int64)
        for ids, _, _ in steps:
            lengths[ids] += 1
        # Ties fall at random, so that the cap thins all frames alike.
        order = np.lexsort((np.random.default_rng(0).random(count), -lengths))
        chosen = np.sort(order[: min(self.max_tracks, np.count_nonzero(lengths))])
        rows = np.full(count, -1)
        rows[chosen] = np.arange(len(chosen))
        xy = np.zeros((len(chosen), len(steps) + 1, 2), np.float32)
        visible = np.zeros(xy.shape[:2], bool)
        for frame, (ids, before, after) in enumerate(steps):
            kept = rows[ids] >= 0
            kept_rows = rows[ids[kept]]
            xy[kept_rows, frame : frame + 2] = np.stack([before[kept], after[kept]], axis=1)
            visible[kept_rows, frame : frame + 2] = True
        return Tracks(xy, visible)


def new_flow() -> cv2.DISOpticalFlow:
    """Returns a flow for one clip. On a small picture DIS changes its own settings, and keeps them afterwards."""
    flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    flow.setFinestScale(1)
    flow.setPatchStride(3)
    flow.setVariationalRefinementIterations(0)  # it smooths over the outlines of movers
    return flow


class _Step:
    """The flow between two frames."""

    def __init__(
        self,
        flow: cv2.DISOpticalFlow,
        before: np.ndarray,
        after: np.ndarray,
        probes: np.ndarray,
        settle: Callable[[np.ndarray], np.ndarray],
    ) -> None:
        self.height, self.width = before.shape
        self.forward = flow.calc(before, after, None)  # type: ignore[call-overload]
        self.backward = flow.calc(after, before, None)  # type: ignore[call-overload]
        self.before = before.astype(np.float32)
        self.after = after.astype(np.float32)
        moved, trusted = self._chain(probes)
        homography = fit_step(probes[trusted], moved[trusted], self.width, self.height)
        self.camera = settle(homography).astype(np.float32)

    def _chain(self, xy: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Moves points by the flow, and tells which stay in the picture and pass the forward-backward check."""
        there = _sample(self.forward, xy)
        moved = xy + there
        back = _sample(self.backward, moved)
        round_trip_px2 = ((there + back) ** 2).sum(axis=1)
        allowed_px2 = FLOW.round_trip_px2 + FLOW.round_trip_share * (there**2 + back**2).sum(axis=1)
        return moved, (round_trip_px2 < allowed_px2) & self._inside(moved)

    def follow(self, xy: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Returns where the points go, and which of them to trust."""
        moved, trusted = self._chain(xy)
        if not len(xy):
            return moved, trusted
        # Flow spills from a mover onto the scene around it. There the camera's motion explains the pixels as well.
        still = carry(self.camera, xy)
        patches = _patches(self.before, xy)
        error_if_still = cv2.absdiff(patches, _patches(self.after, still)) @ MEAN
        error_if_moved = cv2.absdiff(patches, _patches(self.after, moved)) @ MEAN
        apart = np.linalg.norm(moved - still, axis=1) > 1
        spilt = (error_if_still < error_if_moved + FLOW.spill_levels) & apart & self._inside(still)
        trusted &= np.minimum(error_if_moved, error_if_still) < FLOW.other_levels
        trusted |= spilt & (error_if_still < FLOW.same_levels)
        return np.where(spilt[:, None], still, moved), trusted

    def _inside(self, xy: np.ndarray) -> np.ndarray:
        return (xy >= 0).all(axis=1) & (xy[:, 0] < self.width) & (xy[:, 1] < self.height)

    def has_own_motion(self, xy: np.ndarray) -> np.ndarray:
        """Tells which points move against the scene. Only about the `FLOW.max_dense_seeds` quickest count."""
        moved, trusted = self._chain(xy)
        own_px = np.linalg.norm(moved - carry(self.camera, xy), axis=1) * trusted
        n_allowed = min(FLOW.max_dense_seeds, len(own_px))
        cutoff_px = np.sort(own_px)[-n_allowed]
        return own_px > max(FLOW.own_motion_px, cutoff_px)


def _sample(flow: np.ndarray, xy: np.ndarray) -> np.ndarray:
    """Samples the flow bilinearly at points (N, 2)."""
    if not len(xy):
        return xy
    return cv2.remap(flow, xy[None] - np.float32(0.5), None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)[0]


def _patches(grey: np.ndarray, xy: np.ndarray) -> np.ndarray:
    """Returns patches (N, 25) of grey values around points (N, 2)."""
    x = xy[:, [0]] + PATCH[0]
    y = xy[:, [1]] + PATCH[1]
    return cv2.remap(grey, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
