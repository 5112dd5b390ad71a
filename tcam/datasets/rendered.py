"""A drawn benchmark in which three identical objects differ only in how they move.

Places are dealt apart from motions and every path is centred on its place, so no single frame tells which is which.
"""

import json
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from tcam.archive.listing import named_video
from tcam.datasets.drawn import FPS, HEIGHT, WIDTH, Sprite, car, film, football
from tcam.datasets.labels import LabelledVideo, ReferringExpression
from tcam.errors import UsageError
from tcam.io.storage import exists, replace_bytes
from tcam.io.text import read_json
from tcam.tracking.masks.regions import encode_mask
from tcam.video.writing import write_mp4

VERSION = 1  # of the drawing, so that a change does not meet old files
TEST_VIDEOS, TRAIN_PER_TEST = 60, 4
SPLITS = ("train", "test")
OBJECTS, DURATION_S, LABEL_EVERY = 3, 2.0, 4

SUBJECTS: dict[str, Callable[[], np.ndarray]] = {
    "red car": lambda: car((205, 30, 35)),
    "blue car": lambda: car((40, 80, 200)),
    "yellow car": lambda: car((235, 190, 30)),
    "ball": football,
}
# From the time, -1 to 1, and a phase to an offset within -1 to 1.
PATHS: dict[str, Callable[[float, float], tuple[float, float]]] = {
    "moving left": lambda time, phase: (-time, 0),
    "moving right": lambda time, phase: (time, 0),
    "moving up": lambda time, phase: (0, -time),
    "moving down": lambda time, phase: (0, time),
    "moving in a circle": lambda time, phase: (0.6 * np.cos(np.pi * time + phase), 0.6 * np.sin(np.pi * time + phase)),
    "moving back and forth": lambda time, phase: (0.5 * np.sin(2 * np.pi * time + phase), 0),
    "bouncing": lambda time, phase: (0, 0.5 - abs(np.sin(1.5 * np.pi * time + phase))),
    "standing still": lambda time, phase: (0, 0),
}


@dataclass(frozen=True)
class Rendered:
    root: str
    test_videos: int = TEST_VIDEOS
    folder_fps: float | None = None
    test_split: str = "test"

    def sentences(self, split: str) -> list[str]:
        return [text for seed in self._seeds(split) for text in _stage(seed)[0]]

    def videos(self, split: str) -> list[LabelledVideo]:
        return [self._video(f"{split}-{seed[1]:04d}", seed) for seed in self._seeds(split)]

    def _seeds(self, split: str) -> list[tuple[int, int]]:
        if split not in SPLITS:
            raise UsageError(f"There is no split {split!r}. Choose from: {', '.join(SPLITS)}.")
        count = self.test_videos * (TRAIN_PER_TEST if split == "train" else 1)
        return [(SPLITS.index(split), number) for number in range(count)]

    def _video(self, name: str, seed: tuple[int, int]) -> LabelledVideo:
        stem = f"{self.root}/videos-{VERSION}/{name}"
        if not exists(f"{stem}.json"):
            _draw(stem, seed)
        objects = read_json(f"{stem}.json")
        frames = range(0, round(DURATION_S * FPS), LABEL_EVERY)
        return LabelledVideo(
            name=name,
            entry=named_video(self.root, f"{stem}.mp4"),
            expressions=[
                ReferringExpression(name=str(number), text=text, frames=frames, objects=(text,))
                for number, text in enumerate(objects)
            ],
            masks={text: dict(zip(frames, codes, strict=True)) for text, codes in objects.items()},
        )


def _stage(seed: tuple[int, int]) -> tuple[list[str], Callable[[], list[Sprite]], float]:
    """The sentences, a way to get the sprites that they describe, and the camera's pan."""
    rng = np.random.default_rng(seed)
    subject, motions = rng.choice(list(SUBJECTS)), rng.choice(list(PATHS), OBJECTS, replace=False)
    pan_px_s = float(rng.choice([0, rng.uniform(5, 25)]))

    def sprite(picture: np.ndarray, column: int, motion: str) -> Sprite:
        x = (column + 0.5) * WIDTH / OBJECTS + rng.uniform(-8, 8) + pan_px_s * DURATION_S / 2
        place, reach, phase = (
            np.array([x, rng.uniform(80, HEIGHT - 80)]),
            rng.uniform(28, 42),
            rng.uniform(0, 2 * np.pi),
        )
        return Sprite(picture, lambda t: tuple(place + reach * np.array(PATHS[motion](2 * t / DURATION_S - 1, phase))))

    def sprites() -> list[Sprite]:
        picture = SUBJECTS[subject]()
        scale = rng.uniform(52, 64) / (picture.shape[0] * picture.shape[1]) ** 0.5
        picture = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        return [sprite(picture, column, motion) for column, motion in enumerate(motions)]

    return [f"the {subject} {motion}" for motion in motions], sprites, pan_px_s


def _draw(stem: str, seed: tuple[int, int]) -> None:
    texts, make_sprites, pan_px_s = _stage(seed)
    sprites = make_sprites()
    with tempfile.TemporaryDirectory() as folder:
        write_mp4(Path(folder) / "video.mp4", film(sprites, DURATION_S, pan_px_s, 2 * seed[1] + seed[0]), FPS)
        replace_bytes(f"{stem}.mp4", (Path(folder) / "video.mp4").read_bytes())
    codes: dict[str, list[dict[str, object]]] = {text: [] for text in texts}
    for frame in range(0, round(DURATION_S * FPS), LABEL_EVERY):
        covered = np.zeros((HEIGHT, WIDTH), bool)
        for text, sprite in zip(texts[::-1], sprites[::-1], strict=True):  # the last one drawn is in front
            mask = (sprite.layer(frame / FPS, pan_px_s)[..., 3] > 127) & ~covered
            codes[text].append({"size": [HEIGHT, WIDTH], "counts": encode_mask(mask)})
            covered |= mask
    replace_bytes(f"{stem}.json", json.dumps(codes).encode())
