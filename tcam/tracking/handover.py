"""Matches the objects in view where one file of a camera ends with those in view where the next begins."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tcam.tracking.classes import kind_of
from tcam.tracking.config import TRACKING
from tcam.tracking.matching import Ends, end_of_boxes, match


def in_view(offsets_s: np.ndarray, boxes_px: np.ndarray, label: str | None, is_still: bool = False) -> Ends:
    """Takes an object's boxes from a file's edge inward, with their times from that edge, and the detector's label."""
    score = TRACKING.sure_score if is_still else 1.0  # so that an entity comes before a still object in the same place
    return end_of_boxes(offsets_s, boxes_px, score, kind_of(label), colours=np.zeros(1))


def hand_over(ending: Sequence[Ends], starting: Sequence[Ends], gap_s: float) -> list[tuple[int, int]]:
    """Returns pairs of places in the two lists. The gap may be only the rounding of two times, so none is tried too."""
    if not (ending and starting):
        return []
    before = Ends.joined(ending)
    after = Ends.joined(starting)
    attempts = []  # the tables have no colours, so the detector's votes over a whole file stand in for them
    for shift_s in (0.0, max(gap_s, 0.0)):
        attempts.append(match(before, replace(after, times_s=after.times_s + shift_s + 1e-3), same_kinds=True))
    return list(max(attempts, key=lambda links: sum(links.values())))
