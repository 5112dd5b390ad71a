"""Writes frames as an MP4 that any player opens."""

from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path

import av

from tcam.video.types import Frame

TICK_S = Fraction(1, 90_000)


def write_mp4(path: Path, frames: Iterable[Frame], fps: float) -> int:
    """Keeps each frame's time, and returns how many there were. Width and height have to be even."""
    count = 0
    with av.open(path, "w", format="mp4", options={"movflags": "+faststart"}) as container:
        rate = Fraction(fps).limit_denominator(1001)
        stream = container.add_stream("libx264", rate, {"crf": "20", "preset": "veryfast"}, time_base=TICK_S)
        last_tick = -1
        for count, frame in enumerate(frames, start=1):
            if count == 1:
                stream.height, stream.width = frame.image.shape[:2]
            picture = av.VideoFrame.from_ndarray(frame.image, format="rgb24")
            last_tick = max(last_tick + 1, round(frame.time_s / TICK_S))
            picture.pts, picture.time_base = last_tick, TICK_S
            container.mux(stream.encode(picture))
        container.mux(stream.encode())
    return count
