"""Keeps up with an entity that has stopped."""

from dataclasses import replace

import numpy as np

from tcam import boxes
from tcam.association.config import ASSOCIATION
from tcam.association.entities import Entity
from tcam.association.tracklets import Event, Tracklet
from tcam.text.bank import AT_REST
from tcam.tracking.masks.colours import ColourHistogram
from tcam.tracking.masks.from_boxes import outline_boxes
from tcam.tracking.masks.from_tracks import outline, tracks_under
from tcam.tracking.masks.regions import Refine, overlap
from tcam.types import ExtractedClip, Instance


def resting_tracklet(clip: ExtractedClip, entity: Entity, found: list[Tracklet], refine: Refine) -> Tracklet | None:
    """Of one that the detector does not see. A clip in which it never moves gives the model nothing to find."""
    last, start_s = entity.last, clip.field.times_s[0]
    resting = [each for each in last.events if each.phrase == AT_REST and each.observations[-1].end_s >= start_s]
    if not resting or last.shot != clip.shot or start_s - entity.moved_until_s > ASSOCIATION.look_back_s:
        return None
    if (region := last.observations[-1].region) is None:
        return None
    mask = region.decode()
    for first in (each.observations[0] for each in found):
        if first.region and overlap(mask, first.region.decode()) > ASSOCIATION.resting_iou:
            return None
        if not first.region and boxes.iou(np.array(region.box_px), first.box_px) > ASSOCIATION.standing_iou:
            return None
    rows = tracks_under(clip, {0: mask})
    if not (masks := outline(clip, rows, np.arange(len(clip.frames)))):
        return None
    if ColourHistogram.of(clip.preview.images, masks).similarity(last.histogram) < ASSOCIATION.plausible_similarity:
        return None
    tracklet = Tracklet.of(clip, Instance.of(clip, rows, masks, confidence=last.confidence), refine)
    return replace(tracklet, classes=last.classes, events=[replace(resting[0], observations=tracklet.observations)])


def at_rest(clip: ExtractedClip, tracklet: Tracklet, refine: Refine) -> Tracklet:
    """A detected object that stands still, with the masks and the event that it needs as an entity."""
    path = {each.position: each.box_px for each in tracklet.observations}
    regions = refine(clip, outline_boxes(clip, path, {}), path)
    observations = [replace(each, region=regions[each.position]) for each in tracklet.observations]
    score = ASSOCIATION.rest_score_share * tracklet.confidence
    event = Event(phrase=AT_REST, score=score, observations=observations, moving=False)
    return replace(tracklet, observations=observations, events=[event])
