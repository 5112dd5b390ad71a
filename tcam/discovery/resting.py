"""Keeps up with a mover that has stopped. A clip in which it never moves gives the model nothing to find."""

from dataclasses import replace

import numpy as np

from tcam.discovery.colours import Palette
from tcam.discovery.describing import AT_REST
from tcam.discovery.entities import Entity
from tcam.discovery.identity import LOOK_BACK_S, PLAUSIBLE_COLOURS
from tcam.discovery.sightings import Sighting, views_of
from tcam.extraction import ExtractedClip
from tcam.regions.from_tracks import outline, tracks_under
from tcam.regions.makers import Refine
from tcam.regions.masks import overlap

SAME_PLACE_ABOVE = 0.05


def still_there(clip: ExtractedClip, entity: Entity, movers: list[Sighting], refine: Refine) -> Sighting | None:
    last, start_s = entity.last, clip.field.times_s[0]
    resting = [each for each in last.statements if each.said == AT_REST and each.views[-1].end_s >= start_s]
    if not resting or last.shot != clip.shot or start_s - entity.moved_until_s > LOOK_BACK_S:
        return None
    mask = last.views[-1].region.decode()
    if any(overlap(mask, mover.views[0].region.decode()) > SAME_PLACE_ABOVE for mover in movers):
        return None
    rows = tracks_under(clip, {0: mask})
    if not (masks := outline(clip, rows, np.arange(len(clip.frames)))):
        return None
    if (palette := Palette.of(clip.preview.images, masks)).likeness(last.palette) < PLAUSIBLE_COLOURS:
        return None
    views = views_of(clip, rows, refine(clip, masks))
    relevance = dict.fromkeys(clip.track_ids[rows].tolist(), 1.0)
    statements = [replace(resting[0], views=views)]
    unseen = replace(last, appearance=None, portrait=None)
    return replace(unseen, views=views, relevance=relevance, palette=palette, statements=statements)
