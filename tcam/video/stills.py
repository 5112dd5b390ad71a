"""Reads single frames of a video by their times."""

import sys
from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from tcam.errors import BadVideoError
from tcam.video.probe import DECODERS, probe
from tcam.video.types import Cut, Frame

PIXELS = 1280 * 720
SEEK_BEYOND_S = 10.0
SAME_TIME_S = 1e-4


class _Playhead:
    """A reader that continues from its last frame, so that a file that cannot seek is decoded only once."""

    def __init__(self, uri: str, folder_fps: float, stream: int, pixels: int) -> None:
        self._video = probe(uri, folder_fps, stream)
        self._pixels = pixels
        self._frames: Iterator[Frame] = iter(())
        self._time_s = np.inf
        self._image: np.ndarray | None = None

    def image_at(self, time_s: float) -> np.ndarray:
        video = self._video
        if self._image is not None and abs(time_s - self._time_s) < SAME_TIME_S:
            return self._image
        is_behind = time_s < self._time_s
        is_far_ahead = self._time_s + SEEK_BEYOND_S < time_s < video.seekable_s
        if is_behind or is_far_ahead:
            decode = DECODERS[video.decoder]
            self._frames = decode(video, video.shrunk_to(self._pixels), min(time_s, video.seekable_s))
        self._time_s = np.inf  # if decoding fails, the next call starts afresh
        for frame in self._frames:
            if frame.time_s > time_s - SAME_TIME_S:
                self._time_s = frame.time_s
                self._image = frame.image
                return frame.image
        raise BadVideoError("the file has changed since it was extracted")


_playhead = lru_cache(maxsize=1)(_Playhead)


def read_stills(uri: str, folder_fps: float, stream: int, times_s: list[float]) -> Iterator[np.ndarray]:
    playhead = _playhead(uri, folder_fps, stream, PIXELS)
    for time_s in times_s:
        yield playhead.image_at(time_s)


def read_crops(uri: str, folder_fps: float, stream: int, cuts: list[Cut]) -> Iterator[np.ndarray]:
    """Yields the part of a frame that each cut names, at the source's own resolution."""
    playhead = _playhead(uri, folder_fps, stream, sys.maxsize)
    for cut in cuts:
        yield cut.of(playhead.image_at(cut.time_s))
