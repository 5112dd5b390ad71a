"""Associates the tracklets of a video with entities."""

import numpy as np

from tcam.association.affinity import continuity, reidentify
from tcam.association.config import ASSOCIATION
from tcam.association.entities import Entity, Extension
from tcam.association.tracklets import Tracklet


class Associator:
    """Takes the clips of one video in order, and holds only the entities that could still come back."""

    def __init__(self, video_id: str) -> None:
        self._video_id = video_id
        self.open: list[Entity] = []
        self._count = 0

    def associate(self, tracklets: list[Tracklet]) -> list[tuple[Tracklet, Entity, list[Extension]]]:
        """In the order of time, since one object can be found twice in a clip."""
        associated, waiting = [], sorted(tracklets, key=lambda tracklet: tracklet.detections[0].time_s)
        while waiting:
            tracklet = waiting.pop(0)
            competitors = [each for each in waiting if each.detections[0].time_s < tracklet.detections[-1].time_s]
            entity = self._continued(tracklet, competitors) or reidentify(tracklet, self.open, competitors)
            if entity is None:
                self.open.append(entity := Entity(f"{self._video_id}-{self._count}", tracklet))
                self._count += 1
            associated.append((tracklet, entity, entity.add(tracklet)))
        return associated

    def _continued(self, tracklet: Tracklet, competitors: list[Tracklet]) -> Entity | None:
        """The entity that it fits best, of those that no competitor fits better. A fragment yields to the whole."""
        fits = np.array([continuity(entity, tracklet) for entity in self.open])
        claims = fits * [entity.last.confidence for entity in self.open]
        for number in np.argsort(-claims, kind="stable")[: np.count_nonzero(fits)]:
            entity, fit = self.open[number], fits[number]
            other_claims = (continuity(entity, other) * other.confidence for other in competitors)
            if fit > ASSOCIATION.min_continuity and max(other_claims, default=0) <= fit * tracklet.confidence:
                return entity
        return None

    def close(self, now_s: float) -> list[Entity]:
        """Gives up the entities that nothing from `now_s` on can continue."""
        ended = [entity for entity in self.open if now_s - entity.end_s > ASSOCIATION.look_back_s]
        self.open = [entity for entity in self.open if entity not in ended]
        return ended
