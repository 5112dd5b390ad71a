"""How likely it is that one run of boxes continues another."""

from dataclasses import dataclass

import numpy as np

from tcam import boxes
from tcam.instances.detected.config import TRAJECTORY
from tcam.tracking.masks.colours import ColourHistogram


@dataclass(frozen=True)
class State:
    """Of an object at one end of its boxes."""

    time_s: float
    centre_px: np.ndarray
    size_px: np.ndarray
    velocity_px_s: np.ndarray  # in the picture
    growth_per_s: float  # of the logarithm of its size
    span_s: float  # over which that was measured, which may be 0
    histograms: tuple[ColourHistogram, ...]
    label: str | None

    @classmethod
    def at(cls, times_s: np.ndarray, boxes_px: np.ndarray, label: str | None, *histograms: ColourHistogram) -> "State":
        """At the first of these, which may run backward in time."""
        near = np.abs(times_s - times_s[0]) <= TRAJECTORY.smoothing_s
        near[:2] = True
        since_s, centres, sizes = times_s[near] - times_s[0], boxes.centres(boxes_px[near]), boxes.sizes(boxes_px[near])
        values = np.column_stack([centres, np.log(sizes)])
        rates, now = np.polyfit(since_s, values, 1) if len(since_s) > 1 else (np.zeros(4), values[0])
        growth = float(np.median([0, *rates[2:]]))  # a stride or an occlusion changes one side alone
        size_px = np.median(sizes * np.exp(-growth * since_s)[:, None], axis=0)
        centre_px, span_s = (now[:2] + centres[0]) / 2, float(np.ptp(since_s))
        return cls(float(times_s[0]), centre_px, size_px, rates[:2], growth, span_s, histograms, label)

    @property
    def is_at_rest(self) -> bool:
        return bool(np.linalg.norm(self.velocity_px_s) < TRAJECTORY.rest_sides_s * self.size_px.prod() ** 0.5)

    def is_whole(self, picture: tuple[int, int]) -> np.ndarray:
        """Across and down: whether the picture's edge leaves it its size."""
        margin_px = np.minimum(self.centre_px, picture - self.centre_px) - self.size_px / 2
        return margin_px > TRAJECTORY.edge_share * np.array(picture)

    def is_in_view(self, after_s: float, picture: tuple[int, int]) -> bool:
        """Whether it would be, going on as it does."""
        return bool(boxes.contains(np.array([0, 0, *picture]), self.centre_px + after_s * self.velocity_px_s))


def within_reach(ends: list[State], starts: list[State]) -> np.ndarray:
    """(ends, starts): a quick and generous test, which spares a crowd most calls of `trajectory_affinity`."""
    ours, theirs = (
        np.reshape(
            [[*each.centre_px, each.time_s, each.size_px.max(), np.hypot(*each.velocity_px_s)] for each in side],
            (-1, 5),
        )
        for side in (ends, starts)
    )
    right, down, gap_s = np.moveaxis(np.abs(theirs - ours[:, None])[..., :3], -1, 0)
    size_px, speed = np.moveaxis(np.maximum(theirs, ours[:, None])[..., 3:], -1, 0)
    return np.hypot(right, down) < 2 * (
        size_px + gap_s * (speed + TRAJECTORY.unknown_sides_s * size_px * (gap_s <= 1) + 0.5 * size_px)
    )


def trajectory_affinity(end: State, start: State, picture: tuple[int, int]) -> float:
    """From 0 to 1: a likelihood of the later one's place, size, velocity, colours and label."""
    gap_s, side_px = start.time_s - end.time_s, float((end.size_px * start.size_px).prod() ** 0.25)
    if gap_s > TRAJECTORY.hidden_s and not end.is_at_rest:
        return 0.0
    moving_s = gap_s if gap_s <= TRAJECTORY.hidden_s else 0.0  # one that has waited is where it was
    if not (end.is_in_view(moving_s / 2, picture) and start.is_in_view(-moving_s / 2, picture)):
        return 0.0  # one has left, or the other has come in
    weights = np.array([end.span_s, start.span_s]) + 1e-6
    travel = np.average([end.velocity_px_s, start.velocity_px_s], axis=0, weights=weights) * moving_s
    size_px = np.sqrt(np.maximum(end.size_px, start.size_px) * side_px)
    spread = (TRAJECTORY.place_sides + TRAJECTORY.place_sides_s * abs(moving_s)) * size_px
    spread = spread + TRAJECTORY.travel_share * np.linalg.norm(travel)
    if not (end.span_s or start.span_s):
        spread = spread + TRAJECTORY.unknown_sides_s * side_px * moving_s
    misfit = (((start.centre_px - end.centre_px - travel) / spread) ** 2).sum()
    if misfit > TRAJECTORY.max_misfit:
        return 0.0
    weight = np.where(end.is_whole(picture) & start.is_whole(picture), 1, TRAJECTORY.cut_weight)
    growth = np.average([end.growth_per_s, start.growth_per_s], weights=weights) * moving_s
    misfit += ((weight * (np.log(start.size_px / end.size_px) - growth)) ** 2).mean() / (
        TRAJECTORY.log_size**2 + growth**2
    )
    pace = np.linalg.norm(end.velocity_px_s) + np.linalg.norm(start.velocity_px_s) + side_px
    known = min(1.0, min(end.span_s, start.span_s) / TRAJECTORY.smoothing_s)
    misfit += known * (np.linalg.norm(start.velocity_px_s - end.velocity_px_s) / TRAJECTORY.velocity_share / pace) ** 2
    density = (TRAJECTORY.place_sides * size_px / spread).prod() ** 0.5  # a long gap fits many, and so says little
    density *= (TRAJECTORY.hidden_s / max(gap_s, TRAJECTORY.hidden_s)) ** 2
    colours = max(ours.similarity(theirs) for ours in end.histograms for theirs in start.histograms)
    fit = (
        np.exp(-misfit / 2)
        * density
        * colour_affinity(colours, side_px, picture)
        * label_affinity(end.label, start.label)
    )
    return float(fit) if fit > TRAJECTORY.min_affinity else 0.0


def log_odds(affinities: np.ndarray) -> np.ndarray:
    """Against a new object. An assignment that adds these up prefers two fair links to one good one."""
    return np.log1p(affinities / TRAJECTORY.min_affinity)


def colour_affinity(similarity: float, side_px: float, picture: tuple[int, int]) -> float:
    trust = min(1.0, side_px / (TRAJECTORY.colour_area_share * picture[0] * picture[1]) ** 0.5)
    return similarity ** (TRAJECTORY.colour_power * trust)


def label_affinity(first: str | None, second: str | None) -> float:
    if first == second:
        return 1.0
    is_sure = first and second and "person" in (first, second)
    return TRAJECTORY.person_label_factor if is_sure else TRAJECTORY.other_label_factor
