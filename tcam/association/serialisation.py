"""A tracklet as plain JSON values, and back. It is staged in the index, where a pickle would be a way in."""

from typing import Any

import numpy as np
from pydantic_core import to_jsonable_python

from tcam.association.tracklets import Event, Observation, Tracklet
from tcam.captioning.actions.recogniser import ActionScores
from tcam.text.bank import Caption, Motion
from tcam.tracking.masks.colours import ColourHistogram
from tcam.tracking.masks.regions import Region

# Of an observation.
_ARRAYS = {"box_px": float, "track_ids": np.int64, "in_scene_px_s": float, "in_picture_px_s": float}


def dump_tracklet(tracklet: Tracklet) -> dict[str, Any]:
    events = [
        vars(event) | {"observations": [each.position for each in event.observations]} for event in tracklet.events
    ]
    values = vars(tracklet) | {"events": events, "relevance": list(tracklet.relevance.items())}
    return to_jsonable_python(values, fallback=lambda value: value.tolist())


def load_tracklet(values: dict[str, Any]) -> Tracklet:
    observations = {each["position"]: _observation(each) for each in values["observations"]}
    events = [
        Event(
            **each
            | {"phrase": _phrase(each["phrase"]), "observations": [observations[at] for at in each["observations"]]}
        )
        for each in values["events"]
    ]
    values = values | {
        "observations": list(observations.values()),
        "events": events,
        "picture": tuple(values["picture"]),
    }
    values["relevance"] = dict(values["relevance"])
    values["histogram"] = ColourHistogram(**{name: np.array(each) for name, each in values["histogram"].items()})
    values |= {name: values[name] and np.array(values[name], np.float32) for name in ("appearance", "crop")}
    values["action_scores"] = [
        ActionScores(**each | {"view": np.array(each["view"])}) for each in values["action_scores"]
    ]
    return Tracklet(**values)


def _phrase(values: dict[str, Any]) -> Motion | Caption:
    return Caption(**values) if "subject" in values else Motion(**values)


def _observation(values: dict[str, Any]) -> Observation:
    values = values | {name: np.array(values[name], kind) for name, kind in _ARRAYS.items()}
    if region := values["region"]:
        values["region"] = Region(**region | {"box_px": tuple(region["box_px"])})
    return Observation(**values)
