"""Tells apart the views of a camera that has been moved, since a line lies somewhere else in each."""

import math
from dataclasses import dataclass

from tcam.index.scenes import Scene
from tcam.query.counts.config import COUNTING
from tcam.types import Row


@dataclass
class _View:
    number: int
    aspect: float
    scene: Scene | None = None  # the latest, so that the view follows the light and the seasons


class Views:
    """Those of one camera."""

    def __init__(self) -> None:
        self.first_paths: list[str] = []  # of the video with which each view begins
        self._views: list[_View] = []  # the one that was seen last comes first

    def number(self, video: Row, stored_scene: bytes) -> int:
        """Takes the videos in the order of time. Returns the view of each, counted from 1."""
        aspect = video["width"] / video["height"]
        scene = Scene.of(stored_scene) if stored_scene else None
        place = next((place for place, view in enumerate(self._views) if _shows(view, aspect, scene)), None)
        if place is None:
            self.first_paths.append(video["path"])
            view = _View(len(self.first_paths), aspect)
        else:
            view = self._views.pop(place)
        view.scene = scene or view.scene
        self._views.insert(0, view)
        return view.number


def _shows(view: _View, aspect: float, scene: Scene | None) -> bool:
    """A video whose scene is unknown, as in the dark, has the latest view of its shape."""
    if not math.isclose(view.aspect, aspect, rel_tol=COUNTING.aspect_slack):
        return False
    return scene is None or view.scene is None or view.scene.likeness(scene) >= COUNTING.same_view_likeness
