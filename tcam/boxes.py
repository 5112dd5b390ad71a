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


def centrality(boxes: np.ndarray, xy: np.ndarray) -> np.ndarray:
    """Returns a weight for a point that is 1 in the middle of a box, and falls towards its edges."""
    offsets = (xy - centres(boxes)) / sizes(boxes)
    return np.exp(-8 * (offsets**2).sum(axis=-1))


def cut_sides(boxes: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Returns (..., 2, 2): for each corner and axis, whether the box ends within a hundredth of the picture's edge."""
    gaps = (boxes - [0, 0, *size]) * [1, 1, -1, -1]
    return (gaps < max(size) / 100).reshape(*boxes.shape[:-1], 2, 2)
