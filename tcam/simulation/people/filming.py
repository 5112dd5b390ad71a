"""Films a simulated person, and gives what extraction would: a preview, a detector's boxes and the camera's motion."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d

from tcam import boxes
from tcam.models.points.bodies import BodyTracks, track_body
from tcam.simulation.people.drawing import SIZE, Figure, draw, extent_of
from tcam.simulation.people.movements import MOVEMENTS, fidget, standing
from tcam.simulation.people.skeleton import NECK, PELVIS, joints_of
from tcam.text.bank import BODY_MOTIONS
from tcam.video.preview import encode_preview

MIN_STEPS, MAX_STEPS = 5, 20
OF_THE_LEGS = ("kick", "jump", "fall")  # these are never filmed from the waist up
OF_THE_STREET = ("walk", "run", "still", "other")  # these are also filmed from afar
OF_THE_ARMS = ("wave", "clap", "other", "still", "sit", "stand up")


@dataclass(frozen=True)
class FilmedPerson:
    greys: np.ndarray  # (T, height, width)
    boxes_px: np.ndarray  # (T, 4)
    camera: np.ndarray  # (T-1, 3, 3)
    times_s: np.ndarray
    motions: np.ndarray  # (T-1,) places in BODY_MOTIONS

    def tracks(self) -> BodyTracks:
        return track_body(self.greys, self.boxes_px, self.camera, self.times_s)


def film_person(rng: np.random.Generator, movement: str | None = None) -> FilmedPerson:
    odds = np.array([often for _, often in MOVEMENTS.values()])
    movement = movement or str(rng.choice(list(MOVEMENTS), p=odds / odds.sum()))
    while not (filmed := _try_filming(movement, rng)):
        pass
    return filmed


def _try_filming(movement: str, rng: np.random.Generator) -> FilmedPerson | None:
    """None if the person leaves the picture."""
    steps, fps = min(MAX_STEPS, int(rng.integers(MIN_STEPS, MAX_STEPS + 3))), rng.choice([12, 12, rng.uniform(8, 15)])
    times_s = (np.arange(steps + 1) - steps * rng.uniform(0.15, 0.85)) / fps
    joints, motions = _perform(movement, times_s * rng.uniform(0.8, 1.1), rng)
    view = _View.of(movement, joints, rng)
    figures = [view.figure(joints)]
    for _ in range(rng.choice(3, p=[0.65, 0.25, 0.1])):
        doing = rng.choice(["still", "other", "walk", movement])
        place = joints[steps // 2, PELVIS] * (1, 1, 0) + _spun(np.array([rng.uniform(0.35, 1), 0, 0]), rng)
        neighbour = _spun(_perform(doing, times_s, rng)[0], rng)
        figures.append(view.figure(neighbour - neighbour[steps // 2, PELVIS] * (1, 1, 0) + place))

    slid_px = view.slid(figures[0], rng)
    figures = [Figure(each.xy_px + slid_px[:, None], each.depths, each.heights_px) for each in figures]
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
    pose, motions = standing(times_s, rng), np.zeros(len(times_s) - 1, np.int64)
    for name, shown in MOVEMENTS[movement][0](pose, rng).items():
        motions[shown[1:] | shown[:-1]] = BODY_MOTIONS.index(name)
    fidget(pose, rng, rng.uniform(0, 1.5 if movement == "still" else 4))
    return joints_of(pose, rng), motions


def _spun(points: np.ndarray, rng: np.random.Generator, angle: float | None = None) -> np.ndarray:
    angle = rng.uniform(0, 2 * np.pi) if angle is None else angle
    return points @ np.array([[np.cos(angle), np.sin(angle), 0], [-np.sin(angle), np.cos(angle), 0], [0, 0, 1]])


@dataclass(frozen=True)
class _View:
    target: np.ndarray
    axes: np.ndarray  # (3, 3): the picture's right and down, and the way in which the camera looks
    distance: float
    height_px: float  # of a person at the target

    @classmethod
    def of(cls, movement: str, joints: np.ndarray, rng: np.random.Generator) -> "_View":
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
        return cls(target, axes, rng.uniform(1.8, 4) if is_close else rng.uniform(2.5, 12), height_px)

    def figure(self, joints: np.ndarray) -> Figure:
        seen = (joints - self.target) @ self.axes.T
        scales = self.height_px * self.distance / (self.distance + seen[..., 2]).clip(0.4 * self.distance)
        return Figure(seen[..., :2] * scales[..., None] + np.divide(SIZE, 2), seen[..., 2], scales[:, PELVIS])

    def slid(self, figure: Figure, rng: np.random.Generator) -> np.ndarray:
        """(T, 2): how far the picture slides, as the camera follows the person and shakes."""
        strays_px = gaussian_filter1d(figure.xy_px[:, [PELVIS, NECK]].mean(axis=1), 2, axis=0, mode="nearest")
        strays_px -= strays_px.mean(axis=0)
        needed = 1 - np.divide(SIZE, 3) / np.abs(strays_px).max(axis=0).clip(1e-6)
        following = np.maximum(needed, (rng.random() < 0.35) * rng.uniform(0.3, 1)).clip(0, 1)
        shake_px = rng.normal(0, (rng.random() < 0.35) * rng.uniform(0, 0.012) * self.height_px, strays_px.shape)
        return rng.normal(0, (12, 3)) - following * strays_px + gaussian_filter1d(shake_px, 1, axis=0).cumsum(axis=0)


def _estimated_camera(slid_px: np.ndarray, figure: Figure, view: _View, rng: np.random.Generator) -> np.ndarray:
    steps_px = np.diff(slid_px, axis=0)
    if view.height_px > SIZE[1] and rng.random() < 0.2:  # a person who fills the picture drags the estimate along
        steps_px += rng.uniform(0.2, 0.9) * (np.diff(figure.xy_px[:, NECK], axis=0) - steps_px)
    camera = np.tile(np.eye(3), (len(steps_px), 1, 1))
    camera[:, :2, 2] = steps_px * rng.normal(1, 0.08, steps_px.shape)
    return camera


def _detected(extents: np.ndarray, figure: Figure, rng: np.random.Generator) -> np.ndarray:
    """A detector sees a few frames, and its boxes go with the trunk in between."""
    frames, trunk_px = np.arange(len(extents)), np.tile(figure.xy_px[:, [PELVIS, NECK]].mean(axis=1), 2)
    seen = frames[rng.integers(4) :: rng.integers(4, 8)]
    errors_px = rng.normal(0, rng.uniform(0.01, 0.06), (len(seen), 4)) * boxes.sides(extents[seen])[:, None]
    carried_px = rng.uniform(0.6, 1) * trunk_px
    offsets_px = extents[seen] + errors_px - carried_px[seen]
    found = boxes.clipped(carried_px + np.column_stack([np.interp(frames, seen, side) for side in offsets_px.T]), SIZE)
    return np.column_stack([found[:, :2], np.maximum(found[:, 2:], found[:, :2] + 4)])
