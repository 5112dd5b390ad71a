"""The tracker, on one shot of a chunk. Read `track_shot` from top to bottom."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from tcam.models.points.texture import stays_in_place
from tcam.tracking.companions import is_overlay, is_part, is_reflection, merged, mount_of, with_rider
from tcam.tracking.config import MATCHING
from tcam.tracking.crossings import link_detections
from tcam.tracking.linking import Chain, Observer, link
from tcam.tracking.movement import movement_features, movement_logit, moving_probability
from tcam.tracking.movers import mover_proposals
from tcam.tracking.paths import Path, continued, extended, path_of
from tcam.tracking.proposals import detected_proposals
from tcam.tracking.segmenter import DescribedTracks, MotionSegmenter
from tcam.tracking.shot import Shot
from tcam.types import ExtractedClip


@dataclass(frozen=True)
class Tracked:
    path: Path
    movement_logits: dict[int, float]  # by the number of a clip in the shot
    mount: int | None  # the place of what it rides on, among the results


def read_shot(clips: Sequence[ExtractedClip], segmenter: MotionSegmenter) -> tuple[Shot, list[DescribedTracks | None]]:
    described = [segmenter.describe(clip.field) for clip in clips]
    return Shot(clips, list(map(moving_points, clips, described))), described


def moving_points(clip: ExtractedClip, tracks: DescribedTracks | None) -> np.ndarray:
    """Returns the probability that each point track is on something that moves, and not on passing light or shadow."""
    if tracks is None:
        return np.zeros(len(clip.field.tracks), np.float32)
    return tracks.moving * ~stays_in_place(clip, tracks.moving > 0.5)


def find_paths(
    shot: Shot, described: list[DescribedTracks | None], segmenter: MotionSegmenter, observer: Observer | None = None
) -> list[Path]:
    """Returns a path for everything that has been detected or has moved."""
    chains = link_detections(shot, detected_proposals(shot), observer)

    # Motion that no detected object explains is proposed too. It continues those objects, or makes new ones.
    chains = [piece for chain in chains for piece in _split_at_gaps(shot, chain)]
    detected = [continued(shot, path_of(shot, chain)) for chain in _supported(chains)]
    movers = _moving(_movement(shot, detected))
    for number, tracks in enumerate(described):
        if tracks:
            chains += [[proposal] for proposal in mover_proposals(shot, number, tracks, segmenter, movers)]
    chains = link(shot, chains, observer)
    return merged(shot, [extended(shot, path_of(shot, chain)) for chain in _supported(chains)])


def track_shot(shot: Shot, described: list[DescribedTracks | None], segmenter: MotionSegmenter) -> list[Tracked]:
    paths = find_paths(shot, described, segmenter)
    logits = _movement(shot, paths)
    movers = _moving(logits)
    paths = [path for path in paths if not (path in movers and is_part(path, movers))]
    paths = [path for path in paths if not (is_reflection(shot, path, paths) or is_overlay(shot, path))]
    paths = [path for path in paths if path.label or path in movers]

    movers = [path for path in paths if path in movers]
    tracked = []
    for path in paths:
        mount = mount_of(path, movers)
        tracked.append(Tracked(path, logits[path], paths.index(mount) if mount else None))
    for rider in list(tracked):
        if rider.mount is not None:
            carrier = tracked[rider.mount]
            longer = with_rider(carrier.path, rider.path)
            tracked[rider.mount] = Tracked(longer, rider.movement_logits | carrier.movement_logits, None)
    return tracked


def _split_at_gaps(shot: Shot, chain: Chain) -> list[Chain]:
    """In a long gap, an object may have left the straight line, and its motion may show where it went."""
    pieces = [[chain[0]]]
    for earlier, later in pairwise(chain):
        if shot.times_s[later.frame] - shot.times_s[earlier.frame] > 2 * MATCHING.velocity_s:
            pieces.append([])
        pieces[-1].append(later)
    return pieces


def _supported(chains: list[Chain]) -> list[Chain]:
    """A track takes more evidence than any one detection can give."""
    return [chain for chain in chains if sum(proposal.score for proposal in chain) > 1]


def _movement(shot: Shot, paths: list[Path]) -> dict[Path, dict[int, float]]:
    logits = {}
    for path, by_clip in zip(paths, movement_features(shot, paths), strict=True):
        logits[path] = {number: movement_logit(shot, path, features) for number, features in by_clip.items()}
    return logits


def _moving(logits: dict[Path, dict[int, float]]) -> list[Path]:
    return [path for path, by_clip in logits.items() if moving_probability(list(by_clip.values())) > 0.5]
