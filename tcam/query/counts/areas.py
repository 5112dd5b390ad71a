"""Reads lines and zones from flags and files. Coordinates are shares of the picture, from its top left corner."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import FiniteFloat, TypeAdapter, ValidationError

from tcam.errors import UsageError
from tcam.io.storage import existing
from tcam.io.text import parse_yaml, read_text
from tcam.query.counts.config import COUNTING

LINE = "line"
ZONE = "zone"
EVERY_CAMERA = "*"
MAX_CORNERS = 200
_EXAMPLE = "gate: {lines: {kerb: [0.5, 0, 0.5, 1]}, zones: {bay: [0, 0.5, 0.4, 0.5, 0.4, 1]}}"
_NUMBERS = TypeAdapter(list[FiniteFloat])


@dataclass(frozen=True, eq=False)
class Area:
    """A line or a zone, which belongs to one camera or to all."""

    name: str
    kind: str
    points: np.ndarray  # (2, 2) for a line, and (corners, 2) for a zone
    camera: str = EVERY_CAMERA

    @property
    def edges(self) -> tuple[np.ndarray, np.ndarray]:
        """Returns where each edge of a zone starts, and where it ends."""
        return self.points, np.roll(self.points, -1, axis=0)

    @property
    def size(self) -> float:
        """The share of the picture that a zone covers, by the shoelace formula."""
        starts, ends = self.edges
        return float(abs(cross(starts, ends).sum()) / 2)


def cross(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Returns the cross products of 2D vectors, which lie along the last axis."""
    return first[..., 0] * second[..., 1] - first[..., 1] * second[..., 0]


def gather_areas(lines: Mapping[str, Any], zones: Mapping[str, Any], files: Iterable[str]) -> list[Area]:
    """Returns the given lines and zones, which apply to every camera, and then the areas in the files."""
    areas = list(_parse_areas(EVERY_CAMERA, {LINE: lines, ZONE: zones}))
    for file in files:
        areas.extend(_read_areas(file))
    _require_unique_names(areas)
    return areas


def _require_unique_names(areas: list[Area]) -> None:
    cameras_by_name: dict[str, set[str]] = {}
    for area in areas:
        cameras = cameras_by_name.setdefault(area.name, set())
        shares_a_camera = area.camera == EVERY_CAMERA or area.camera in cameras or EVERY_CAMERA in cameras
        if cameras and shares_a_camera:
            raise UsageError(f"One camera has two lines or zones called {area.name!r}. Rename one.")
        cameras.add(area.camera)


def by_name(flags: Iterable[str], kind: str) -> dict[str, str]:
    """Returns the points by their name, given flags such as kerb=0.5,0,0.5,1."""
    named: dict[str, str] = {}
    for flag in flags:
        name, _, points = flag.rpartition("=")
        name = name.strip()
        if not name:
            raise UsageError(f"--{kind} {flag} has no name. Write --{kind} NAME={points}.")
        if name in named:
            raise UsageError(f"There are two {kind}s called {name!r}. Rename one.")
        named[name] = points
    return named


def _read_areas(location: str) -> Iterator[Area]:
    uri = existing(location, "areas file")
    text = read_text(uri).expandtabs(4)
    cameras = parse_yaml(text, uri, as_text=True)
    if not (isinstance(cameras, dict) and cameras):
        raise UsageError(f"{uri} names no camera with its lines or zones. Write it as: {_EXAMPLE}")
    if all(str(key).lower() in ("lines", "zones") for key in cameras):  # the file leaves the camera out
        cameras = {EVERY_CAMERA: cameras}
    for camera, sections in cameras.items():
        by_kind = _sections_by_kind(sections or {}, camera, uri)
        yield from _parse_areas(_composed(camera).strip(), by_kind)


def _sections_by_kind(sections: Any, camera: object, uri: str) -> dict[str, Mapping[str, Any]]:
    """Checks what a file says of one camera, and returns its sections under the keys `LINE` and `ZONE`."""
    if not isinstance(sections, dict) or not all(isinstance(section or {}, dict) for section in sections.values()):
        raise UsageError(f"In {uri}, {camera!r} needs its lines and zones by name, as in: {_EXAMPLE}")
    by_kind: dict[str, Mapping[str, Any]] = {}
    for title, section in sections.items():
        kind = str(title).lower().removesuffix("s")
        if kind not in (LINE, ZONE) or kind in by_kind:
            titles = ", ".join(map(str, sections))
            raise UsageError(f"In {uri}, {camera!r} has {titles}. It can have only `lines` and `zones`.")
        by_kind[kind] = section or {}
    return by_kind


def _composed(name: object) -> str:
    """Gives a name the one spelling that the index uses. A Mac stores a letter and its accent apart."""
    return unicodedata.normalize("NFC", str(name))


def _parse_areas(camera: str, by_kind: Mapping[str, Mapping[str, Any]]) -> Iterator[Area]:
    for kind, section in by_kind.items():
        for name, value in section.items():
            try:
                area = _checked_area(_composed(name), kind, _points(value), camera)
            except ValueError as error:
                owner = "" if camera == EVERY_CAMERA else f" of {camera!r}"
                raise UsageError(f"The {kind} {name!r}{owner} {error}.") from error
            yield area


def _checked_area(name: str, kind: str, points: np.ndarray, camera: str) -> Area:
    if kind == LINE:
        line = Area(name, kind, points, camera)
        _check_line(line)
        return line
    zone = Area(name, kind, _corners(points), camera)
    _check_zone(zone)
    return zone


def _coordinates(value: Any) -> list[Any]:
    """Flattens a list of numbers or of points, an array, or a text such as "0.5,0 0.5,1"."""
    if isinstance(value, str):
        return re.sub(r"[,;()\[\]]", " ", value).split()
    parts = np.array(value, dtype=object)
    if parts.ndim == 0:
        return [value]
    coordinates = []
    for part in parts.flat:
        coordinates += _coordinates(part)
    return coordinates


def _points(value: Any) -> np.ndarray:
    try:
        numbers = np.array(_NUMBERS.validate_python(_coordinates(value)))
    except ValidationError as error:
        culprit = error.errors()[0]["input"]
        raise ValueError(f"has {culprit!r}, which is no number") from error
    outside = numbers[(numbers < 0) | (numbers > 1)]
    if len(outside):
        raise ValueError(f"has the coordinate {outside[0]:g}. Give shares of the picture, such as 0.25, and not pixels")
    if len(numbers) % 2:
        raise ValueError(f"has {len(numbers)} numbers, but each point needs an x and a y")
    return numbers.reshape(-1, 2)


def _corners(points: np.ndarray) -> np.ndarray:
    """Drops each point that repeats its neighbour, as the last of a closed ring does."""
    next_points = np.roll(points, -1, axis=0)
    differs_from_next = (points != next_points).any(axis=1)
    return points[differs_from_next]


def _check_line(line: Area) -> None:
    if len(line.points) > 2:
        raise ValueError(f"has {len(line.points)} points, but a line has two: X0,Y0,X1,Y1")
    if len(_corners(line.points)) < 2:
        amount = "only one" if len(line.points) else "no"
        raise ValueError(f"has {amount} point, but a line needs two: X0,Y0,X1,Y1")
    is_at_left_or_top = (line.points <= COUNTING.margin).all(axis=0).any()
    is_at_right_or_bottom = (line.points >= 1 - COUNTING.margin).all(axis=0).any()
    if is_at_left_or_top or is_at_right_or_bottom:
        raise ValueError("lies on the picture's edge, where nothing can be seen to cross it. Move it inward")


def _check_zone(zone: Area) -> None:
    if not 3 <= len(zone.points) <= MAX_CORNERS:
        raise ValueError(f"needs from 3 to {MAX_CORNERS} different corners, and has {len(zone.points)}")
    repeats_a_corner = len(np.unique(zone.points, axis=0)) < len(zone.points)
    if _has_crossing_edges(zone) or repeats_a_corner:
        raise ValueError("crosses itself. Give its corners in their order around it")
    if zone.size < 1e-9:
        raise ValueError("encloses nothing, since its corners lie on one line")


def _has_crossing_edges(zone: Area) -> bool:
    """Tells whether two edges cross, which they do if the ends of each lie on opposite sides of the other."""
    starts, ends = zone.edges
    directions = (ends - starts)[:, None]
    start_sides = cross(directions, starts - starts[:, None])  # (edges, edges)
    end_sides = cross(directions, ends - starts[:, None])
    straddles = start_sides * end_sides < -1e-18
    return bool((straddles & straddles.T).any())
