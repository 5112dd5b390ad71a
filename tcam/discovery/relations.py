"""What movers do with respect to each other: follow, overtake, meet, or move together."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import permutations

import numpy as np

from tcam.discovery.entities import Entity
from tcam.discovery.sightings import Relation, Statement

FOLLOWING, OVERTAKING, MEETING, TOGETHER = "following", "overtaking", "meeting", "moving together with"
MIN_SHARED_S, EVENT_S = 1.0, 1.0
LOOK_BACK_S = 3.0  # into the clip before, so that an event on a clip's edge is seen whole
MIN_SCORE = 0.65  # of both movers
SCORE_SHARE = 0.85  # of the weaker one's
# Lengths are in sides of a mover's box.
MIN_TRAVEL, SAME_WAY, OTHER_WAY = 0.7, 0.85, -0.3
APART, BESIDE, BEHIND, LANE = 0.7, 2.5, 6.0, 0.7
ALIKE_SPEEDS, ALIKE_SIZES = 1.35, 2.5


def relations_among(entities: list[Entity], from_s: float) -> Iterator[tuple[Entity, Statement]]:
    """For the clip that starts at `from_s`. Each mover gets one partner for each relation, the nearest."""
    scores = {
        entity: max(each.score for each in entity.last.statements) for entity in entities if entity.end_s > from_s
    }
    sure = [entity for entity, score in scores.items() if score >= MIN_SCORE]
    pairs = [pair for both in permutations(sure, 2) if (pair := _Pair.of(*both, from_s - LOOK_BACK_S))]
    taken = set()
    for pair in sorted(pairs, key=lambda pair: pair.distances.min()):
        name, during = pair.relation(from_s)
        mutual = name in (MEETING, TOGETHER)
        if name is None or (pair.subject, name) in taken or (mutual and (pair.other, name, pair.subject) in taken):
            continue
        taken |= {(pair.subject, name), (pair.subject, name, pair.other)}
        times_s = set(pair.times_s[during].tolist())
        statement = Statement(
            said=Relation(name, pair.other.entity_id),
            score=SCORE_SHARE * min(scores[pair.subject], scores[pair.other]),
            views=[view for view in pair.subject.recent if view.time_s in times_s],
        )
        yield pair.subject, statement


@dataclass(frozen=True)
class _Pair:
    subject: Entity
    other: Entity
    times_s: np.ndarray
    offsets: np.ndarray  # (n, 2) from the subject to the other
    velocities: np.ndarray  # (2, n, 2)

    @classmethod
    def of(cls, subject: Entity, other: Entity, from_s: float) -> "_Pair | None":
        theirs = {view.time_s: view for view in other.recent if view.time_s >= from_s}
        both = [(view, theirs[view.time_s]) for view in subject.recent if view.time_s in theirs]
        if not both or both[-1][0].time_s - both[0][0].time_s < MIN_SHARED_S:
            return None
        sides = np.median([[view.region.side_px for view in views] for views in both], axis=0)
        if sides.max() > ALIKE_SIZES * sides.min():  # one is far behind the other, or a part of it
            return None
        offsets = np.array([second.region.centre_px - first.region.centre_px for first, second in both])
        velocities = np.array([[view.in_scene_px_s for view in views] for views in both]).swapaxes(0, 1)
        times_s = np.array([view.time_s for view, _ in both])
        return cls(subject, other, times_s, offsets / sides.mean(), velocities / sides.mean())

    @property
    def distances(self) -> np.ndarray:
        return np.linalg.norm(self.offsets, axis=1)

    def relation(self, from_s: float) -> tuple[str | None, np.ndarray]:
        """Its name, and on which of the shared frames it holds."""
        ours, theirs = self.velocities.mean(axis=1)
        speeds, now = np.linalg.norm([ours, theirs], axis=1), self.times_s >= from_s
        if speeds.min() * np.ptp(self.times_s) < MIN_TRAVEL or not now.any():
            return None, now
        agreement, heading = ours @ theirs / speeds.prod(), ours / speeds[0]
        ahead, aside = self.offsets @ heading, np.abs(self.offsets @ (heading[1], -heading[0]))
        first, last = np.median(ahead[:3]), np.median(ahead[-3:])
        if agreement < OTHER_WAY:
            nearest = int(self.distances.argmin())
            meets = first > 1 + max(ahead[nearest], 0) and self.distances[nearest] < 1.3
            return MEETING if meets else None, np.abs(self.times_s - self.times_s[nearest]) <= EVENT_S
        if agreement < SAME_WAY or np.median(self.distances) < APART:
            return None, now
        if first > 0.3 and last < -0.3 and speeds[0] > speeds[1] and aside.max() < BESIDE:
            return OVERTAKING, np.abs(self.times_s - self.times_s[np.abs(ahead).argmin()]) <= EVENT_S
        if speeds.max() > ALIKE_SPEEDS * speeds.min():
            return None, now
        if np.median(aside) < LANE:
            return FOLLOWING if np.quantile(ahead, 0.1) > APART and np.median(ahead) < BEHIND else None, now
        return TOGETHER if np.quantile(self.distances, 0.9) < BESIDE and abs(last - first) < 0.7 else None, now
