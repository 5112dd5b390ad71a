"""Point tracks, and what makes them."""

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np


@dataclass(frozen=True)
class Tracks:
    """N points over T frames. The picture spans 0..width and 0..height; a hidden point's position means nothing."""

    xy_px: np.ndarray  # (N, T, 2) float32
    visible: np.ndarray  # (N, T) bool

    def __post_init__(self) -> None:
        if self.visible.ndim != 2 or self.xy_px.shape != (*self.visible.shape, 2):
            raise ValueError(f"positions of shape {self.xy_px.shape} do not fit visibility {self.visible.shape}")

    def __len__(self) -> int:
        return len(self.visible)

    def __getitem__(self, chosen: np.ndarray) -> "Tracks":
        return Tracks(self.xy_px[chosen], self.visible[chosen])

    @property
    def stepped(self) -> np.ndarray:
        """(N, T-1): seen on both sides of a step from one frame to the next."""
        return self.visible[:, 1:] & self.visible[:, :-1]


@dataclass(frozen=True, kw_only=True)
class MotionField:
    """All that is known of the motion in one clip."""

    tracks: Tracks
    times_s: np.ndarray  # (T,)
    camera: np.ndarray  # (T-1, 3, 3) homographies that carry the scene from each frame to the next
    width: int
    height: int

    def __post_init__(self) -> None:
        if not self.tracks.visible.shape[1] == len(self.times_s) == len(self.camera) + 1:
            frames = self.tracks.visible.shape[1]
            raise ValueError(f"tracks over {frames} frames, {len(self.times_s)} times, {len(self.camera)} steps")

    def during(self, steps: range, rows: np.ndarray) -> "MotionField":
        """These tracks, on the frames that these steps join."""
        frames = slice(steps.start, steps.stop + 1)
        tracks = Tracks(self.tracks.xy_px[rows, frames], self.tracks.visible[rows, frames])
        return replace(self, tracks=tracks, times_s=self.times_s[frames], camera=self.camera[steps.start : steps.stop])

    @property
    def size(self) -> tuple[int, int]:
        return self.width, self.height

    @property
    def unit_px(self) -> float:
        """Half the side of a square as large as the picture: the length that resolution and shape don't change."""
        return (self.width * self.height) ** 0.5 / 2


class Tracker(Protocol):
    def fetch(self) -> object:
        """Makes sure that what the tracker needs is on this machine, or says how to get it."""

    def track(self, images: np.ndarray) -> Tracks:
        """Follows points through (T, height, width, 3) RGB frames of one shot."""
