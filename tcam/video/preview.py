"""Compresses a clip's tracked frames into its preview."""

from io import BytesIO

import av
import cv2
import numpy as np

from tcam.types import Images, Preview
from tcam.video.writing import REPEATABLE

PIXELS = 427 * 240
MAX_SIDE = 8192  # H.264 has a limit
# One thread gives the same bytes on every run. Outlines come from colours, so those get most of the bits.
_ENCODING = {
    "crf": "29",
    "preset": "veryfast",
    "threads": "1",
    "x264-params": ":".join([*REPEATABLE, "bframes=0", "chroma-qp-offset=-12"]),
}
_NOMINAL_FPS = 25  # the true times are in `clips`


def preview_size(width: int, height: int) -> tuple[int, int]:
    shrink = min(1.0, (PIXELS / (width * height)) ** 0.5, MAX_SIDE / max(width, height))
    return max(2, round(width * shrink)), max(2, round(height * shrink))


def encode_preview(images: Images) -> Preview:
    height, width = images[0].shape[:2]
    size = preview_size(width, height)
    buffer = BytesIO()
    with av.open(buffer, "w", format="h264") as container:
        stream = container.add_stream("libx264", _NOMINAL_FPS, _ENCODING)
        stream.width, stream.height = size
        stream.pix_fmt = "yuv444p"
        for image in images:
            small: np.ndarray = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
            frame = av.VideoFrame.from_ndarray(small, format="rgb24")
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return Preview(buffer.getvalue())
