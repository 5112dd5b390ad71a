"""Finds hard cuts in a stream of frames."""

from collections import deque
from collections.abc import Iterable, Iterator

import cv2
from scenedetect import AdaptiveDetector, FrameTimecode

from tcam.video.types import Frame

THUMBNAIL_SIZE = (96, 54)


def mark_cuts(frames: Iterable[Frame]) -> Iterator[tuple[Frame, bool]]:
    """Each frame, and whether a new shot starts with it. The verdict waits for two more frames."""
    detector = AdaptiveDetector(min_scene_len=0)
    waiting: deque[Frame] = deque()
    for number, frame in enumerate(frames):
        thumbnail = cv2.cvtColor(
            cv2.resize(frame.image, THUMBNAIL_SIZE, interpolation=cv2.INTER_AREA), cv2.COLOR_RGB2BGR
        )
        is_cut = bool(detector.process_frame(FrameTimecode(number, fps=1.0), thumbnail))
        waiting.append(frame)
        if len(waiting) > detector.event_buffer_length:
            yield waiting.popleft(), is_cut
    yield from ((frame, False) for frame in waiting)
