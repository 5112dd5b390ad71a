"""Decoding with PyAV, which reads every format and every file system."""

import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from itertools import chain
from typing import IO

import av
from av.container import InputContainer
from av.stream import Disposition

from tcam.errors import BadVideoError
from tcam.io.storage import open_binary
from tcam.video.heartbeat import HEARTBEAT
from tcam.video.limits import DECODER_PIXELS, require_size
from tcam.video.pictures import Orientation
from tcam.video.types import Frame, OnDamage, VideoInfo, overlook

# An undamaged file may end this much before the length that it claims.
SHORTFALL_S = 0.25
SHORTFALL_FRAMES = 3
UNCOUNTED_AVI_FRAMES = 2**30  # a recorder that streams its file writes this, or more, in place of the count
NO_FOOTAGE = Disposition.attached_pic | Disposition.timed_thumbnails


class _Source:
    """A file that hides storage errors from FFmpeg, which would take one for the end of a damaged file."""

    def __init__(self, file: IO[bytes], name: str) -> None:
        self._file = file
        self.name = name
        self.error: Exception | None = None

    def read(self, size: int) -> bytes:
        try:
            with HEARTBEAT.waiting_for_storage():
                return b"" if self.error else self._file.read(size)
        except Exception as error:
            self.error = error
            return b""

    def seek(self, offset: int, whence: int = 0) -> int:
        try:
            return self._file.seek(offset, whence)
        except (OSError, ValueError):  # a damaged file can point anywhere
            return -1

    def tell(self) -> int:
        return self._file.tell()


@contextmanager
def open_video(uri: str, stream: int = 0) -> Iterator[tuple[InputContainer, av.VideoStream]]:
    """Opens a file, and chooses one of its video streams by its place among `video_streams`."""
    with ExitStack() as stack:
        with HEARTBEAT.waiting_for_storage():
            source = _Source(stack.enter_context(open_binary(uri)), uri)
        try:
            container = stack.enter_context(_open_container(source))
            yield container, _chosen_stream(container, stream)
        finally:
            if source.error:
                raise source.error


def _open_container(source: _Source) -> InputContainer:
    if not source.read(1):
        raise BadVideoError("the file is empty")
    source.seek(0)
    # With no protocol allowed, a playlist under a video's name cannot make FFmpeg open other files or hosts.
    options = {"protocol_whitelist": "none", "max_pixels": str(DECODER_PIXELS)}
    try:
        return av.open(source, "r", options=options, metadata_errors="replace")
    except av.FFmpegError as error:
        raise BadVideoError(f"not a video, or cut short before its index ({error.strerror})") from error


def video_streams(container: InputContainer) -> list[av.VideoStream]:
    """Returns the first video stream, and any later one that is footage and not a cover or a thumbnail."""
    streams = [stream for stream in container.streams.video if not stream.disposition & NO_FOOTAGE]
    later = [stream for stream in streams[1:] if stream.codec_context and stream.frames != 1]
    return streams[:1] + later


def _chosen_stream(container: InputContainer, number: int) -> av.VideoStream:
    if not container.streams:
        raise BadVideoError("not a video, or cut short before its index")
    streams = video_streams(container)
    if number >= len(streams):
        raise BadVideoError("the file has no video stream")
    codec = streams[number].codec_context
    if codec is None:
        raise BadVideoError("there is no decoder for the video's codec")
    require_size(codec.width, codec.height)
    codec.thread_count = 1  # files, not threads, share the cores
    codec.options = {"max_pixels": str(DECODER_PIXELS)}  # a stream can change its size
    return streams[number]


def decoded(
    container: InputContainer, stream: av.VideoStream, on_damage: OnDamage = overlook
) -> Iterator[av.VideoFrame]:
    """Yields the frames that decode. A damaged packet loses its own frames, and a damaged container all the rest."""
    reached_s = 0.0
    try:
        for packet in container.demux(stream):
            ticks = packet.dts if packet.pts is None else packet.pts
            if ticks is not None:
                end_ticks = ticks + (packet.duration or 0)
                reached_s = max(reached_s, float(end_ticks * packet.time_base))
            try:
                frames = packet.decode()
            except av.FFmpegError:
                on_damage()
                continue
            for frame in frames:
                HEARTBEAT.beat()
                yield frame
                if frame.is_corrupt:
                    on_damage()
            if packet.is_corrupt:
                on_damage()
    except av.FFmpegError:
        on_damage()
    slack_s = max(SHORTFALL_S, SHORTFALL_FRAMES / float(stream.average_rate or 25))
    if reached_s and reached_s + slack_s < _claimed_end_s(container, stream):
        on_damage()


def _claimed_end_s(container: InputContainer, stream: av.VideoStream) -> float:
    """Returns when the file says that its video ends, or 0 if it does not say. The audio may last longer."""
    if container.format.name == "avi":
        if stream.frames >= UNCOUNTED_AVI_FRAMES:
            return 0.0
        return float(stream.frames * (stream.time_base or 0))
    if container.format.name.startswith("mov"):
        end_ticks = (stream.start_time or 0) + (stream.duration or 0)
        return float(end_ticks * (stream.time_base or 0))
    clock = re.fullmatch(r"(\d+):(\d+):(\d+\.?\d*)", stream.metadata.get("DURATION", ""))
    if clock:
        hours, minutes, seconds = clock.groups()
        return 3600 * int(hours) + 60 * int(minutes) + float(seconds)
    if container.format.name.startswith(("matroska", "flv")) and len(container.streams) == 1:
        return (container.duration or 0) / av.time_base
    return 0.0


def stamp_s(container: InputContainer, stream: av.VideoStream, frame: av.VideoFrame) -> float | None:
    """Returns a frame's timestamp in seconds, or None if it has none."""
    # AVI stores no presentation times, and those that FFmpeg makes up for it are out of order.
    ticks = frame.dts if container.format.name == "avi" else frame.pts
    if ticks is None or stream.time_base is None:
        return None
    return float(ticks * stream.time_base)


def read_with_pyav(
    video: VideoInfo, size: tuple[int, int], start_s: float = 0.0, on_damage: OnDamage = overlook
) -> Iterator[Frame]:
    with open_video(video.uri, video.stream) as (container, stream):
        frames = _frames_from(container, stream, video, start_s, on_damage)
        if frames is None:
            yield from read_with_pyav(video, size, on_damage=on_damage)
            return
        origin_s = video.first_stamp_s
        previous_s = None
        orientation = None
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
            yield Frame(time_s, partial(orientation.upright, frame, size))


def _frames_from(
    container: InputContainer, stream: av.VideoStream, video: VideoInfo, start_s: float, on_damage: OnDamage
) -> Iterator[av.VideoFrame] | None:
    """Returns the frames from `start_s` or a little before, or None if no seek gets there."""
    if start_s <= 0 or not video.seekable_s or stream.time_base is None:
        return decoded(container, stream, on_damage)
    # In a stream with no index, a seek lands between keyframes and the first whole picture comes late.
    margin_s = 0.0
    while margin_s < start_s:
        with suppress(av.FFmpegError):
            target_s = video.first_stamp_s + start_s - margin_s
            container.seek(int(target_s / stream.time_base), stream=stream)
            frames = decoded(container, stream, on_damage)
            keyframe = next((frame for frame in frames if frame.key_frame), None)
            if keyframe is not None:
                stamp = stamp_s(container, stream, keyframe)
                if stamp is not None and stamp - video.first_stamp_s <= start_s:
                    return chain([keyframe], frames)
        margin_s = 2 * margin_s + 1
    return None
