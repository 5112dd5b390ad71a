"""A person's joint angles over time, and the joints that follow. A length of 1 is the person's height."""

from collections.abc import Mapping

import numpy as np

Angles = Mapping[str, float | np.ndarray]

# In degrees. A bone rises from hanging straight down, and swings from straight ahead to the outside.
ARM = ("arm_rise", "arm_swing", "forearm_rise", "forearm_swing")
LEG = ("hip", "spread", "knee")
TRUNK = ("pitch", "twist", "roll", "nod", "tilt", "turn")  # `tilt` topples the whole body, and `turn` spins it
ROOT = ("lift", "speed")  # above the ground, and forward in heights a second
SIDES = ("left_", "right_")
NAMES = (*TRUNK, *ROOT, *(side + name for side in SIDES for name in (*ARM, *LEG)))

PELVIS = 0
NECK = 1
HEAD = 2
SHOULDER, ELBOW, WRIST, HAND, HIP, KNEE, ANKLE, TOE = range(3, 11)  # of the left side
PER_SIDE = 8


class Pose(dict[str, np.ndarray]):
    """The value of each of NAMES at each of some times."""

    def __init__(self, times_s: np.ndarray) -> None:
        super().__init__({name: np.zeros(len(times_s)) for name in NAMES})
        self.times_s = times_s
        self.topples_to = 0.0  # in degrees from straight ahead

    def blend(self, angles: Angles, weight: float | np.ndarray = 1.0, sides: tuple[str, ...] = SIDES) -> None:
        """Moves the pose toward these angles by `weight`. The angle of a limb applies to each of `sides`."""
        for name, value in angles.items():
            keys = [name] if name in self else [side + name for side in sides]
            for key in keys:
                self[key] = self[key] + weight * (value - self[key])

    def ramp(self, start_s: float, length_s: float) -> np.ndarray:
        """Returns a weight that rises smoothly from 0 to 1."""
        progress = ((self.times_s - start_s) / length_s).clip(0, 1)
        return progress**2 * (3 - 2 * progress)

    def during(self, start_s: float, end_s: float) -> np.ndarray:
        """Tells which of the pose's times lie in this span."""
        return (self.times_s >= start_s) & (self.times_s <= end_s)


def joints_of(pose: Pose, rng: np.random.Generator) -> np.ndarray:
    """Returns the joints (T, 19, 3), as lengths ahead, to the left and up.

    The lowest joint is on the ground, and planted feet stay in place.
    """
    radians = {name: np.radians(values) for name, values in pose.items()}
    trunk = _rotation(radians["pitch"], 1) @ _rotation(radians["roll"], 0) @ _rotation(radians["twist"], 2)
    back, arm, leg, width = np.array([0.3, 0.165, 0.245, 0.105]) * rng.uniform(0.88, 1.12, 4)

    def from_trunk(vectors: np.ndarray) -> np.ndarray:
        return (trunk @ vectors[..., None])[..., 0]

    neck = from_trunk(np.array([0, 0, back]))
    joints = [np.zeros_like(neck), neck, neck + from_trunk(0.12 * _bone(np.pi - radians["nod"], 0, 1))]
    for side, sign in zip(SIDES, (1, -1), strict=True):
        arm_rise, arm_swing, rise, swing, hip, spread, knee = (radians[side + name] for name in (*ARM, *LEG))
        shoulder = neck + from_trunk(np.array([0, sign * width, -0.02]))
        forearm = from_trunk(_bone(rise, swing, sign))
        elbow = shoulder + arm * from_trunk(_bone(arm_rise, arm_swing, sign))
        joints += [shoulder, elbow, elbow + 0.85 * arm * forearm, elbow + 1.25 * arm * forearm]
        outward = _rotation(sign * spread, 0)
        bones = [(leg, hip), (leg, hip - knee), (0.08, hip - knee + np.pi / 2)]
        joints.append(np.zeros_like(neck) + np.array([0, sign * 0.05, 0]))
        for length, angle in bones:
            joints.append(joints[-1] + length * (outward @ _bone(angle, 0, 1)[..., None])[..., 0])
    way = _rotation(np.radians([pose.topples_to]), 2)
    placed = np.stack(joints, axis=1) @ (way @ _rotation(radians["tilt"], 1) @ way.mT).mT
    placed[..., 2] += (pose["lift"] - placed[..., 2].min(axis=1))[:, None]

    # The body goes forward at its speed. When it has none, it goes as the foot that bears its weight pushes it.
    seconds = np.diff(pose.times_s)
    feet = placed[:, [ANKLE, ANKLE + PER_SIDE]]
    support = np.exp(-feet[..., 2:] / 0.03) + 1e-9
    planted = (np.diff(feet[..., :2], axis=0) * (support / support.sum(axis=1, keepdims=True))[1:]).sum(axis=1)
    speeds = (pose["speed"][1:] + pose["speed"][:-1])[:, None] / 2
    steps = (speeds * seconds[:, None] * (1, 0) - planted * np.exp(-10 * np.abs(speeds)))[..., None]
    turns = _rotation(radians["turn"], 2)
    placed = placed @ turns.mT
    placed[1:, :, :2] += (turns[1:, :2, :2] @ steps).cumsum(axis=0).mT
    return placed


def _bone(rise: np.ndarray, swing: np.ndarray | float, sign: int) -> np.ndarray:
    """Returns the direction of a bone. `sign` is 1 on the left side and -1 on the right."""
    return np.stack([np.sin(rise) * np.cos(swing), sign * np.sin(rise) * np.sin(swing), -np.cos(rise)], axis=-1)


def _rotation(angles: np.ndarray, axis: int) -> np.ndarray:
    """Returns the matrices (T, 3, 3) that turn by these angles about one axis."""
    matrices = np.tile(np.eye(3), (len(angles), 1, 1))
    first = (axis + 1) % 3
    second = (axis + 2) % 3
    matrices[:, first, first] = matrices[:, second, second] = np.cos(angles)
    matrices[:, second, first] = np.sin(angles)
    matrices[:, first, second] = -np.sin(angles)
    return matrices
