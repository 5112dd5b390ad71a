"""A row for each crossing of a line, and for each visit to a zone."""

import logging
from collections.abc import Iterator

import duckdb
import numpy as np
import pandas as pd

from tcam.errors import UsageError
from tcam.query.counts.areas import EVERY_CAMERA, LINE, Area
from tcam.query.counts.config import COUNTING
from tcam.query.counts.footage import Footage
from tcam.query.counts.geometry import crossings, visits

COLUMNS = ["camera", "area", "label", "direction", "at", "duration_s", "uri", "time_s"]
COLUMNS += ["video_id", "entity_id", "object_id"]
_FOUND = {"entity": int, "axis_s": float, "area": object, "direction": object, "duration_s": float}


def areas_by_camera(areas: list[Area], footage: Footage) -> dict[str, list[Area]]:
    if unknown := sorted({area.camera for area in areas} - footage.cameras - {EVERY_CAMERA}):
        known = ", ".join(map(repr, sorted(footage.cameras)[:10])) + " and more" * (len(footage.cameras) > 10)
        message = f"The index has no camera {unknown[0]!r}. A camera is a video's source, or else its path: {known}."
        if all(area.camera in unknown for area in areas):
            raise UsageError(message)
        logging.getLogger(__name__).warning("%s", message)
    own: dict[str, list[Area]] = {}
    for area in areas:
        own.setdefault(area.camera, []).append(area)
    both = {camera: own.get(EVERY_CAMERA, []) + own.get(camera, []) for camera in footage.videos.camera.unique()}
    return {camera: each for camera, each in both.items() if each}


def find_events(
    database: duckdb.DuckDBPyConnection, footage: Footage, areas: list[Area], cameras: set[str]
) -> pd.DataFrame:
    """With `axis_s`, its time on the footage's axis, in place of `at`."""
    parts = [part for paths in footage.paths(database, cameras) for part in _events(paths, footage.entities, areas)]
    events = pd.concat(parts or [pd.DataFrame(columns=list(_FOUND))], ignore_index=True).astype(_FOUND)
    events = events.join(footage.entities.drop(columns="duration_s"), on="entity")
    events["time_s"] = (events.axis_s - events.origin_s).round(3)
    order = ["camera", "axis_s", "area", "entity_id"]
    return events[events.is_wanted].sort_values(order, ignore_index=True)


def _events(paths: pd.DataFrame, entities: pd.DataFrame, areas: list[Area]) -> Iterator[pd.DataFrame]:
    paths = paths.assign(axis_s=paths.time_s + entities.origin_s.to_numpy()[paths.entity])
    # Where two files overlap, the second shows again what the first has shown.
    paths = paths[~(paths.axis_s <= paths.groupby("object").axis_s.cummax().groupby(paths.object).shift())]
    present = paths.entity.unique()
    cameras = entities.camera.iloc[present]
    for area in (each for each in areas if each.camera == EVERY_CAMERA or (cameras == each.camera).any()):
        own = paths if area.camera == EVERY_CAMERA else paths[paths.entity.isin(present[cameras == area.camera])]
        owners, numbers, times_s = (own[name].to_numpy() for name in ("object", "entity", "axis_s"))
        xy, found = own[["x", "y"]].to_numpy(), dict[str, object].fromkeys(_FOUND)
        if area.kind == LINE:
            rows, shares, found["direction"] = crossings(area, xy, owners)
            before_s, starts_s = times_s[rows - 1], entities.origin_s.to_numpy()[numbers[rows]]
            found["axis_s"] = np.maximum(starts_s, before_s + shares * (times_s[rows] - before_s))
        else:
            # An object that goes on in a later file has been in view all the while, if only as a still one.
            is_absent = (np.diff(times_s) > COUNTING.absent_s) & (np.diff(numbers) == 0)
            breaks = np.r_[True, (np.diff(owners) != 0) | is_absent]
            rows, lasts = visits(area, xy, breaks)
            ends_s = times_s[lasts + ~np.r_[breaks[1:], True][lasts]]
            found |= {"axis_s": times_s[rows], "duration_s": (ends_s - times_s[rows]).round(3)}
        yield pd.DataFrame(found | {"entity": numbers[rows], "area": area.name}).astype(_FOUND)
