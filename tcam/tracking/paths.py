"""Gives a chain of proposals a box on every frame: between them, without their jitter, and beyond its two ends."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.ndimage import gaussian_filter1d

from tcam import boxes
from tcam.tracking.classes import likeliest_mover
from tcam.tracking.config import MATCHING, TRACKING
from tcam.tracking.linking import Chain, label_votes
from tcam.tracking.matching import velocity_of
from tcam.tracking.shot import Shot

PATCH_SIZE = (12, 12)


@dataclass(frozen=True, eq=False)
class Path:
    chain: Chain
    first: int  # a frame of the shot
    boxes_px: np.ndarray  # (T, 4) on consecutive frames

    @property
    def frames(self) -> range:
        return range(self.first, self.first + len(self.boxes_px))

    @cached_property
    def labels(self) -> dict[str, float]:
        return label_votes(self.chain)

    @cached_property
    def label(self) -> str | None:
        return likeliest_mover(self.labels)

    @cached_property
    def support(self) -> float:
        return sum(proposal.score for proposal in self.chain)

    @cached_property
    def is_detected(self) -> bool:
        """Says whether it rests more on the detector than on motion."""
        return 2 * sum(proposal.score for proposal in self.chain if proposal.labels) > self.support

    @property
    def score(self) -> float:
        return self.support / len(self.chain)

    def during(self, frames: range) -> np.ndarray:
        """Returns its boxes on these frames, which lie within its own."""
        return self.boxes_px[frames.start - self.first : frames.stop - self.first]


def shared_frames(first: range, second: range) -> range:
    return range(max(first.start, second.start), min(first.stop, second.stop))


def beside(path: Path, others: list[Path]) -> Iterator[tuple[int, Path, range, np.ndarray, np.ndarray]]:
    """Yields each other path that is there at the same time: its number, itself, those frames, and both boxes."""
    for number, other in enumerate(others):
        frames = shared_frames(path.frames, other.frames)
        if frames and other is not path:
            yield number, other, frames, path.during(frames), other.during(frames)


def path_of(shot: Shot, chain: Chain) -> Path:
    """Works relative to the scene, so that a box shakes when the camera does."""
    frames = np.array([proposal.frame for proposal in chain])
    known_px = np.array([proposal.box_px for proposal in chain])
    times_s = shot.times_s[frames[0] : frames[-1] + 1]
    rows = frames - frames[0]
    active_s = shot.active_s[frames[0] : frames[-1] + 1]
    shifts_px = np.tile(shot.camera_shifts(frames[0], interpolated(active_s, active_s[rows], known_px)), 2)
    steady_px = interpolated(active_s, active_s[rows], known_px - shifts_px[rows])
    return Path(chain, int(frames[0]), _smoothed(times_s, steady_px) + shifts_px)


def interpolated(times_s: np.ndarray, known_s: np.ndarray, known_px: np.ndarray) -> np.ndarray:
    return np.column_stack([np.interp(times_s, known_s, edge) for edge in known_px.T])


def extended(shot: Shot, path: Path) -> Path:
    """Looks again where the object was lost, both after its last proposal and before its first."""
    before_px = _beyond(shot, path, -1)[::-1]
    boxes_px = np.concatenate([before_px, path.boxes_px, _beyond(shot, path, 1)])
    return Path(path.chain, path.first - len(before_px), boxes_px)


def continued(shot: Shot, path: Path) -> Path:
    """Adds the few boxes that point tracks give beyond each end."""
    before_px = path.chain[0].paths_px[-1][1 : 1 + path.first][::-1]
    after_px = path.chain[-1].paths_px[1][1 : 1 + len(shot) - path.frames.stop]
    return Path(path.chain, path.first - len(before_px), np.concatenate([before_px, path.boxes_px, after_px]))


def likeness(first: np.ndarray, second: np.ndarray) -> float:
    """Returns the correlation of two patches, from -1 to 1."""
    ours = (first - first.mean(axis=(0, 1))).ravel()
    theirs = (second - second.mean(axis=(0, 1))).ravel()
    return float(ours @ theirs / (np.linalg.norm(ours) * np.linalg.norm(theirs) + 1))


def _smoothed(times_s: np.ndarray, boxes_px: np.ndarray) -> np.ndarray:
    """An edge moves no further than a detector errs, so that a real jump stays."""
    if len(times_s) < 3:
        return boxes_px
    spread = TRACKING.smoothing_s / np.median(np.diff(times_s))
    margin = min(len(times_s) - 1, int(4 * spread))
    padded = np.pad(boxes_px, ((margin, margin), (0, 0)), "reflect", reflect_type="odd")  # keeps a straight line
    smooth_px = gaussian_filter1d(padded, spread, axis=0, mode="nearest")[margin : margin + len(times_s)]
    limits_px = MATCHING.box_error_sides * np.tile(boxes.sizes(boxes_px), 2)
    return boxes_px + (smooth_px - boxes_px).clip(-limits_px, limits_px)


def _beyond(shot: Shot, path: Path, way: int) -> np.ndarray:
    """Returns its boxes after the last one for 1, and before the first for -1, the nearest first."""
    frames = path.frames[::way]
    leaving_px = _leaving(shot, np.array(frames), path.boxes_px[::way], way)
    if leaving_px is not None:
        return leaving_px

    box_px = path.boxes_px[::way][-1]
    template = shot.patch(frames[-1], box_px, PATCH_SIZE)
    needed = _needed_likeness(shot, path, way, template)
    picture = np.array([0, 0, *shot.size])
    found = []
    for frame in range(frames[-1] + way, len(shot) if way > 0 else -1, way):
        box_px = shot.follow_points(frame - way, box_px[None], way, 1)[0, 1]
        if boxes.share_inside(box_px, picture) < 0.5:
            break
        is_near = abs(shot.times_s[frame] - shot.times_s[frames[-1]]) < TRACKING.smoothing_s
        if not is_near and likeness(template, shot.patch(frame, box_px, PATCH_SIZE)) < needed:
            break
        found.append(box_px)
    return np.reshape(found, (-1, 4))


def _needed_likeness(shot: Shot, path: Path, way: int, template: np.ndarray) -> float:
    """Returns the likeness with which an object is taken to go on. It has to beat that of its place while empty."""
    shifts_px = np.tile(shot.camera_shifts(path.first, path.boxes_px), 2)
    end = -1 if way > 0 else 0
    places_px = path.boxes_px[end] + shifts_px - shifts_px[end]
    is_in_view = boxes.share_inside(places_px, np.array([0, 0, *shot.size])) > TRACKING.part_share
    is_empty = boxes.intersection(places_px, path.boxes_px) == 0
    rows = np.flatnonzero(is_empty & is_in_view)
    if not len(rows):
        return TRACKING.same_correlation if path.label else np.inf
    patches = [shot.patch(path.first + row, places_px[row], PATCH_SIZE) for row in rows[:: 1 + len(rows) // 4]]
    as_empty = max(likeness(template, patch) for patch in patches)
    return max(TRACKING.same_correlation, as_empty + 1 - TRACKING.same_correlation)


def _leaving(shot: Shot, frames: np.ndarray, boxes_px: np.ndarray, way: int) -> np.ndarray | None:
    """Continues an object that is about to leave the picture. A detector loses it when half of it has gone."""
    times_s = shot.times_s[frames]
    recent = np.abs(times_s - times_s[-1]) <= MATCHING.velocity_s
    coming_s = shot.times_s[frames[-1] :: way][1:] - times_s[-1]
    coming_s = coming_s[np.abs(coming_s) <= MATCHING.velocity_s]
    # The edge that is cut off stands still, so the other one tells the speed.
    edges_px_s = velocity_of(times_s[recent], boxes_px[recent]).reshape(2, 2)
    velocity_px_s = edges_px_s[np.abs(edges_px_s).argmax(axis=0), [0, 1]]
    coming_px = boxes_px[-1] + coming_s[:, None] * np.tile(velocity_px_s, 2)
    picture = np.array([0, 0, *shot.size])
    shares = boxes.share_inside(coming_px, picture)
    is_at_edge = boxes.cut_sides(boxes.scaled(boxes_px[-1], TRACKING.limb_scale), shot.size).any()
    if not is_at_edge or not (shares == 0).any():
        return None
    return coming_px[shares > 0]
