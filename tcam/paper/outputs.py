"""From relevance to the tracks of a mask, to any frame of the source, and to a span of time."""

from collections.abc import Iterable, Iterator, Sequence

import cv2
import numpy as np

from tcam.tracking.masks.regions import Region
from tcam.types import ExtractedClip, Tracks

FLOOR_QUANTILE, PEAK_TRACKS = 0.1, 3


def relevant_above(relevance: np.ndarray) -> np.ndarray:
    """Returns the (..., 1) level halfway from the background to the peak of (..., N). A ranking loss sets none."""
    peak = np.sort(relevance, axis=-1)[..., -PEAK_TRACKS:].mean(axis=-1, keepdims=True)
    return (np.quantile(relevance, FLOOR_QUANTILE, axis=-1, keepdims=True) + peak) / 2


def best_span(likelihood: np.ndarray) -> range:
    """Returns the run of frames that gains most, where a frame gains by being above half of the peak."""
    gains = np.concatenate([[0], np.cumsum(likelihood - likelihood.max() / 2)])
    stop = 1 + int(np.argmax(gains[1:] - np.minimum.accumulate(gains[:-1])))
    return range(int(np.argmin(gains[:stop])), stop)


def with_source_frames(clips: Iterable[ExtractedClip], n_frames: int) -> Iterator[tuple[ExtractedClip, range]]:
    """Yields each clip of a video with all the frames that it stands for, tracked or not."""
    waiting = None
    for clip in clips:
        if waiting is not None:
            yield waiting, range(waiting.frames[0], clip.frames[0])
        waiting = clip
    if waiting is not None:
        yield waiting, range(waiting.frames[0], n_frames)


def among(frames: Sequence[int], source: range) -> np.ndarray:
    """Returns those of the sorted `frames` that lie in `source`."""
    first, stop = np.searchsorted(frames, [source.start, source.stop])
    return np.array(frames[first:stop], np.int64)


def tracks_at(clip: ExtractedClip, frames: np.ndarray) -> Tracks:
    """Returns the tracks on source frames. They run straight between tracked frames, and on after the last."""
    tracks = clip.field.tracks
    if len(clip.frames) < 2:
        return Tracks(tracks.xy_px.repeat(len(frames), axis=1), tracks.visible.repeat(len(frames), axis=1))
    step = (np.searchsorted(clip.frames, frames, "right") - 1).clip(0, len(clip.frames) - 2)
    along = ((frames - clip.frames[step]) / np.diff(clip.frames)[step]).astype(np.float32)
    xy = tracks.xy_px[:, step] * (1 - along[:, None]) + tracks.xy_px[:, step + 1] * along[:, None]
    return Tracks(xy, (tracks.visible[:, step] | (along == 1)) & (tracks.visible[:, step + 1] | (along == 0)))


def region_on(clip: ExtractedClip, rows: np.ndarray, regions: dict[int, Region], frame: int) -> Region | None:
    """Returns the region of the nearest tracked frame, moved as far as these tracks go to the source frame."""
    at = int(np.abs(clip.frames - frame).argmin())
    if at not in regions or clip.frames[at] == frame or len(clip.frames) < 2:
        return regions.get(at)
    step = int(np.clip(at - (frame < clip.frames[at]), 0, len(clip.frames) - 2))
    region = regions[at]
    tracks = clip.field.tracks[rows]
    steps_px = np.diff(tracks.xy_px[tracks.stepped[:, step], step : step + 2], axis=1)[:, 0]
    if not len(steps_px):
        return region
    along = (frame - clip.frames[at]) / (clip.frames[step + 1] - clip.frames[step])
    size = region.width, region.height
    shift = along * np.median(steps_px, axis=0) * size / clip.field.size
    mask = cv2.warpAffine(region.decode(), np.column_stack([np.eye(2), shift]), size, flags=cv2.INTER_NEAREST)
    return Region.of(mask, clip.field.size, region.source) if mask.any() else None
