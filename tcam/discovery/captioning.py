"""What one clip shows, in the whole sentences of a flat bank."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tcam.discovery.bank import Bank, Caption, Subject
from tcam.discovery.reading import Grounding, Reader, Sentences
from tcam.discovery.sightings import Sighting, Statement, statement_of
from tcam.discovery.strategies import discover
from tcam.extraction import ExtractedClip
from tcam.language.motion import direction_in
from tcam.language.sentences import parts_of
from tcam.regions.masks import MASK_MAKERS
from tcam.settings import Settings
from tcam.tracking.camera import scene_steps_px

SAME_THING_ABOVE = 0.5  # the IoU of two sentences' tracks
STILL_BELOW = 0.03  # speed, in `unit_px` a second


@dataclass(frozen=True)
class Captioner:
    reader: Reader
    bank: Sentences
    lexicon: Bank  # tells a sentence's subject, and its category
    settings: Settings

    def describe(self, clip: ExtractedClip) -> list[Sighting]:
        reading, found = self.reader.read(clip), []
        for thing, scores in enumerate(reading.scores(self.bank)):
            if scores.max() < self.settings.min_score:
                continue
            rows = discover(scores, self.bank, self.settings.discovery, clip.clip_id)
            rows = rows[scores[rows] >= self.settings.min_score]
            for row, grounding in zip(rows, reading.ground(self.bank, rows, thing), strict=True):
                if grounding and (
                    statement := self._statement(clip, self.bank.texts[row], float(scores[row]), grounding)
                ):
                    found.append((statement, grounding.tracks))

        groups: list[tuple[np.ndarray, list[Statement]]] = []
        for statement, tracks in sorted(found, key=lambda pair: -pair[0].score):
            same = (statements for others, statements in groups if _overlap(tracks, others) > SAME_THING_ABOVE)
            if (statements := next(same, None)) is None:
                groups.append((tracks, [statement]))
            elif len(statements) < self.settings.max_expressions:
                statements.append(statement)
        steps_px = scene_steps_px(clip.field)
        return [_sighting(clip, steps_px, tracks, statements) for tracks, statements in groups]

    @cached_property
    def _subjects(self) -> dict[str, Subject]:
        return {subject.noun.lower(): subject for subject in self.lexicon.nouns}

    def _statement(self, clip: ExtractedClip, text: str, score: float, grounding: Grounding) -> Statement | None:
        chosen = np.isin(np.arange(len(clip.track_ids)), grounding.tracks)
        positions = np.flatnonzero(grounding.shown > 0.5)
        if not (regions := MASK_MAKERS[self.settings.masks](clip.field.tracks, clip.field.size, chosen, positions)):
            return None
        parts = parts_of(text, self._subjects)
        known = self._subjects.get(parts.subject or "")
        caption = Caption(text, parts.subject, known.category if known else None, parts.motion, direction_in(text))
        return statement_of(clip, caption, score, grounding.tracks, grounding.relevance, regions)


def _overlap(first: np.ndarray, second: np.ndarray) -> float:
    return len(np.intersect1d(first, second)) / len(np.union1d(first, second))


def _sighting(clip: ExtractedClip, steps_px: np.ndarray, tracks: np.ndarray, statements: list[Statement]) -> Sighting:
    seen = clip.field.tracks.stepped[tracks].sum(axis=0)
    velocities = steps_px[tracks].sum(axis=0)[seen > 0] / (seen * np.diff(clip.field.times_s))[seen > 0, None]
    # Each track by itself, since limbs that swing on the spot cancel in the mean.
    life_s = np.maximum(clip.field.tracks.stepped[tracks] @ np.diff(clip.field.times_s), 1e-6)
    restless_px_s = np.median(np.linalg.norm(steps_px[tracks], axis=2).sum(axis=1) / life_s)
    return Sighting(
        shot=clip.shot,
        statements=statements,
        appearance=None,
        moving=bool(restless_px_s > STILL_BELOW * clip.field.unit_px),
        scene_velocity_px_s=velocities.mean(axis=0),
        speed_px_s=float(np.linalg.norm(velocities, axis=1).mean()),
    )
