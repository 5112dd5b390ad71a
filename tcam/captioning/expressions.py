"""An expression is one thing that an entity does, from its true start to its true end, over any number of clips."""

from dataclasses import dataclass, field

import numpy as np

from tcam.captioning.config import CAPTIONS, ENTITIES
from tcam.captioning.sightings import Event, Observation, Relation
from tcam.text.bank import AT_REST, Caption, Motion


@dataclass(kw_only=True, eq=False)
class Expression:
    expression_id: str
    phrase: Motion | Caption | Relation
    shot: int
    start_s: float
    end_s: float
    score: float = 0.0
    moving: bool = False
    action: str | None = None
    relevance: dict[int, float] = field(default_factory=dict)  # by track id
    is_travel: bool = False
    wording_rank: tuple[bool, bool, float] = (False, False, 0.0)  # of the event whose words it has
    travel_sides: np.ndarray = field(default_factory=lambda: np.zeros(2))  # to the right and down

    @property
    def tells_only_velocity(self) -> bool:
        return self.is_travel or self.phrase == AT_REST

    def is_continued_by(self, event: Event) -> bool:
        """Each clip is worded alone, so one way may be "walking left" in one and "moving slowly to the left" next."""
        if not (self.is_travel and event.is_travel):
            return False
        assert isinstance(self.phrase, Motion) and isinstance(event.phrase, Motion)
        ours = self.travel_sides / max(self.end_s - self.start_s, 1e-9)
        theirs = _velocities_sides_s(event.observations).mean(axis=0)
        slower, faster = sorted(np.linalg.norm([ours, theirs], axis=1))
        keeps_heading = ours @ theirs > ENTITIES.same_way_cosine * slower * faster
        keeps_speed = faster < ENTITIES.same_speed_ratio * slower
        directions = {self.phrase.direction, event.phrase.direction} - {None}
        gaits = {self.action, event.action} - {None}
        return (len(directions) < 2 or keeps_heading) and (len(gaits) < 2 or keeps_speed)

    def extend(self, event: Event, observations: list[Observation]) -> None:
        end_s = observations[-1].end_s
        if isinstance(event.phrase, Motion):  # a car's far end of the road makes its near end no less sure
            self.score = max(self.score, event.score)
        else:
            self.score += (end_s - self.end_s) / max(end_s - self.start_s, 1e-9) * (event.score - self.score)
        if self.is_travel and isinstance(event.phrase, Motion):
            # Words with a direction and a gait go before those without, and then those of the longest event.
            rank = event.phrase.direction is not None, event.action is not None, end_s - self.end_s
            if rank > self.wording_rank:
                self.wording_rank = rank
                self.phrase = event.phrase
                self.action = event.action
        self.travel_sides = self.travel_sides + _velocities_sides_s(observations).mean(axis=0) * (end_s - self.end_s)
        self.end_s = end_s
        self.moving = self.moving or event.moving


@dataclass(eq=False)
class Extension:
    """The observations that an expression has gained from one clip."""

    expression: Expression
    observations: list[Observation]


def move_boundary(before: Extension, after: Extension) -> None:
    """Takes two expressions that meet where a clip ends, and lets them meet where the velocity changes."""
    observations = before.observations + after.observations
    velocities = _velocities_sides_s(observations)
    edge = len(before.observations)
    misfits_before = ((velocities - velocities[:edge].mean(axis=0)) ** 2).sum(axis=1)
    misfits_after = ((velocities - velocities[edge:].mean(axis=0)) ** 2).sum(axis=1)
    costs = np.concatenate([[0], (misfits_before - misfits_after).cumsum()])
    earliest = min(edge, CAPTIONS.min_rest_frames)
    latest = max(edge, len(observations) - CAPTIONS.min_rest_frames)
    split = min(range(earliest, latest + 1), key=lambda count: (costs[count], abs(count - edge)))
    before.observations = observations[:split]
    after.observations = observations[split:]
    before.expression.end_s = observations[split - 1].end_s
    after.expression.start_s = observations[split].time_s


def _velocities_sides_s(observations: list[Observation]) -> np.ndarray:
    return np.array([observation.in_scene_px_s / max(1.0, observation.side_px) for observation in observations])
