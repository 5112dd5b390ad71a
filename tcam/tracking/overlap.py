"""Matches the objects of two files that show some of the same seconds, as a recorder's event clips do.

Clock times are rounded, and may be plain wrong. So the boxes decide whether the files overlap, and by how much.
"""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from tcam import boxes

ROUNDING_S = 1.0  # of a time in a name or a tag
STEP_S = 0.04  # between the overlaps that are tried
MIN_OVERLAP_S = 0.5
SAME_FRAME_S = 0.5  # the furthest that a box is compared across, in a file with few frames
SAME_BOX_IOU = 0.4
BOXES_TRIED = 1000
LAST_BOXES = 5  # a track that the earlier file has in pieces goes on from the last piece


@dataclass(frozen=True)
class Boxes:
    """Rows of the table `boxes`, in the order of time."""

    entity_ids: np.ndarray
    times_s: np.ndarray  # from the end of the earlier file, or from the start of the later
    corners_px: np.ndarray

    def __getitem__(self, rows: np.ndarray | slice) -> "Boxes":
        return Boxes(self.entity_ids[rows], self.times_s[rows], self.corners_px[rows])

    def __len__(self) -> int:
        return len(self.times_s)


def measure_overlap(ending: Boxes, starting: Boxes, claimed_s: float) -> float | None:
    """Returns how long before the earlier file's end the later one starts. None if their boxes do not agree."""
    tried = starting[:: 1 + len(starting) // BOXES_TRIED]
    overlaps_s = claimed_s + np.arange(-ROUNDING_S, ROUNDING_S + STEP_S, STEP_S)
    best_s = None
    best_iou = SAME_BOX_IOU
    # The nearest to the claim comes first, and wins a tie.
    for overlap_s in sorted(overlaps_s[overlaps_s >= MIN_OVERLAP_S], key=lambda length_s: abs(length_s - claimed_s)):
        shared = tried[tried.times_s < overlap_s]
        iou = _counterparts(ending, shared, overlap_s)[1].mean() if len(shared) else 0.0
        if iou > best_iou:
            best_s = round(float(overlap_s), 3)
            best_iou = iou
    return best_s


def same_entities(ending: Boxes, starting: Boxes, overlap_s: float) -> dict[str, str]:
    """Returns, for each entity of the later file that the earlier one has too, its id there."""
    shared = starting[starting.times_s < overlap_s]
    rows, ious = _counterparts(ending, shared, overlap_s)
    agreeing: dict[str, list[str]] = {}
    for entity_id, row in zip(shared.entity_ids[ious > SAME_BOX_IOU], rows[ious > SAME_BOX_IOU], strict=True):
        agreeing.setdefault(entity_id, []).append(ending.entity_ids[row])

    lengths = Counter(shared.entity_ids)
    going_on = set(starting.entity_ids[starting.times_s >= overlap_s])
    pairs = {}
    continued = set()
    for entity_id, others in sorted(agreeing.items(), key=lambda item: -len(item[1])):
        [(other, _)] = Counter(others[-LAST_BOXES:]).most_common(1)
        # Either file may pick an object up late or lose it early, but only one entity can go on from it.
        is_same = len(others) >= min(lengths[entity_id] / 2, 2 * LAST_BOXES)
        if is_same and not (entity_id in going_on and other in continued):
            pairs[entity_id] = other
            if entity_id in going_on:
                continued.add(other)
    return pairs


def _counterparts(ending: Boxes, starting: Boxes, overlap_s: float) -> tuple[np.ndarray, np.ndarray]:
    """Returns, for each starting box, the row of the ending box on its frame that fits it best, and their IoU."""
    best_rows = np.zeros(len(starting), int)
    best_ious = np.zeros(len(starting))
    if not len(ending):
        return best_rows, best_ious
    frames_s, firsts, counts = np.unique(ending.times_s, return_index=True, return_counts=True)
    times_s = starting.times_s - overlap_s
    nearest = np.searchsorted((frames_s[1:] + frames_s[:-1]) / 2, times_s)
    is_near = np.abs(frames_s[nearest] - times_s) <= SAME_FRAME_S
    for place in range(counts.max()):
        rows = firsts[nearest] + np.minimum(place, counts[nearest] - 1)
        ious = boxes.iou(ending.corners_px[rows], starting.corners_px) * is_near
        best_rows = np.where(ious > best_ious, rows, best_rows)
        best_ious = np.maximum(ious, best_ious)
    return best_rows, best_ious
