"""Reads points as users write them. Coordinates are shares of the picture, from its top left corner.

A `ValueError` from here is the end of a sentence about whatever has the points.
"""

import re
from typing import Any

import numpy as np
from pydantic import FiniteFloat, TypeAdapter, ValidationError

_NUMBERS = TypeAdapter(list[FiniteFloat])


def cross(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Returns the cross products of 2D vectors, which lie along the last axis."""
    return first[..., 0] * second[..., 1] - first[..., 1] * second[..., 0]


def parse_numbers(value: Any) -> np.ndarray:
    """Flattens a list of numbers or of points, an array, or a text such as "0.5,0 0.5,1"."""
    try:
        return np.array(_NUMBERS.validate_python(_flattened(value)))
    except ValidationError as error:
        culprit = error.errors()[0]["input"]
        raise ValueError(f"has {culprit!r}, which is no number") from error


def parse_points(value: Any) -> np.ndarray:
    numbers = parse_numbers(value)
    require_shares(numbers)
    if len(numbers) % 2:
        raise ValueError(f"has {len(numbers)} numbers, but each point needs an x and a y")
    return numbers.reshape(-1, 2)


def require_shares(numbers: np.ndarray) -> None:
    outside = numbers[(numbers < 0) | (numbers > 1)]
    if len(outside):
        raise ValueError(f"has the coordinate {outside[0]:g}. Give shares of the picture, such as 0.25, and not pixels")


def _flattened(value: Any) -> list[Any]:
    if isinstance(value, str):
        return re.sub(r"[,;()\[\]]", " ", value).split()
    parts = np.array(value, dtype=object)
    if parts.ndim == 0:
        return [value]
    coordinates = []
    for part in parts.flat:
        coordinates += _flattened(part)
    return coordinates
