"""A folder of numbered pictures, read as a video."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from io import BytesIO
from pathlib import PurePosixPath

import numpy as np
from PIL import Image, ImageOps

from tcam.errors import BadVideoError
from tcam.io.storage import locate, read_bytes
from tcam.video.heartbeat import HEARTBEAT
from tcam.video.limits import TOO_LARGE, require_duration, require_size
from tcam.video.types import Frame, OnDamage, VideoInfo, overlook

NUMBERED_PICTURE = re.compile(r"(?!\.)(.*?)(\d+)(\D*\.(?:jpe?g|png|bmp|webp|tiff?))", re.IGNORECASE)


def frame_names(names: Iterable[str]) -> list[str]:
    """The longest series of pictures whose names differ only in a number, in that number's order."""
    series = defaultdict(list)
    for name in sorted(names):
        if match := NUMBERED_PICTURE.fullmatch(name):
            series[match[1], match[3].lower()].append((int(match[2]), name))
    longest = max(series.values(), key=len) if series else []
    return [name for _, name in sorted(longest)]


def probe_folder(uri: str, fps: float) -> VideoInfo:
    names = list_frames(uri)
    if not names:
        raise BadVideoError("the folder has no numbered pictures")
    require_duration(length_s := len(names) / fps)
    if (first := _first_picture(uri, names)) is None:
        raise BadVideoError("none of the folder's pictures can be read")
    width, height = first.size
    return VideoInfo(
        uri=uri,
        decoder="folder",
        width=width,
        height=height,
        frame_interval_s=1 / fps,
        seekable_s=length_s,
        duration_s=length_s,
    )


def read_folder(
    video: VideoInfo, size: tuple[int, int], start_s: float = 0.0, on_damage: OnDamage = overlook
) -> Iterator[Frame]:
    """A neighbour stands in for a picture that cannot be read, so that the others keep their numbers."""
    names, first = list_frames(video.uri), int(start_s / video.frame_interval_s)
    previous = None
    for number in range(first, len(names)):
        own = _read_picture(video.uri, names[number])
        previous = own or previous or _first_picture(video.uri, [*names[:number][::-1], *names[number + 1 :]])
        if previous is None:
            raise BadVideoError("none of the folder's pictures can be read")
        yield Frame(number * video.frame_interval_s, np.array(previous.resize(size, Image.Resampling.BOX)))
        if own is None:
            on_damage()


def list_frames(uri: str) -> list[str]:
    filesystem, path = locate(uri)
    with HEARTBEAT.waiting_for_storage():
        return frame_names(PurePosixPath(name).name for name in filesystem.ls(path, detail=False))


def _first_picture(folder: str, names: list[str]) -> Image.Image | None:
    return next(filter(None, (_read_picture(folder, name) for name in names)), None)


def _read_picture(folder: str, name: str) -> Image.Image | None:
    with HEARTBEAT.waiting_for_storage():
        data = read_bytes(f"{folder}/{name}")
    HEARTBEAT.beat()
    try:
        require_size(*(picture := Image.open(BytesIO(data))).size)
        return ImageOps.exif_transpose(picture).convert("RGB")
    except Image.DecompressionBombError as error:
        raise BadVideoError(TOO_LARGE) from error
    except OSError:
        return None
