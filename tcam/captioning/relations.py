"""What objects do with respect to each other: follow, overtake, pass, meet, or move together."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import permutations

import numpy as np

from tcam.captioning.config import RELATIONS
from tcam.captioning.entities import Entity
from tcam.captioning.sightings import Event, Relation
from tcam.text.bank import Motion
from tcam.tracking.classes import PERSON, likeliest_mover

FOLLOWING = "following"
OVERTAKING = "overtaking"
PASSING = "passing"
MEETING = "meeting"
TOGETHER = "moving together with"


def relations_among(entities: list[Entity], from_s: float) -> Iterator[tuple[Entity, Event]]:
    """Yields the relations in the clip that starts at `from_s`. An entity gets its nearest partner for each."""
    scores = {}
    for entity in entities:
        if entity.end_s > from_s and entity.last.events and not _is_carried(entity):
            scores[entity] = max(expression.score for expression in entity.expressions)
    sure = [entity for entity, score in scores.items() if score >= RELATIONS.min_score]
    possible = [_Pair.of(subject, other, from_s - RELATIONS.look_back_s) for subject, other in permutations(sure, 2)]
    pairs = [pair for pair in possible if pair is not None]
    taken = set()
    for pair in sorted(pairs, key=lambda pair: pair.distances.min()):
        name, during = pair.relation(from_s)
        if name is None or (pair.subject, name) in taken:
            continue
        if name == MEETING and _ways(pair.subject) & _ways(pair.other):
            continue  # two who go the same way in depth keep their places in the picture
        if name in (PASSING, MEETING, TOGETHER) and sure.index(pair.other) < sure.index(pair.subject):
            continue  # the row goes to the one that has come first, so that it is the same in every clip
        taken.add((pair.subject, name))
        times_s = set(pair.times_s[during].tolist())
        event = Event(
            phrase=Relation(name, pair.other.entity_id),
            score=RELATIONS.score_share * min(scores[pair.subject], scores[pair.other]),
            moving=name != MEETING,
            observations=[observation for observation in pair.subject.recent if observation.time_s in times_s],
        )
        yield pair.subject, event


def _ways(entity: Entity) -> set[str]:
    """Returns the direction in which it travels all through the latest clip, if there is one."""
    directions = {event.phrase.direction for event in entity.last.events if isinstance(event.phrase, Motion)}
    return {direction for direction in directions if direction} if len(directions) == 1 else set()


def _is_carried(entity: Entity) -> bool:
    return entity.track is not None and entity.track.carried_by is not None


@dataclass(frozen=True)
class _Pair:
    subject: Entity
    other: Entity
    times_s: np.ndarray
    offsets: np.ndarray  # (n, 2) from the subject to the other
    velocities: np.ndarray  # (2, n, 2)
    places: np.ndarray  # (2, n, 2) in the picture

    @classmethod
    def of(cls, subject: Entity, other: Entity, from_s: float) -> "_Pair | None":
        theirs = {observation.time_s: observation for observation in other.recent if observation.time_s >= from_s}
        both = [
            (observation, theirs[observation.time_s]) for observation in subject.recent if observation.time_s in theirs
        ]
        if not both or both[-1][0].time_s - both[0][0].time_s < RELATIONS.min_shared_s:
            return None
        sides = np.median([[first.side_px, second.side_px] for first, second in both], axis=0)
        if sides.max() > RELATIONS.max_size_ratio * sides.min():  # one is far behind the other, or a part of it
            return None
        places = np.array([[first.centre_px, second.centre_px] for first, second in both]).swapaxes(0, 1) / sides.mean()
        velocities = np.array([[first.in_scene_px_s, second.in_scene_px_s] for first, second in both]).swapaxes(0, 1)
        times_s = np.array([observation.time_s for observation, _ in both])
        return cls(subject, other, times_s, places[1] - places[0], velocities / sides.mean(), places)

    @property
    def distances(self) -> np.ndarray:
        return np.linalg.norm(self.offsets, axis=1)

    def _standing_together(self) -> np.ndarray:
        """Returns the frames of every stretch of `meeting_s` in which two people stay where they are, side by side."""
        standing = np.zeros(len(self.times_s), bool)
        if not all(likeliest_mover(entity.labels) == PERSON for entity in (self.subject, self.other)):
            return standing  # vehicles that stand side by side are in a queue
        is_near = self.distances < RELATIONS.near_sides
        # Point tracks miss a slow walk in depth, and boxes one that the camera follows.
        in_scene = (self.velocities * np.gradient(self.times_s)[:, None]).cumsum(axis=1)
        places = np.concatenate([self.places, in_scene])
        for first, last in enumerate(np.searchsorted(self.times_s, self.times_s + RELATIONS.meeting_s)):
            frames = slice(first, last + 1)
            if last < len(standing) and is_near[frames].all():
                standing[frames] |= np.ptp(places[:, frames], axis=1).max() < RELATIONS.standing_sides
        return standing

    def relation(self, from_s: float) -> tuple[str | None, np.ndarray]:
        """Returns the relation's name, and on which of the shared frames it holds."""
        now = self.times_s >= from_s
        standing = self._standing_together()
        if (standing & now).any():
            return MEETING, standing
        ours, theirs = self.velocities.mean(axis=1)
        speeds = np.linalg.norm([ours, theirs], axis=1)
        if speeds.min() * np.ptp(self.times_s) < RELATIONS.min_travel_sides or not now.any():
            return None, now
        agreement = ours @ theirs / speeds.prod()
        heading = ours / speeds[0]
        ahead = self.offsets @ heading
        aside = np.abs(self.offsets @ (heading[1], -heading[0]))
        first = np.median(ahead[:3])
        last = np.median(ahead[-3:])
        if agreement < RELATIONS.other_way_cosine:
            nearest = int(self.distances.argmin())
            passes = first > 1 and last < 0 and self.distances[nearest] < RELATIONS.near_sides
            return PASSING if passes else None, np.abs(self.times_s - self.times_s[nearest]) <= RELATIONS.event_s
        if agreement < RELATIONS.same_way_cosine or np.median(self.distances) < RELATIONS.apart_sides:
            return None, now
        passes = min(first, -last) > RELATIONS.passing_sides
        if passes and speeds[0] > speeds[1] and aside.max() < RELATIONS.beside_sides:
            return OVERTAKING, np.abs(self.times_s - self.times_s[np.abs(ahead).argmin()]) <= RELATIONS.event_s
        if speeds.max() > RELATIONS.max_speed_ratio * speeds.min():
            return None, now
        if np.median(aside) < RELATIONS.lane_sides:
            follows = np.quantile(ahead, 0.1) > RELATIONS.apart_sides and np.median(ahead) < RELATIONS.behind_sides
            return FOLLOWING if follows else None, now
        beside = np.quantile(self.distances, 0.9) < RELATIONS.beside_sides
        return TOGETHER if beside and abs(last - first) < RELATIONS.drift_sides else None, now
