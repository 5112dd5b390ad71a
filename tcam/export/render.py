"""Renders a source video with its findings drawn on it."""

from collections.abc import Callable, Iterator

import cv2
import numpy as np

from tcam.export.marks import MarkedFrame, stored_marks, trails_of
from tcam.export.overlay import Overlay, draw, mover_colour
from tcam.export.source import SourceVideo
from tcam.export.targets import Targets
from tcam.index.changes import require_current
from tcam.index.reader import Index, require_annotated
from tcam.index.survey import require_sound
from tcam.io.places import lasting_place
from tcam.runs.reporter import Reporter
from tcam.types import Row
from tcam.video.types import Frame
from tcam.video.writing import store_mp4

MAX_PIXELS = 1280 * 720


def render(index: Index, name: str, out: str, overwrite: bool, reporter: Reporter) -> tuple[str, int]:
    """Draws all findings on the video of this name. Returns the file that it has written, and its number of frames."""
    require_sound(index)
    video = index.find_video(name)
    target = lasting_place(out)
    targets = Targets(index, index.videos(), overwrite)
    source = source_to_render(targets, video, target)
    with reporter.progress("Rendering", video["n_frames"]) as advance, targets:
        n_frames = render_video(targets, source, stored_marks(index, video), target, advance)
        require_current(index, [video])
    return target, n_frames


def source_to_render(targets: Targets, video: Row, target: str) -> SourceVideo:
    """Returns the source of a video, after checking everything that could stop its rendering."""
    require_annotated(video)
    targets.require_free([target])
    return SourceVideo.of(video, targets.index.settings().folder_fps, MAX_PIXELS)


def render_video(
    targets: Targets, source: SourceVideo, marked: Iterator[MarkedFrame], target: str, advance: Callable[[float], None]
) -> int:
    """Writes an MP4 with every frame of the source, and returns how many that is."""
    return store_mp4(targets, target, _drawn_frames(source, marked, advance), source.fps)


def _drawn_frames(
    source: SourceVideo, marked: Iterator[MarkedFrame], advance: Callable[[float], None]
) -> Iterator[Frame]:
    """Yields every frame of the source with its overlays. An untracked frame keeps those of the frame before."""
    mover_numbers: dict[str, int] = {}
    overlays: list[Overlay] = []
    upcoming = next(marked, None)
    for number, frame in enumerate(source.frames()):
        if upcoming is not None and upcoming.clip.frames[upcoming.position] <= number:
            overlays = _overlays(upcoming, source.size, mover_numbers)
            upcoming = next(marked, None)
        yield Frame(frame.time_s, draw(frame.image, overlays))
        advance(1)


def _overlays(frame: MarkedFrame, size: tuple[int, int], mover_numbers: dict[str, int]) -> list[Overlay]:
    """Scales a frame's marks to the output's size. A new entity is added to `mover_numbers`, which fixes its colour."""
    scale = np.divide(size, frame.clip.field.size)
    overlays = []
    for mark in frame.marks:
        entity_id = mark.findings[0]["entity_id"]
        number = mover_numbers.setdefault(entity_id, len(mover_numbers))
        overlay = Overlay(
            colour=mover_colour(number),
            mask=cv2.resize(mark.mask * 255, size) > 127,
            trails=[trail * scale for trail in trails_of(mark, frame)],
            captions=mark.captions,
        )
        overlays.append(overlay)
    return overlays
