"""Boxes on single frames that may show an object. The detector is one source of them, and `movers.py` the other."""

from dataclasses import dataclass

import cv2
import numpy as np

from tcam import boxes
from tcam.tracking.classes import is_rider_and_mount
from tcam.tracking.config import TRACKING
from tcam.tracking.shot import Shot
from tcam.types import Detections

PATCH_SIZE = (8, 16)
LEVELS = np.array([np.linspace(20, 235, 6), np.linspace(98, 158, 6), np.linspace(98, 158, 6)])  # of L, a and b
COLOURS = 2 * LEVELS.shape[1] ** 3

_GRID = np.stack(np.meshgrid(*((np.arange(count) + 0.5) / count for count in PATCH_SIZE)), axis=-1)
_WEIGHTS = boxes.centrality(np.array([0, 0, 1, 1]), _GRID).reshape(2, -1, 1)


@dataclass(frozen=True, kw_only=True, eq=False)
class Proposal:
    frame: int  # of the shot
    box_px: np.ndarray
    score: float
    labels: dict[str, float]  # the score of each class that the detector has given it. A mover has none
    colours: np.ndarray  # (COLOURS,) a histogram of its upper half and one of its lower
    paths_px: dict[int, np.ndarray]  # where point tracks carry the box on the next frames, for the ways 1 and -1


def propose(
    shot: Shot, frame: int, boxes_px: np.ndarray, scores: np.ndarray, labels: list[dict[str, float]]
) -> list[Proposal]:
    if not len(boxes_px):
        return []
    count = max(1, int(np.sum(np.abs(shot.times_s - shot.times_s[frame]) <= TRACKING.followed_s)) // 2)
    paths_px = {way: shot.follow_points(frame, boxes_px, way, count) for way in (1, -1)}
    return [
        Proposal(
            frame=frame,
            box_px=box_px,
            score=float(scores[row]),
            labels=labels[row],
            colours=colour_histogram(shot.patch(frame, box_px, PATCH_SIZE)),
            paths_px={way: paths[row] for way, paths in paths_px.items()},
        )
        for row, box_px in enumerate(boxes_px)
    ]


def detected_proposals(shot: Shot) -> list[Proposal]:
    proposals = []
    for clip, span in zip(shot.clips, shot.spans, strict=True):
        for at, found in clip.detections.items():
            distinct, labels = _one_for_each_object(found[found.scores > TRACKING.min_score])
            proposals += propose(shot, span[at], distinct.boxes_px.astype(float), distinct.scores, labels)
    return proposals


def colour_histogram(patch: np.ndarray) -> np.ndarray:
    """A pixel is shared between the two nearest levels of each channel, so that a change of light moves little."""
    if not patch.any():
        return np.zeros(COLOURS, np.float32)  # which stands for unknown
    lab = cv2.cvtColor(patch, cv2.COLOR_RGB2LAB).reshape(2, -1, 3).clip(LEVELS[:, 0], LEVELS[:, -1])
    shares = (1 - np.abs(lab[..., None] - LEVELS) / np.diff(LEVELS)[:, :1]).clip(0)
    chroma = (shares[:, :, 1, :, None] * shares[:, :, 2, None, :]).reshape(2, len(_WEIGHTS[0]), -1)
    histogram = ((_WEIGHTS * shares[:, :, 0]).transpose(0, 2, 1) @ chroma).ravel()
    return (histogram / histogram.sum()).astype(np.float32)


def _one_for_each_object(found: Detections) -> tuple[Detections, list[dict[str, float]]]:
    """Keeps the surest box of each object, and gives it the labels of the others."""
    found = found[np.argsort(-found.scores, kind="stable")]
    overlaps = boxes.iou(found.boxes_px[:, None], found.boxes_px)
    inside = boxes.share_inside(found.boxes_px[:, None], found.boxes_px)
    is_part = (inside > TRACKING.part_share) & (found.labels[:, None] == found.labels)
    labels: dict[int, dict[str, float]] = {}
    for row, (label, score) in enumerate(zip(found.labels.tolist(), found.scores.tolist(), strict=True)):
        kept = list(labels)
        if kept and overlaps[row, kept].max() > TRACKING.same_iou:
            same = kept[overlaps[row, kept].argmax()]
            if not is_rider_and_mount(label, found.labels[same]):
                labels[same].setdefault(label, score)
                continue
        if not is_part[row, kept].any():
            labels[row] = {label: score}
    return found[list(labels)], list(labels.values())
