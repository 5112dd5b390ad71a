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
TEST_VIDEOS = 60
TRAIN_PER_TEST = 4
SPLITS = ("train", "test")
OBJECTS = 3
DURATION_S = 2.0
LABEL_EVERY = 4
LABELLED_FRAMES = range(0, round(DURATION_S * FPS), LABEL_EVERY)

Seed = tuple[int, int]  # the number of the split, and of the video within it

SUBJECTS: dict[str, Callable[[], np.ndarray]] = {
    "red car": lambda: car((205, 30, 35)),
    "blue car": lambda: car((40, 80, 200)),
    "yellow car": lambda: car((235, 190, 30)),
    "ball": football,
}
# A path takes a time from -1 to 1 and a phase, and gives an offset (x, y) from -1 to 1.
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
        sentences = []
        for seed in self._seeds(split):
            sentences.extend(_Scene(seed).sentences)
        return sentences

    def videos(self, split: str) -> list[LabelledVideo]:
        return [self._video(f"{split}-{seed[1]:04d}", seed) for seed in self._seeds(split)]

    def _seeds(self, split: str) -> list[Seed]:
        if split not in SPLITS:
            raise UsageError(f"There is no split {split!r}. Choose from: {', '.join(SPLITS)}.")
        count = self.test_videos * (TRAIN_PER_TEST if split == "train" else 1)
        return [(SPLITS.index(split), number) for number in range(count)]

    def _video(self, name: str, seed: Seed) -> LabelledVideo:
        """Returns one video with its labels, and draws it first unless an earlier run has."""
        stem = f"{self.root}/videos-{VERSION}/{name}"
        if not exists(f"{stem}.json"):
            _draw(stem, seed)
        expressions = []
        masks = {}
        for number, (text, codes) in enumerate(read_json(f"{stem}.json").items()):
            expression = ReferringExpression(name=str(number), text=text, frames=LABELLED_FRAMES, objects=(text,))
            expressions.append(expression)
            masks[text] = dict(zip(LABELLED_FRAMES, codes, strict=True))
        entry = named_video(self.root, f"{stem}.mp4")
        return LabelledVideo(name=name, entry=entry, expressions=expressions, masks=masks)


class _Scene:
    """What one video shows. The sprites are made apart, because the sentences alone need no drawing."""

    def __init__(self, seed: Seed) -> None:
        self._rng = np.random.default_rng(seed)
        self._subject = self._rng.choice(list(SUBJECTS))
        self._motions = self._rng.choice(list(PATHS), OBJECTS, replace=False)
        self.pan_px_s = float(self._rng.choice([0, self._rng.uniform(5, 25)]))
        self.sentences = [f"the {self._subject} {motion}" for motion in self._motions]

    def make_sprites(self) -> list[Sprite]:
        """Returns a sprite for each sentence. It draws random numbers, so call it only once."""
        picture = SUBJECTS[self._subject]()
        scale = self._rng.uniform(52, 64) / (picture.shape[0] * picture.shape[1]) ** 0.5
        picture = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        return [self._sprite(picture, column, motion) for column, motion in enumerate(self._motions)]

    def _sprite(self, picture: np.ndarray, column: int, motion: str) -> Sprite:
        x = (column + 0.5) * WIDTH / OBJECTS + self._rng.uniform(-8, 8) + self.pan_px_s * DURATION_S / 2
        y = self._rng.uniform(80, HEIGHT - 80)
        reach_px = self._rng.uniform(28, 42)
        phase = self._rng.uniform(0, 2 * np.pi)

        def centre_px(time_s: float) -> tuple[float, float]:
            offset = np.array(PATHS[motion](2 * time_s / DURATION_S - 1, phase))
            return tuple(np.array([x, y]) + reach_px * offset)

        return Sprite(picture, centre_px)


def _draw(stem: str, seed: Seed) -> None:
    """Writes the video to STEM.mp4, and each sentence's masks to STEM.json."""
    scene = _Scene(seed)
    sprites = scene.make_sprites()
    split_number, video_number = seed
    frames = film(sprites, DURATION_S, scene.pan_px_s, seed=2 * video_number + split_number)
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "video.mp4"
        write_mp4(file, frames, FPS)
        replace_bytes(f"{stem}.mp4", file.read_bytes())

    codes: dict[str, list[dict[str, object]]] = {text: [] for text in scene.sentences}
    for frame in LABELLED_FRAMES:
        covered = np.zeros((HEIGHT, WIDTH), bool)
        # The last sprite to be drawn is in front.
        for text, sprite in zip(scene.sentences[::-1], sprites[::-1], strict=True):
            opacity = sprite.layer(frame / FPS, scene.pan_px_s)[..., 3]
            mask = (opacity > 127) & ~covered
            codes[text].append({"size": [HEIGHT, WIDTH], "counts": encode_mask(mask)})
            covered |= mask
    replace_bytes(f"{stem}.json", json.dumps(codes).encode())
