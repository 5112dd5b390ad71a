"""Sums up what a fixed camera looks at, so that a count can tell when the camera has been moved.

A scene is the direction of the edges in each cell of a coarse grid. Unlike colours, that outlasts a change of light.
"""

from dataclasses import dataclass

import numpy as np

from tcam.index.previews import FileOf, clip_rows, read_previews, spread
from tcam.types import Row

GRID = (16, 9)
CELL_PX = 10
CLIPS_SEEN = 5
FRAMES_SEEN = 30
FAINT_EDGE = 8.0  # a weaker gradient may be noise, and counts for less
MIN_STEADINESS = 0.25  # below it, the edges are noise, or those of passers-by
MIN_STRENGTH = 0.03  # of the edges in a picture that shows anything
FIXED_CAMERA = ("still", "shakes")
UNKNOWN = b""


@dataclass(frozen=True)
class Scene:
    steadiness: float  # the correlation between the two halves of its video. On bare asphalt it is low
    edges: np.ndarray  # of length one

    @classmethod
    def of(cls, stored: bytes) -> "Scene":
        values = np.frombuffer(stored, np.int8).astype(np.float32) / 127
        return cls(float(values[0]), values[1:] / np.linalg.norm(values[1:]))

    def likeness(self, other: "Scene") -> float:
        """Returns the correlation of their edges, relative to what two such videos of one view can reach."""
        return float(self.edges @ other.edges) / (self.steadiness * other.steadiness)


def read_scene(file_of: FileOf, video: Row) -> Row:
    """Returns the columns `camera_moves` and `scene`."""
    clips = clip_rows(file_of, video).drop_columns("times_s").to_pylist()
    moving = [clip for clip in clips if clip["camera_motion"] not in FIXED_CAMERA]
    clip_ids = [clips[place]["clip_id"] for place in spread(len(clips), CLIPS_SEEN)]
    previews = read_previews(file_of, video, clip_ids)
    pictures = []
    for clip_id in clip_ids:
        images = previews.pop(clip_id).images  # let go of each, since it holds all its frames once it is decoded
        pictures += list(images[spread(len(images), FRAMES_SEEN // len(clip_ids))])
    return {"camera_moves": 2 * _length_s(moving) > _length_s(clips), "scene": scene_of(pictures)}


def _length_s(clips: list[Row]) -> float:
    return sum(clip["end_s"] - clip["start_s"] for clip in clips)


def scene_of(pictures: list[np.ndarray]) -> bytes:
    """Takes frames in the order of time. The scene is unknown if they have no lasting edges, as in the dark."""
    if len(pictures) < 2:
        return UNKNOWN
    edges = [_edges(picture) for picture in pictures]
    early = _lasting(edges[: len(edges) // 2])
    late = _lasting(edges[len(edges) // 2 :])
    steadiness = early @ late / (np.linalg.norm(early) * np.linalg.norm(late) + 1e-3)
    cells = _lasting(edges)
    if steadiness < MIN_STEADINESS or cells.std() < MIN_STRENGTH:
        return UNKNOWN
    values = np.r_[steadiness, cells / np.abs(cells).max()]
    return np.round(127 * values).astype(np.int8).tobytes()


def _edges(picture: np.ndarray) -> np.ndarray:
    """Returns each pixel's gradient at twice its angle, so that dark-to-light and light-to-dark edges agree."""
    import cv2  # slow to import, and a count seldom needs it

    size = (CELL_PX * GRID[0], CELL_PX * GRID[1])
    grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
    grey = cv2.resize(grey, size, interpolation=cv2.INTER_AREA)
    across = cv2.Sobel(grey, cv2.CV_32F, 1, 0)
    down = cv2.Sobel(grey, cv2.CV_32F, 0, 1)
    strength = across**2 + down**2 + FAINT_EDGE**2
    return np.dstack([(across**2 - down**2) / strength, 2 * across * down / strength])


def _lasting(edges: list[np.ndarray]) -> np.ndarray:
    """Returns each cell's edges as one vector. The median over time leaves out whatever passes by."""
    pixels = np.median(edges, axis=0)
    cells = pixels.reshape(GRID[1], CELL_PX, GRID[0], CELL_PX, 2).mean(axis=(1, 3))
    # All scenes have many level and upright edges, so the mean says nothing about this one.
    return (cells - cells.mean(axis=(0, 1))).ravel()
