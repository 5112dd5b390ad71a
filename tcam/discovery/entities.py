"""Links sightings into entities that outlast a clip, and their statements into expressions."""

from dataclasses import dataclass, field

import numpy as np

from tcam.discovery.bank import Caption, Motion
from tcam.discovery.sightings import Sighting, Statement, View

LOOK_BACK_S = 1.0
MIN_OVERLAP = 0.25
MAX_EXPRESSION_S = 60.0  # bounds the list of tracks in a row
STEADYING_VIEWS = 4  # masks flicker, so boxes and velocities come from this many


@dataclass(kw_only=True)
class Expression:
    expression_id: str
    said: Motion | Caption
    start_s: float
    end_s: float
    score: float = 0.0
    moving: bool = False
    track_ids: list[np.ndarray] = field(default_factory=list)
    relevance: list[np.ndarray] = field(default_factory=list)

    def extend(self, statement: Statement) -> None:
        share = (statement.end_s - self.end_s) / (statement.end_s - self.start_s)
        self.score += share * (statement.score - self.score)
        self.end_s = statement.end_s
        self.track_ids.append(statement.track_ids)
        self.relevance.append(statement.relevance)


class Entity:
    """Running sums, so that a mover that stays for hours keeps no masks."""

    def __init__(self, entity_id: str, first: Sighting) -> None:
        self.entity_id = entity_id
        self.shot = first.shot
        self.first_view = first.views[0]
        self.last_views: list[View] = []
        self.expressions: list[Expression] = []
        self.appearance: np.ndarray | None = None
        self.seen_s = self.distance_px = self.area_s = 0.0
        self.displacement_px = np.zeros(2)
        self._latest: dict[str, Expression] = {}

    def add(self, sighting: Sighting) -> list[tuple[Expression, Statement]]:
        """Takes in the next sighting, and says which expression each of its statements went to."""
        seconds, area = sighting.duration_s, float(np.mean([view.region.area for view in sighting.views]))
        self.seen_s += seconds
        self.area_s += seconds * area
        self.distance_px += seconds * sighting.speed_px_s
        self.displacement_px += seconds * sighting.scene_velocity_px_s
        if sighting.appearance is not None:  # a near, long look counts for more
            self.appearance = seconds * area * sighting.appearance + (0 if self.appearance is None else self.appearance)
        self.last_views = sighting.views[-STEADYING_VIEWS:]
        return [(self._expression_for(statement, sighting.moving), statement) for statement in sighting.statements]

    def _expression_for(self, statement: Statement, moving: bool) -> Expression:
        start_s, known = statement.views[0].time_s, self._latest.get(statement.said.text)
        if not (
            known and 0 <= start_s - known.end_s <= LOOK_BACK_S and statement.end_s - known.start_s <= MAX_EXPRESSION_S
        ):
            expression_id = f"{self.entity_id}-{len(self.expressions)}"
            known = Expression(expression_id=expression_id, said=statement.said, start_s=start_s, end_s=start_s)
            self.expressions.append(known)
            self._latest[statement.said.text] = known
        known.extend(statement)
        known.moving |= moving
        return known

    def overlap_with(self, sighting: Sighting) -> float:
        """How well the sighting starts where this mover was heading."""
        first_views = sighting.views[:STEADYING_VIEWS]
        if sighting.shot != self.shot or not 0 < first_views[0].time_s - self.last_views[-1].time_s <= LOOK_BACK_S:
            return 0.0
        meeting_s = (first_views[0].time_s + self.last_views[-1].time_s) / 2
        ours, theirs = _box_at(self.last_views, meeting_s), _box_at(first_views, meeting_s)
        shared = np.clip(np.minimum(ours[1], theirs[1]) - np.maximum(ours[0], theirs[0]), 0, None).prod()
        # Between the share of the smaller box and that of the larger, since a clip may see only part of a mover.
        return float(shared / np.sqrt(np.diff(ours, axis=0).prod() * np.diff(theirs, axis=0).prod()))


def _box_at(views: list[View], time_s: float) -> np.ndarray:
    """(2, 2) corners: the views' mean box, carried on at their velocity in the picture."""
    times_s = np.array([view.time_s for view in views])
    boxes = np.reshape([view.region.box_px for view in views], (-1, 2, 2))
    offsets_s = times_s - times_s.mean()
    velocity = offsets_s @ boxes.mean(axis=1) / max(offsets_s @ offsets_s, 1e-9)
    return boxes.mean(axis=0) + velocity * (time_s - times_s.mean())


class Linker:
    """Takes the clips of one video in order, and holds only the movers that could still continue."""

    def __init__(self, video_id: str) -> None:
        self._video_id = video_id
        self._open: list[Entity] = []
        self._count = 0

    def link(self, sightings: list[Sighting]) -> list[tuple[Expression, Statement]]:
        placed, waiting = [], sorted(sightings, key=lambda sighting: sighting.views[0].time_s)
        while waiting:
            overlaps = np.array([[entity.overlap_with(each) for entity in self._open] for each in waiting])
            if overlaps.size and overlaps.max() >= MIN_OVERLAP:
                row, column = np.unravel_index(overlaps.argmax(), overlaps.shape)
                entity, sighting = self._open[column], waiting.pop(row)
            else:
                sighting = waiting.pop(0)
                entity = Entity(f"{self._video_id}-{self._count}", sighting)
                self._open.append(entity)
                self._count += 1
            placed += entity.add(sighting)
        return placed

    def close(self, now_s: float) -> list[Entity]:
        """Gives up the entities that nothing from `now_s` on can continue."""
        ended = [entity for entity in self._open if now_s - entity.last_views[-1].time_s > LOOK_BACK_S]
        self._open = [entity for entity in self._open if entity not in ended]
        return ended
