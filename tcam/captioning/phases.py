"""Splits an instance's time in a clip where its motion changes: it stops, starts or takes another way."""

from dataclasses import dataclass
from itertools import groupby, pairwise

import numpy as np

from tcam.captioning.config import PHASES
from tcam.models.motion.inputs import Kinematics


@dataclass(frozen=True)
class Phase:
    steps: range  # from one tracked frame to the next
    moving: bool


def phases_of(kinematics: Kinematics, activity: np.ndarray) -> list[Phase]:
    """`activity` has the model's logit that the object moves, for each equal part of the clip."""
    times_s = kinematics.field.times_s
    followed = kinematics.seen.sum(axis=0) >= 2
    progress = ((times_s[1:] + times_s[:-1]) / 2 - times_s[0]) / np.ptp(times_s)
    active = activity[(progress * len(activity)).astype(int)] > 0
    known = np.flatnonzero(followed)
    if np.diff(times_s) @ (active & followed) < min(PHASES.min_moving_s, np.ptp(times_s) / 2):
        return []
    steps = np.arange(known[0], known[-1] + 1)
    seen = kinematics.seen[:, known]
    velocities = kinematics.in_scene[:, known]
    places = kinematics.place[:, known]
    counts = seen.sum(axis=0)[:, None]
    spread = np.sqrt((((places - places.sum(axis=0) / counts) * seen[..., None]) ** 2).sum(axis=0) / counts)
    ordered = np.sort(np.where(seen, np.hypot(velocities[..., 0], velocities[..., 1]), np.inf), axis=0)
    quick = ordered[np.rint(0.7 * (counts[:, 0] - 1)).astype(int), np.arange(len(known))]
    columns = *(velocities.sum(axis=0) / counts).T, quick, (12 * spread.prod(axis=1)) ** 0.5
    right, down, speeds, sides = (np.interp(steps, known, column) for column in columns)
    seconds = np.diff(times_s)[steps]
    side = max(float(np.median(sides)), PHASES.min_side_units)
    phases = split_into_phases(np.column_stack([right, down]), speeds, active[steps], seconds, side)
    if not any(phase.moving for phase in phases):
        return []
    return [Phase(range(known[0] + phase.steps.start, known[0] + phase.steps.stop), phase.moving) for phase in phases]


def split_into_phases(
    velocities: np.ndarray, speeds: np.ndarray, active: np.ndarray, seconds: np.ndarray, side: float
) -> list[Phase]:
    """Returns phases from each step's overall velocity, quicker parts' speed, verdict of the model, and duration."""
    slow = speeds < np.where(active, PHASES.creeping_units_s, PHASES.slow_units_s)
    resting = slow & (speeds < PHASES.rest_speed_share * np.quantile(speeds, 0.9))
    for state in (True, False):
        for steps in runs_of(resting):
            at_edge = steps.start == 0 or steps.stop == len(resting)
            brief = seconds[steps].sum() < PHASES.min_rest_s * (PHASES.edge_share if at_edge else 1)
            if resting[steps.start] == state and brief and len(steps) < len(resting):
                resting[steps] = not state
    path = np.concatenate([np.zeros((1, 2)), (velocities * seconds[:, None]).cumsum(axis=0)]) / side
    times_s = np.concatenate([[0], seconds.cumsum()])
    phases = []
    for steps in runs_of(resting):
        if resting[steps.start]:
            phases.append(Phase(steps, moving=False))
        else:
            phases += [Phase(leg, moving=True) for leg in _legs(path, times_s, steps)]
    return phases


def runs_of(values: np.ndarray) -> list[range]:
    """Returns the stretches over which the values stay the same."""
    runs = []
    start = 0
    for _, members in groupby(values.tolist()):
        stop = start + len(list(members))
        runs.append(range(start, stop))
        start = stop
    return runs


def _legs(path: np.ndarray, times_s: np.ndarray, steps: range) -> list[range]:
    """Returns up to three straight legs. A path that needs more, such as a circle or a bounce, is one motion."""
    corners = [steps.start, steps.stop]
    while bent := [(a, b) for a, b in pairwise(corners) if _straightness(path[a : b + 1]) < PHASES.straight_ratio]:
        if len(corners) == 4:
            return [steps]
        first, last = bent[0]
        detours = sum(np.linalg.norm(path[first + 1 : last] - path[end], axis=1) for end in (first, last))
        corners = sorted([*corners, first + 1 + int(np.argmax(detours))])
    shifts = np.diff(path[corners], axis=0)
    lengths = np.linalg.norm(shifts, axis=1)
    needed_s = np.full(len(shifts), PHASES.min_leg_s)
    needed_s[[0, -1]] *= PHASES.edge_share if len(shifts) == 2 else 1
    sharp = (shifts[1:] * shifts[:-1]).sum(axis=1) < PHASES.max_turn_cosine * lengths[1:] * lengths[:-1]
    if sharp.all() and (lengths > PHASES.min_leg_sides).all() and (np.diff(times_s[corners]) >= needed_s).all():
        return [range(*leg) for leg in pairwise(corners)]
    return [steps]


def _straightness(path: np.ndarray) -> float:
    travelled = np.linalg.norm(np.diff(path, axis=0), axis=1).sum()
    return float(np.linalg.norm(path[-1] - path[0]) / travelled) if travelled else 1.0
