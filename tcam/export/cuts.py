"""An MP4 for each finding, cut from its source. Findings of one span share it."""

import logging
from collections.abc import Callable
from dataclasses import replace
from itertools import dropwhile, takewhile

from tcam.export.source import SourceGoneError, SourceVideo
from tcam.export.targets import Targets, require_folder, stems
from tcam.query.selection import Selection
from tcam.types import Row
from tcam.video.signature import is_signed
from tcam.video.writing import store_mp4

MAX_PIXELS = 3840 * 2160
SLACK_S = 1e-3


def write_cuts(selection: Selection, out: str, targets: Targets, advance: Callable[[float], None]) -> list[str]:
    require_folder(out)
    names, folder_fps = stems(selection.videos, out), selection.index.settings().folder_fps
    written, gone = [], []
    cuts = [(video, _spans(names[video["video_id"]], findings)) for video, findings in selection.by_video()]
    targets.require_free([target for _, spans in cuts for target in spans], is_signed)
    for video, spans in cuts:
        try:
            if spans:
                source = SourceVideo.of(video, folder_fps, MAX_PIXELS)
                for target, span_s in spans.items():
                    _cut(source, *span_s, target)
                    written.append(target)
        except SourceGoneError as error:
            gone.append(error)
        advance(1)
    if gone and not written:
        raise gone[0]
    for missing in gone:
        logging.getLogger(__name__).warning("No clips were cut: %s", missing)
    return written


def _spans(stem: str, findings: list[Row]) -> dict[str, tuple[float, float]]:
    spans = ((each["start_s"], each["end_s"]) for each in findings)
    return {f"{stem}_{start_s:.2f}-{end_s:.2f}.mp4": (start_s, end_s) for start_s, end_s in spans}


def _cut(source: SourceVideo, start_s: float, end_s: float, target: str) -> None:
    frames = dropwhile(lambda frame: frame.time_s < start_s - SLACK_S, source.frames(start_s))
    inside = takewhile(lambda frame: frame.time_s < end_s - SLACK_S, frames)
    store_mp4(target, (replace(frame, time_s=max(0.0, frame.time_s - start_s)) for frame in inside), source.fps)
