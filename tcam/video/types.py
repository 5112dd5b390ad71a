"""The types that decoders take and return."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
from PIL import Image


@dataclass(frozen=True, kw_only=True)
class Header:
    """What a container says of its recording. The fields are columns of `videos`."""

    n_streams: int = 1
    time_tag: str | None = None
    timecode_s: float | None = None


@dataclass(frozen=True, kw_only=True)
class VideoInfo:
    """What is known of a video before it is decoded. Sizes are those a player shows."""

    uri: str
    decoder: str
    width: int
    height: int
    frame_interval_s: float  # nominal: the times of frames come from their timestamps
    seekable_s: float  # how far a decoder can jump; 0 where the file has to be read from its start
    duration_s: float  # as the container claims
    first_stamp_s: float = 0.0
    stream: int = 0  # which of the file's video streams
    header: Header = Header()

    def shrunk_to(self, pixels: int) -> tuple[int, int]:
        """Returns a width and a height with the video's aspect ratio and at most about this many pixels."""
        scale = min(1.0, (pixels / (self.width * self.height)) ** 0.5)
        return max(2, round(self.width * scale)), max(2, round(self.height * scale))


class Frame:
    """A picture and its time.

    Converting colours can cost more than decoding, and many frames are only passed over. So a decoder may give a
    function in place of the image, which is called when the image is first read.
    """

    def __init__(
        self, time_s: float, image: np.ndarray | Callable[[], np.ndarray], still: np.ndarray | None = None
    ) -> None:
        self.time_s = time_s
        self._image = image
        self.still = still  # the same with more pixels, for the detector

    @property
    def image(self) -> np.ndarray:
        """(height, width, 3) RGB bytes, upright."""
        if callable(self._image):
            self._image = self._image()
        return self._image


@dataclass(frozen=True)
class Cut:
    """A part of the frame at some time."""

    time_s: float
    window: tuple[float, ...]  # x0, y0, x1, y1 as shares of the picture, so that it fits a frame of any size
    longest_px: int | None = None  # a larger part is shrunk to this

    def of(self, image: np.ndarray) -> np.ndarray:
        size = np.array(image.shape[1::-1])
        low, high = np.rint(np.reshape(self.window, (2, 2)) * size).astype(int)
        x0, y0 = low.clip(0, size - 1)
        x1, y1 = high.clip((x0 + 1, y0 + 1), size)
        part = Image.fromarray(image[y0:y1, x0:x1])
        if self.longest_px:
            part.thumbnail((self.longest_px, self.longest_px))
        return np.array(part)


OnDamage = Callable[[], None]  # called between frames, where something is missing or had to be made up


def overlook() -> None:
    """Ignores damage, for a caller that takes the frames as they come."""


class Decoder(Protocol):
    def __call__(
        self, video: VideoInfo, size: tuple[int, int], start_s: float = 0.0, on_damage: OnDamage = overlook
    ) -> Iterator[Frame]:
        """Yields every frame from `start_s` on, at `size`, in presentation order. It may start earlier."""


@dataclass(frozen=True, kw_only=True)
class Clip:
    """The sampled frames of a window inside one shot."""

    frames: np.ndarray  # (T,) numbers, counted from the start of the segment
    times_s: np.ndarray  # (T,)
    pictured: range  # the positions whose pictures are kept. Before and after them nothing moves
    images: np.ndarray  # (len(pictured), height, width, 3)
    stop_frame: int  # the number after the window's last source frame, sampled or not
    end_s: float
    after_cut: bool
    stills: dict[int, np.ndarray] = field(default_factory=dict)  # for the detector, by position

    def __post_init__(self) -> None:
        if len(self.frames) != len(self.times_s):
            raise ValueError(f"{len(self.frames)} frames and {len(self.times_s)} times")
        if len(self.images) != len(self.pictured):
            raise ValueError(f"{len(self.images)} images for the positions {self.pictured}")

    @property
    def is_still(self) -> bool:
        return len(self.pictured) == 1 and len(self.frames) > 1

    @property
    def nearest_images(self) -> np.ndarray:
        """For each frame, the index of the image that stands for it."""
        indices = np.arange(len(self.frames)) - self.pictured.start
        return indices.clip(0, len(self.images) - 1)
