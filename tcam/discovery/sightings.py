"""What one clip shows of a mover, and what is said of it."""

from dataclasses import dataclass, field

import numpy as np

from tcam.discovery.bank import Caption, Motion
from tcam.discovery.colours import Palette
from tcam.extraction import ExtractedClip
from tcam.regions.masks import Region
from tcam.tracking.camera import scene_steps_px


@dataclass(frozen=True, kw_only=True)
class View:
    """A mover on one tracked frame."""

    position: int  # in its clip
    frame: int
    time_s: float
    end_s: float  # the time of the next tracked frame
    region: Region
    track_ids: np.ndarray
    in_scene_px_s: np.ndarray  # (2,) its velocity
    in_picture_px_s: np.ndarray


def views_of(clip: ExtractedClip, rows: np.ndarray, regions: dict[int, Region]) -> list[View]:
    tracks, times_s = clip.field.tracks[rows], clip.field.times_s
    ends_s, seen = [*times_s[1:].tolist(), clip.end_s], tracks.stepped
    velocities = np.zeros((len(times_s), 4))
    if len(known := np.flatnonzero(seen.any(axis=0))):
        own = clip.field.during(range(len(times_s) - 1), rows)
        steps_px = np.concatenate([scene_steps_px(own), np.diff(tracks.xy_px, axis=1) * seen[..., None]], axis=2)
        by_step = steps_px.sum(axis=0)[known] / (seen.sum(axis=0) * np.diff(times_s))[known, None]
        velocities = np.column_stack([np.interp(np.arange(len(times_s)), known, column) for column in by_step.T])
    return [
        View(
            position=at,
            frame=int(clip.frames[at]),
            time_s=float(times_s[at]),
            end_s=ends_s[at],
            region=region,
            track_ids=clip.track_ids[rows[tracks.visible[:, at]]],
            in_scene_px_s=velocities[at, :2],
            in_picture_px_s=velocities[at, 2:],
        )
        for at, region in regions.items()
    ]


@dataclass(frozen=True)
class Relation:
    name: str
    other_id: str


@dataclass(frozen=True, kw_only=True)
class Statement:
    said: Motion | Caption | Relation
    score: float
    views: list[View]  # in order, never empty
    moving: bool = True


@dataclass(frozen=True, kw_only=True, eq=False)
class Sighting:
    shot: int
    picture: tuple[int, int]
    views: list[View]  # in order, never empty
    relevance: dict[int, float]  # by the id of each of its tracks
    palette: Palette
    appearance: np.ndarray | None = None
    portrait: np.ndarray | None = None  # for search
    kinds: dict[str, float] = field(default_factory=dict)  # the probabilities of what it may be, where known
    trust: float = 1.0  # that it is a mover, and no scenery
    statements: list[Statement] = field(default_factory=list)
