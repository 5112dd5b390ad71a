"""Small scenes on which trackers are known to fail, each held to what `scenes.yaml` says of its objects."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.scoreboard.clips import SCENES, Indexed
from tcam.types import Row

MIRRORED = {"left": "right", "right": "left"}


def score(clip: Indexed, folder: Path) -> Row:
    expected = SCENES[clip.name]
    faults = list(_wrong_objects(clip, expected.get("objects", {})))
    for line in expected.get("crossings", []):
        faults += _wrong_crossings(clip, line)
    for zone in expected.get("visits", []):
        faults += _wrong_visits(clip, zone)
    return {"right": not faults, "faults": "; ".join(faults)}


def summarise(rows: pd.DataFrame) -> dict[str, float]:
    return {"right": rows.right.mean()}


def _wrong_objects(clip: Indexed, expected: dict[str, int | list[int]]) -> Iterator[str]:
    entities = clip.table("entities").query("carried_by.isna()")
    for kind, wanted in expected.items():
        count = len(entities) if kind == "any" else ((entities.label == kind) | (entities.category == kind)).sum()
        if not np.min(wanted) <= count <= np.max(wanted):
            yield f"{kind}: {count}, not {wanted}"


def _wrong_crossings(clip: Indexed, expected: Row) -> Iterator[str]:
    where = clip.condition
    if "of" in expected:
        where += f" AND '{expected['of']}' IN (label, category)"
    events = clip.index.count(lines={"line": _placed(clip, expected["line"])}, where=where, events=True)
    directions = events.direction.replace(MIRRORED) if clip.is_mirrored else events.direction
    counts = directions.value_counts().to_dict() | {"total": len(events)}
    for direction in sorted(expected.keys() - {"line", "of"}):
        count = counts.get(direction, 0)
        if count != expected[direction]:
            yield f"{expected.get('of', 'all')} {direction} at {expected['line']}: {count}, not {expected[direction]}"


def _wrong_visits(clip: Indexed, expected: Row) -> Iterator[str]:
    events = clip.index.count(zones={"zone": _placed(clip, expected["zone"])}, where=clip.condition, events=True)
    stays_s = events.duration_s.round(1).tolist()
    pairs = zip(stays_s, expected["seconds"], strict=False)
    if len(stays_s) != len(expected["seconds"]) or not all(least <= stay <= most for stay, (least, most) in pairs):
        yield f"visits of {stays_s} s, not {expected['seconds']}"


def _placed(clip: Indexed, coordinates: list[float]) -> list[list[float]]:
    points = np.reshape(coordinates, (-1, 2)).tolist()
    return [[1 - x, y] for x, y in points] if clip.is_mirrored else points
