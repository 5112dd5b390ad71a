"""What one clip shows, in the whole sentences of a flat bank."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tcam.discovery.bank import Bank, Caption, Subject
from tcam.discovery.colours import Palette
from tcam.discovery.reading import Grounding, Reader, Sentences
from tcam.discovery.sightings import Sighting, Statement, views_of
from tcam.discovery.spotting import Spotted
from tcam.discovery.strategies import discover
from tcam.extraction import ExtractedClip
from tcam.language.motion import direction_in
from tcam.language.sentences import parts_of
from tcam.regions.from_tracks import outline
from tcam.regions.makers import Refine
from tcam.settings import Settings
from tcam.tracking.camera import scene_steps_px

SAME_THING_ABOVE = 0.5  # the IoU of two sentences' tracks
STILL_BELOW = 0.03  # speed, in `unit_px` a second


@dataclass(frozen=True)
class _Said:
    text: str
    score: float
    grounding: Grounding


@dataclass(frozen=True)
class Captioner:
    reader: Reader
    bank: Sentences
    lexicon: Bank  # tells a sentence's subject, and its category
    settings: Settings

    def describe(self, clip: ExtractedClip, movers: list[Spotted], refine: Refine) -> list[Sighting]:
        reading, found = self.reader.read(clip, movers), []
        for thing, scores in enumerate(reading.scores(self.bank)):
            if scores.max() < self.settings.min_score:
                continue
            rows = discover(scores, self.bank, self.settings.discovery, clip.clip_id)
            rows = rows[scores[rows] >= self.settings.min_score]
            for row, grounding in zip(rows, reading.ground(self.bank, rows, thing), strict=True):
                found += [_Said(self.bank.texts[row], float(scores[row]), grounding)] if grounding else []

        groups: list[list[_Said]] = []
        for said in sorted(found, key=lambda said: -said.score):
            same = (group for group in groups if _overlap(said.grounding, group[0].grounding) > SAME_THING_ABOVE)
            if (group := next(same, None)) is None:
                groups.append([said])
            elif len(group) < self.settings.max_expressions:
                group.append(said)
        return [sighting for group in groups if (sighting := self._sighting(clip, group, refine))]

    @cached_property
    def _subjects(self) -> dict[str, Subject]:
        return {subject.noun.lower(): subject for subject in self.lexicon.nouns}

    def _sighting(self, clip: ExtractedClip, group: list[_Said], refine: Refine) -> Sighting | None:
        """All sentences about one thing share the tracks of the best."""
        best, shown = group[0].grounding, np.array([said.grounding.shown > 0.5 for said in group])
        if not (masks := best.masks or outline(clip, best.tracks, np.flatnonzero(shown.any(axis=0)))):
            return None
        views, moving = views_of(clip, best.tracks, refine(clip, masks)), _is_moving(clip, best.tracks)
        statements = [
            Statement(said=self._caption(said.text), score=said.score, views=own, moving=moving)
            for said, holds in zip(group, shown, strict=True)
            if (own := [view for view in views if holds[view.position]])
        ]
        captions = [each.said for each in statements if isinstance(each.said, Caption)]
        return Sighting(
            shot=clip.shot,
            picture=clip.field.size,
            views=views,
            relevance=dict(zip(clip.track_ids[best.tracks].tolist(), best.relevance.tolist(), strict=True)),
            palette=Palette.of(clip.preview.images, masks),
            kinds={caption.subject: 1.0 for caption in captions if caption.subject},
            statements=statements,
        )

    def _caption(self, text: str) -> Caption:
        parts = parts_of(text, self._subjects)
        known = self._subjects.get(parts.subject or "")
        return Caption(text, parts.subject, known.category if known else None, parts.motion, direction_in(text))


def _overlap(first: Grounding, second: Grounding) -> float:
    return len(np.intersect1d(first.tracks, second.tracks)) / max(1, len(np.union1d(first.tracks, second.tracks)))


def _is_moving(clip: ExtractedClip, rows: np.ndarray) -> bool:
    """Each track by itself, since limbs that swing on the spot cancel in the mean."""
    own = clip.field.during(range(len(clip.frames) - 1), rows)
    life_s = np.maximum(own.tracks.stepped @ np.diff(own.times_s), 1e-6)
    return bool(np.median(np.linalg.norm(scene_steps_px(own), axis=2).sum(axis=1) / life_s) > STILL_BELOW * own.unit_px)
