"""Decoding with PyAV, which reads every format and every file system."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import chain

import av
import numpy as np
from av.container import InputContainer
from av.stream import Disposition

from tcam.errors import BadVideoError
from tcam.storage import open_binary
from tcam.video.types import Frame, VideoInfo


@contextmanager
def open_video(uri: str) -> Iterator[tuple[InputContainer, av.VideoStream]]:
    with open_binary(uri) as file:
        if not file.read(1):
            raise BadVideoError("the file is empty")
        file.seek(0)
        try:
            # With no protocol allowed, a playlist under a video's name cannot make FFmpeg open other files or hosts.
            container = av.open(file, "r", options={"protocol_whitelist": "none"}, metadata_errors="replace")
        except av.FFmpegError as error:
            raise BadVideoError(f"not a video, or cut short before its index ({error.strerror})") from error
        with container:
            streams = [s for s in container.streams.video if not s.disposition & Disposition.attached_pic]
            if not container.streams:
                raise BadVideoError("not a video, or cut short before its index")
            if not streams:
                raise BadVideoError("the file has no video stream")
            if streams[0].codec_context is None:
                raise BadVideoError("there is no decoder for the video's codec")
            streams[0].codec_context.thread_count = 1  # files, not threads, share the cores
            yield container, streams[0]


def decoded(container: InputContainer, stream: av.VideoStream) -> Iterator[av.VideoFrame]:
    """The frames that decode: a damaged packet costs its own frames, and a damaged container those after it."""
    with suppress(av.FFmpegError):
        for packet in container.demux(stream):
            with suppress(av.FFmpegError):
                yield from packet.decode()


def stamp_s(container: InputContainer, stream: av.VideoStream, frame: av.VideoFrame) -> float | None:
    # AVI stores no presentation times, and those that FFmpeg makes up for it are out of order.
    ticks = frame.dts if container.format.name == "avi" else frame.pts
    return None if ticks is None or stream.time_base is None else float(ticks * stream.time_base)


@dataclass(frozen=True)
class Orientation:
    """How a player turns or mirrors the stored picture."""

    transpose: bool = False
    flip_x: bool = False
    flip_y: bool = False

    @classmethod
    def of(cls, frame: av.VideoFrame) -> "Orientation":
        matrix = frame.side_data.get("DISPLAYMATRIX")
        if matrix is None:
            return cls()
        (a, b, _), (c, d, _), _ = np.frombuffer(bytes(matrix), np.int32).reshape(3, 3).tolist()
        return cls(True, c < 0, b < 0) if abs(b) > abs(a) else cls(False, a < 0, d < 0)

    def upright(self, frame: av.VideoFrame, size: tuple[int, int]) -> np.ndarray:
        width, height = size[::-1] if self.transpose else size
        image = frame.to_ndarray(width=width, height=height, format="rgb24", interpolation="AREA", threads=1)
        image = image.swapaxes(0, 1) if self.transpose else image
        return np.ascontiguousarray(image[:: -1 if self.flip_y else 1, :: -1 if self.flip_x else 1])


def read_with_pyav(video: VideoInfo, size: tuple[int, int], start_s: float = 0.0) -> Iterator[Frame]:
    with open_video(video.uri) as (container, stream):
        frames = _frames_from(container, stream, video, start_s)
        if frames is None:
            yield from read_with_pyav(video, size)
            return
        origin_s, previous_s, orientation = video.first_stamp_s, None, None
        for frame in frames:
            orientation = orientation or Orientation.of(frame)
            stamp = stamp_s(container, stream, frame)
            expected_s = 0.0 if previous_s is None else previous_s + video.frame_interval_s
            time_s = expected_s if stamp is None else stamp - origin_s
            if previous_s is not None and time_s <= previous_s:
                if time_s < previous_s - 2 * video.frame_interval_s:  # joined recordings: the clock starts again
                    origin_s -= expected_s - time_s
                    time_s = expected_s
                else:
                    time_s = previous_s + video.frame_interval_s / 4
            previous_s = time_s
            yield Frame(time_s, orientation.upright(frame, size))


def _frames_from(
    container: InputContainer, stream: av.VideoStream, video: VideoInfo, start_s: float
) -> Iterator[av.VideoFrame] | None:
    """Frames from `start_s` or a little before. None if no seek gets there."""
    if start_s <= 0 or not video.seekable_s or stream.time_base is None:
        return decoded(container, stream)
    # In a stream with no index, a seek lands between keyframes and the first whole picture comes late.
    margin_s = 0.0
    while margin_s < start_s:
        with suppress(av.FFmpegError):
            container.seek(int((video.first_stamp_s + start_s - margin_s) / stream.time_base), stream=stream)
            frames = decoded(container, stream)
            first = next((frame for frame in frames if frame.key_frame), None)
            stamp = None if first is None else stamp_s(container, stream, first)
            if first is not None and stamp is not None and stamp - video.first_stamp_s <= start_s:
                return chain([first], frames)
        margin_s = 2 * margin_s + 1
    return None
