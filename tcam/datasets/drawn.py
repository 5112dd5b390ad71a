"""Small cartoon videos with known movers, for the demo and for tests."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Protocol

import cv2
import numpy as np

from tcam.video.types import Frame

WIDTH = 480
HEIGHT = 270
FPS = 24
HORIZON = 130


class Layer(Protocol):
    def layer(self, time_s: float, pan_px_s: float) -> np.ndarray:
        """Returns the object alone as the camera sees it, in an RGBA picture of (HEIGHT, WIDTH, 4)."""


@dataclass(frozen=True)
class Sprite:
    picture: np.ndarray  # (height, width, 4) RGBA
    centre_px: Callable[[float], tuple[float, float]]  # in the scene, at a time in seconds

    def layer(self, time_s: float, pan_px_s: float) -> np.ndarray:
        x, y = self.centre_px(time_s)
        height, width, _ = self.picture.shape
        return _shifted(self.picture, x - width / 2 - pan_px_s * time_s, y - height / 2)


def _grain(rng: np.random.Generator, shape: tuple[int, ...], strength: float) -> np.ndarray:
    """Returns texture at several scales, without which there would be nothing to track."""
    layers = []
    for sigma in (1, 2, 5):
        noise = rng.normal(size=shape[:2])
        layers.append(cv2.GaussianBlur(noise, (0, 0), sigma) * sigma)
    return strength * np.sum(layers, axis=0)[..., None]


def _finish(picture: np.ndarray) -> np.ndarray:
    grainy = picture[..., :3] + _grain(np.random.default_rng(1), picture.shape, 14)
    return np.dstack([grainy.clip(0, 255), picture[..., 3]]).astype(np.uint8)


def car(colour: tuple[int, int, int] = (205, 30, 35)) -> np.ndarray:
    picture = np.zeros((64, 140, 4), np.uint8)
    body = [(2, 50), (3, 30), (22, 25), (38, 4), (88, 4), (108, 24), (134, 30), (138, 50)]
    cv2.fillPoly(picture, [np.array(body)], (*colour, 255), cv2.LINE_AA)
    for window in ([(29, 25), (41, 9), (61, 9), (61, 25)], [(66, 25), (66, 9), (86, 9), (101, 25)]):
        cv2.fillPoly(picture, [np.array(window)], (175, 210, 230, 255), cv2.LINE_AA)
    cv2.line(picture, (64, 27), (64, 48), (40, 20, 20, 255))
    cv2.circle(picture, (132, 35), 3, (255, 240, 150, 255), -1, cv2.LINE_AA)
    for x in (31, 109):
        cv2.circle(picture, (x, 50), 13, (20, 20, 20, 255), -1, cv2.LINE_AA)
        cv2.circle(picture, (x, 50), 6, (200, 200, 205, 255), -1, cv2.LINE_AA)
    return _finish(picture)


def football() -> np.ndarray:
    def ring(radius: float, start: float) -> np.ndarray:
        angles = start + np.arange(5) * 2 * np.pi / 5
        return radius * np.column_stack([np.cos(angles), np.sin(angles)])

    picture = np.full((72, 72, 4), 240, np.uint8)
    for centre in ring(31, np.pi / 2):
        cv2.fillPoly(picture, [(36 + centre + ring(10, -np.pi / 2)).astype(int)], (20, 20, 20, 255), cv2.LINE_AA)
        cv2.line(picture, (36, 36), (36 + centre).astype(int).tolist(), (60, 60, 60, 255), 1, cv2.LINE_AA)
    cv2.fillPoly(picture, [(36 + ring(12, np.pi / 2)).astype(int)], (20, 20, 20, 255), cv2.LINE_AA)
    picture[..., 3] = cv2.circle(np.zeros((72, 72), np.uint8), (36, 36), 34, 255, -1, cv2.LINE_AA)
    return _finish(picture)


@lru_cache(4)
def _landscape(width: int, seed: int) -> np.ndarray:
    rng = np.random.default_rng(seed)
    rows = np.arange(HEIGHT)[:, None, None]
    hills = (HORIZON - 25 - 18 * np.sin(np.arange(width) / 70 + seed))[None, :, None]
    picture = np.where(rows < hills, (150, 190, 235), (80, 135, 70)) + np.zeros((HEIGHT, width, 3))
    picture[HORIZON + 15 : HEIGHT - 12] = 105  # the road
    picture[200:203, np.arange(width) % 60 < 30] = 230  # its dashed line
    return (picture + _grain(rng, picture.shape, 20)).clip(0, 255).astype(np.uint8)


def film(sprites: Sequence[Layer], duration_s: float, pan_px_s: float = 0.0, seed: int = 0) -> Iterator[Frame]:
    """Yields frames of the sprites over a landscape, seen by a camera that pans to the right at `pan_px_s`."""
    landscape = _landscape(WIDTH + int(pan_px_s * duration_s) + 2, seed)
    for time_s in np.arange(max(1, round(duration_s * FPS))) / FPS:
        image = _shifted(landscape, -pan_px_s * time_s, 0)
        for sprite in sprites:
            layer = sprite.layer(time_s, pan_px_s)
            x, y, width, height = cv2.boundingRect(cv2.extractChannel(layer, 3))
            covered = np.s_[y : y + height, x : x + width]
            opacity = layer[covered][..., 3:] / 255
            image[covered] = image[covered] * (1 - opacity) + layer[covered][..., :3] * opacity
        yield Frame(float(time_s), image)


def _shifted(picture: np.ndarray, x: float, y: float) -> np.ndarray:
    return cv2.warpAffine(picture, np.array([[1, 0, x], [0, 1, y]], float), (WIDTH, HEIGHT))
