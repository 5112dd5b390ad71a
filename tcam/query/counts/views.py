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


def number_views(videos: list[Row]) -> list[int]:
    """Takes one camera's videos in the order of time. Returns the view of each, counted from 1."""
    views: list[_View] = []  # the one that was seen last comes first
    numbers = []
    for video in videos:
        aspect = video["width"] / video["height"]
        scene = Scene.of(video["scene"]) if video["scene"] else None
        place = next((place for place, view in enumerate(views) if _shows(view, aspect, scene)), None)
        view = _View(len(views) + 1, aspect) if place is None else views.pop(place)
        if scene is not None:
            view.scene = scene
        views.insert(0, view)
        numbers.append(view.number)
    return numbers


def _shows(view: _View, aspect: float, scene: Scene | None) -> bool:
    """A video whose scene is unknown, as in the dark, has the latest view of its shape."""
    if not math.isclose(view.aspect, aspect, rel_tol=COUNTING.aspect_slack):
        return False
    return scene is None or view.scene is None or view.scene.likeness(scene) >= COUNTING.same_view_likeness
