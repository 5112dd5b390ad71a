"""Before a fixed camera, what differs from the empty scene fills in for the detections that are missing."""

import cv2
import numpy as np

from tcam import boxes
from tcam.instances.detected.config import FOREGROUND, LINKING
from tcam.models.points.texture import box_correlation
from tcam.tracking.masks.background import BackgroundModel
from tcam.tracking.masks.from_boxes import box_masks
from tcam.types import Detections, ExtractedClip


def with_foreground(clip: ExtractedClip) -> dict[int, Detections]:
    """The detections, and a box with an empty label around whatever else covers the scene."""
    sure = {at: found.boxes_px[found.scores > LINKING.sure_score] for at, found in clip.detections.items()}
    covered = [box_masks(clip, {at: box}) for at, corners in sure.items() for box in corners]
    if (background := BackgroundModel.of(clip, covered, may_sway=True)) is None:
        return clip.detections
    scale, joined = np.tile(np.divide(clip.field.size, clip.preview.size), 2), {}
    for at, found in clip.detections.items():
        differs: np.ndarray = (background.evidence(at, np.s_[:, :]) > 0).astype(np.uint8)
        differs = cv2.morphologyEx(differs, cv2.MORPH_OPEN, np.ones((FOREGROUND.min_width_px,) * 2, np.uint8))
        differs = cv2.morphologyEx(differs, cv2.MORPH_CLOSE, np.ones((FOREGROUND.gap_px,) * 2, np.uint8))
        stats = cv2.connectedComponentsWithStats(differs)[2][1:]
        stats = stats[stats[:, cv2.CC_STAT_AREA] > FOREGROUND.min_area_share * differs.size]
        blobs = np.column_stack([stats[:, :2], stats[:, :2] + stats[:, 2:4]]) * scale
        shared = np.maximum(boxes.share_inside(blobs[:, None], sure[at]), boxes.share_inside(sure[at], blobs[:, None]))
        other = max(0, len(clip.frames) - 1, key=lambda end: abs(end - at))
        changes = [box_correlation(clip, (at, box), (other, box)) < FOREGROUND.max_correlation for box in blobs]
        blobs = blobs[np.array(changes, bool) & (shared < FOREGROUND.explained_share).all(axis=1)]
        joined[at] = Detections.joined(
            [found, Detections(blobs, np.full(len(blobs), ""), np.full(len(blobs), FOREGROUND.score))]
        )
    return joined
