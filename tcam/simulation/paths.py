"""Simulated paths through the world, each with the words for what happens on it. y is down."""

from dataclasses import dataclass, field

import numpy as np
from numpy.random import Generator

from tcam.simulation.chance import pick

PLOTS = {
    "straight": 10,
    "turning": 1.5,
    "turning back": 1.5,
    "circling": 1,
    "zigzagging": 1,
    "moving back and forth": 1,
    "starting to move": 1,
    "stopping": 1,
    "pausing and moving on": 1,
    "speeding up": 1,
    "slowing down": 1,
    "moving on the spot": 2,
    "spinning": 1,
    "jumping": 1.2,
    "bouncing": 1,
    "rising": 1.2,
    "falling": 1.2,
    "floating": 2,
}
ON_THE_SPOT = {"moving on the spot", "spinning"}
WITH_RESTS = {"starting to move", "stopping", "pausing and moving on"}


@dataclass
class Path:
    """Where a mover goes over T frames. Its plot is the key of PLOTS that says what happens."""

    plot: str
    position: np.ndarray  # (T, 3), zero at the middle of the clip
    facing: np.ndarray  # (T,) angle on the ground from the x axis
    effort: np.ndarray  # (T,) how fast the limbs go; 0 while the body is still
    implied: set[str] = field(default_factory=set)  # plots that are neither clearly true nor clearly false of it

    @property
    def is_moving(self) -> np.ndarray:
        """Tells for each frame whether the mover is in motion."""
        return self.effort > 0.1


def random_path(
    rng: Generator, times_s: np.ndarray, speed: float, plot: str | None = None, heading: float | None = None
) -> Path:
    """Returns a path at about this speed. The plot and the heading are random unless they are given."""
    if plot is None:
        plot = pick(rng, PLOTS)
    duration_s = times_s[-1]
    progress = times_s / duration_s
    if heading is None:
        sideways = rng.random() < 0.5 or plot == "turning back"
        heading = rng.choice([0, np.pi]) + rng.normal(0, 0.3) if sideways else rng.uniform(0, 2 * np.pi)
    facing = heading + rng.normal(0, 0.15) * progress
    pace = 1 + rng.uniform(0, 0.15) * np.sin(rng.uniform(1, 12) * times_s + rng.uniform(0, 6))
    lift = rng.choice([0, 0.03]) * np.sin(rng.uniform(6, 16) * times_s)
    moment = rng.uniform(0.3, 0.7)
    sign = rng.choice([-1, 1])
    most_cycles = max(1.5, min(4, len(times_s) / 7))
    cycles = 2 * np.pi * rng.uniform(1.4, most_cycles) * progress + rng.uniform(0, 6)
    implied: set[str] = set()

    def ramp(at: float, length: float) -> np.ndarray:
        """Rises from 0 to 1 around `at`. Both arguments are shares of the clip."""
        return np.clip((progress - at) / length + 0.5, 0, 1)

    match plot:
        case "turning":
            facing += sign * rng.uniform(1.0, 2.0) * ramp(moment, rng.uniform(0.2, 0.9))
        case "turning back":
            if rng.random() < 0.5:
                facing += sign * np.pi * ramp(moment, rng.uniform(0.1, 0.5))
            else:
                pace *= 1 - 2 * ramp(moment, rng.uniform(0.02, 0.4))
            implied = {"turning"}
        case "circling":
            facing += sign * rng.uniform(5, 10) * progress
            implied = {"turning", "turning back", "moving back and forth"}
        case "zigzagging":
            facing += rng.uniform(0.7, 1.2) * np.tanh(3 * np.sin(cycles))
            implied = {"turning"}
        case "moving back and forth":
            pace *= np.sin(cycles)
            implied = {"turning back", "moving on the spot"}
        case "starting to move":
            pace *= ramp(moment, rng.uniform(0.02, 0.3))
            implied = {"speeding up"}
        case "stopping":
            pace *= 1 - ramp(moment, rng.uniform(0.02, 0.3))
            implied = {"slowing down"}
        case "pausing and moving on":
            pace *= 1 - ramp(rng.uniform(0.2, 0.35), 0.1) + ramp(rng.uniform(0.65, 0.8), 0.1)
            implied = {"stopping", "starting to move"}
        case "speeding up":
            pace *= np.interp(progress, [0, 1], [rng.uniform(0.2, 0.45), 1.5])
        case "slowing down":
            pace *= np.interp(progress, [0, 1], [1.5, rng.uniform(0.2, 0.45)])
        case "spinning":
            facing += sign * rng.uniform(1.5, 6) * times_s
            implied = {"moving on the spot", "turning"}
        case "jumping":
            flight = min(0.5, rng.uniform(0.5, 1.2) / duration_s)
            lift += rng.uniform(0.5, 1.8) * np.clip(1 - (2 * (progress - moment) / flight) ** 2, 0, 1)
            pace *= rng.choice([0, 1, 1])
        case "bouncing":
            lift += rng.uniform(0.4, 2) * np.abs(np.sin(cycles / 2 * 1.4))
            pace *= rng.choice([0, 0.5, 1])
            implied = {"jumping"}
        case "rising":
            lift += speed * times_s
            pace *= rng.uniform(0, 0.4)
        case "falling":
            lift += speed * duration_s * (1 - progress ** rng.uniform(1.6, 2.2))
            pace *= rng.uniform(0, 0.4)
            implied = {"speeding up"}
        case "floating":
            climb = rng.uniform(-1.57, 1.57)
            lift += speed * (np.sin(climb) * times_s + duration_s)
            pace *= np.cos(climb)
            implied = {"rising"} if climb > 0 else set()

    effort = np.abs(pace) if plot in WITH_RESTS else np.ones_like(pace)
    if plot in ON_THE_SPOT:
        pace = 0.25 / speed * np.sin(cycles)
    steps = (speed * pace * np.gradient(times_s))[:, None] * np.stack([np.cos(facing), np.sin(facing)], axis=1)
    x, z = (steps.cumsum(axis=0) - steps[: len(steps) // 2].sum(axis=0)).T
    return Path(plot, np.stack([x, -lift, z], axis=1), facing, effort, implied)
