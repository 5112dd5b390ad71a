"""A tracklet as plain JSON values, and back. It is staged in the index, where a pickle would be a way in."""

from typing import Any

import numpy as np
from pydantic_core import to_jsonable_python

from tcam.association.tracklets import Detection, Event, Tracklet
from tcam.masks.colours import ColourHistogram
from tcam.masks.regions import Region
from tcam.text.bank import Caption, Motion

_ARRAYS = {"track_ids": np.int64, "in_scene_px_s": float, "in_picture_px_s": float}  # of a detection


def dump_tracklet(tracklet: Tracklet) -> dict[str, Any]:
    events = [vars(event) | {"detections": [each.position for each in event.detections]} for event in tracklet.events]
    values = vars(tracklet) | {"events": events, "relevance": list(tracklet.relevance.items())}
    return to_jsonable_python(values, fallback=lambda value: value.tolist())


def load_tracklet(values: dict[str, Any]) -> Tracklet:
    detections = {each["position"]: _detection(each) for each in values["detections"]}
    events = [
        Event(**each | {"phrase": _phrase(each["phrase"]), "detections": [detections[at] for at in each["detections"]]})
        for each in values["events"]
    ]
    values = values | {"detections": list(detections.values()), "events": events, "picture": tuple(values["picture"])}
    values["relevance"] = dict(values["relevance"])
    values["histogram"] = ColourHistogram(**{name: np.array(each) for name, each in values["histogram"].items()})
    values["appearance"] = values["appearance"] and np.array(values["appearance"], np.float32)
    return Tracklet(**values)


def _phrase(values: dict[str, Any]) -> Motion | Caption:
    return Caption(**values) if "subject" in values else Motion(**values)


def _detection(values: dict[str, Any]) -> Detection:
    values = values | {name: np.array(values[name], kind) for name, kind in _ARRAYS.items()}
    values["region"] = Region(**values["region"] | {"box_px": tuple(values["region"]["box_px"])})
    return Detection(**values)
