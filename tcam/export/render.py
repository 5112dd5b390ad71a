"""Plays a source video under its findings."""

from collections.abc import Callable, Iterator

import cv2
import numpy as np

from tcam.export.marks import MarkedFrame
from tcam.export.overlay import Overlay, draw, mover_colour
from tcam.export.source import SourceVideo
from tcam.export.targets import Targets
from tcam.index.reader import require_annotated
from tcam.types import Row
from tcam.video.types import Frame
from tcam.video.writing import store_mp4

MAX_PIXELS = 1280 * 720


def source_to_render(targets: Targets, video: Row, target: str) -> SourceVideo:
    """Checks all that could stop a rendering."""
    require_annotated(video)
    targets.require_free([target])
    return SourceVideo.of(video, targets.index.settings().folder_fps, MAX_PIXELS)


def render_video(
    targets: Targets, source: SourceVideo, marked: Iterator[MarkedFrame], target: str, advance: Callable[[float], None]
) -> int:
    """Writes an MP4 with every frame of the source, and returns how many that is."""
    numbers: dict[str, int] = {}

    def overlays_of(frame: MarkedFrame) -> list[Overlay]:
        return [
            Overlay(
                colour=mover_colour(numbers.setdefault(mark.findings[0]["entity_id"], len(numbers))),
                mask=cv2.resize(mark.mask * 255, source.size) > 127,
                trails=[trail * np.divide(source.size, frame.clip.field.size) for trail in mark.trails],
                captions=mark.captions,
            )
            for mark in frame.marks
        ]

    def painted() -> Iterator[Frame]:
        shown: list[Overlay] = []
        upcoming = next(marked, None)
        for number, frame in enumerate(source.frames()):
            # An untracked frame keeps those of the one before.
            if upcoming is not None and upcoming.clip.frames[upcoming.position] <= number:
                shown, upcoming = overlays_of(upcoming), next(marked, None)
            yield Frame(frame.time_s, draw(frame.image, shown))
            advance(1)

    return store_mp4(targets, target, painted(), source.fps)
