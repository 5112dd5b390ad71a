"""Prompts for a segmenter from a rough mask, and one mask from its many answers."""

import cv2
import numpy as np

from tcam import boxes
from tcam.tracking.masks.config import SAM2
from tcam.tracking.masks.regions import corners_of, overlap


def spread_points(mask: np.ndarray, count: int) -> np.ndarray:
    """(count, 2) well inside the mask and far from each other, the deepest first."""
    depth = cv2.distanceTransform(np.pad(mask, 1), cv2.DIST_L2, 3)[1:-1, 1:-1]
    inner = depth >= SAM2.point_depth_share * depth.max()
    xy, weights = np.argwhere(inner)[:, ::-1], np.sqrt(depth[inner])
    points, gaps = [xy[weights.argmax()]], np.full(len(xy), np.inf)
    while len(points) < count:
        gaps = np.minimum(gaps, np.linalg.norm(xy - points[-1], axis=1))
        points.append(xy[(gaps * weights).argmax()])
    return np.array(points, float)


def assemble(rough: np.ndarray, proposals: list[np.ndarray]) -> np.ndarray:
    """The few crisp masks that best fill the rough one. A rider and a horse are two; ripples are never crisp."""
    logits = np.concatenate([each.reshape(len(each), -1) for each in proposals])
    masks, inside = logits > 0, rough.ravel() > 0
    crispness = ((logits > 1).sum(axis=1) / (logits > -1).sum(axis=1).clip(1)) ** 2
    whole, worth, best = np.zeros(rough.size, bool), 0.0, 0.0
    for _ in range(SAM2.max_pieces):
        unions = masks | whole
        areas, hits = unions.sum(axis=1), (unions & inside).sum(axis=1)
        worths = worth + (areas - whole.sum()) * crispness
        scores = hits / (inside.sum() + SAM2.spill_weight * (areas - hits)) * worths / areas.clip(1)
        if scores[piece := scores.argmax()] < best + SAM2.min_gain_iou:
            break
        whole, worth, best = unions[piece], worths[piece], scores[piece]
    return whole.reshape(rough.shape).astype(np.uint8)


def best_in_box(rough: np.ndarray, corners: np.ndarray, logits: np.ndarray) -> np.ndarray:
    """The answer that is crisp, reaches the sides of the box, and agrees with the rough mask."""
    masks = (logits > 0).astype(np.uint8)
    crispness = (logits > 1).sum(axis=(1, 2)) / (logits > -1).sum(axis=(1, 2)).clip(1)
    fits = [boxes.iou(corners_of(mask).ravel(), corners.ravel()) * (1 + overlap(mask, rough)) for mask in masks]
    return masks[np.argmax(crispness * fits)]
