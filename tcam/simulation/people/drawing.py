"""Draws people, as textured limbs before a textured scene, in shades of grey."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from tcam.simulation.people.skeleton import (
    ANKLE,
    ELBOW,
    HAND,
    HEAD,
    HIP,
    KNEE,
    NECK,
    PELVIS,
    PER_SIDE,
    SHOULDER,
    TOE,
    WRIST,
)

SIZE = (144, 112)
TEXTURE_PX = 512
SKIN, TOP, SLEEVE, TROUSERS, SHOE = range(5)
# From a joint to a joint, with a radius and what it wears.
_SIDE = [
    (SHOULDER, ELBOW, 0.03, TOP),
    (ELBOW, WRIST, 0.024, SLEEVE),
    (WRIST, HAND, 0.026, SKIN),
    (SHOULDER, HIP, 0.048, TOP),
]
_SIDE += [(HIP, KNEE, 0.046, TROUSERS), (KNEE, ANKLE, 0.033, TROUSERS), (ANKLE, TOE, 0.022, SHOE)]
_BONES = [(PELVIS, NECK, 0.07, TOP), (NECK, HEAD, 0.032, SKIN), (HEAD, HEAD, 0.063, SKIN), *_SIDE]
_BONES += [(first + PER_SIDE, last + PER_SIDE, *rest) for first, last, *rest in _SIDE]  # type: ignore[misc]
_FIRST, _LAST, _RADII, _WEARS = map(np.array, zip(*_BONES, strict=True))
_PIXELS = np.stack(np.meshgrid(*(np.arange(side, dtype=np.float32) for side in SIZE)), axis=-1)


@dataclass(frozen=True)
class Figure:
    """A person as the camera sees them."""

    xy_px: np.ndarray  # (T, joints, 2)
    depths: np.ndarray  # (T, joints)
    heights_px: np.ndarray  # (T,) that the person would have, upright


def draw(figures: list[Figure], scene_px: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """(T, height, width) bytes. `scene_px` (T, 2) is how far the scene has slid."""
    starts, ends = (np.concatenate([each.xy_px[:, joints] for each in figures], axis=1) for joints in (_FIRST, _LAST))
    depths = np.concatenate([each.depths[:, _FIRST] + each.depths[:, _LAST] for each in figures], axis=1)
    radii_px = np.concatenate([each.heights_px[:, None] * _RADII * rng.uniform(0.85, 1.45) for each in figures], axis=1)
    shades = np.concatenate([[(rng.uniform(40, 210), rng.uniform(1.5, 6) ** 2)], *(_outfit(rng) for _ in figures)])

    # Each bone carries its own patch of the texture along: a linear map from the picture, and an offset.
    along = ends - starts + (0, 1e-3)
    lengths_px = np.linalg.norm(along, axis=-1, keepdims=True)
    across = along[..., ::-1] * (1, -1) / lengths_px / radii_px[..., None] * rng.uniform(1.5, 8)
    along = along / lengths_px / (lengths_px + 2 * radii_px[..., None]) * rng.uniform(8, 40)
    bones = np.stack([along, across], axis=2)
    offsets = rng.uniform(60, TEXTURE_PX - 60, (len(shades) - 1, 2)) - (bones @ starts[..., None])[..., 0]
    grain, place = rng.uniform(0.3, 1.5), rng.uniform(0, TEXTURE_PX, 2)
    scene = np.column_stack([np.tile([grain, 0, 0, grain], (len(starts), 1)), place - grain * scene_px])
    maps = np.concatenate([bones.reshape(*offsets.shape[:2], 4), offsets], axis=2)
    maps = np.concatenate([scene[:, None], maps], axis=1)
    maps = np.concatenate([maps, np.broadcast_to(shades, (len(maps), *shades.shape))], axis=2)
    tables = np.zeros((len(maps), maps.shape[2], 256), np.float32)  # by the number of a pixel's bone
    tables[..., : maps.shape[1]] = maps.mT

    lines = np.rint(16 * np.concatenate([starts, ends], axis=2).clip(-2000, 2000)).astype(int).tolist()
    widths_px, (x, y) = np.rint(2 * radii_px - 0.7).clip(1, 300).astype(int).tolist(), _PIXELS.transpose(2, 0, 1).copy()
    pictures, softness_px = [], rng.uniform(0.5, 1.1)
    for frame, order in enumerate(np.argsort(-depths, axis=1).tolist()):
        owners = np.zeros(SIZE[::-1], np.uint8)
        for bone in order:
            cv2.line(owners, lines[frame][bone][:2], lines[frame][bone][2:], bone + 1, widths_px[frame][bone], shift=4)
        ux, uy, vx, vy, u, v, shade, contrast = (cv2.LUT(owners, table) for table in tables[frame])
        texture = cv2.remap(
            _texture(), ux * x + uy * y + u, vx * x + vy * y + v, cv2.INTER_LINEAR, None, cv2.BORDER_WRAP
        )
        pictures.append(cv2.GaussianBlur(shade + contrast * texture, (5, 5), softness_px))
    return np.array(pictures).clip(0, 255).astype(np.uint8)


def extent_of(figure: Figure) -> np.ndarray:
    """(T, 4): its box in the picture, which is empty while it is outside."""
    starts, ends = figure.xy_px[:, _FIRST, None], figure.xy_px[:, _LAST, None]
    points = starts + (ends - starts) * [[0], [0.5], [1]]
    radii_px = (figure.heights_px[:, None] * _RADII)[..., None, None]
    low, high = ((points + sign * radii_px).clip(0, SIZE) for sign in (-1, 1))
    shows = (high > low).all(axis=-1, keepdims=True)
    return np.column_stack([low.min((1, 2), where=shows, initial=max(SIZE)), high.max((1, 2), where=shows, initial=0)])


def _outfit(rng: np.random.Generator) -> np.ndarray:
    """(bones, 2): the shade of each, and the contrast of its texture."""
    shades = np.column_stack([rng.uniform(15, 235, 5), rng.uniform(1.5, 6, 5) ** 2])
    shades[SKIN] = rng.uniform(70, 210), rng.uniform(6, 30)
    shades[SLEEVE] = shades[rng.choice([SKIN, TOP])]
    shades[TROUSERS] = shades[rng.choice([TROUSERS, TROUSERS, TOP])]
    return shades[_WEARS] + rng.normal(0, 7, (len(_WEARS), 1)) * (1, 0)


@cache
def _texture() -> np.ndarray:
    """Patches with edges, at many scales, as in a photograph."""
    rng, texture = np.random.default_rng(0), np.zeros((TEXTURE_PX, TEXTURE_PX), np.float32)
    for side_px in np.sort(3 / rng.uniform(0.0006, 1, 9000) ** 0.5)[::-1]:
        corner = rng.integers(-20, TEXTURE_PX, 2)
        opposite = corner + (side_px * rng.uniform(0.3, 2, 2)).astype(int)
        cv2.rectangle(texture, corner.tolist(), opposite.tolist(), rng.normal() * min(1, side_px / 12), -1)
    return cv2.GaussianBlur(texture / texture.std(), (0, 0), 0.8)
