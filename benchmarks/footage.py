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

SIZE = (854, 480)
FPS = 24
MOVING_ABOVE = 25  # something moves if a pixel differs by more levels than this between two frames


def busy(clips: Path, folder: Path, lengths_s: list[int], size: tuple[int, int] = SIZE) -> Path:
    """Plays the clips one after another in a loop, and cuts that into videos of these lengths."""
    images = chain.from_iterable(map(_images, cycle(sorted(clips.glob("*.mp4")))))
    resized = (cv2.resize(image, size, interpolation=cv2.INTER_CUBIC) for image in images)
    return _cut(resized, folder, lengths_s)


def quiet(clip: Path, folder: Path, lengths_s: list[int], moving_share: float, size: tuple[int, int] = SIZE) -> Path:
    """Makes videos in which things move for `moving_share` of the time, from a fixed camera's clip that starts empty.

    The empty start is played forwards and backwards to fill the pauses.
    """
    images = list(_images(clip))
    blurred = (cv2.blur(image, (5, 5)) for image in images)
    moving = [cv2.absdiff(before, after).max() > MOVING_ABOVE for before, after in pairwise(blurred)]
    images = [cv2.resize(image, size, interpolation=cv2.INTER_CUBIC) for image in images]
    empty = images[: moving.index(True) - FPS // 2]
    to_and_fro = empty + empty[::-1]
    if not moving_share:
        return _cut(cycle(to_and_fro), folder, lengths_s)
    pause_frames = sum(moving) / moving_share - len(images)
    pause = to_and_fro * int(np.ceil(pause_frames / len(to_and_fro)))
    return _cut(cycle(pause + images), folder, lengths_s)


def _images(path: Path) -> Iterator[np.ndarray]:
    """Yields a video's pictures at `FPS`, repeating each until the next is due."""
    video = probe(str(path), FPS)
    shown = 0
    for frame in read_with_pyav(video, SIZE):
        while shown < round((frame.time_s + video.frame_interval_s) * FPS):
            yield frame.image
            shown += 1


def _cut(images: Iterator[np.ndarray], folder: Path, lengths_s: list[int]) -> Path:
    if not folder.exists():
        unfinished = folder.with_suffix(".partial")
        unfinished.mkdir(parents=True, exist_ok=True)
        for number, length_s in enumerate(lengths_s):
            frames = (Frame(count / FPS, image) for count, image in enumerate(islice(images, length_s * FPS)))
            write_mp4(unfinished / f"{number}.mp4", frames, FPS)
        unfinished.rename(folder)
    return folder
