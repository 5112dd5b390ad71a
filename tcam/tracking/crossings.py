"""Links a shot's detections, and decides again who is who wherever two objects meet.

While they overlap, a detector gives one box for both or boxes with mixed colours, and those lead a chain astray. So the
chains are cut there, and are linked again by what each object has shown while it was alone.
"""

from collections import defaultdict
from itertools import groupby

import numpy as np

from tcam import boxes
from tcam.tracking.classes import kind_of
from tcam.tracking.config import MATCHING, TRACKING
from tcam.tracking.linking import Chain, Observer, link
from tcam.tracking.paths import Path, beside, continued, path_of
from tcam.tracking.proposals import Proposal
from tcam.tracking.shot import Shot


def link_detections(shot: Shot, proposals: list[Proposal], observer: Observer | None = None) -> list[Chain]:
    """The unsure detections come last, so that a second box on one object cannot lead its chain away."""
    sure = [proposal for proposal in proposals if proposal.score > TRACKING.sure_score]
    unsure = [proposal for proposal in proposals if proposal.score <= TRACKING.sure_score]
    pieces, set_aside = _cut_at_crossings(shot, link(shot, [[proposal] for proposal in sure], observer))
    chains, left_over = _filled(shot, link(shot, pieces, observer), set_aside + unsure)
    return link(shot, chains + [[proposal] for proposal in left_over], observer)


def _cut_at_crossings(shot: Shot, chains: list[Chain]) -> tuple[list[Chain], list[Proposal]]:
    """Returns the pieces, and the proposals of the crossings between them."""
    paths = [continued(shot, path_of(shot, chain)) for chain in chains if len(chain) > 1]
    pieces = [chain for chain in chains if len(chain) == 1]
    set_aside = []
    for path in paths:
        runs = _runs(shot, path, _meets_another(path, paths))
        for number, (meets, run) in enumerate(runs):
            if meets and 0 < number < len(runs) - 1 and _length_s(shot, run) < MATCHING.crossing_s:
                set_aside += run
            else:
                pieces.append(run)
    return pieces, set_aside


def _runs(shot: Shot, path: Path, is_met: np.ndarray) -> list[tuple[bool, Chain]]:
    """Splits a chain by whether it meets another. A moment alone that is too short for a velocity does not count."""
    runs: list[tuple[bool, Chain]] = []
    for meets, members in groupby(path.chain, key=lambda proposal: is_met[proposal.frame - path.first]):
        run = list(members)
        is_crossing = bool(meets) or _length_s(shot, run) < MATCHING.velocity_s / 2
        if runs and runs[-1][0] == is_crossing:
            runs[-1][1].extend(run)
        else:
            runs.append((is_crossing, run))
    return runs


def _length_s(shot: Shot, chain: Chain) -> float:
    return float(shot.times_s[chain[-1].frame] - shot.times_s[chain[0].frame])


def _meets_another(path: Path, paths: list[Path]) -> np.ndarray:
    """Says on which of its frames it overlaps another of its kind."""
    is_met = np.zeros(len(path.boxes_px), bool)
    for _, other, frames, ours, theirs in beside(path, paths):
        if kind_of(other.label) == kind_of(path.label):
            is_met[frames.start - path.first : frames.stop - path.first] |= (
                boxes.iou(ours, theirs) > MATCHING.crossing_iou
            )
    return is_met


def _filled(shot: Shot, chains: list[Chain], proposals: list[Proposal]) -> tuple[list[Chain], list[Proposal]]:
    """Puts each proposal into the gap of the chain that passes nearest. Returns those that no gap is near, too."""
    gaps: dict[int, dict[int, np.ndarray]] = defaultdict(dict)  # by frame, and then by chain
    for number, chain in enumerate(chains):
        path = path_of(shot, chain)
        for frame in set(path.frames) - {proposal.frame for proposal in chain}:
            gaps[frame][number] = path.boxes_px[frame - path.first]

    filled = [list(chain) for chain in chains]
    left_over = []
    for proposal in sorted(proposals, key=lambda proposal: -proposal.score):
        passing = gaps[proposal.frame]
        overlaps = boxes.iou(np.reshape(list(passing.values()), (-1, 4)), proposal.box_px)
        if overlaps.max(initial=0) > TRACKING.same_iou:
            number = list(passing)[overlaps.argmax()]
            filled[number].append(proposal)
            del passing[number]
        else:
            left_over.append(proposal)
    return [sorted(chain, key=lambda proposal: proposal.frame) for chain in filled], left_over
