"""Reads a span of a video's sound, in step with its pictures."""

from collections.abc import Iterator
from contextlib import suppress

import av
import numpy as np

from tcam.video.pyav import decoded, open_video, stamp_s
from tcam.video.types import VideoInfo

RATE = 48_000
LAYOUT = "stereo"
FORMAT = "fltp"
LEAD_S = 1.0  # that is decoded before the span, since a codec needs its earlier packets
DRIFT_SAMPLES = RATE // 20  # beyond this, a timestamp shows a gap, and is not only rounded


def read_sound(video: VideoInfo, start_s: float, end_s: float) -> Iterator[np.ndarray]:
    """Yields arrays of shape (2, samples), with silence in any gap. It yields none if the file has no sound."""
    total = round((end_s - start_s) * RATE)
    n_yielded = 0
    position = None  # of the next decoded sample, counted from the start of the span
    for time_s, samples in _decoded(video, start_s):
        stamped = round((time_s - start_s) * RATE)
        if position is None or abs(stamped - position) > DRIFT_SAMPLES:
            position = stamped
        gap_end = min(position, total)
        while n_yielded < gap_end:
            n_silent = min(RATE, gap_end - n_yielded)
            yield np.zeros((2, n_silent), np.float32)
            n_yielded += n_silent
        if n_yielded >= total:
            return
        kept = samples[:, n_yielded - position : total - position]
        if kept.size:
            yield np.ascontiguousarray(kept)
        n_yielded += kept.shape[1]
        position += samples.shape[1]


def lead_in_s(uri: str, stream: int) -> float:
    """Returns how long a player takes to reach a file's first picture, as where the sound starts before it."""
    with open_video(uri, stream) as (container, pictures):
        first = next(decoded(container, pictures), None)
        first_stamp_s = stamp_s(container, pictures, first) if first else None
        # Sound before time zero only primes its codec, and is not played.
        start_s = max(0, container.start_time or 0) / av.time_base
    return max(0.0, (first_stamp_s or 0.0) - start_s)


def _decoded(video: VideoInfo, start_s: float) -> Iterator[tuple[float, np.ndarray]]:
    """Yields the time and the resampled samples of each audio frame, from `start_s` or earlier."""
    with open_video(video.uri, video.stream) as (container, pictures), suppress(av.FFmpegError):
        streams = [stream for stream in container.streams.audio if stream.codec_context]
        if not streams:
            return
        if LEAD_S < start_s <= video.seekable_s and pictures.time_base:
            target_s = video.first_stamp_s + start_s - LEAD_S
            container.seek(int(target_s / pictures.time_base), stream=pictures)
        resampler = av.AudioResampler(FORMAT, LAYOUT, RATE)
        source_format = None
        for packet in container.demux(streams[0]):
            with suppress(av.FFmpegError):  # a damaged packet is a gap
                for frame in packet.decode():
                    frame_format = (frame.format.name, frame.layout.name, frame.rate)
                    if frame_format != source_format:  # a resampler takes only the format that it first saw
                        source_format = frame_format
                        resampler = av.AudioResampler(FORMAT, LAYOUT, RATE)
                    for part in resampler.resample(frame):
                        if part.time is not None:
                            yield part.time - video.first_stamp_s, part.to_ndarray()
