"""Lays an object's actions over the phases of its motion, so that each stretch of time is said once."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from tcam.captioning.actions.recogniser import Recognition
from tcam.captioning.box_path import BoxPath
from tcam.captioning.config import CAPTIONS
from tcam.captioning.motions import SIDEWAYS
from tcam.captioning.phases import runs_of
from tcam.text.bank import Action, Motion

TRAVEL_ASPECTS = frozenset({"across", "vertical", "depth", "speed"})


@dataclass(frozen=True)
class Stretch:
    positions: range
    probability: float  # of its motions
    motions: tuple[Motion, ...] = ()
    action: Action | None = None
    action_probability: float = 1.0

    @property
    def is_moving(self) -> bool:
        return bool(self.motions or self.action)

    @property
    def is_travel(self) -> bool:
        """Says whether it tells only which way the object goes, how fast, and by what gait."""
        is_plain = all(motion.tells <= TRAVEL_ASPECTS for motion in self.motions)
        return bool(self.motions) and is_plain and (self.action is None or self.action.is_gait)


def with_actions(phases: list[Stretch], recognition: Recognition, path: BoxPath) -> Iterator[Stretch]:
    """A gait gives the phases under it their verb. Any other action takes their place."""
    spans = recognition.spans
    if not spans:
        yield from phases
        return
    times_s = np.append(path.field.times_s, path.field.times_s[-1])
    edges = [phases[-1].positions.stop]
    edges += [stretch.positions.start for stretch in phases]
    numbers = np.full((2, len(times_s)), -1)  # of the phase, and of the span
    for number, stretch in enumerate(phases):
        numbers[0, stretch.positions] = number
    for number, span in enumerate(spans):
        start, stop = (_snapped(at, edges, times_s) for at in (span.positions.start, span.positions.stop))
        numbers[1, range(start, stop) or span.positions] = number
    replaces = np.isin(numbers[1], [number for number, span in enumerate(spans) if not span.action.is_gait])
    for run in runs_of(np.where(replaces, -1, numbers[0]) * (len(spans) + 1) + numbers[1]):
        phase_number = np.bincount(numbers[0, run] + 1).argmax() - 1
        span_number = numbers[1, run.start]
        phase = replace(phases[phase_number], positions=run) if phase_number >= 0 else None
        if span_number >= 0 and not spans[span_number].action.is_gait:
            span = spans[span_number]  # a person's limbs move one way or another even where the person stays
            travels = not recognition.has_body or abs(path.during(run).travel_sides[0]) > CAPTIONS.travel_sides
            motions = phase.motions[:1] if phase and travels else ()
            ways = [motion for motion in motions if motion.direction in SIDEWAYS]
            yield Stretch(run, 1.0, tuple(ways), span.action, span.probability)
        elif phase and span_number >= 0 and _gets_about(phase, path):
            span = spans[span_number]
            yield replace(phase, action=span.action, action_probability=span.probability)
        elif phase:
            yield phase


def _gets_about(phase: Stretch, path: BoxPath) -> bool:
    """A gait needs travel. Those who stand and gesture would otherwise be "walking on the spot"."""
    if any(motion.direction for motion in phase.motions):
        return True
    return phase.is_moving and path.during(phase.positions).travels


def _snapped(position: int, edges: list[int], times_s: np.ndarray) -> int:
    """Returns the position, or a phase's edge if that is so near that the stretch between is not worth a row."""
    gaps_s = np.abs(times_s[edges] - times_s[position])
    return edges[int(gaps_s.argmin())] if gaps_s.min() < CAPTIONS.sliver_s else position
