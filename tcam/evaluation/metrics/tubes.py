"""tIoU and vIoU of one sentence, as HC-STVG and VidSTG define them. A tube is a span and a box on each frame."""

import numpy as np


def box_iou(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Returns the IoU of two (n, 4) arrays of corners, row by row. A missing box, given as NaN, overlaps nothing."""
    sides = np.minimum(first[:, 2:], second[:, 2:]) - np.maximum(first[:, :2], second[:, :2])
    shared = sides.clip(0).prod(axis=1)
    union = _areas(first) + _areas(second) - shared
    return np.nan_to_num(shared / np.maximum(union, 1e-9))


def _areas(boxes: np.ndarray) -> np.ndarray:
    return (boxes[:, 2:] - boxes[:, :2]).prod(axis=1)


def temporal_iou(truth: range, predicted: range) -> float:
    """Returns tIoU: the number of frames in both spans, over the number in either."""
    both = len(_both(truth, predicted))
    return both / (len(truth) + len(predicted) - both)


def tube_iou(truth: range, true_boxes: np.ndarray, predicted: range, predicted_boxes: np.ndarray) -> float:
    """Returns vIoU: the boxes' IoU summed over the frames in both spans, over the number of frames in either."""
    both = np.array(_both(truth, predicted), np.int64)
    overlaps = box_iou(true_boxes[both - truth.start], predicted_boxes[both - predicted.start])
    return float(overlaps.sum() / (len(truth) + len(predicted) - len(both)))


def _both(first: range, second: range) -> range:
    return range(max(first.start, second.start), min(first.stop, second.stop))
