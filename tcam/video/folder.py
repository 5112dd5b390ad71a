"""A folder of numbered pictures, read as a video."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from io import BytesIO
from pathlib import PurePosixPath

import numpy as np
from PIL import Image, ImageOps

from tcam.errors import BadVideoError
from tcam.storage import locate, read_bytes
from tcam.video.types import Frame, VideoInfo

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
    names = _list_frames(uri)
    if not names:
        raise BadVideoError("the folder has no numbered pictures")
    width, height = _read_picture(uri, names[0]).size
    length_s = len(names) / fps
    return VideoInfo(
        uri=uri,
        decoder="folder",
        width=width,
        height=height,
        frame_interval_s=1 / fps,
        seekable_s=length_s,
        duration_s=length_s,
    )


def read_folder(video: VideoInfo, size: tuple[int, int], start_s: float = 0.0) -> Iterator[Frame]:
    names = _list_frames(video.uri)
    for number in range(int(start_s / video.frame_interval_s), len(names)):
        picture = _read_picture(video.uri, names[number]).resize(size, Image.Resampling.BOX)
        yield Frame(number * video.frame_interval_s, np.array(picture))


def _list_frames(uri: str) -> list[str]:
    filesystem, path = locate(uri)
    return frame_names(PurePosixPath(name).name for name in filesystem.ls(path, detail=False))


def _read_picture(folder: str, name: str) -> Image.Image:
    data = read_bytes(f"{folder}/{name}")
    try:
        return ImageOps.exif_transpose(Image.open(BytesIO(data))).convert("RGB")
    except (OSError, Image.DecompressionBombError) as error:
        raise BadVideoError(f"{name} is not a readable picture") from error
