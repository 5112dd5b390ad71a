"""Links a shot's proposals into chains, over growing gaps.

The first round links neighbouring frames. That gives each piece a velocity and a fuller histogram, with which the
later rounds bridge the occlusions.
"""

from collections import Counter
from collections.abc import Callable, Iterable

import numpy as np

from tcam import boxes
from tcam.tracking.classes import kind_of, likeliest
from tcam.tracking.config import MATCHING
from tcam.tracking.matching import (
    Ends,
    assign,
    candidate_links,
    link_features,
    link_logits,
    velocity_error_sides_s,
    velocity_of,
)
from tcam.tracking.proposals import Proposal
from tcam.tracking.shot import Shot

Chain = list[Proposal]  # in the order of time, with at most one on a frame
# Is told the two proposals of every link that is weighed, and its features. Fitting uses it.
Observer = Callable[[list[Proposal], list[Proposal], dict[str, np.ndarray]], None]


def link(shot: Shot, chains: list[Chain], observer: Observer | None = None) -> list[Chain]:
    frames = sorted({proposal.frame for chain in chains for proposal in chain})
    if len(frames) < 2:
        return chains
    usual_s = float(np.median(np.diff(shot.times_s[frames])))
    longest_s = max(MATCHING.hidden_s, 2.5 * usual_s)
    ends = _EndsOfChains(shot)
    gaps_s = [1.5 * usual_s]
    while gaps_s[-1] < longest_s:
        gaps_s.append(min(2 * gaps_s[-1], longest_s))
    for gap_s in gaps_s:
        chains = _link_once(shot, chains, ends, gap_s, observer)
    return chains


def label_votes(proposals: Iterable[Proposal]) -> dict[str, float]:
    votes: Counter[str] = Counter()
    for proposal in proposals:
        votes.update(proposal.labels)
    return dict(votes)


def end_of(shot: Shot, chain: Chain, way: int) -> tuple[Ends, np.ndarray]:
    """Returns the end for 1 and the start for -1, and the velocity with which the camera moves the scene there."""
    last = chain[-1] if way > 0 else chain[0]
    last_s = shot.times_s[last.frame]
    near = [proposal for proposal in chain if abs(shot.times_s[proposal.frame] - last_s) <= MATCHING.velocity_s]
    if len(near) == 1 and shot.is_sparse:
        near = chain[-2:] if way > 0 else chain[:2]
    if len(near) > 1:
        frames = np.array([proposal.frame for proposal in near])
        path_px = np.array([proposal.box_px for proposal in near])
        error_sides_s = velocity_error_sides_s(np.ptp(shot.times_s[frames]))
    else:
        frames = last.frame + np.array([-1, 0, 1])
        path_px = np.array([last.paths_px[-1][1], last.box_px, last.paths_px[1][1]])
        frames = frames.clip(0, len(shot) - 1)
        error_sides_s = MATCHING.guess_sides_s * (2 if shot.is_sparse else 1)
    times_s = shot.times_s[frames]
    scene_px = shot.camera_shifts(frames[0], np.tile(last.box_px, (frames[-1] - frames[0] + 1, 1)))
    colours = np.average([proposal.colours for proposal in near], axis=0, weights=[proposal.score for proposal in near])
    end = Ends(
        times_s=np.array([last_s]),
        boxes_px=last.box_px[None],
        velocities_px_s=velocity_of(times_s, boxes.centres(path_px))[None],
        errors_sides_s=np.array([error_sides_s]),
        scores=np.array([max(proposal.score for proposal in near)]),
        kinds=np.array([kind_of(likeliest(label_votes(chain)))]),
        colours=np.sqrt(colours, dtype=np.float32)[None],
    )
    return end, velocity_of(times_s, scene_px[frames - frames[0]])


class _EndsOfChains:
    """Remembers them, since most chains come through a round unchanged."""

    def __init__(self, shot: Shot) -> None:
        self._shot = shot
        self._known: dict[tuple[Proposal, Proposal, int], tuple[Ends, np.ndarray]] = {}

    def of(self, chains: list[Chain], way: int) -> tuple[Ends, np.ndarray]:
        found = []
        for chain in chains:
            key = (chain[0], chain[-1], way if len(chain) > 1 else 0)
            if key not in self._known:
                self._known[key] = end_of(self._shot, chain, way)
            found.append(self._known[key])
        return Ends.joined([end for end, _ in found]), np.array([scene_px_s for _, scene_px_s in found])


def _link_once(
    shot: Shot, chains: list[Chain], ends: _EndsOfChains, longest_s: float, observer: Observer | None
) -> list[Chain]:
    ending, scene_before_px_s = ends.of(chains, 1)
    starting, scene_after_px_s = ends.of(chains, -1)
    rows, columns = candidate_links(ending, starting, longest_s)
    if not len(rows):
        return chains
    ending = ending[rows]
    starting = starting[columns]
    lasts = [chains[row][-1] for row in rows]
    firsts = [chains[column][0] for column in columns]

    centres = boxes.centres(ending.boxes_px)
    carried = shot.follow_scene(_frames(lasts), centres, _frames(firsts))
    gaps_s = (starting.times_s - ending.times_s)[:, None]
    jolts_px = carried - centres - gaps_s * (scene_before_px_s[rows] + scene_after_px_s[columns]) / 2
    followed_px = boxes.centres(np.array(list(map(_miss_px, lasts, firsts))))
    features = link_features(ending, starting, jolts_px, followed_px, shot.size)
    if observer:
        observer(lasts, firsts, features)

    successors = dict(assign(rows, columns, link_logits(features)))
    linked = []
    for number in sorted(set(range(len(chains))) - set(successors.values())):
        chain = list(chains[number])
        while number in successors:
            number = successors[number]
            chain += chains[number]
        linked.append(chain)
    return linked


def _frames(proposals: list[Proposal]) -> np.ndarray:
    return np.array([proposal.frame for proposal in proposals])


def _miss_px(earlier: Proposal, later: Proposal) -> np.ndarray:
    """Returns by how much the two boxes differ where point tracks have carried both to the middle of the gap."""
    forward = (later.frame - earlier.frame) // 2
    backward = later.frame - earlier.frame - forward
    if forward >= len(earlier.paths_px[1]) or backward >= len(later.paths_px[-1]):
        return np.full(4, np.nan)
    return later.paths_px[-1][backward] - earlier.paths_px[1][forward]
