"""J and F of one frame, as DAVIS and MeViS define them."""

import math

import cv2
import numpy as np

TOLERANCE_OF_DIAGONAL = 0.008


def region_similarity(truth: np.ndarray, predicted: np.ndarray) -> float:
    """J. Two empty masks agree."""
    union = np.count_nonzero(truth | predicted)
    return np.count_nonzero(truth & predicted) / union if union else 1.0


def contour_accuracy(truth: np.ndarray, predicted: np.ndarray) -> float:
    """F: the harmonic mean of the shares of each outline that lie near the other."""
    tolerance_px = math.ceil(TOLERANCE_OF_DIAGONAL * math.hypot(*truth.shape))
    outlines = _outline(truth), _outline(predicted)
    if not all(outline.any() for outline in outlines):
        return float(not any(outline.any() for outline in outlines))
    x, y, width, height = cv2.boundingRect((outlines[0] | outlines[1]).view(np.uint8))
    first, second = (outline[y : y + height, x : x + width] for outline in outlines)
    recall, precision = _near(first, second, tolerance_px), _near(second, first, tolerance_px)
    return 2 * precision * recall / (precision + recall) if precision + recall else 0.0


def _outline(mask: np.ndarray) -> np.ndarray:
    """The pixels that differ from the one to their right, the one below, or the one between those."""
    wider = np.pad(np.ascontiguousarray(mask), ((0, 1), (0, 1)), mode="edge")
    own = wider[:-1, :-1]
    return (own != wider[:-1, 1:]) | (own != wider[1:, :-1]) | (own != wider[1:, 1:])


def _near(points: np.ndarray, others: np.ndarray, tolerance_px: int) -> float:
    distances = cv2.distanceTransform((~others).astype(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    return float(np.mean(distances[points] <= tolerance_px + 1e-3))
