"""Adds up an object's sightings over a video, and joins their events into expressions."""

from dataclasses import dataclass, field

import numpy as np

from tcam.captioning.colours import Colours
from tcam.captioning.config import ENTITIES
from tcam.captioning.sightings import Event, Observation, Relation, Sighting
from tcam.text.bank import AT_REST, WAITING, Caption, Motion


@dataclass(kw_only=True)
class Expression:
    expression_id: str
    phrase: Motion | Caption | Relation
    shot: int
    start_s: float
    end_s: float
    score: float = 0.0
    moving: bool = False
    action: str | None = None
    other: "Entity | None" = None  # of a relation
    relevance: dict[int, float] = field(default_factory=dict)  # by track id
    is_travel: bool = False
    wording_rank: tuple[bool, bool, float] = (False, False, 0.0)  # of the event whose words it has

    def is_continued_by(self, event: Event) -> bool:
        """Each clip is worded alone, so one way may be "walking left" in one and "moving slowly to the left" next."""
        if not (self.is_travel and event.is_travel):
            return False
        assert isinstance(self.phrase, Motion) and isinstance(event.phrase, Motion)
        directions = {self.phrase.direction, event.phrase.direction} - {None}
        gaits = {self.action, event.action} - {None}
        return len(directions) < 2 and len(gaits) < 2

    def extend(self, event: Event, observations: list[Observation], relevance: dict[int, float]) -> None:
        end_s = observations[-1].end_s
        share = (end_s - self.end_s) / max(end_s - self.start_s, 1e-9)
        self.score += share * (event.score - self.score)
        if self.is_travel and isinstance(event.phrase, Motion):
            # Words with a direction and a gait go before those without, and then those of the longest event.
            rank = event.phrase.direction is not None, event.action is not None, end_s - self.end_s
            if rank > self.wording_rank:
                self.wording_rank = rank
                self.phrase = event.phrase
                self.action = event.action
        self.end_s = end_s
        self.moving = self.moving or event.moving
        track_ids = np.unique(np.concatenate([observation.track_ids for observation in observations])).tolist()
        self.relevance |= {track_id: relevance[track_id] for track_id in track_ids}


Extension = tuple[Expression, list[Observation]]  # the observations that an expression has gained


class Entity:
    """One object of a video. If it never moves, it becomes a row of `still_objects`."""

    def __init__(self, entity_id: str, first: Sighting) -> None:
        """`add` takes in the first sighting too."""
        self.entity_id = entity_id
        self.track = first.track
        self.shot = first.shot
        self.first_observation = first.observations[0]
        self.last = first
        self.recent: list[Observation] = []
        self.expressions: list[Expression] = []
        self.colours = Colours(np.zeros_like(first.colours.named))
        self.appearance: np.ndarray | None = None
        self.crop: np.ndarray | None = None
        self.search_embedding = np.zeros(())
        self.seen_s = 0.0
        self.area_s = 0.0  # its share of the picture, summed over time
        self.distance_px = 0.0
        self.distance_sides = 0.0  # each step in sides of the box at that time
        self.displacement_px = np.zeros(2)
        self._relevance: dict[int, float] = {}  # of the tracks of the recent observations
        self._latest: dict[Relation | tuple[str, str | None], Expression] = {}
        self._travel: Expression | None = None  # the latest that is travel

    @property
    def end_s(self) -> float:
        """Returns the end of what has been added so far."""
        return self.recent[-1].end_s

    @property
    def labels(self) -> dict[str, float]:
        return self.track.labels if self.track else {}

    @property
    def is_still(self) -> bool:
        return self.track is not None and not self.track.is_mover

    def add(self, sighting: Sighting, search_embedding: np.ndarray) -> list[Extension]:
        observations = sighting.observations
        seconds = np.array([observation.end_s - observation.time_s for observation in observations])
        velocities_px_s = np.array([observation.in_scene_px_s for observation in observations])
        sides_px = np.array([max(1.0, observation.side_px) for observation in observations])
        areas = [observation.region.area if observation.region else 0.0 for observation in observations]
        area_s = float(seconds @ areas)
        self.seen_s += seconds.sum()
        self.area_s += area_s
        self.distance_px += seconds @ np.linalg.norm(velocities_px_s, axis=1)
        self.displacement_px += seconds @ velocities_px_s
        self.distance_sides += seconds @ (np.linalg.norm(velocities_px_s, axis=1) / sides_px)

        # A near, long view counts for more.
        self.appearance = _with_view(self.appearance, sighting.appearance, area_s)
        self.crop = _with_view(self.crop, sighting.crop, area_s)
        self.search_embedding = self.search_embedding + max(area_s, 1e-9) * search_embedding
        self.colours += sighting.colours

        since_s = observations[-1].time_s - ENTITIES.recent_s
        self.recent = [observation for observation in self.recent if observation.time_s > since_s] + observations
        self.last = sighting
        relevance = self._relevance | sighting.relevance
        track_ids = np.concatenate([observation.track_ids for observation in self.recent]).tolist()
        self._relevance = {track_id: relevance[track_id] for track_id in track_ids}
        return [extension for event in sighting.events for extension in self.add_event(event)]

    def add_event(self, event: Event) -> list[Extension]:
        """What an expression has covered already is left out."""
        key = event.phrase if isinstance(event.phrase, Relation) else (event.phrase.text, event.action)
        expression = self._latest.get(key)
        travel = self._travel if event.observations[0] is self.last.observations[0] else None
        if travel and travel.is_continued_by(event) and self._goes_on(travel, event.observations):
            expression = travel
        from_s = expression.end_s if expression else -np.inf
        observations = [observation for observation in event.observations if observation.time_s >= from_s]
        if not observations:
            return []
        if not (expression and self._goes_on(expression, observations)):
            expression = Expression(
                expression_id=f"{self.entity_id}-{len(self.expressions)}",
                phrase=event.phrase,
                action=event.action,
                shot=self.shot,
                start_s=observations[0].time_s,
                end_s=observations[0].time_s,
                is_travel=event.is_travel,
            )
            self.expressions.append(expression)
        self._latest[key] = expression
        if event.is_travel:
            self._travel = expression
        expression.extend(event, observations, self._relevance)
        return [(expression, observations)]

    def mark_waits(self) -> None:
        """Call it once the entity has ended. It waits where it has come, stands for a while, and then goes on."""
        rests: list[Expression] = []
        has_come = False
        for expression in sorted(self.expressions, key=lambda expression: expression.start_s):
            if expression.phrase == AT_REST:
                rests.append(expression)
            elif expression.is_travel:
                if has_come and sum(rest.end_s - rest.start_s for rest in rests) >= ENTITIES.waiting_s:
                    for rest in rests:
                        rest.phrase = WAITING
                has_come = True
                rests = []

    def drop_expressions(self) -> None:
        """Call it once they are written. Through their relations, they would keep every earlier entity in memory."""
        self.expressions = []
        self._latest = {}
        self._travel = None

    def _goes_on(self, known: Expression, observations: list[Observation]) -> bool:
        """An expression does not go on over a time in which the object was seen doing something else."""
        return (
            observations[0].time_s - known.end_s <= ENTITIES.bridged_s
            and observations[-1].end_s - known.start_s <= ENTITIES.max_expression_s
            and not any(known.end_s <= observation.time_s < observations[0].time_s for observation in self.recent)
        )


def _with_view(total: np.ndarray | None, view: np.ndarray | None, weight: float) -> np.ndarray | None:
    if view is None or not weight:
        return total
    return weight * view if total is None else total + weight * view
