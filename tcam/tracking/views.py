"""Chooses the few moments at which an object is seen best: large, whole, unhidden and surely detected."""

from collections.abc import Iterable

import numpy as np

from tcam import boxes
from tcam.tracking.paths import Path, beside
from tcam.tracking.shot import Shot

VIEWS = 3  # of an object. Each costs a pass of the encoder
APART_S = 0.7  # nearer views are nearly the same picture
LEAST_SHARE = 0.4  # of the clearest view's clarity, below which another only adds noise
CUT_OFF_SHARE = 0.2  # of its clarity, which a view keeps if the picture's edge cuts the object off

View = tuple[float, float]  # a time and a clarity


def views_of(shot: Shot, path: Path, others: list[Path]) -> list[View]:
    hidden = np.zeros(len(path.boxes_px))
    for _, _, frames, ours_px, theirs_px in beside(path, others):
        is_nearer = theirs_px[:, 3] > ours_px[:, 3]  # it stands lower in the picture
        hidden[frames.start - path.first : frames.stop - path.first] += is_nearer * boxes.share_inside(
            ours_px, theirs_px
        )
    is_cut_off = boxes.cut_sides(path.boxes_px, shot.size).any(axis=(1, 2))
    clarity = boxes.sides(path.boxes_px) * np.where(is_cut_off, CUT_OFF_SHARE, 1) / (1 + 2 * hidden) ** 2
    return best_views(
        (float(shot.times_s[proposal.frame]), float(proposal.score * clarity[proposal.frame - path.first]))
        for proposal in path.chain
        if proposal.frame in path.frames
    )


def best_views(views: Iterable[View]) -> list[View]:
    """Returns the clearest first."""
    chosen: list[View] = []
    for time_s, clarity in sorted(views, key=lambda view: -view[1]):
        if len(chosen) == VIEWS or (chosen and clarity < LEAST_SHARE * chosen[0][1]):
            break
        if all(abs(time_s - other_s) >= APART_S for other_s, _ in chosen):
            chosen.append((time_s, clarity))
    return chosen
