"""Simulated bodies: spheres that swing about a frame. x is forward, y is down, and a body reaches about 1 from 0."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator


@dataclass(frozen=True)
class Body:
    """The P spheres of a body, and how each swings in its gait."""

    rest: np.ndarray  # (P, 3) centres
    radii: np.ndarray  # (P,)
    swing: np.ndarray  # (P, 3) amplitudes
    phase: np.ndarray  # (P,)
    dragged: np.ndarray  # (P,) shadow, dust or wake: goes along, but is not the body
    kind: str = "scenery"

    @property
    def half_height(self) -> float:
        """How far the body reaches below its centre."""
        return float((self.rest[:, 1] + self.radii)[~self.dragged].max())

    def pose(self, gait: np.ndarray) -> np.ndarray:
        """Returns the (P, T, 3) centres at these angles of the gait's cycle."""
        return self.rest[:, None] + self.swing[:, None] * np.sin(gait + self.phase[:, None])[..., None]

    def __add__(self, other: "Body") -> "Body":
        return Body(
            rest=np.concatenate([self.rest, other.rest]),
            radii=np.concatenate([self.radii, other.radii]),
            swing=np.concatenate([self.swing, other.swing]),
            phase=np.concatenate([self.phase, other.phase]),
            dragged=np.concatenate([self.dragged, other.dragged]),
            kind=self.kind,
        )


def _limb(
    start: tuple, end: tuple, radius: float, swing: tuple = (0, 0, 0), phase: float = 0.0, dragged: bool = False
) -> Body:
    """Returns a row of spheres from `start` to `end`, which swings the more the nearer its end."""
    count = int(np.clip(np.linalg.norm(np.subtract(end, start)) / radius, 1, 9)) + 1
    along = np.linspace(0, 1, count)[:, None]
    rest = (1 - along) * start + along * end
    return Body(rest, np.full(count, radius), along * swing, np.full(count, phase), np.full(count, dragged))


def _biped(rng: Generator) -> Body:
    stride = rng.uniform(0.1, 0.55)
    girth = rng.uniform(0.16, 0.3)
    body = _limb((0, 0, 0), (rng.uniform(0, 0.3), -0.8, 0), girth, tuple(rng.normal(0, 0.05, 3)))
    for side in (-1, 1):
        body += _limb((0, 0.1, 0.1 * side), (0, 0.9, 0.15 * side), 0.6 * girth, (stride * side, 0.05, 0))
        hand = (rng.uniform(-0.2, 0.5), rng.uniform(-0.7, 0.1), side * rng.uniform(0.3, 0.6))
        body += _limb((0, -0.5, 0.2 * side), hand, 0.45 * girth, tuple(rng.normal(0, 0.5 * stride, 3)))
    return body


def _quadruped(rng: Generator) -> Body:
    girth = rng.uniform(0.25, 0.45)
    leg = rng.uniform(0.45, 0.8)
    body = _limb((-0.55, -0.1, 0), (0.35, -0.1, 0), girth)
    body += _limb((0.5, -0.2, 0), (0.85, rng.uniform(-0.8, 0.2), 0), 0.5 * girth, tuple(rng.normal(0, 0.1, 3)))
    for x in (-0.6, 0.4):
        for z in (-0.15, 0.15):
            body += _limb((x, 0.2, z), (x, leg, z), 0.35 * girth, (rng.uniform(0.1, 0.35), 0, 0), rng.uniform(0, 6))
    return body


def _vehicle(rng: Generator) -> Body:
    girth = rng.uniform(0.22, 0.38)
    length = rng.choice([0.7, 0.7, 0.7, 1.6])
    body = _limb((-length, 0, -0.15), (length, 0, -0.15), girth)
    body += _limb((-length, 0, 0.15), (length, 0, 0.15), girth)
    return body + _limb((-0.6 * length, -0.25, 0), (0.3 * length, -rng.uniform(0.2, 0.6), 0), girth)


def _blob(rng: Generator) -> Body:
    body = _limb((0, 0, 0), tuple(rng.normal(0, 0.2, 3)), rng.uniform(0.3, 0.8))
    for _ in range(rng.integers(4)):
        flap = tuple(rng.normal(0, rng.choice([0, 0.2]), 3))
        body += _limb((0, 0, 0), tuple(rng.uniform(-0.8, 0.8, 3)), rng.uniform(0.12, 0.35), flap, rng.uniform(0, 6))
    return body


BUILDERS = {"biped": _biped, "quadruped": _quadruped, "vehicle": _vehicle, "blob": _blob}


def bare_body(rng: Generator, kind: str) -> Body:
    """Returns a body of this kind with no shadow or wake."""
    return replace(BUILDERS[kind](rng), kind=kind)


def random_body(rng: Generator, kind: str | None = None) -> Body:
    """Returns a mover's body, which may drag a shadow or a wake along."""
    if kind is None:
        kind = str(rng.choice(list(BUILDERS), p=[0.35, 0.22, 0.25, 0.18]))
    body = bare_body(rng, kind)
    if rng.random() < 0.35:  # a shadow
        floor = body.half_height + 0.1
        end = (rng.uniform(-1.8, 0.6), floor + rng.uniform(0, 0.2), rng.uniform(-1, 1))
        body += _limb((0.3, floor, 0), end, rng.uniform(0.1, 0.22), dragged=True)
    if rng.random() < 0.15:  # dust or a wake
        end = (-rng.uniform(1.5, 3), rng.uniform(-0.3, 0.6), 0)
        body += _limb((-1, 0.3, 0), end, rng.uniform(0.2, 0.5), tuple(rng.normal(0, 0.3, 3)), dragged=True)
    return body


def random_prop(rng: Generator) -> Body:
    """Returns a post, a hedge, a tree or a parked look-alike."""
    kind = rng.integers(4)
    if kind == 0:
        return _limb((0, 1, 0), (0, -rng.uniform(0, 2.5), 0), rng.uniform(0.15, 0.4))
    if kind == 1:
        return _limb((-rng.uniform(1, 4), 0, 0), (rng.uniform(1, 4), 0, 0), rng.uniform(0.4, 1.2))
    if kind == 2:
        return _limb((0, 1.5, 0), (0, -1, 0), 0.25) + _limb((-0.8, -1.8, 0), (0.8, -1.8, 0), rng.uniform(0.7, 1.6))
    return bare_body(rng, "vehicle")
