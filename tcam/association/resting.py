"""Keeps up with an object that has stopped. A clip in which it never moves gives the model nothing to find."""

from dataclasses import replace

import numpy as np

from tcam.association.config import ASSOCIATION
from tcam.association.entities import Entity
from tcam.association.tracklets import AT_REST, Tracklet
from tcam.masks.colours import ColourHistogram
from tcam.masks.from_tracks import outline, tracks_under
from tcam.masks.regions import Refine, overlap
from tcam.types import ExtractedClip, Instance


def resting_tracklet(clip: ExtractedClip, entity: Entity, moving: list[Tracklet], refine: Refine) -> Tracklet | None:
    last, start_s = entity.last, clip.field.times_s[0]
    resting = [each for each in last.events if each.phrase == AT_REST and each.detections[-1].end_s >= start_s]
    if not resting or last.shot != clip.shot or start_s - entity.moved_until_s > ASSOCIATION.look_back_s:
        return None
    mask = last.detections[-1].region.decode()
    if any(overlap(mask, each.detections[0].region.decode()) > ASSOCIATION.resting_iou for each in moving):
        return None
    rows = tracks_under(clip, {0: mask})
    if not (masks := outline(clip, rows, np.arange(len(clip.frames)))):
        return None
    if ColourHistogram.of(clip.preview.images, masks).similarity(last.histogram) < ASSOCIATION.plausible_similarity:
        return None
    tracklet = Tracklet.of(clip, Instance.of(clip, rows, masks, confidence=last.confidence), refine)
    return replace(tracklet, classes=last.classes, events=[replace(resting[0], detections=tracklet.detections)])
