"""Makes a picture of what a camera looks at. It is the median of several frames, which leaves out what passes by."""

from itertools import takewhile

import cv2
import numpy as np

from tcam.export.source import SourceGoneError, SourceVideo
from tcam.index.previews import clip_rows, read_previews, spread
from tcam.index.reader import Index
from tcam.types import Row

MAX_PIXELS = 1280 * 720
FRAMES = 11
DECODED_S = 20.0  # not every file can be searched, so the frames come from its start
BLANK_GREY = 200


def backdrop(index: Index, video: Row) -> np.ndarray:
    """Returns an RGB picture of a video's scene: from its source, or from its previews if that has gone."""
    try:
        images = _source_images(index, video)
    except SourceGoneError:
        images = []
    images = images or _preview_images(index, video)
    if not images:
        return np.full((video["height"], video["width"], 3), BLANK_GREY, np.uint8)
    if video["camera_moves"]:
        return images[0]
    return np.median(images, axis=0).astype(np.uint8)


def _source_images(index: Index, video: Row) -> list[np.ndarray]:
    source = SourceVideo.of(video, index.settings().folder_fps, MAX_PIXELS)
    span_s = min(video["duration_s"], DECODED_S)
    images: list[np.ndarray] = []
    for frame in takewhile(lambda frame: frame.time_s < span_s, source.frames()):
        if frame.time_s >= len(images) * span_s / FRAMES:
            images.append(frame.image)
    return images


def _preview_images(index: Index, video: Row) -> list[np.ndarray]:
    clip_ids = clip_rows(index.file_of, video)["clip_id"].to_pylist()
    chosen = [clip_ids[place] for place in spread(len(clip_ids), FRAMES)]
    previews = read_previews(index.file_of, video, chosen)
    images = []
    for clip_id in chosen:
        frames = previews.pop(clip_id).images  # let go of each, since it holds all its frames once it is decoded
        for place in spread(len(frames), max(2, FRAMES // len(chosen))):
            images.append(cv2.resize(frames[place], None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC))
    return images
