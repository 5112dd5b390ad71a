"""Finds the part of a clip in which anything moves. Before a fixed camera, that is often none."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import cv2
import numpy as np

from tcam.video.config import STILLNESS
from tcam.video.types import Clip


def skip_stillness(clips: Iterable[Clip]) -> Iterator[Clip]:
    """Drops the pictures in which nothing moves, and joins still clips that show the same, to share a keyframe."""
    stills: list[Clip] = []
    for clip in map(_trimmed, clips):
        if stills and not _can_join(stills[0], clip):
            yield _joined(stills)
            stills = []
        if clip.is_still:
            stills.append(clip)
        else:
            yield clip
    if stills:
        yield _joined(stills)


def _trimmed(clip: Clip) -> Clip:
    middle = len(clip.frames) // 2
    kept = active_frames(clip.images, clip.times_s) or range(middle, middle + 1)
    if kept == clip.pictured:
        return clip
    images = clip.images[kept.start : kept.stop].copy()  # a view would hold all
    stills = {at: still for at, still in clip.stills.items() if at in kept}
    if clip.stills and not stills:
        nearest = min(clip.stills, key=lambda at: abs(at - kept.start))
        stills = {nearest: clip.stills[nearest]}
    return replace(clip, pictured=kept, images=images, stills=stills)


def _can_join(still: Clip, later: Clip) -> bool:
    if not later.is_still or later.after_cut or later.end_s - still.times_s[0] > STILLNESS.max_joined_s:
        return False
    return _Reference(still.images[0]).changed_share(later.images[0]) < STILLNESS.joined_change_share


def _joined(stills: list[Clip]) -> Clip:
    return replace(
        stills[0],
        frames=np.concatenate([each.frames for each in stills]),
        times_s=np.concatenate([each.times_s for each in stills]),
        stop_frame=stills[-1].stop_frame,
        end_s=stills[-1].end_s,
    )


def active_frames(images: np.ndarray, times_s: np.ndarray) -> range:
    """Positions, with a margin of stillness. Empty if nothing moves."""
    if len(images) < STILLNESS.min_frames:
        return range(len(images))
    first = _first_motion(images, times_s)
    if first is None:
        return range(0)
    last = len(images) - 1 - (_first_motion(images[::-1], -times_s[::-1]) or 0)
    start, stop = min(first, last) - STILLNESS.margin_frames, max(first, last) + STILLNESS.margin_frames + 1
    least = STILLNESS.min_frames
    return range(start if start >= least else 0, stop if len(images) - stop >= least else len(images))


def _first_motion(images: np.ndarray, times_s: np.ndarray) -> int | None:
    """Frames are held against the last one that changed, so that a slow motion adds up."""
    reference, changed_at = _Reference(images[0]), 0
    for position in range(1, len(images)):
        if reference.changed_share(images[position]):
            frames, seconds = position - changed_at, times_s[position] - times_s[changed_at]
            if changed_at and (frames <= STILLNESS.near_frames or seconds <= STILLNESS.near_s):
                return max(0, 2 * changed_at - position)
            reference, changed_at = _Reference(images[position]), position
    return None


class _Reference:
    """No camera is quite fixed, so a pixel may take any value that its neighbours had."""

    def __init__(self, image: np.ndarray) -> None:
        self._grey, neighbours = _grey(image), np.ones((3, 3), np.uint8)
        self._low, self._high = cv2.erode(self._grey, neighbours), cv2.dilate(self._grey, neighbours)
        spread = np.ptp(np.quantile(self._grey[::8, ::8], [0.01, 0.99]))
        self._bounds = np.maximum(STILLNESS.change_levels, np.multiply(STILLNESS.change_range_shares, spread))

    def changed_share(self, image: np.ndarray) -> float:
        grey = _grey(image)
        grey -= cv2.blur(grey - self._grey, (STILLNESS.light_px, STILLNESS.light_px))
        noise = np.median(np.abs(grey[::8, ::8] - self._grey[::8, ::8]))
        least, border = np.clip(STILLNESS.noise_factor * noise, *self._bounds), STILLNESS.border_px
        excess = np.maximum(grey - self._high, self._low - grey)[border:-border, border:-border]
        return np.count_nonzero(excess > least) / grey.size


def _grey(image: np.ndarray) -> np.ndarray:
    return cv2.boxFilter(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), cv2.CV_32F, (3, 3))
