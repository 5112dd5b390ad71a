"""Reads what a container says of its recording: when it began, and how many cameras it holds."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta

import av
from av.container import InputContainer

from tcam.io.storage import is_folder
from tcam.video.pyav import open_video, video_streams
from tcam.video.types import Header

APPLE_TAG = "com.apple.quicktime.creationdate"  # with its offset. It outlasts an export, which renews `creation_time`
ANDROID_TAG = "com.android.version"
_TIMECODE = re.compile(r"(\d\d):(\d\d):(\d\d)([:;.])(\d+)")


def read_header(uri: str, stream: int) -> Iterator[Header]:
    """Yields one header. It is a generator because a request to a `DecoderProcess` has to be one."""
    if is_folder(uri):
        yield Header()
        return
    with open_video(uri, stream) as (container, pictures):
        yield header_of(container, pictures)


def header_of(container: InputContainer, stream: av.VideoStream) -> Header:
    return Header(
        n_streams=len(video_streams(container)),
        time_tag=_time_tag(container),
        timecode_s=_timecode_s(container, stream),
    )


def _time_tag(container: InputContainer) -> str | None:
    """Returns the time of the first frame in ISO 8601. It has no offset if the tag has none, as in an AVI."""
    tags = container.metadata
    for name in (APPLE_TAG, "creation_time"):
        with suppress(KeyError, ValueError, OverflowError):
            time = datetime.fromisoformat(tags[name].removesuffix(" UTC"))
            if ANDROID_TAG in tags:  # Android tags the end of a recording
                time -= timedelta(seconds=(container.duration or 0) / av.time_base)
            if time.year > 1970:  # a camera with no clock writes its format's epoch
                # Only Apple's offset is the camera's own word. A "Z" is the format's, whatever the clock was set to.
                if name == APPLE_TAG:
                    return time.isoformat()
                return time.isoformat().replace("+00:00", "Z")
    return None


def _timecode_s(container: InputContainer, stream: av.VideoStream) -> float | None:
    """Returns the seconds of video that the timecode's counter had run before the first frame."""
    timecode = stream.metadata.get("timecode") or container.metadata.get("timecode", "")
    found = _TIMECODE.fullmatch(timecode)
    rate = float(stream.guessed_rate or 0)
    if not found or rate < 1:
        return None
    hours, minutes, seconds, mark, frames = found.groups()
    whole_s = 3600 * int(hours) + 60 * int(minutes) + int(seconds)
    if mark != ":":  # a drop-frame timecode keeps in step with the clock
        return whole_s + int(frames) / rate
    return (whole_s * round(rate) + int(frames)) / rate
