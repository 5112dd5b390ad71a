"""A sighting as plain JSON values, and back. It is staged in the index, where a pickle would be a way in."""

from dataclasses import asdict
from typing import Any

import numpy as np

from tcam.discovery.bank import Caption, Motion
from tcam.discovery.colours import Palette
from tcam.discovery.sightings import Sighting, Statement, View
from tcam.regions.masks import Region

_ARRAYS_OF_A_VIEW = ("track_ids", "in_scene_px_s", "in_picture_px_s")


def dump_sighting(sighting: Sighting) -> dict[str, Any]:
    return {
        "shot": int(sighting.shot),
        "picture": sighting.picture,
        "views": [
            vars(view)
            | {"position": int(view.position), "region": asdict(view.region)}
            | {name: getattr(view, name).tolist() for name in _ARRAYS_OF_A_VIEW}
            for view in sighting.views
        ],
        "relevance": list(sighting.relevance.items()),
        "palette": [sighting.palette.shades.tolist(), sighting.palette.named.tolist()],
        "appearance": None if sighting.appearance is None else sighting.appearance.tolist(),
        "kinds": {kind: float(probability) for kind, probability in sighting.kinds.items()},
        "trust": float(sighting.trust),
        "statements": [
            {
                "said": each.said.model_dump(mode="json") if isinstance(each.said, Motion) else asdict(each.said),
                "is_motion": isinstance(each.said, Motion),
                "score": float(each.score),
                "positions": [int(view.position) for view in each.views],
                "moving": each.moving,
            }
            for each in sighting.statements
        ],
    }


def load_sighting(values: dict[str, Any]) -> Sighting:
    views = {view["position"]: _view(view) for view in values["views"]}
    return Sighting(
        shot=values["shot"],
        picture=tuple(values["picture"]),
        views=list(views.values()),
        relevance=dict(values["relevance"]),
        palette=Palette(*map(np.array, values["palette"])),
        appearance=None if values["appearance"] is None else np.array(values["appearance"], np.float32),
        kinds=values["kinds"],
        trust=values["trust"],
        statements=[
            Statement(
                said=(Motion if each["is_motion"] else Caption)(**each["said"]),
                score=each["score"],
                views=[views[position] for position in each["positions"]],
                moving=each["moving"],
            )
            for each in values["statements"]
        ],
    )


def _view(values: dict[str, Any]) -> View:
    region = Region(**values["region"] | {"box_px": tuple(values["region"]["box_px"])})
    arrays = {name: np.array(values[name], np.int64 if name == "track_ids" else float) for name in _ARRAYS_OF_A_VIEW}
    fields: dict[str, Any] = values | arrays | {"region": region}
    return View(**fields)
