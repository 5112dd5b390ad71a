"""What to say of each mover in a clip, from the motions of a factored bank."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np
from scipy.special import expit, logit

from tcam.discovery.bank import Bank, Motion
from tcam.discovery.movers import Mover
from tcam.discovery.selection import SAY_ABOVE, select_motions
from tcam.discovery.sightings import Sighting, Statement
from tcam.discovery.spotting import Spotted, Spotter
from tcam.extraction import ExtractedClip
from tcam.regions.makers import Refine
from tcam.settings import Settings

AT_REST = Motion(text="standing still")
REST_PROBABILITY = 0.7  # below that of a plain motion, which is the better caption for a mover
MIN_REST_FRAMES = 2
CHANGE_S = 1.0  # either side of a change of motion
CHANGES = frozenset({"pace", "shape"})  # the aspects that can describe one
UNNAMED_CERTAINTY = 0.2
# The factors of a score are each too modest, and so is their product. docs/quality.md has the outcome.
SCORE_GAIN, SCORE_SHIFT = 1.6, 1.0


def calibrated(product: float) -> float:
    return float(expit(SCORE_GAIN * logit(np.clip(product, 1e-6, 1 - 1e-6)) + SCORE_SHIFT))


class ClipDescriber:
    def __init__(self, spotter: Spotter, bank: Bank, settings: Settings) -> None:
        self.spotter, self.bank, self.settings = spotter, bank, settings
        self._phrases = spotter.finder.read([motion.text for motion in bank.motions])
        self._of_change = np.array([bool(motion.tells & CHANGES) for motion in bank.motions])

    def describe(self, clip: ExtractedClip, movers: list[Spotted], refine: Refine) -> list[Sighting]:
        sightings = []
        for spotted in self.spotter.sift(movers):
            certainty = 0.0 if spotted.appearance is None else self.spotter.namer.certainty(spotted.appearance)
            trust = spotted.trust * max(certainty, UNNAMED_CERTAINTY) ** 0.5
            said = [
                (motion, score, positions)
                for motion, probability, positions in self._motions(spotted.mover)
                if (score := calibrated(trust * probability)) >= self.settings.min_score
                and sum(at in spotted.masks for at in positions) >= (MIN_REST_FRAMES if motion is AT_REST else 1)
            ]
            if all(motion is AT_REST for motion, _, _ in said):
                continue
            sighting = self.spotter.sighting(clip, spotted, refine(clip, spotted.masks))
            statements = [
                Statement(said=motion, score=score, views=views, moving=motion is not AT_REST)
                for motion, score, positions in said
                if (views := [view for view in sighting.views if view.position in positions])
            ]
            sightings.append(replace(sighting, statements=statements))
        return sightings

    def _motions(self, mover: Mover) -> Iterator[tuple[Motion, float, range]]:
        """Each with its probability, and the positions on which it holds."""
        motions, limit, times_s = self.bank.motions, self.settings.max_expressions, mover.field.times_s
        said: dict[range, list[int]] = {}
        for phase in mover.phases:
            positions = range(phase.steps.start, phase.steps.stop + (phase is mover.phases[-1]))
            if not phase.moving:
                yield AT_REST, REST_PROBABILITY, positions
                continue
            probabilities = self._probabilities(mover, phase.steps)
            said[phase.steps] = select_motions(motions, probabilities, limit)
            yield from ((motions[row], float(probabilities[row]), positions) for row in said[phase.steps])

        for before, after in pairwise(mover.phases):
            first, stop = np.searchsorted(times_s, times_s[after.steps.start] + np.array([-CHANGE_S, CHANGE_S]))
            around = range(max(first, before.steps.start), min(stop, after.steps.stop))
            probabilities = self._probabilities(mover, around) * self._of_change
            row, phases = int(probabilities.argmax()), [each.steps for each in (before, after) if each.moving]
            positions = range(max(around.start, phases[0].start), min(around.stop, phases[-1].stop))
            fresh = all(row not in said[steps] and len(said[steps]) < limit for steps in phases)
            if fresh and probabilities[row] > SAY_ABOVE and not motions[row].direction:
                for steps in phases:
                    said[steps].append(row)
                yield motions[row], float(probabilities[row]), positions

    def _probabilities(self, mover: Mover, steps: range) -> np.ndarray:
        return self.spotter.finder.match([mover.embedding_of(steps)], self._phrases)[0]
