"""Films a simulated person, and gives what extraction would: a preview, a detector's boxes and the camera's motion."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d

from tcam import boxes
from tcam.models.points.bodies import BodyTracks, track_body
from tcam.simulation.chance import pick
from tcam.simulation.people.drawing import SIZE, Figure, draw, extent_of
from tcam.simulation.people.movements import MOVEMENTS, fidget, standing
from tcam.simulation.people.skeleton import NECK, PELVIS, joints_of
from tcam.text.bank import BODY_MOTIONS
from tcam.video.preview import encode_preview

MIN_STEPS = 5
MAX_STEPS = 20
OF_THE_LEGS = ("kick", "jump", "fall")  # these are never filmed from the waist up
OF_THE_STREET = ("walk", "run", "still", "other")  # these are also filmed from afar
OF_THE_ARMS = ("wave", "clap", "other", "still", "sit", "stand up")


@dataclass(frozen=True)
class FilmedPerson:
    """A few frames of one person, with the body motion of each step."""

    greys: np.ndarray  # (T, height, width)
    boxes_px: np.ndarray  # (T, 4)
    camera: np.ndarray  # (T-1, 3, 3)
    times_s: np.ndarray
    motions: np.ndarray  # (T-1,) places in BODY_MOTIONS

    def tracks(self) -> BodyTracks:
        """Returns what the real tracker finds on the person."""
        return track_body(self.greys, self.boxes_px, self.camera, self.times_s)


def film_person(rng: np.random.Generator, movement: str | None = None) -> FilmedPerson:
    """Films one of MOVEMENTS, or a random one."""
    if movement is None:
        movement = pick(rng, {name: weight for name, (_, weight) in MOVEMENTS.items()})
    while True:
        filmed = _try_filming(movement, rng)
        if filmed is not None:
            return filmed


def _try_filming(movement: str, rng: np.random.Generator) -> FilmedPerson | None:
    """Films the movement once, and returns None if the person leaves the picture."""
    steps = min(MAX_STEPS, int(rng.integers(MIN_STEPS, MAX_STEPS + 3)))
    fps = rng.choice([12, 12, rng.uniform(8, 15)])
    times_s = (np.arange(steps + 1) - steps * rng.uniform(0.15, 0.85)) / fps
    joints, motions = _perform(movement, times_s * rng.uniform(0.8, 1.1), rng)
    view = _View.of(movement, joints, rng)
    figures = [view.figure(joints)]
    for _ in range(rng.choice(3, p=[0.65, 0.25, 0.1])):
        their_movement = rng.choice(["still", "other", "walk", movement])
        place = joints[steps // 2, PELVIS] * (1, 1, 0) + _spun(np.array([rng.uniform(0.35, 1), 0, 0]), rng)
        neighbour = _spun(_perform(their_movement, times_s, rng)[0], rng)
        figures.append(view.figure(neighbour - neighbour[steps // 2, PELVIS] * (1, 1, 0) + place))

    slid_px = view.slid(figures[0], rng)
    figures = [Figure(figure.xy_px + slid_px[:, None], figure.depths, figure.heights_px) for figure in figures]
    extents = extent_of(figures[0])
    if boxes.sizes(extents).min() < 0.08 * min(figures[0].heights_px.min(), SIZE[1]):
        return None
    greys = draw(figures, slid_px * rng.choice([1, rng.uniform(0.6, 1)]), rng)
    if movement not in OF_THE_LEGS and rng.random() < 0.15:  # behind a desk or a wall
        top = int(extents[:, 3].max() - rng.uniform(0.1, 0.4) * boxes.sizes(extents)[:, 1].min())
        greys[:, top:] = greys[0, : SIZE[1] - top][::-1]
        extents[:, 3] = np.maximum(extents[:, 1] + 3, extents[:, 3].clip(0, top))
    light = rng.choice([1, 1, 1, rng.uniform(0.2, 0.7)])
    noise = rng.uniform(0, 2.5) * rng.standard_normal(greys.shape, np.float32)
    greys = (light * greys + noise).clip(0, 255).astype(np.uint8)
    if view.height_px < rng.uniform(40, 110):  # the codec's marks matter less to a larger person
        greys = encode_preview(greys[..., None].repeat(3, axis=3)).images[..., 1].copy()
    camera = _estimated_camera(slid_px, figures[0], view, rng)
    return FilmedPerson(greys, _detected(extents, figures[0], rng), camera, times_s, motions)


def _perform(movement: str, times_s: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Returns the joints (T, 19, 3) of a person who makes the movement, and the body motion of each step."""
    pose = standing(times_s, rng)
    motions = np.zeros(len(times_s) - 1, np.int64)
    move, _ = MOVEMENTS[movement]
    for name, shown in move(pose, rng).items():
        motions[shown[1:] | shown[:-1]] = BODY_MOTIONS.index(name)
    fidget(pose, rng, rng.uniform(0, 1.5 if movement == "still" else 4))
    return joints_of(pose, rng), motions


def _spun(points: np.ndarray, rng: np.random.Generator, angle: float | None = None) -> np.ndarray:
    """Turns points about the vertical, by a random angle unless one is given."""
    if angle is None:
        angle = rng.uniform(0, 2 * np.pi)
    return points @ np.array([[np.cos(angle), np.sin(angle), 0], [-np.sin(angle), np.cos(angle), 0], [0, 0, 1]])


@dataclass(frozen=True)
class _View:
    """A camera that looks at a person."""

    target: np.ndarray
    axes: np.ndarray  # (3, 3): the picture's right and down, and the way in which the camera looks
    distance: float
    height_px: float  # of a person at the target

    @classmethod
    def of(cls, movement: str, joints: np.ndarray, rng: np.random.Generator) -> "_View":
        """Returns a random view in which the movement can be recognised."""
        is_close = movement not in OF_THE_LEGS and rng.random() < (0.5 if movement in OF_THE_ARMS else 0.22)
        smallest = 0.4 if movement in OF_THE_STREET else 0.55
        height_px = SIZE[1] * (rng.uniform(1, 2.3) if is_close else rng.uniform(smallest, 1) ** 2)
        down = np.radians(rng.uniform(-8, 18) if is_close or rng.random() < 0.65 else rng.uniform(15, 55))
        lean = rng.normal(0, 0.05)
        right, under = np.array([[0, 1, 0], [np.sin(down), 0, -np.cos(down)]])
        axes = np.array([right + lean * under, under - lean * right, [-np.cos(down), 0, -np.sin(down)]])
        faces_us = movement in ("wave", "clap") and rng.random() < 0.75
        target = joints[:, [NECK] if is_close else [PELVIS, PELVIS, NECK]].mean(axis=(0, 1))
        target[2] -= is_close * rng.uniform(0, 0.3) * SIZE[1] / height_px
        axes = _spun(axes, rng, rng.normal(0, 0.6) if faces_us else None)
        distance = rng.uniform(1.8, 4) if is_close else rng.uniform(2.5, 12)
        return cls(target, axes, distance, height_px)

    def figure(self, joints: np.ndarray) -> Figure:
        """Projects a person's joints into the picture."""
        seen = (joints - self.target) @ self.axes.T
        scales = self.height_px * self.distance / (self.distance + seen[..., 2]).clip(0.4 * self.distance)
        return Figure(seen[..., :2] * scales[..., None] + np.divide(SIZE, 2), seen[..., 2], scales[:, PELVIS])

    def slid(self, figure: Figure, rng: np.random.Generator) -> np.ndarray:
        """Returns how far (T, 2) the picture slides, as the camera follows the person and shakes."""
        strays_px = gaussian_filter1d(figure.xy_px[:, [PELVIS, NECK]].mean(axis=1), 2, axis=0, mode="nearest")
        strays_px -= strays_px.mean(axis=0)
        needed = 1 - np.divide(SIZE, 3) / np.abs(strays_px).max(axis=0).clip(1e-6)
        follows = rng.random() < 0.35
        wanted = rng.uniform(0.3, 1)
        following = np.maximum(needed, wanted if follows else 0).clip(0, 1)
        shakes = rng.random() < 0.35
        spread_px = rng.uniform(0, 0.012) * self.height_px
        shake_px = rng.normal(0, spread_px if shakes else 0, strays_px.shape)
        return rng.normal(0, (12, 3)) - following * strays_px + gaussian_filter1d(shake_px, 1, axis=0).cumsum(axis=0)


def _estimated_camera(slid_px: np.ndarray, figure: Figure, view: _View, rng: np.random.Generator) -> np.ndarray:
    """Returns the homographies (T-1, 3, 3) of the picture's slide, with the errors of a real estimate."""
    steps_px = np.diff(slid_px, axis=0)
    if view.height_px > SIZE[1] and rng.random() < 0.2:  # a person who fills the picture drags the estimate along
        steps_px += rng.uniform(0.2, 0.9) * (np.diff(figure.xy_px[:, NECK], axis=0) - steps_px)
    camera = np.tile(np.eye(3), (len(steps_px), 1, 1))
    camera[:, :2, 2] = steps_px * rng.normal(1, 0.08, steps_px.shape)
    return camera


def _detected(extents: np.ndarray, figure: Figure, rng: np.random.Generator) -> np.ndarray:
    """Returns a detector's boxes. It sees a few frames, and its boxes go with the trunk in between."""
    frames = np.arange(len(extents))
    trunk_px = np.tile(figure.xy_px[:, [PELVIS, NECK]].mean(axis=1), 2)
    seen = frames[rng.integers(4) :: rng.integers(4, 8)]
    errors_px = rng.normal(0, rng.uniform(0.01, 0.06), (len(seen), 4)) * boxes.sides(extents[seen])[:, None]
    carried_px = rng.uniform(0.6, 1) * trunk_px
    offsets_px = extents[seen] + errors_px - carried_px[seen]
    between_px = np.column_stack([np.interp(frames, seen, side) for side in offsets_px.T])
    found = boxes.clipped(carried_px + between_px, SIZE)
    return np.column_stack([found[:, :2], np.maximum(found[:, 2:], found[:, :2] + 4)])
