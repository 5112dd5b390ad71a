"""A mover that outlasts a clip, and the expressions that its statements add up to."""

from dataclasses import dataclass, field

import numpy as np

from tcam.discovery.bank import Caption, Motion
from tcam.discovery.sightings import Relation, Sighting, Statement, View

RECENT_S = 8.0  # of views that are kept, so that a mover that stays for hours holds few masks
BRIDGED_S = 1.0  # an expression goes on over a gap of this length
MAX_EXPRESSION_S = 60.0  # bounds the list of tracks in a row


@dataclass(kw_only=True)
class Expression:
    expression_id: str
    said: Motion | Caption | Relation
    shot: int
    start_s: float
    end_s: float
    score: float = 0.0
    moving: bool = False
    sides_per_s: float = 0.0  # its speed, by its own size
    other: "Entity | None" = None  # of a relation
    relevance: dict[int, float] = field(default_factory=dict)  # by track id

    def extend(self, statement: Statement, views: list[View], relevance: dict[int, float]) -> None:
        share = (views[-1].end_s - self.end_s) / max(views[-1].end_s - self.start_s, 1e-9)
        speed = float(np.median([np.linalg.norm(view.in_scene_px_s) / view.region.side_px for view in views]))
        self.score += share * (statement.score - self.score)
        self.sides_per_s += share * (speed - self.sides_per_s)
        self.end_s, self.moving = views[-1].end_s, self.moving or statement.moving
        track_ids = np.unique(np.concatenate([view.track_ids for view in views])).tolist()
        self.relevance |= {track_id: relevance[track_id] for track_id in track_ids}


Placed = tuple[Expression, list[View]]  # the views that an expression has gained


class Entity:
    def __init__(self, entity_id: str, first: Sighting) -> None:
        self.entity_id = entity_id
        self.first_shot, self.first_view = first.shot, first.views[0]
        self.last = first
        self.palette = first.palette
        self.recent: list[View] = []  # all of one shot
        self.expressions: list[Expression] = []
        self.appearance: np.ndarray | None = None
        self.portrait = np.zeros(())
        self.seen_s = self.distance_px = self.area_s = 0.0
        self.moved_until_s = first.views[0].time_s
        self.displacement_px = np.zeros(2)
        self._relevance: dict[int, float] = {}  # of the tracks of the recent views
        self._latest: dict[Relation | str, Expression] = {}

    @property
    def end_s(self) -> float:
        return self.recent[-1].end_s

    def add(self, sighting: Sighting) -> list[Placed]:
        """Takes in the next sighting. What it shows of a time that is already known is dropped."""
        known_s = self.end_s if self.recent else -np.inf
        views = [view for view in sighting.views if view.time_s >= known_s]
        seconds = np.array([view.end_s - view.time_s for view in views])
        velocities = np.array([view.in_scene_px_s for view in views])
        area_s = float(seconds @ [view.region.area for view in views])
        self.seen_s += seconds.sum()
        self.area_s += area_s
        self.distance_px += seconds @ np.linalg.norm(velocities, axis=1)
        self.displacement_px += seconds @ velocities
        if sighting.appearance is not None:  # a near, long look counts for more
            self.appearance = area_s * sighting.appearance + (0 if self.appearance is None else self.appearance)
        if sighting.portrait is not None:
            self.portrait = self.portrait + area_s * sighting.portrait
        if self.recent:
            self.palette += sighting.palette

        kept = [view for view in self.recent if view.time_s > views[-1].time_s - RECENT_S]
        self.recent, self.last = [*(kept if sighting.shot == self.last.shot else []), *views], sighting
        relevance = self._relevance | sighting.relevance
        self._relevance = {each: relevance[each] for view in self.recent for each in view.track_ids.tolist()}
        placed = []
        for statement in sighting.statements:
            if statement.moving:
                self.moved_until_s = max(self.moved_until_s, statement.views[-1].end_s)
            placed += self.say(statement, known_s, relevance)
        return placed

    def say(
        self, statement: Statement, from_s: float = -np.inf, relevance: dict[int, float] | None = None
    ) -> list[Placed]:
        key = statement.said if isinstance(statement.said, Relation) else statement.said.text
        known = self._latest.get(key)
        from_s = max(from_s, known.end_s if known else from_s)
        if not (views := [view for view in statement.views if view.time_s >= from_s]):
            return []
        if not (known and self._goes_on(known, views)):
            known = self._latest[key] = Expression(
                expression_id=f"{self.entity_id}-{len(self.expressions)}",
                said=statement.said,
                shot=self.last.shot,
                start_s=views[0].time_s,
                end_s=views[0].time_s,
            )
            self.expressions.append(known)
        known.extend(statement, views, relevance or self._relevance)
        return [(known, views)]

    def drop_expressions(self) -> None:
        """Once they are written. Through their relations, they would keep every earlier mover in memory."""
        self.expressions, self._latest = [], {}

    def _goes_on(self, known: Expression, views: list[View]) -> bool:
        """Not over a cut, nor over a time in which the mover was seen doing something else."""
        return (
            known.shot == self.last.shot
            and views[0].time_s - known.end_s <= BRIDGED_S
            and views[-1].end_s - known.start_s <= MAX_EXPRESSION_S
            and not any(known.end_s <= view.time_s < views[0].time_s for view in self.recent)
        )
