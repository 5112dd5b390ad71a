"""J and F of one frame, as DAVIS and MeViS define them."""

import math

import cv2
import numpy as np

TOLERANCE_OF_DIAGONAL = 0.008


def region_similarity(truth: np.ndarray, predicted: np.ndarray) -> float:
    """Returns J, the masks' intersection over their union. Two empty masks score 1."""
    union = np.count_nonzero(truth | predicted)
    return np.count_nonzero(truth & predicted) / union if union else 1.0


def contour_accuracy(truth: np.ndarray, predicted: np.ndarray) -> float:
    """Returns F, the harmonic mean of the shares of each outline that lie near the other."""
    tolerance_px = math.ceil(TOLERANCE_OF_DIAGONAL * math.hypot(*truth.shape))
    true_outline = _outline(truth)
    predicted_outline = _outline(predicted)
    if not true_outline.any() and not predicted_outline.any():
        return 1.0
    if not true_outline.any() or not predicted_outline.any():
        return 0.0
    # Distances are only needed within the box around both outlines.
    x, y, width, height = cv2.boundingRect((true_outline | predicted_outline).view(np.uint8))
    box = np.s_[y : y + height, x : x + width]
    recall = _share_near(true_outline[box], predicted_outline[box], tolerance_px)
    precision = _share_near(predicted_outline[box], true_outline[box], tolerance_px)
    return 2 * precision * recall / (precision + recall) if precision + recall else 0.0


def _outline(mask: np.ndarray) -> np.ndarray:
    """Returns the pixels that differ from the one to their right, the one below, or the one between those."""
    wider = np.pad(np.ascontiguousarray(mask), ((0, 1), (0, 1)), mode="edge")
    own = wider[:-1, :-1]
    return (own != wider[:-1, 1:]) | (own != wider[1:, :-1]) | (own != wider[1:, 1:])


def _share_near(points: np.ndarray, others: np.ndarray, tolerance_px: int) -> float:
    distances = cv2.distanceTransform((~others).astype(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    return float(np.mean(distances[points] <= tolerance_px + 1e-3))
