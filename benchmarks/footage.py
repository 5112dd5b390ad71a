"""Real footage, repeated to any length at 24 frames a second. Files that are there already are kept."""

from collections.abc import Iterator
from itertools import chain, cycle, islice, pairwise
from pathlib import Path

import cv2
import numpy as np

from tcam.video.probe import probe
from tcam.video.pyav import read_with_pyav
from tcam.video.types import Frame
from tcam.video.writing import write_mp4

SIZE, FPS = (854, 480), 24
MOVING_ABOVE = 25  # levels, between two frames


def busy(clips: Path, folder: Path, lengths_s: list[int], size: tuple[int, int] = SIZE) -> Path:
    """The clips, one after another and round again, cut into videos of these lengths."""
    images = chain.from_iterable(map(_images, cycle(sorted(clips.glob("*.mp4")))))
    return _cut((cv2.resize(each, size, interpolation=cv2.INTER_CUBIC) for each in images), folder, lengths_s)


def quiet(clip: Path, folder: Path, lengths_s: list[int], moving_share: float) -> Path:
    """A fixed camera's clip that starts empty. That start plays to and fro until things move this much of the time."""
    images = list(_images(clip))
    moving = [cv2.absdiff(*(cv2.blur(each, (5, 5)) for each in pair)).max() > MOVING_ABOVE for pair in pairwise(images)]
    empty = images[: moving.index(True) - FPS // 2]
    to_and_fro = empty + empty[::-1]
    if not moving_share:
        return _cut(cycle(to_and_fro), folder, lengths_s)
    pause = to_and_fro * int(np.ceil((sum(moving) / moving_share - len(images)) / len(to_and_fro)))
    return _cut(cycle(pause + images), folder, lengths_s)


def _images(path: Path) -> Iterator[np.ndarray]:
    """At `FPS`, with each frame shown until the next is due."""
    shown, video = 0, probe(str(path), FPS)
    for frame in read_with_pyav(video, SIZE):
        while shown < round((frame.time_s + video.frame_interval_s) * FPS):
            yield frame.image
            shown += 1


def _cut(images: Iterator[np.ndarray], folder: Path, lengths_s: list[int]) -> Path:
    if not folder.exists():
        (unfinished := folder.with_suffix(".partial")).mkdir(parents=True, exist_ok=True)
        for number, length_s in enumerate(lengths_s):
            frames = (Frame(count / FPS, image) for count, image in enumerate(islice(images, length_s * FPS)))
            write_mp4(unfinished / f"{number}.mp4", frames, FPS)
        unfinished.rename(folder)
    return folder
