"""Boxes as arrays whose last axis is x0, y0, x1, y1. The other axes broadcast."""

import numpy as np


def sizes(boxes: np.ndarray) -> np.ndarray:
    return np.maximum(boxes[..., 2:] - boxes[..., :2], 1e-3)


def centres(boxes: np.ndarray) -> np.ndarray:
    return (boxes[..., 2:] + boxes[..., :2]) / 2


def areas(boxes: np.ndarray) -> np.ndarray:
    return sizes(boxes).prod(axis=-1)


def sides(boxes: np.ndarray) -> np.ndarray:
    """Of squares that are as large."""
    return np.sqrt(areas(boxes))


def scaled(boxes: np.ndarray, factor: float) -> np.ndarray:
    """About their centres."""
    middles, halves = centres(boxes), factor * sizes(boxes) / 2
    return np.concatenate([middles - halves, middles + halves], axis=-1)


def clipped(boxes: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    return boxes.clip(0, np.tile(size, 2))


def intersection(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    extents = np.minimum(first[..., 2:], second[..., 2:]) - np.maximum(first[..., :2], second[..., :2])
    return extents.clip(0).prod(axis=-1)


def iou(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    shared = intersection(first, second)
    return shared / (areas(first) + areas(second) - shared)


def share_inside(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """How much of the first lies in the second."""
    return intersection(first, second) / areas(first)


def contains(boxes: np.ndarray, xy: np.ndarray) -> np.ndarray:
    x, y = xy[..., 0], xy[..., 1]
    return (x >= boxes[..., 0]) & (y >= boxes[..., 1]) & (x <= boxes[..., 2]) & (y <= boxes[..., 3])
