"""Links the sightings of a video into entities."""

import numpy as np

from tcam.discovery.entities import Entity, Placed
from tcam.discovery.identity import LOOK_BACK_S, continuity, recognise
from tcam.discovery.sightings import Sighting

CONTINUES_ABOVE = 0.25


class Linker:
    """Takes the clips of one video in order, and holds only the movers that could still come back."""

    def __init__(self, video_id: str) -> None:
        self._video_id = video_id
        self.open: list[Entity] = []
        self._count = 0

    def link(self, sightings: list[Sighting]) -> list[tuple[Sighting, Entity, list[Placed]]]:
        """In the order of time, since one mover can be sighted twice in a clip."""
        linked, waiting = [], sorted(sightings, key=lambda sighting: sighting.views[0].time_s)
        while waiting:
            sighting = waiting.pop(0)
            rivals = [each for each in waiting if each.views[0].time_s < sighting.views[-1].time_s]
            entity = self._continued(sighting, rivals) or recognise(sighting, self.open, rivals)
            if entity is None:
                self.open.append(entity := Entity(f"{self._video_id}-{self._count}", sighting))
                self._count += 1
            linked.append((sighting, entity, entity.add(sighting)))
        return linked

    def _continued(self, sighting: Sighting, rivals: list[Sighting]) -> Entity | None:
        """The mover that it fits best, of those that no rival fits better. A fragment yields to the whole."""
        fits = np.array([continuity(entity, sighting) for entity in self.open])
        claims = fits * [entity.last.trust for entity in self.open]
        for number in np.argsort(-claims, kind="stable")[: np.count_nonzero(fits)]:
            entity, fit = self.open[number], fits[number]
            if fit > CONTINUES_ABOVE and all(
                continuity(entity, rival) * rival.trust <= fit * sighting.trust for rival in rivals
            ):
                return entity
        return None

    def close(self, now_s: float) -> list[Entity]:
        """Gives up the entities that nothing from `now_s` on can continue."""
        ended = [entity for entity in self.open if now_s - entity.end_s > LOOK_BACK_S]
        self.open = [entity for entity in self.open if entity not in ended]
        return ended
