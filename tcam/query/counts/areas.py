"""Lines and zones, as flags and files give them. Coordinates are shares of the picture, from its top left corner."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from tcam.errors import UsageError
from tcam.io.storage import existing
from tcam.io.text import parse_yaml, read_text
from tcam.query.counts.config import COUNTING

LINE, ZONE, EVERY_CAMERA = "line", "zone", "*"
MAX_CORNERS = 200
_EXAMPLE = "gate: {lines: {kerb: [0.5, 0, 0.5, 1]}, zones: {bay: [0, 0.5, 0.4, 0.5, 0.4, 1]}}"


@dataclass(frozen=True, eq=False)
class Area:
    name: str
    kind: str
    points: np.ndarray  # (2, 2) for a line, and (corners, 2) for a zone
    camera: str = EVERY_CAMERA

    @property
    def edges(self) -> tuple[np.ndarray, np.ndarray]:
        """Where each of a zone's starts and ends."""
        return self.points, np.roll(self.points, -1, axis=0)

    @property
    def size(self) -> float:
        return float(abs(cross(*self.edges).sum()) / 2)


def cross(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return first[..., 0] * second[..., 1] - first[..., 1] * second[..., 0]


def gather_areas(lines: Mapping[str, Any], zones: Mapping[str, Any], files: Iterable[str]) -> list[Area]:
    areas = [*_areas(EVERY_CAMERA, {LINE: lines, ZONE: zones}), *(area for file in files for area in _read(file))]
    cameras: dict[str, set[str]] = {}
    for area in areas:
        taken = cameras.setdefault(area.name, set())
        if taken and (area.camera == EVERY_CAMERA or taken & {area.camera, EVERY_CAMERA}):
            raise UsageError(f"One camera has two lines or zones called {area.name!r}. Rename one.")
        taken.add(area.camera)
    return areas


def by_name(flags: Iterable[str], kind: str) -> dict[str, str]:
    """Of flags such as kerb=0.5,0,0.5,1."""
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
    if {camera.lower() for camera in cameras} <= {"lines", "zones"}:
        cameras = {EVERY_CAMERA: cameras}
    for camera, kinds in cameras.items():
        if not isinstance(kinds := kinds or {}, dict) or not all(
            isinstance(each or {}, dict) for each in kinds.values()
        ):
            raise UsageError(f"In {uri}, {camera!r} needs its lines and zones by name, as in: {_EXAMPLE}")
        named = {kind.lower().removesuffix("s"): each or {} for kind, each in kinds.items()}
        if named.keys() - {LINE, ZONE} or len(named) < len(kinds):
            raise UsageError(f"In {uri}, {camera!r} has {', '.join(kinds)}. It can have only `lines` and `zones`.")
        yield from _areas(camera.strip(), named)


def _areas(camera: str, kinds: Mapping[str, Mapping[str, Any]]) -> Iterator[Area]:
    for kind, named in kinds.items():
        for name, value in named.items():
            try:
                points = _points(value)
                area = Area(str(name), kind, points if kind == LINE else _corners(points), camera)
                (_check_line if kind == LINE else _check_zone)(area)
            except ValueError as error:
                owner = "" if camera == EVERY_CAMERA else f" of {camera!r}"
                raise UsageError(f"The {kind} {name!r}{owner} {error}.") from error
            yield area


def _points(value: Any) -> np.ndarray:
    words = re.findall(r"[^\s,;()\[\]']+", str(np.array(value, object).tolist()))
    if odd := [word for word in words if not re.fullmatch(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", word)]:
        raise ValueError(f"has {odd[0]!r}, which is no number")
    numbers = np.array(words, float)
    if len(outside := numbers[(numbers < 0) | (numbers > 1)]):
        raise ValueError(f"has the coordinate {outside[0]:g}. Give shares of the picture, such as 0.25, and not pixels")
    if len(numbers) % 2:
        raise ValueError(f"has {len(numbers)} numbers, but each point needs an x and a y")
    return numbers.reshape(-1, 2)


def _corners(points: np.ndarray) -> np.ndarray:
    """Without one that repeats its neighbour, as the last of a closed ring does."""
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
    sides = [cross((ends - starts)[:, None], each - starts[:, None]) for each in (starts, ends)]
    straddles = sides[0] * sides[1] < -1e-18
    if (straddles & straddles.T).any() or len(np.unique(starts, axis=0)) < len(starts):
        raise ValueError("crosses itself. Give its corners in their order around it")
    if zone.size < 1e-9:
        raise ValueError("encloses nothing, since its corners lie on one line")
