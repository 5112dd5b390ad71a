"""An object that outlasts a clip, and the expressions that its events add up to."""

from dataclasses import dataclass, field

import numpy as np

from tcam.association.config import ASSOCIATION
from tcam.association.tracklets import Detection, Event, Relation, Tracklet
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
    sides_per_s: float = 0.0  # its speed, by its own size
    other: "Entity | None" = None  # of a relation
    relevance: dict[int, float] = field(default_factory=dict)  # by track id

    def extend(self, event: Event, detections: list[Detection], relevance: dict[int, float]) -> None:
        share = (detections[-1].end_s - self.end_s) / max(detections[-1].end_s - self.start_s, 1e-9)
        speed = float(np.median([np.linalg.norm(each.in_scene_px_s) / each.region.side_px for each in detections]))
        self.score += share * (event.score - self.score)
        self.sides_per_s += share * (speed - self.sides_per_s)
        self.end_s, self.moving = detections[-1].end_s, self.moving or event.moving
        track_ids = np.unique(np.concatenate([detection.track_ids for detection in detections])).tolist()
        self.relevance |= {track_id: relevance[track_id] for track_id in track_ids}


Extension = tuple[Expression, list[Detection]]  # the detections that an expression has gained


class Entity:
    def __init__(self, entity_id: str, first: Tracklet) -> None:
        self.entity_id = entity_id
        self.first_shot, self.first_detection = first.shot, first.detections[0]
        self.last = first
        self.histogram = first.histogram
        self.recent: list[Detection] = []  # all of one shot
        self.expressions: list[Expression] = []
        self.appearance: np.ndarray | None = None
        self.search_embedding = np.zeros(())
        self.seen_s = self.distance_px = self.area_s = 0.0
        self.moved_until_s = first.detections[0].time_s
        self.displacement_px = np.zeros(2)
        self._relevance: dict[int, float] = {}  # of the tracks of the recent detections
        self._latest: dict[Relation | str, Expression] = {}

    @property
    def end_s(self) -> float:
        return self.recent[-1].end_s

    def add(self, tracklet: Tracklet) -> list[Extension]:
        """Takes in the next tracklet. What it shows of a time that is already known is dropped."""
        known_s = self.end_s if self.recent else -np.inf
        detections = [detection for detection in tracklet.detections if detection.time_s >= known_s]
        seconds = np.array([detection.end_s - detection.time_s for detection in detections])
        velocities = np.array([detection.in_scene_px_s for detection in detections])
        area_s = float(seconds @ [detection.region.area for detection in detections])
        self.seen_s += seconds.sum()
        self.area_s += area_s
        self.distance_px += seconds @ np.linalg.norm(velocities, axis=1)
        self.displacement_px += seconds @ velocities
        if tracklet.appearance is not None:  # a near, long view counts for more
            self.appearance = area_s * tracklet.appearance + (0 if self.appearance is None else self.appearance)
        if tracklet.search_embedding is not None:
            self.search_embedding = self.search_embedding + area_s * tracklet.search_embedding
        if self.recent:
            self.histogram += tracklet.histogram

        kept = [each for each in self.recent if each.time_s > detections[-1].time_s - ASSOCIATION.recent_s]
        self.recent, self.last = [*(kept if tracklet.shot == self.last.shot else []), *detections], tracklet
        relevance = self._relevance | tracklet.relevance
        self._relevance = {each: relevance[each] for detection in self.recent for each in detection.track_ids.tolist()}
        extensions = []
        for event in tracklet.events:
            if event.moving:
                self.moved_until_s = max(self.moved_until_s, event.detections[-1].end_s)
            extensions += self.add_event(event, known_s, relevance)
        return extensions

    def add_event(
        self, event: Event, from_s: float = -np.inf, relevance: dict[int, float] | None = None
    ) -> list[Extension]:
        key = event.phrase if isinstance(event.phrase, Relation) else event.phrase.text
        known = self._latest.get(key)
        from_s = max(from_s, known.end_s if known else from_s)
        if not (detections := [detection for detection in event.detections if detection.time_s >= from_s]):
            return []
        if not (known and self._goes_on(known, detections)):
            known = self._latest[key] = Expression(
                expression_id=f"{self.entity_id}-{len(self.expressions)}",
                phrase=event.phrase,
                shot=self.last.shot,
                start_s=detections[0].time_s,
                end_s=detections[0].time_s,
            )
            self.expressions.append(known)
        known.extend(event, detections, relevance or self._relevance)
        return [(known, detections)]

    def drop_expressions(self) -> None:
        """Once they are written. Through their relations, they would keep every earlier entity in memory."""
        self.expressions, self._latest = [], {}

    def _goes_on(self, known: Expression, detections: list[Detection]) -> bool:
        """Not over a cut, nor over a time in which the object was seen doing something else."""
        return (
            known.shot == self.last.shot
            and detections[0].time_s - known.end_s <= ASSOCIATION.bridged_s
            and detections[-1].end_s - known.start_s <= ASSOCIATION.max_expression_s
            and not any(known.end_s <= detection.time_s < detections[0].time_s for detection in self.recent)
        )
