"""Lines and zones, as flags and files give them. Coordinates are shares of the picture, from its top left corner."""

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
        return float(abs(cross(*self.edges).sum()) / 2)


def cross(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return first[..., 0] * second[..., 1] - first[..., 1] * second[..., 0]


def gather_areas(lines: Mapping[str, Any], zones: Mapping[str, Any], files: Iterable[str]) -> list[Area]:
    areas = list(_areas(EVERY_CAMERA, {LINE: lines, ZONE: zones}))
    for file in files:
        areas.extend(_read(file))
    cameras: dict[str, set[str]] = {}
    for area in areas:
        taken = cameras.setdefault(area.name, set())
        if taken and (area.camera == EVERY_CAMERA or taken & {area.camera, EVERY_CAMERA}):
            raise UsageError(f"One camera has two lines or zones called {area.name!r}. Rename one.")
        taken.add(area.camera)
    return areas


def by_name(flags: Iterable[str], kind: str) -> dict[str, str]:
    """Returns the points by their name, given flags such as kerb=0.5,0,0.5,1."""
    named: dict[str, str] = {}
    for flag in flags:
        name, _, points = flag.rpartition("=")
        if not name.strip():
            raise UsageError(f"--{kind} {flag} has no name. Write --{kind} NAME={points}.")
        if name.strip() in named:
            raise UsageError(f"There are two {kind}s called {name.strip()!r}. Rename one.")
        named[name.strip()] = points
    return named


def _read(location: str) -> Iterator[Area]:
    uri = existing(location, "areas file")
    cameras = parse_yaml(read_text(uri).expandtabs(4), uri, as_text=True)
    if not (isinstance(cameras, dict) and cameras):
        raise UsageError(f"{uri} names no camera with its lines or zones. Write it as: {_EXAMPLE}")
    if {str(camera).lower() for camera in cameras} <= {"lines", "zones"}:
        cameras = {EVERY_CAMERA: cameras}
    for camera, sections in cameras.items():
        sections = sections or {}
        if not isinstance(sections, dict) or not all(isinstance(named or {}, dict) for named in sections.values()):
            raise UsageError(f"In {uri}, {camera!r} needs its lines and zones by name, as in: {_EXAMPLE}")
        kinds = {str(title).lower().removesuffix("s"): named or {} for title, named in sections.items()}
        if kinds.keys() - {LINE, ZONE} or len(kinds) < len(sections):
            titles = ", ".join(map(str, sections))
            raise UsageError(f"In {uri}, {camera!r} has {titles}. It can have only `lines` and `zones`.")
        yield from _areas(_composed(camera).strip(), kinds)


def _composed(name: object) -> str:
    """Gives a name the one spelling that the index uses. A Mac stores a letter and its accent apart."""
    return unicodedata.normalize("NFC", str(name))


def _areas(camera: str, kinds: Mapping[str, Mapping[str, Any]]) -> Iterator[Area]:
    for kind, named in kinds.items():
        for name, value in named.items():
            try:
                points = _points(value)
                area = Area(_composed(name), kind, points if kind == LINE else _corners(points), camera)
                (_check_line if kind == LINE else _check_zone)(area)
            except ValueError as error:
                owner = "" if camera == EVERY_CAMERA else f" of {camera!r}"
                raise UsageError(f"The {kind} {name!r}{owner} {error}.") from error
            yield area


def _coordinates(value: Any) -> list[Any]:
    """Flattens a list of numbers or of points, an array, or a text such as "0.5,0 0.5,1"."""
    if isinstance(value, str):
        return re.sub(r"[,;()\[\]]", " ", value).split()
    parts = np.array(value, dtype=object)
    if parts.ndim == 0:
        return [value]
    return [coordinate for part in parts.flat for coordinate in _coordinates(part)]


def _points(value: Any) -> np.ndarray:
    try:
        numbers = np.array(_NUMBERS.validate_python(_coordinates(value)))
    except ValidationError as error:
        raise ValueError(f"has {error.errors()[0]['input']!r}, which is no number") from error
    outside = numbers[(numbers < 0) | (numbers > 1)]
    if len(outside):
        raise ValueError(f"has the coordinate {outside[0]:g}. Give shares of the picture, such as 0.25, and not pixels")
    if len(numbers) % 2:
        raise ValueError(f"has {len(numbers)} numbers, but each point needs an x and a y")
    return numbers.reshape(-1, 2)


def _corners(points: np.ndarray) -> np.ndarray:
    """Drops each point that repeats its neighbour, as the last of a closed ring does."""
    return points[(points != np.roll(points, -1, axis=0)).any(axis=1)]


def _check_line(line: Area) -> None:
    if len(line.points) > 2:
        raise ValueError(f"has {len(line.points)} points, but a line has two: X0,Y0,X1,Y1")
    if len(_corners(line.points)) < 2:
        raise ValueError(f"has {'only one' if len(line.points) else 'no'} point, but a line needs two: X0,Y0,X1,Y1")
    if (line.points <= COUNTING.margin).all(axis=0).any() or (line.points >= 1 - COUNTING.margin).all(axis=0).any():
        raise ValueError("lies on the picture's edge, where nothing can be seen to cross it. Move it inward")


def _check_zone(zone: Area) -> None:
    if not 3 <= len(zone.points) <= MAX_CORNERS:
        raise ValueError(f"needs from 3 to {MAX_CORNERS} different corners, and has {len(zone.points)}")
    starts, ends = zone.edges
    sides = [cross((ends - starts)[:, None], corners - starts[:, None]) for corners in (starts, ends)]
    straddles = sides[0] * sides[1] < -1e-18
    if (straddles & straddles.T).any() or len(np.unique(starts, axis=0)) < len(starts):
        raise ValueError("crosses itself. Give its corners in their order around it")
    if zone.size < 1e-9:
        raise ValueError("encloses nothing, since its corners lie on one line")
