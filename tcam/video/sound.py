"""Reads a span of a video's sound, in step with its pictures."""

from collections.abc import Iterator
from contextlib import suppress

import av
import numpy as np

from tcam.video.pyav import decoded, open_video, stamp_s
from tcam.video.types import VideoInfo

RATE, LAYOUT, FORMAT = 48_000, "stereo", "fltp"
LEAD_S = 1.0  # that is decoded before the span, since a codec needs its earlier packets
DRIFT_SAMPLES = RATE // 20  # beyond this, a timestamp shows a gap, and is not only rounded


def read_sound(video: VideoInfo, start_s: float, end_s: float) -> Iterator[np.ndarray]:
    """Parts of shape (2, samples), with silence for any gap. There are none where the file has no sound."""
    done, total = 0, round((end_s - start_s) * RATE)
    place = None
    for time_s, samples in _decoded(video, start_s):
        stamped = round((time_s - start_s) * RATE)
        place = stamped if place is None or abs(stamped - place) > DRIFT_SAMPLES else place
        while done < min(place, total):
            yield np.zeros((2, size := min(RATE, min(place, total) - done)), np.float32)
            done += size
        if done >= total:
            return
        if (kept := samples[:, done - place : total - place]).size:
            yield np.ascontiguousarray(kept)
        done, place = done + kept.shape[1], place + samples.shape[1]


def lead_in_s(uri: str, stream: int) -> float:
    """Returns how long a player takes to reach a file's first picture, as where the sound starts before it."""
    with open_video(uri, stream) as (container, pictures):
        first = next(decoded(container, pictures), None)
        first_stamp_s = stamp_s(container, pictures, first) if first else None
        # Sound before time zero only primes its codec, and is not played.
        start_s = max(0, container.start_time or 0) / av.time_base
    return max(0.0, (first_stamp_s or 0.0) - start_s)


def _decoded(video: VideoInfo, start_s: float) -> Iterator[tuple[float, np.ndarray]]:
    with open_video(video.uri, video.stream) as (container, pictures), suppress(av.FFmpegError):
        if not (streams := [each for each in container.streams.audio if each.codec_context]):
            return
        if LEAD_S < start_s <= video.seekable_s and pictures.time_base:
            container.seek(int((video.first_stamp_s + start_s - LEAD_S) / pictures.time_base), stream=pictures)
        resampler, form = av.AudioResampler(FORMAT, LAYOUT, RATE), None
        for packet in container.demux(streams[0]):
            with suppress(av.FFmpegError):  # a damaged packet is a gap
                for frame in packet.decode():
                    if form != (form := (frame.format.name, frame.layout.name, frame.rate)):
                        resampler = av.AudioResampler(FORMAT, LAYOUT, RATE)
                    for part in resampler.resample(frame):
                        if part.time is not None:
                            yield part.time - video.first_stamp_s, part.to_ndarray()
