"""Names the two directions in which a line is crossed.

A pair of names has first the direction towards the line's right-hand side, as seen from its first point along it.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from tcam.io.storage import composed
from tcam.query.counts.config import COUNTING
from tcam.query.counts.coordinates import cross

Directions = tuple[str, str]

_HEADINGS = {"left": (-1, 0), "right": (1, 0), "up": (0, -1), "down": (0, 1)}
_EXAMPLE = "{down: inbound, up: outbound}"


def picture_directions(points: np.ndarray) -> Directions:
    """Returns `left` and `right` for a line that is more upright than flat, and otherwise `up` and `down`."""
    along_x, along_y = points[1] - points[0]
    if abs(along_y) >= abs(along_x):
        return ("right", "left") if along_y < 0 else ("left", "right")
    return ("down", "up") if along_x > 0 else ("up", "down")


def side_of(heading: str, points: np.ndarray) -> int:
    """Returns the place in a pair of the direction in which something crosses that goes this way in the picture."""
    vector = _HEADINGS.get(heading.strip().lower())
    if vector is None:
        raise ValueError(f"has no direction {heading!r}. Choose from left, right, up and down")
    along = points[1] - points[0]
    sine = cross(along, np.array(vector)) / np.linalg.norm(along)
    if abs(sine) < np.sin(np.radians(COUNTING.min_crossing_deg)):
        first, second = picture_directions(points)
        raise ValueError(f"is not crossed by going {heading}, which is along it. It is crossed {first} or {second}")
    return 0 if sine > 0 else 1


def parse_directions(value: Any, points: np.ndarray) -> Directions:
    """Takes a pair of names, or names by the way in which things go in the picture."""
    if isinstance(value, Mapping):
        sides = [side_of(str(heading), points) for heading in value]
        if len(set(sides)) < len(sides):
            raise ValueError(f"has two names for one direction. Name opposite ones, as in {_EXAMPLE}")
        names = list(picture_directions(points))
        for side, name in zip(sides, value.values(), strict=True):
            names[side] = name
    elif isinstance(value, list | tuple) and len(value) == 2:
        names = list(value)
    else:
        raise ValueError(f"needs its `directions` as in {_EXAMPLE}")

    if not all(isinstance(name, str) and name.strip() for name in names):
        raise ValueError(f"has a direction with no name. Write them as in {_EXAMPLE}")
    first, second = (composed(name.strip()) for name in names)
    if first == second:
        raise ValueError(f"calls both of its directions {first!r}")
    return first, second
