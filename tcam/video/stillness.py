"""Finds the part of a clip in which anything moves. With a fixed camera, there is often no such part."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from tcam.video.changes import Reference
from tcam.video.config import STILLNESS
from tcam.video.types import Clip


def skip_stillness(clips: Iterable[Clip]) -> Iterator[Clip]:
    """Drops the pictures in which nothing moves, and gives the still clips that show the same scene one picture."""
    return _with_pictures_held(_with_stills_joined(clips))


def _with_pictures_held(clips: Iterable[Clip]) -> Iterator[Clip]:
    """A still clip takes the picture of the one before it, on which the models have run already."""
    held: Clip | None = None
    for clip in clips:
        if held and _shows_the_same(held, clip, STILLNESS.max_held_s):
            stills = dict(zip(clip.stills, held.stills.values(), strict=False))
            yield replace(clip, images=held.images, stills=clip.stills | stills)
        else:
            held = clip if clip.is_still else None
            yield clip


def _with_stills_joined(clips: Iterable[Clip]) -> Iterator[Clip]:
    stills: list[Clip] = []
    for clip in map(_trimmed, clips):
        if stills and not _shows_the_same(stills[0], clip, STILLNESS.max_joined_s):
            yield _joined(stills)
            stills = []
        if clip.is_still:
            stills.append(clip)
        else:
            yield clip
    if stills:
        yield _joined(stills)


def _trimmed(clip: Clip) -> Clip:
    """Returns the clip without its still start and end. If nothing moves, it keeps only the middle image."""
    kept = active_frames(clip.images, clip.times_s)
    if not kept:
        middle = len(clip.frames) // 2
        kept = range(middle, middle + 1)
    if kept == clip.pictured:
        return clip
    images = clip.images[kept.start : kept.stop].copy()  # a view would keep all the images in memory
    stills = {position: still for position, still in clip.stills.items() if position in kept}
    if clip.stills and not stills:
        nearest = min(clip.stills, key=lambda position: abs(position - kept.start))
        stills = {nearest: clip.stills[nearest]}
    return replace(clip, pictured=kept, images=images, stills=stills)


def _shows_the_same(still: Clip, later: Clip, within_s: float) -> bool:
    if not later.is_still or later.after_cut or later.end_s - still.times_s[0] > within_s:
        return False
    return Reference(still.images[0]).changed_share(later.images[0]) < STILLNESS.joined_change_share


def _joined(stills: list[Clip]) -> Clip:
    return replace(
        stills[0],
        frames=np.concatenate([clip.frames for clip in stills]),
        times_s=np.concatenate([clip.times_s for clip in stills]),
        stop_frame=stills[-1].stop_frame,
        end_s=stills[-1].end_s,
    )


def active_frames(images: np.ndarray, times_s: np.ndarray) -> range:
    """Returns the positions of the frames with motion, plus a margin. The range is empty if nothing moves."""
    if len(images) < STILLNESS.min_frames:
        return range(len(images))
    first = _first_motion(images, times_s)
    if first is None:
        return range(0)
    last = len(images) - 1 - (_first_motion(images[::-1], -times_s[::-1]) or 0)
    start = min(first, last) - STILLNESS.margin_frames
    stop = max(first, last) + STILLNESS.margin_frames + 1
    # A short still stretch at either end is not worth skipping.
    if start < STILLNESS.min_frames:
        start = 0
    if len(images) - stop < STILLNESS.min_frames:
        stop = len(images)
    return range(start, stop)


def _first_motion(images: np.ndarray, times_s: np.ndarray) -> int | None:
    """Returns the position at which motion starts, or None if there is no motion.

    Each frame is compared with the last one that changed, so that slow motion adds up.
    """
    reference = Reference(images[0])
    changed_at = 0
    for position in range(1, len(images)):
        is_repeat = np.array_equal(images[position], images[position - 1])
        if is_repeat or not reference.changed_share(images[position]):
            continue
        gap_frames = position - changed_at
        gap_s = times_s[position] - times_s[changed_at]
        if changed_at and (gap_frames <= STILLNESS.near_frames or gap_s <= STILLNESS.near_s):
            # The motion took about as long to cause its first change as its second.
            return max(0, changed_at - gap_frames)
        reference = Reference(images[position])
        changed_at = position
    return None
