"""An object that outlasts a clip, and the expressions that its events add up to."""

from collections import Counter, deque
from dataclasses import dataclass, field

import numpy as np

from tcam.association.config import ASSOCIATION
from tcam.association.tracklets import Event, Observation, Relation, Tracklet
from tcam.text.bank import Caption, Motion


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

    def extend(self, event: Event, observations: list[Observation], relevance: dict[int, float]) -> None:
        share = (observations[-1].end_s - self.end_s) / max(observations[-1].end_s - self.start_s, 1e-9)
        self.score += share * (event.score - self.score)
        self.end_s, self.moving = observations[-1].end_s, self.moving or event.moving
        track_ids = np.unique(np.concatenate([observation.track_ids for observation in observations])).tolist()
        self.relevance |= {track_id: relevance[track_id] for track_id in track_ids}


Extension = tuple[Expression, list[Observation]]  # the observations that an expression has gained


class Entity:
    """A detected object is followed from its first detection, but it gets an id and rows only once it moves."""

    def __init__(self, first: Tracklet) -> None:
        self.entity_id = ""
        self.labels: Counter[str] = Counter()
        self.unwritten: deque[Observation] = deque()  # for `boxes`
        self.first_shot, self.first_observation = first.shot, first.observations[0]
        self.last = first
        self.histogram = first.histogram
        self.recent: list[Observation] = []  # all of one shot
        self.expressions: list[Expression] = []
        self.appearance: np.ndarray | None = None
        self.crop: np.ndarray | None = None
        self.search_embedding = np.zeros(())
        self.seen_s = self.distance_px = self.area_s = 0.0
        self.moved_until_s = first.observations[0].time_s
        self.displacement_px = np.zeros(2)
        self._relevance: dict[int, float] = {}  # of the tracks of the recent observations
        self._latest: dict[Relation | tuple[str, str | None], Expression] = {}

    @property
    def end_s(self) -> float:
        return self.recent[-1].end_s

    @property
    def label(self) -> str | None:
        """What the detector has mostly called it."""
        return max(self.labels, key=self.labels.__getitem__, default=None)

    def add(self, tracklet: Tracklet) -> list[Extension]:
        """Takes in the next tracklet. What it shows of a time that is already known is dropped."""
        known_s = self.end_s if self.recent else -np.inf
        observations = [observation for observation in tracklet.observations if observation.time_s >= known_s]
        seconds = np.array([each.end_s - each.time_s for each in observations])
        velocities = np.array([each.in_scene_px_s for each in observations])
        area_s = float(seconds @ [each.region.area if each.region else 0.0 for each in observations])
        if self.entity_id:
            self.seen_s += seconds.sum()
            self.area_s += area_s
            self.distance_px += seconds @ np.linalg.norm(velocities, axis=1)
            self.displacement_px += seconds @ velocities
        self.labels.update(tracklet.labels)
        self.unwritten.extend(observations)
        while not self.entity_id and self.unwritten[0].time_s < observations[-1].time_s - ASSOCIATION.look_back_s:
            self.unwritten.popleft()
        if tracklet.appearance is not None and area_s:  # a near, long view counts for more
            self.appearance = area_s * tracklet.appearance + (0 if self.appearance is None else self.appearance)
        if tracklet.crop is not None and area_s:
            self.crop = area_s * tracklet.crop + (0 if self.crop is None else self.crop)
        if tracklet.search_embedding is not None:  # a view without masks counts only where there is no other
            self.search_embedding = self.search_embedding + max(area_s, 1e-9) * tracklet.search_embedding
        if self.recent:
            self.histogram += tracklet.histogram

        kept = [each for each in self.recent if each.time_s > observations[-1].time_s - ASSOCIATION.recent_s]
        self.recent, self.last = [*(kept if tracklet.shot == self.last.shot else []), *observations], tracklet
        relevance = self._relevance | tracklet.relevance
        self._relevance = {
            each: relevance[each] for observation in self.recent for each in observation.track_ids.tolist()
        }
        extensions = []
        for event in tracklet.events if self.entity_id else ():
            if event.moving:
                self.moved_until_s = max(self.moved_until_s, event.observations[-1].end_s)
            extensions += self.add_event(event, known_s, relevance)
        return extensions

    def add_event(
        self, event: Event, from_s: float = -np.inf, relevance: dict[int, float] | None = None
    ) -> list[Extension]:
        key = event.phrase if isinstance(event.phrase, Relation) else (event.phrase.text, event.action)
        known = self._latest.get(key)
        from_s = max(from_s, known.end_s if known else from_s)
        if not (observations := [observation for observation in event.observations if observation.time_s >= from_s]):
            return []
        if not (known and self._goes_on(known, observations)):
            known = self._latest[key] = Expression(
                expression_id=f"{self.entity_id}-{len(self.expressions)}",
                phrase=event.phrase,
                action=event.action,
                shot=self.last.shot,
                start_s=observations[0].time_s,
                end_s=observations[0].time_s,
            )
            self.expressions.append(known)
        known.extend(event, observations, relevance or self._relevance)
        return [(known, observations)]

    def drop_expressions(self) -> None:
        """Once they are written. Through their relations, they would keep every earlier entity in memory."""
        self.expressions, self._latest = [], {}

    def _goes_on(self, known: Expression, observations: list[Observation]) -> bool:
        """Not over a cut, nor over a time in which the object was seen doing something else."""
        return (
            known.shot == self.last.shot
            and observations[0].time_s - known.end_s <= ASSOCIATION.bridged_s
            and observations[-1].end_s - known.start_s <= ASSOCIATION.max_expression_s
            and not any(known.end_s <= observation.time_s < observations[0].time_s for observation in self.recent)
        )
