"""Reads a folder of numbered pictures as a video."""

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
    """Returns the longest series of pictures whose names differ only in a number, sorted by that number."""
    series = defaultdict(list)
    for name in sorted(names):
        match = NUMBERED_PICTURE.fullmatch(name)
        if match:
            prefix, number, suffix = match.groups()
            series[prefix, suffix.lower()].append((int(number), name))
    longest = max(series.values(), key=len) if series else []
    return [name for _, name in sorted(longest)]


def probe_folder(uri: str, fps: float) -> VideoInfo:
    names = list_frames(uri)
    if not names:
        raise BadVideoError("the folder has no numbered pictures")
    length_s = len(names) / fps
    require_duration(length_s)
    first = _first_picture(uri, names)
    if first is None:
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
    """Yields the pictures as frames. A neighbour replaces an unreadable one, so that the others keep their numbers."""
    names = list_frames(video.uri)
    first = int(start_s / video.frame_interval_s)
    shown = None
    for number in range(first, len(names)):
        picture = _read_picture(video.uri, names[number])
        if picture is not None:
            shown = picture
        elif shown is None:
            earlier_then_later = [*reversed(names[:number]), *names[number + 1 :]]
            shown = _first_picture(video.uri, earlier_then_later)
        if shown is None:
            raise BadVideoError("none of the folder's pictures can be read")
        image = np.array(shown.resize(size, Image.Resampling.BOX))
        yield Frame(number * video.frame_interval_s, image)
        if picture is None:
            on_damage()


def list_frames(uri: str) -> list[str]:
    filesystem, path = locate(uri)
    with HEARTBEAT.waiting_for_storage():
        return frame_names(PurePosixPath(name).name for name in filesystem.ls(path, detail=False))


def _first_picture(folder: str, names: list[str]) -> Image.Image | None:
    """Returns the first of these pictures that can be read."""
    for name in names:
        picture = _read_picture(folder, name)
        if picture is not None:
            return picture
    return None


def _read_picture(folder: str, name: str) -> Image.Image | None:
    with HEARTBEAT.waiting_for_storage():
        data = read_bytes(f"{folder}/{name}")
    HEARTBEAT.beat()
    try:
        picture = Image.open(BytesIO(data))
        require_size(*picture.size)
        return ImageOps.exif_transpose(picture).convert("RGB")
    except Image.DecompressionBombError as error:
        raise BadVideoError(TOO_LARGE) from error
    except OSError:
        return None
