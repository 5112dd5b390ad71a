"""Associates the tracklets of a video with entities, by optimal assignment."""

from collections.abc import Iterator
from functools import cache

import numpy as np
from scipy.optimize import linear_sum_assignment

from tcam.association.affinity import continuity, detected_continuity, end_of, reidentify, start_of
from tcam.association.config import ASSOCIATION
from tcam.association.entities import Entity, Extension
from tcam.association.tracklets import Tracklet
from tcam.instances.detected.trajectories import log_odds


class Associator:
    """Takes the clips of one video in order, and holds only the objects that could still come back."""

    def __init__(self, video_id: str) -> None:
        self._video_id = video_id
        self.open: list[Entity] = []
        self._count = 0

    def assign(self, tracklets: list[Tracklet]) -> Iterator[tuple[Tracklet, Entity]]:
        """In the order of time, since one object can be found twice in a clip. `add` each before taking the next."""
        start, end = cache(start_of), cache(lambda entity, last: end_of(entity))

        @cache
        def affinity(entity: Entity, last: Tracklet, tracklet: Tracklet) -> float:
            if entity.labels or tracklet.labels:
                return detected_continuity(entity, end(entity, last), tracklet, start(tracklet))
            fit = continuity(entity, tracklet)  # times the confidences, so that a fragment yields to the whole
            return fit * last.confidence * tracklet.confidence if fit > ASSOCIATION.min_continuity else 0.0

        waiting = sorted(tracklets, key=lambda tracklet: tracklet.start_s)
        while waiting:
            due = [each for each in waiting if each.start_s == waiting[0].start_s]
            until_s = min(each.observations[-1].time_s for each in due)
            competing = [*due, *(each for each in waiting[len(due) :] if each.start_s < until_s)]
            fits = np.array([[affinity(entity, entity.last, each) for entity in self.open] for each in competing])
            pairs = zip(*linear_sum_assignment(log_odds(fits), maximize=True), strict=True)
            owners = {competing[row]: self.open[column] for row, column in pairs if fits[row, column]}
            for tracklet in due:
                waiting.remove(tracklet)
                yield tracklet, owners.get(tracklet) or self._known_or_new(tracklet, waiting, list(owners.values()))

    def _known_or_new(self, tracklet: Tracklet, waiting: list[Tracklet], taken: list[Entity]) -> Entity:
        competitors = [each for each in waiting if each.start_s < tracklet.observations[-1].time_s]
        if (entity := reidentify(tracklet, self.open, competitors)) is None or entity in taken:
            self.open.append(entity := Entity(tracklet))
        return entity

    def add(self, entity: Entity, tracklet: Tracklet) -> list[Extension]:
        known_s = entity.end_s if entity.recent else -np.inf
        if not entity.entity_id and any(each.observations[-1].time_s >= known_s for each in tracklet.events):
            entity.entity_id, self._count = f"{self._video_id}-{self._count}", self._count + 1
        return entity.add(tracklet)

    @property
    def entities(self) -> list[Entity]:
        """The open ones that have moved."""
        return [entity for entity in self.open if entity.entity_id]

    def close(self, now_s: float) -> list[Entity]:
        """Gives up the objects that nothing from `now_s` on can continue. Those that never moved have no id."""
        ended = [entity for entity in self.open if now_s - entity.end_s > ASSOCIATION.look_back_s]
        self.open = [entity for entity in self.open if now_s - entity.end_s <= ASSOCIATION.look_back_s]
        return ended
