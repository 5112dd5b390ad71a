"""Finds a video's displayed size and length, and chooses its decoder."""

from contextlib import suppress
from dataclasses import dataclass
from importlib.util import find_spec

import av
from av.container import InputContainer

from tcam.errors import BadVideoError
from tcam.io.storage import is_folder
from tcam.video.decord import read_with_decord
from tcam.video.folder import probe_folder, read_folder
from tcam.video.header import header_of
from tcam.video.heartbeat import HEARTBEAT
from tcam.video.limits import MAX_DURATION_S, TOO_LARGE, require_duration, require_size
from tcam.video.pictures import Orientation, is_plain
from tcam.video.pyav import decoded, open_video, read_with_pyav, stamp_s
from tcam.video.types import Decoder, VideoInfo

DECODERS: dict[str, Decoder] = {"decord": read_with_decord, "pyav": read_with_pyav, "folder": read_folder}

INDEXED_CONTAINERS = {"mov", "matroska"}
DECORD_CODECS = {"h264", "vp8", "vp9"}
# decord scans a whole file on opening it, so each segment of a long one would pay for all the others.
DECORD_MAX_S = 60.0
# It holds a remote file in memory. The two decoders differ by a shade, so the choice must not depend on the place.
DECORD_MAX_BYTES = 128 * 2**20


def probe(uri: str, folder_fps: float, stream: int = 0) -> VideoInfo:
    with HEARTBEAT.waiting_for_storage():
        is_picture_folder = is_folder(uri)
    if is_picture_folder:
        return probe_folder(uri, folder_fps)
    return _probe_file(uri, stream)


def _probe_file(uri: str, number: int) -> VideoInfo:
    with open_video(uri, number) as (container, stream):
        first = _first_frame(container, stream)
        width, height = _displayed_size(stream, first)
        first_stamp_s = stamp_s(container, stream, first)
        # A bare stream has no timestamps, and its "average" is a default.
        average_rate = None if first_stamp_s is None else stream.average_rate
        rate = float(average_rate or stream.guessed_rate or 25)
        indexed = container.format.name.split(",")[0] in INDEXED_CONTAINERS
        duration_s = (container.duration or 0) / av.time_base
        suits_decord = indexed and _suits_decord(container, stream, first)
        header = header_of(container, stream)

    decoder = "pyav"
    seekable = first_stamp_s is not None
    trusts_header = indexed and DECORD_MAX_S < duration_s <= MAX_DURATION_S  # a damaged header can claim years
    if not trusts_header:
        packets = _scan(uri, number)
        duration_s = packets.span_s + 1 / rate if packets.span_s else packets.count / rate
        require_duration(duration_s)
        seekable &= packets.ordered
        has_regular_packets = packets.ordered and packets.all_shown and packets.count > 1
        if suits_decord and has_regular_packets and duration_s <= DECORD_MAX_S and find_spec("decord"):
            decoder = "decord"
    return VideoInfo(
        uri=uri,
        decoder=decoder,
        width=width,
        height=height,
        frame_interval_s=1 / rate,
        seekable_s=duration_s if seekable else 0.0,
        duration_s=duration_s,
        first_stamp_s=first_stamp_s or 0.0,
        stream=number,
        header=header,
    )


def _first_frame(container: InputContainer, stream: av.VideoStream) -> av.VideoFrame:
    first = next(decoded(container, stream), None)
    if first is None:
        # FFmpeg withholds the size of a picture that it has refused.
        hint = "" if stream.codec_context.width else f" (it is damaged, or {TOO_LARGE})"
        raise BadVideoError(f"no frame of the video can be decoded{hint}")
    require_size(first.width, first.height)
    return first


def _displayed_size(stream: av.VideoStream, frame: av.VideoFrame) -> tuple[int, int]:
    """Returns the width and the height of the picture once it is upright and has square pixels."""
    width = round(frame.width * float(stream.sample_aspect_ratio or 1))
    if Orientation.of(frame).transpose:
        return frame.height, width
    return width, frame.height


def _suits_decord(container: InputContainer, stream: av.VideoStream, first: av.VideoFrame) -> bool:
    return (
        stream.codec_context.name in DECORD_CODECS
        and Orientation.of(first) == Orientation()
        and is_plain(first)
        and len(container.streams.video) == 1  # of several video streams, decord may choose another
        and (container.size or 0) <= DECORD_MAX_BYTES
    )


@dataclass
class _Packets:
    count: int = 0
    span_s: float = 0.0
    ordered: bool = True  # the clock never runs backwards, so a time names one place in the file
    all_shown: bool = True  # each packet is a frame: none is trimmed off, damaged or ahead of the first keyframe


def _scan(uri: str, number: int) -> _Packets:
    """Reads the packets without decoding them."""
    packets = _Packets()
    previous_dts = None
    furthest_byte = 0
    with open_video(uri, number) as (container, stream), suppress(av.FFmpegError):
        for packet in container.demux(stream):
            if not packet.size:
                continue
            starts_without_keyframe = packets.count == 0 and not packet.is_keyframe
            if packet.is_discard or packet.is_corrupt or starts_without_keyframe:
                packets.all_shown = False
            packets.count += 1
            if (packet.pos or 0) > furthest_byte:  # a reader that goes round in circles has hung
                furthest_byte = packet.pos or 0
                HEARTBEAT.beat()
            if packet.dts is not None:
                if previous_dts is not None:
                    packets.ordered &= packet.dts > previous_dts
                    packets.span_s += float(max(packet.dts - previous_dts, 0) * packet.time_base)
                previous_dts = packet.dts
                require_duration(packets.span_s)
        packets.all_shown &= stream.frames in (0, packets.count)
    return packets
