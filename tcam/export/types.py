"""The types of this package that the API hands out. They need none of its slow imports."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np


@dataclass(frozen=True, kw_only=True, eq=False)
class ObjectFrame:
    """One frame in which an object is seen.

    Attributes:
        image: The whole picture, or the object's box of it, as RGB bytes of the shape (height, width, 3).
        box: The object's `x0`, `y0`, `x1` and `y1`, in the pixels of the whole picture.
        video_id: The id of the video that the frame is from.
        path: That video's path inside the archive.
        time_s: The frame's time in that video.
        at: Its clock time in the index's time zone, or None if that is unknown.
    """

    image: np.ndarray
    box: tuple[float, ...]
    video_id: str
    path: str
    time_s: float
    at: datetime | None
