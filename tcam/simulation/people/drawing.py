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
# A bone runs from one joint to another, and has a radius and something that it wears.
_SIDE = [
    (SHOULDER, ELBOW, 0.03, TOP),
    (ELBOW, WRIST, 0.024, SLEEVE),
    (WRIST, HAND, 0.026, SKIN),
    (SHOULDER, HIP, 0.048, TOP),
    (HIP, KNEE, 0.046, TROUSERS),
    (KNEE, ANKLE, 0.033, TROUSERS),
    (ANKLE, TOE, 0.022, SHOE),
]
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
    """Returns (T, height, width) bytes. `scene_px` (T, 2) is how far the scene has slid."""
    starts = np.concatenate([figure.xy_px[:, _FIRST] for figure in figures], axis=1)
    ends = np.concatenate([figure.xy_px[:, _LAST] for figure in figures], axis=1)
    depths = np.concatenate([figure.depths[:, _FIRST] + figure.depths[:, _LAST] for figure in figures], axis=1)
    builds = [figure.heights_px[:, None] * _RADII * rng.uniform(0.85, 1.45) for figure in figures]
    radii_px = np.concatenate(builds, axis=1)
    tables = _texture_tables(starts, ends, radii_px, scene_px, _shades(len(figures), rng), rng)

    lines = np.rint(16 * np.concatenate([starts, ends], axis=2).clip(-2000, 2000)).astype(int).tolist()
    widths_px = np.rint(2 * radii_px - 0.7).clip(1, 300).astype(int).tolist()
    x, y = _PIXELS.transpose(2, 0, 1).copy()
    softness_px = rng.uniform(0.5, 1.1)
    pictures = []
    for frame, far_to_near in enumerate(np.argsort(-depths, axis=1).tolist()):
        owners = np.zeros(SIZE[::-1], np.uint8)
        for bone in far_to_near:
            line = lines[frame][bone]
            cv2.line(owners, line[:2], line[2:], bone + 1, widths_px[frame][bone], shift=4)
        ux, uy, vx, vy, u, v, shade, contrast = (cv2.LUT(owners, table) for table in tables[frame])
        columns = ux * x + uy * y + u
        rows = vx * x + vy * y + v
        texture = cv2.remap(_texture(), columns, rows, cv2.INTER_LINEAR, None, cv2.BORDER_WRAP)
        pictures.append(cv2.GaussianBlur(shade + contrast * texture, (5, 5), softness_px))
    return np.array(pictures).clip(0, 255).astype(np.uint8)


def _texture_tables(
    starts: np.ndarray,
    ends: np.ndarray,
    radii_px: np.ndarray,
    scene_px: np.ndarray,
    shades: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """Returns (T, 8, 256) tables that are looked up by the number of a pixel's bone, where 0 is the scene.

    Each bone carries its own patch of the texture along. Its eight values are a linear map from the picture to the
    texture, an offset, a shade and a contrast.
    """
    along = ends - starts + (0, 1e-3)
    lengths_px = np.linalg.norm(along, axis=-1, keepdims=True)
    across = along[..., ::-1] * (1, -1) / lengths_px / radii_px[..., None] * rng.uniform(1.5, 8)
    along = along / lengths_px / (lengths_px + 2 * radii_px[..., None]) * rng.uniform(8, 40)
    bones = np.stack([along, across], axis=2)
    offsets = rng.uniform(60, TEXTURE_PX - 60, (len(shades) - 1, 2)) - (bones @ starts[..., None])[..., 0]
    grain = rng.uniform(0.3, 1.5)
    place = rng.uniform(0, TEXTURE_PX, 2)
    scene = np.column_stack([np.tile([grain, 0, 0, grain], (len(starts), 1)), place - grain * scene_px])
    maps = np.concatenate([bones.reshape(*offsets.shape[:2], 4), offsets], axis=2)
    maps = np.concatenate([scene[:, None], maps], axis=1)
    maps = np.concatenate([maps, np.broadcast_to(shades, (len(maps), *shades.shape))], axis=2)
    tables = np.zeros((len(maps), maps.shape[2], 256), np.float32)
    tables[..., : maps.shape[1]] = maps.mT
    return tables


def _shades(people: int, rng: np.random.Generator) -> np.ndarray:
    """Returns the shade and the contrast of the scene, and then those of every person's bones."""
    scene = np.array([[rng.uniform(40, 210), rng.uniform(1.5, 6) ** 2]])
    outfits = [_outfit(rng) for _ in range(people)]
    return np.concatenate([scene, *outfits])


def extent_of(figure: Figure) -> np.ndarray:
    """Returns the figure's boxes (T, 4) in the picture, which are empty while it is outside."""
    starts = figure.xy_px[:, _FIRST, None]
    ends = figure.xy_px[:, _LAST, None]
    points = starts + (ends - starts) * [[0], [0.5], [1]]
    radii_px = (figure.heights_px[:, None] * _RADII)[..., None, None]
    low = (points - radii_px).clip(0, SIZE)
    high = (points + radii_px).clip(0, SIZE)
    shows = (high > low).all(axis=-1, keepdims=True)
    top_left = low.min((1, 2), where=shows, initial=max(SIZE))
    bottom_right = high.max((1, 2), where=shows, initial=0)
    return np.column_stack([top_left, bottom_right])


def _outfit(rng: np.random.Generator) -> np.ndarray:
    """Returns (bones, 2): the shade of each bone, and the contrast of its texture."""
    shades = np.column_stack([rng.uniform(15, 235, 5), rng.uniform(1.5, 6, 5) ** 2])
    shades[SKIN] = rng.uniform(70, 210), rng.uniform(6, 30)
    shades[SLEEVE] = shades[rng.choice([SKIN, TOP])]
    shades[TROUSERS] = shades[rng.choice([TROUSERS, TROUSERS, TOP])]
    return shades[_WEARS] + rng.normal(0, 7, (len(_WEARS), 1)) * (1, 0)


@cache
def _texture() -> np.ndarray:
    """Returns patches with edges at many scales, as in a photograph."""
    rng = np.random.default_rng(0)
    texture = np.zeros((TEXTURE_PX, TEXTURE_PX), np.float32)
    for side_px in np.sort(3 / rng.uniform(0.0006, 1, 9000) ** 0.5)[::-1]:
        corner = rng.integers(-20, TEXTURE_PX, 2)
        opposite = corner + (side_px * rng.uniform(0.3, 2, 2)).astype(int)
        cv2.rectangle(texture, corner.tolist(), opposite.tolist(), rng.normal() * min(1, side_px / 12), -1)
    return cv2.GaussianBlur(texture / texture.std(), (0, 0), 0.8)
