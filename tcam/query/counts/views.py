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
    """The views of one camera."""

    def __init__(self) -> None:
        self.first_paths: list[str] = []  # the path of the first video of each view
        self._views: list[_View] = []  # the one that was seen last comes first

    def number(self, video: Row, stored_scene: bytes) -> int:
        """Returns the number of a video's view, counted from 1. Call it for the videos in the order of time."""
        aspect = video["width"] / video["height"]
        scene = Scene.of(stored_scene) if stored_scene else None
        view = self._pop_matching(aspect, scene)
        if view is None:
            self.first_paths.append(video["path"])
            view = _View(len(self.first_paths), aspect)
        view.scene = scene or view.scene
        self._views.insert(0, view)
        return view.number

    def _pop_matching(self, aspect: float, scene: Scene | None) -> _View | None:
        """Removes and returns the most recent view that a video matches, if there is one."""
        for position, view in enumerate(self._views):
            if _matches(view, aspect, scene):
                return self._views.pop(position)
        return None


def _matches(view: _View, aspect: float, scene: Scene | None) -> bool:
    """Tells whether a video can have this view. If a scene is unknown, as in the dark, the shape alone decides."""
    if not math.isclose(view.aspect, aspect, rel_tol=COUNTING.aspect_slack):
        return False
    return scene is None or view.scene is None or view.scene.likeness(scene) >= COUNTING.same_view_likeness
