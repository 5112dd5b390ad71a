"""Checks whether a file still shows the frames that an index has stored for a recording."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from enum import Enum

import cv2
import numpy as np

from tcam.video.probe import DECODERS
from tcam.video.types import Frame, VideoInfo

GRID = (64, 36)  # cells, each coarse enough that a codec leaves its colour alone
CLOCK_ROWS = 4  # at the top and the bottom, where a recorder prints the time. A stored still picture has an old one
CHANGED_LEVELS = 40
SLACK_S = 0.2  # a file that was written anew may have another frame rate
FEWER_FRAMES_RATIO = 1.1
SEEK_BEYOND_S = 10.0


class Likeness(Enum):
    SAME = "the same recording, or a longer one that begins with it"
    PART = "the same recording, but cut short or damaged"
    OTHER = "another recording"


@dataclass(frozen=True)
class Moment:
    time_s: float
    cells: np.ndarray


def cells_of(image: np.ndarray) -> np.ndarray:
    """Shrinks an image to a grid of mean colours, without the rows in which a clock may be printed."""
    cells = cv2.resize(image, GRID, interpolation=cv2.INTER_AREA)
    return cells[CLOCK_ROWS:-CLOCK_ROWS].astype(np.int16)


def compare(video: VideoInfo, moments: list[Moment], frame_interval_s: float) -> Iterator[Likeness]:
    """Compares a video with stored moments, and yields one verdict.

    It is a generator because a request to a `DecoderProcess` has to be one. The moments are sorted by time, and
    `frame_interval_s` belongs to the recording that they came from.
    """
    is_damaged = False

    def note_damage() -> None:
        nonlocal is_damaged
        is_damaged = True

    window = _Window(video, note_damage)
    # With fewer frames, the file may lack the very one that was stored. Then one near it has to agree.
    reach_s = SLACK_S if video.frame_interval_s > FEWER_FRAMES_RATIO * frame_interval_s else 0.0
    for number, moment in enumerate(moments):
        shown = window.around(moment.time_s)
        beyond_s = moment.time_s - window.reached_s
        if beyond_s > SLACK_S + video.frame_interval_s:
            yield Likeness.PART
            return
        if beyond_s > 0 or not shown:  # a converter may drop a last frame or two
            continue
        stored = [other.cells for other in moments if abs(other.time_s - moment.time_s) <= reach_s]
        if _largest_change(stored, shown) > CHANGED_LEVELS:
            yield Likeness.PART if is_damaged and number > 0 else Likeness.OTHER
            return
    yield Likeness.SAME


def _largest_change(stored: list[np.ndarray], shown: list[np.ndarray]) -> float:
    """Returns the widest gap, in any cell, between the range of its stored colours and that of its shown ones."""
    darker = np.min(shown, axis=0) - np.max(stored, axis=0)
    lighter = np.min(stored, axis=0) - np.max(shown, axis=0)
    shift = np.median(stored[0] - shown[0], axis=(0, 1))  # of the exposure, or of the colour matrix
    change = np.maximum(darker, lighter).max()
    change_after_shift = np.maximum(darker + shift, lighter - shift).max()
    return float(min(change, change_after_shift))


class _Window:
    """A sliding window over a video's frames, which only moves forward."""

    def __init__(self, video: VideoInfo, on_damage: Callable[[], None]) -> None:
        if video.decoder == "decord":
            video = replace(video, decoder="pyav")  # only PyAV reports damage
        self._video = video
        self._on_damage = on_damage
        self._frames = self._read_from(0.0)
        self._held: list[Moment] = []
        self.reached_s = -math.inf  # the time of the latest frame that has been read

    def around(self, time_s: float) -> list[np.ndarray]:
        """Returns the cells of the frames near this time."""
        slack_s = max(SLACK_S, self._video.frame_interval_s)
        if 0 <= self.reached_s + SEEK_BEYOND_S < time_s < self._video.seekable_s:
            self._frames = self._read_from(time_s - slack_s)
        self._held = [moment for moment in self._held if moment.time_s >= time_s - slack_s]
        while self.reached_s < time_s + slack_s:
            frame = next(self._frames, None)
            if frame is None:
                break
            self.reached_s = frame.time_s
            if frame.time_s >= time_s - slack_s:
                self._held.append(Moment(frame.time_s, cells_of(frame.image)))
        return [moment.cells for moment in self._held]

    def _read_from(self, start_s: float) -> Iterator[Frame]:
        size = (4 * GRID[0], 4 * GRID[1])
        decode = DECODERS[self._video.decoder]
        return decode(self._video, size, start_s, self._on_damage)
