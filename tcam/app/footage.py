"""Gives the player a video in a form that browsers play.

An ordinary MP4 is served as it is. Anything else is converted a few seconds at a time, from where the player is. The
index's preview stands in for a source that is gone or damaged, or that would take too long to get to.
"""

import tempfile
import threading
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import av
import numpy as np

from tcam.app.snapshots import Snapshot
from tcam.archive.identity import unchanged_source
from tcam.errors import BadVideoError, StorageError, UnreadableError
from tcam.export.report.film import Excerpt, Splicer, preview_film
from tcam.export.source import SLACK_S, SourceGoneError, SourceVideo
from tcam.types import Row
from tcam.video.probe import probe
from tcam.video.pyav import open_video
from tcam.video.types import Frame, VideoInfo
from tcam.video.writing import write_mp4

MAX_PIXELS = 1280 * 720
MAX_PART_S = 10.0
MAX_SKIP_S = 20.0  # a file in which no decoder can jump is read from its start, but not through more than this
GO_ON_S = 3.0  # reading on through this much is quicker than a jump
MAX_DELAY_S = 0.05  # browsers differ in how they count the time of a file whose first frame comes later
CRF = 26
SOURCES_KEPT = 256
NO_SOURCE = (SourceGoneError, BadVideoError, UnreadableError, StorageError, OSError, av.FFmpegError)


def source_of(snapshot: Snapshot, video: Row) -> SourceVideo:
    """Checks on each use that the file is still that video, so that no other file is ever served."""
    if not unchanged_source(video):
        raise SourceGoneError(f"{video['path']} is gone, or has changed since it was indexed.")
    info = _probed(video["uri"], video["fingerprint"], video["stream"] or 0, snapshot.published.settings.folder_fps)
    return SourceVideo.within(info, MAX_PIXELS)


@lru_cache(SOURCES_KEPT)
def _probed(uri: str, fingerprint: str | None, stream: int, folder_fps: float) -> VideoInfo:
    """Probing may read a whole file. The fingerprint tells a later file at the same place apart."""
    info = probe(uri, folder_fps, stream)
    # decord can hang or crash on a bad file, which only a worker can afford.
    return replace(info, decoder="pyav") if info.decoder == "decord" else info


def plays_as_it_is(snapshot: Snapshot, video: Row) -> bool:
    """Tells whether any browser shows the source's frames at the times that the index has for them."""
    with suppress(*NO_SOURCE):
        info = source_of(snapshot, video).info
        is_whole = info.decoder != "folder" and info.header.n_streams == 1 and not video["error"]
        if is_whole and info.seekable_s and abs(info.first_stamp_s) < MAX_DELAY_S:
            with open_video(info.uri) as (container, stream):
                codec = stream.codec_context
                is_usual = codec.name == "h264" and codec.pix_fmt in ("yuv420p", "yuvj420p")
                return is_usual and container.format.name.startswith("mov")
    return False


class _Reader(Splicer):
    """A source that stays open between two parts, since a jump has to decode from the keyframe before."""

    def __init__(self, source: SourceVideo, start_s: float) -> None:
        super().__init__(source.frames(start_s))
        self.source = source


class Converter:
    """Makes one part at a time."""

    def __init__(self) -> None:
        self._reader: _Reader | None = None
        self._lock = threading.Lock()

    def part(self, snapshot: Snapshot, video: Row, start_s: float, end_s: float) -> tuple[bytes, bool]:
        """Returns an MP4 of a span, and whether it is from the preview."""
        with self._lock:
            try:
                reader = self._reader_at(source_of(snapshot, video), start_s)
                if reader:
                    frames = reader.frames_of(Excerpt(start_s, end_s))
                    return _as_mp4(frames, reader.source.fps, end_s - start_s), False
            except NO_SOURCE:
                self._reader = None
            fps = video["n_frames"] / video["duration_s"]
            return _as_mp4(_preview_frames(snapshot, video, start_s, end_s), fps, end_s - start_s), True

    def _reader_at(self, source: SourceVideo, start_s: float) -> _Reader | None:
        reader = self._reader
        reach_s = GO_ON_S if source.info.seekable_s else MAX_SKIP_S
        if reader and reader.source == source and -SLACK_S <= start_s - reader.shown.time_s <= reach_s:
            return reader
        if not _can_reach(source, start_s):
            return None
        self._reader = _Reader(source, start_s)
        return self._reader


def picture_at(snapshot: Snapshot, video: Row, time_s: float) -> np.ndarray:
    """Returns the frame that is on screen at a time: from the source if it can, and else from the preview."""
    with suppress(*NO_SOURCE):
        source = source_of(snapshot, video)
        if _can_reach(source, time_s):
            return next(source.frames_between(time_s, time_s)).image
    return next(_preview_frames(snapshot, video, time_s, time_s + 2 * SLACK_S)).image


def _can_reach(source: SourceVideo, time_s: float) -> bool:
    return bool(source.info.seekable_s) or time_s <= MAX_SKIP_S


def _preview_frames(snapshot: Snapshot, video: Row, start_s: float, end_s: float) -> Iterator[Frame]:
    return preview_film(snapshot.stored, video, [Excerpt(start_s, end_s)], lambda frame: frame)


def _as_mp4(frames: Iterator[Frame], fps: float, duration_s: float) -> bytes:
    with tempfile.TemporaryDirectory(prefix="tcam-") as folder:
        path = Path(folder, "part.mp4")
        write_mp4(path, _lasting(frames, duration_s - 1 / fps), fps, CRF, preset="ultrafast")
        return path.read_bytes()


def _lasting(frames: Iterator[Frame], last_s: float) -> Iterator[Frame]:
    """Shows the last frame again at this time if it is far earlier, or else the part would end too soon."""
    for frame in frames:
        yield frame
    if last_s - frame.time_s > MAX_DELAY_S:
        yield Frame(last_s, frame.image)
