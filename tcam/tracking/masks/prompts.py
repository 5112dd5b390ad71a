"""Prompts for a segmenter from a rough mask, and one mask from its many answers."""

import cv2
import numpy as np

from tcam import boxes
from tcam.tracking.masks.config import SAM2
from tcam.tracking.masks.regions import corners_of, overlap


def spread_points(mask: np.ndarray, count: int) -> np.ndarray:
    """Returns (count, 2) points well inside the mask and far from each other, the deepest first."""
    depth = cv2.distanceTransform(np.pad(mask, 1), cv2.DIST_L2, 3)[1:-1, 1:-1]
    inner = depth >= SAM2.point_depth_share * depth.max()
    xy = np.argwhere(inner)[:, ::-1]
    weights = np.sqrt(depth[inner])
    points = [xy[weights.argmax()]]
    gaps = np.full(len(xy), np.inf)
    while len(points) < count:
        gaps = np.minimum(gaps, np.linalg.norm(xy - points[-1], axis=1))
        points.append(xy[(gaps * weights).argmax()])
    return np.array(points, float)


def assemble(rough: np.ndarray, proposals: list[np.ndarray]) -> np.ndarray:
    """Returns the few crisp masks that best fill the rough one. A rider and a horse are two; ripples are not crisp."""
    logits = np.concatenate([proposal.reshape(len(proposal), -1) for proposal in proposals])
    masks = logits > 0
    inside = rough.ravel() > 0
    crispness = ((logits > 1).sum(axis=1) / (logits > -1).sum(axis=1).clip(1)) ** 2
    whole = np.zeros(rough.size, bool)
    worth = 0.0
    best = 0.0
    for _ in range(SAM2.max_pieces):
        unions = masks | whole
        areas = unions.sum(axis=1)
        hits = (unions & inside).sum(axis=1)
        worths = worth + (areas - whole.sum()) * crispness
        scores = hits / (inside.sum() + SAM2.spill_weight * (areas - hits)) * worths / areas.clip(1)
        piece = scores.argmax()
        if scores[piece] <= best:
            break
        whole = unions[piece]
        worth = worths[piece]
        best = scores[piece]
    return whole.reshape(rough.shape).astype(np.uint8)


def best_in_box(rough: np.ndarray, corners: np.ndarray, logits: np.ndarray) -> np.ndarray:
    """Returns the answer that is crisp, reaches the sides of the box, and agrees with the rough mask."""
    masks = (logits > 0).astype(np.uint8)
    crispness = (logits > 1).sum(axis=(1, 2)) / (logits > -1).sum(axis=(1, 2)).clip(1)
    fits = [boxes.iou(corners_of(mask).ravel(), corners.ravel()) * (1 + overlap(mask, rough)) for mask in masks]
    return masks[np.argmax(crispness * fits)]
