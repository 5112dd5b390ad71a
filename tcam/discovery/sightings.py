"""What one clip shows of each mover."""

from dataclasses import dataclass

import numpy as np

from tcam.discovery.bank import Bank, Caption, Motion
from tcam.discovery.movers import Mover, MoverFinder
from tcam.discovery.naming import Namer
from tcam.discovery.selection import select_motions
from tcam.extraction import ExtractedClip
from tcam.regions.masks import MASK_MAKERS, Region
from tcam.settings import Settings

RELEVANT_ABOVE = 0.1  # low, since grouping has already put these tracks on the mover
SCENERY_ABOVE = 0.85


@dataclass(frozen=True)
class View:
    """A mover's region on one tracked frame."""

    frame: int
    time_s: float
    region: Region


@dataclass(frozen=True, kw_only=True)
class Statement:
    said: Motion | Caption
    score: float
    track_ids: np.ndarray
    relevance: np.ndarray
    views: list[View]  # in order, never empty
    end_s: float


def statement_of(
    clip: ExtractedClip,
    said: Motion | Caption,
    score: float,
    tracks: np.ndarray,
    relevance: np.ndarray,
    regions: dict[int, Region],
) -> Statement:
    times_s = [*clip.field.times_s.tolist(), clip.end_s]
    return Statement(
        said=said,
        score=score,
        track_ids=clip.track_ids[tracks],
        relevance=relevance,
        views=[View(int(clip.frames[at]), times_s[at], region) for at, region in regions.items()],
        end_s=times_s[max(regions) + 1],
    )


@dataclass(frozen=True, kw_only=True)
class Sighting:
    shot: int
    statements: list[Statement]  # best first, never empty
    appearance: np.ndarray | None
    moving: bool = True
    scene_velocity_px_s: np.ndarray
    speed_px_s: float

    @property
    def views(self) -> list[View]:
        return self.statements[0].views

    @property
    def duration_s(self) -> float:
        return self.statements[0].end_s - self.views[0].time_s


@dataclass(frozen=True)
class ClipDescriber:
    finder: MoverFinder
    namer: Namer
    bank: Bank
    settings: Settings

    def describe(self, clip: ExtractedClip) -> list[Sighting]:
        sightings = (self._sighting(clip, mover) for mover in self.finder.find(clip.field))
        return [sighting for sighting in sightings if sighting is not None]

    def _sighting(self, clip: ExtractedClip, mover: Mover) -> Sighting | None:
        grounded = []
        for row in select_motions(self.bank.motions, mover.motions, self.settings.max_expressions):
            relevant = mover.relevance[row] > RELEVANT_ABOVE
            chosen = np.isin(np.arange(len(clip.track_ids)), mover.tracks[relevant])
            if regions := MASK_MAKERS[self.settings.masks](clip.field.tracks, clip.field.size, chosen, mover.positions):
                grounded.append((row, relevant, regions))
        if not grounded:
            return None
        appearance = self.namer.appearance(clip.keyframes, grounded[0][2])
        scenery = 0.0 if appearance is None else self.namer.scenery(appearance)
        trust = mover.confidence * (1 - scenery**2)
        statements = [
            statement_of(
                clip,
                self.bank.motions[row],
                float(mover.motions[row]) * trust,
                mover.tracks[relevant],
                mover.relevance[row, relevant],
                regions,
            )
            for row, relevant, regions in grounded
        ]
        statements = [statement for statement in statements if statement.score >= self.settings.min_score]
        if not statements or scenery > SCENERY_ABOVE:
            return None
        return Sighting(
            shot=clip.shot,
            statements=statements,
            appearance=appearance,
            scene_velocity_px_s=mover.scene_velocity_px_s,
            speed_px_s=mover.speed_px_s,
        )
