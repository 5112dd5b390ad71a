"""Matches the objects in view where one file of a camera ends with those in view where the next begins."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from tcam import boxes
from tcam.association.config import HANDOVER


@dataclass(frozen=True, kw_only=True)
class InView:
    """An object at the start or at the end of a file."""

    label: str | None
    category: str | None  # None for a still object, and for "something"
    offset_s: float  # from that start or end to its nearest box
    box_px: np.ndarray
    velocity_px_s: np.ndarray
    is_still: bool = False


def velocity_of(offsets_s: np.ndarray, boxes_px: np.ndarray) -> np.ndarray:
    """Around the first of the boxes."""
    near = np.abs(offsets_s - offsets_s[0]) <= HANDOVER.velocity_s
    return np.polyfit(offsets_s[near], boxes.centres(boxes_px[near]), 1)[0] if near.sum() > 1 else np.zeros(2)


def match(ending: list[InView], starting: list[InView], gap_s: float) -> list[tuple[int, int]]:
    """Pairs of places in the two lists. The gap may be no more than the rounding of two times, so none is tried too."""
    best: list[tuple[int, int]] = []
    most = 0.0
    for gap in (0.0, gap_s) if ending and starting else ():
        gains = np.array([[max(0.0, 1 - _misfit(old, new, gap)) for new in starting] for old in ending])
        rows, columns = linear_sum_assignment(gains, maximize=True)
        if (total := gains[rows, columns].sum()) > most:
            best, most = [pair for pair in zip(rows.tolist(), columns.tolist(), strict=True) if gains[pair]], total
    return best


def _misfit(old: InView, new: InView, gap_s: float) -> float:
    """From 1 on, they are two objects."""
    is_known = old.label and new.label
    if is_known and old.label != new.label and not (old.category and old.category == new.category):
        return 1.0
    travel_px = (old.velocity_px_s + new.velocity_px_s) / 2 * (gap_s + new.offset_s - old.offset_s)
    slack_px = HANDOVER.slack_sides * np.maximum(boxes.sizes(old.box_px), boxes.sizes(new.box_px))
    slack_px = slack_px + HANDOVER.travel_slack_share * np.linalg.norm(travel_px)
    misfit = (((boxes.centres(new.box_px) - boxes.centres(old.box_px) - travel_px) / slack_px) ** 2).sum()
    misfit += (np.log(boxes.sides(new.box_px) / boxes.sides(old.box_px)) / np.log(HANDOVER.slack_size_ratio)) ** 2
    misfit += HANDOVER.other_label_misfit * (old.label != new.label)
    return float(misfit + HANDOVER.still_misfit * (old.is_still + new.is_still))
