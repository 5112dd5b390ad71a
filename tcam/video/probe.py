"""Finds a video's displayed size and length, and the decoder that reads it rightly."""

from contextlib import suppress
from dataclasses import dataclass
from importlib.util import find_spec

import av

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
        of_pictures = is_folder(uri)
    if of_pictures:
        return probe_folder(uri, folder_fps)
    return _probe_file(uri, stream)


def _probe_file(uri: str, number: int) -> VideoInfo:
    with open_video(uri, number) as (container, stream):
        first = next(decoded(container, stream), None)
        if first is None:
            # FFmpeg withholds the size of a picture that it has refused.
            hint = "" if stream.codec_context.width else f" (it is damaged, or {TOO_LARGE})"
            raise BadVideoError(f"no frame of the video can be decoded{hint}")
        require_size(first.width, first.height)
        orientation = Orientation.of(first)
        width, height = round(first.width * float(stream.sample_aspect_ratio or 1)), first.height
        width, height = (height, width) if orientation.transpose else (width, height)
        first_stamp_s = stamp_s(container, stream, first)
        # A bare stream has no timestamps, and its "average" is a default.
        rate = float((first_stamp_s is not None and stream.average_rate) or stream.guessed_rate or 25)
        indexed = container.format.name.split(",")[0] in INDEXED_CONTAINERS
        duration_s = (container.duration or 0) / av.time_base
        suits_decord = indexed and stream.codec_context.name in DECORD_CODECS and orientation == Orientation()
        # Of several video streams, decord may choose another.
        suits_decord &= (
            is_plain(first) and len(container.streams.video) == 1 and (container.size or 0) <= DECORD_MAX_BYTES
        )
        header = header_of(container, stream)

    decoder, seekable = "pyav", first_stamp_s is not None
    if not (indexed and DECORD_MAX_S < duration_s <= MAX_DURATION_S):  # a damaged header can claim years
        packets = _scan(uri, number)
        duration_s = packets.span_s + 1 / rate if packets.span_s else packets.count / rate
        require_duration(duration_s)
        seekable &= packets.ordered
        plain = suits_decord and packets.ordered and packets.all_shown and packets.count > 1
        if plain and duration_s <= DECORD_MAX_S and find_spec("decord"):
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


@dataclass
class _Packets:
    count: int = 0
    span_s: float = 0.0
    ordered: bool = True  # the clock never runs backwards, so a time names one place in the file
    all_shown: bool = True  # each packet is a frame: none is trimmed off, damaged or ahead of the first keyframe


def _scan(uri: str, number: int) -> _Packets:
    """Reads the packets without decoding them."""
    packets, previous, furthest = _Packets(), None, 0
    with open_video(uri, number) as (container, stream), suppress(av.FFmpegError):
        for packet in container.demux(stream):
            if not packet.size:
                continue
            if packet.is_discard or packet.is_corrupt or not (packets.count or packet.is_keyframe):
                packets.all_shown = False
            packets.count += 1
            if (packet.pos or 0) > furthest:  # a reader that goes round in circles has hung
                furthest = packet.pos or 0
                HEARTBEAT.beat()
            if packet.dts is not None:
                if previous is not None:
                    packets.ordered &= packet.dts > previous
                    packets.span_s += float(max(packet.dts - previous, 0) * packet.time_base)
                previous = packet.dts
                require_duration(packets.span_s)
        packets.all_shown &= stream.frames in (0, packets.count)
    return packets
