"""Tracks one chunk of a video. An object's time in a chunk is a piece, which `joining.py` joins to the others."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from itertools import groupby
from typing import Any

import numpy as np

from tcam.tracking.classes import kind_of
from tcam.tracking.config import MATCHING, MOVEMENT
from tcam.tracking.matching import Ends, end_of_boxes
from tcam.tracking.movement import moving_probability
from tcam.tracking.movers import boxes_in_clip
from tcam.tracking.outlines import Present, outline_clip
from tcam.tracking.paths import Path
from tcam.tracking.segmenter import MotionSegmenter
from tcam.tracking.shot import Shot
from tcam.tracking.tracker import Tracked, read_shot, track_shot
from tcam.tracking.views import View, views_of
from tcam.types import ExtractedClip, Instance


@dataclass(frozen=True, kw_only=True)
class Piece:
    shot: int
    start: Ends
    end: Ends
    labels: dict[str, float]
    movement_logits: list[float]  # one for each clip
    mount: int | None  # the place among the chunk's pieces of what it rides on
    views: list[View]

    @property
    def length_s(self) -> float:
        return float(self.end.times_s[0] - self.start.times_s[0])

    def as_json(self) -> dict[str, Any]:
        values = dict(vars(self))
        for side in ("start", "end"):
            values[side] = {field.name: getattr(values[side], field.name).tolist() for field in fields(Ends)}
        return values

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> "Piece":
        ends: dict[str, Any] = {
            side: Ends(**{name: np.array(row) for name, row in values[side].items()}) for side in ("start", "end")
        }
        return cls(**values | ends)


def track_chunk(
    clips: Sequence[ExtractedClip], segmenter: MotionSegmenter
) -> tuple[list[Piece], list[dict[int, Instance]]]:
    """Returns the pieces, and for each clip its instances by the places of their pieces."""
    pieces: list[Piece] = []
    instances = []
    for _, shot_clips in groupby(clips, key=lambda clip: clip.shot):
        shot, described = read_shot(list(shot_clips), segmenter)
        first = len(pieces)
        objects = dict(enumerate(track_shot(shot, described, segmenter), first))
        paths = [tracked.path for tracked in objects.values()]
        pieces += [_piece(shot, tracked, first, paths) for tracked in objects.values()]
        for number, clip in enumerate(shot.clips):
            present = {place: _presence(shot, tracked, number) for place, tracked in objects.items()}
            present = {place: presence for place, presence in present.items() if presence.boxes_px}
            instances.append(outline_clip(clip, present, shot.moving[number], described[number], segmenter))
    return pieces, instances


def _piece(shot: Shot, tracked: Tracked, first: int, paths: list[Path]) -> Piece:
    return Piece(
        shot=shot.clips[0].shot,
        start=_end(shot, tracked.path, 1),
        end=_end(shot, tracked.path, -1),
        labels=tracked.path.labels,
        movement_logits=list(tracked.movement_logits.values()),
        mount=None if tracked.mount is None else first + tracked.mount,
        views=views_of(shot, tracked.path, paths),
    )


def _end(shot: Shot, path: Path, inward: int) -> Ends:
    """Returns the path's start for 1, and its end for -1."""
    chain = path.chain[::inward]
    edge_s = shot.times_s[chain[0].frame]
    near = [proposal for proposal in chain if abs(shot.times_s[proposal.frame] - edge_s) <= MATCHING.velocity_s]
    colours = np.sqrt(np.mean([proposal.colours for proposal in near], axis=0, dtype=float)).round(3)
    score = max(proposal.score for proposal in near)
    return end_of_boxes(
        shot.times_s[path.frames[::inward]], path.boxes_px[::inward], score, kind_of(path.label), colours
    )


def _presence(shot: Shot, tracked: Tracked, number: int) -> Present:
    """An object that moves in its other clips needs less evidence to move in this one."""
    is_mover = moving_probability(list(tracked.movement_logits.values())) > 0.5
    logit = tracked.movement_logits.get(number, 0.0) + MOVEMENT.fluke_logits
    score = tracked.path.score if tracked.path.labels else float(is_mover)
    return Present(boxes_in_clip(tracked.path, shot.spans[number]), score, is_mover and logit > 0)
