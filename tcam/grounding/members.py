"""Splits a candidate that is really several objects, such as fish in a shoal, where its mask is narrowest."""

from dataclasses import replace

import cv2
import numpy as np

from tcam.captioning.colours import Colours
from tcam.grounding.candidates import Candidate, Shot
from tcam.grounding.config import GROUNDING
from tcam.tracking.masks.regions import window_around


def members_of(candidate: Candidate, shots: list[Shot]) -> list[Candidate]:
    shot = max(shots, key=lambda shot: len(shot.by_place(candidate.masks)))
    masks = shot.by_place(candidate.masks)
    cores = {place: _cores(mask) for place, mask in masks.items()}
    counts = np.array([len(frame_cores) for frame_cores in cores.values()])
    if np.mean(counts > 1) < GROUNDING.apart_frame_share:
        return [candidate]
    usual = int(np.quantile(counts, 1 - GROUNDING.apart_frame_share / 2))
    clear = [place for place, frame_cores in cores.items() if len(frame_cores) >= usual]
    start = max(clear, key=lambda place: np.count_nonzero(cores[place][usual - 1]))
    members = []
    for share in shot.propagator.share_out(masks, start, cores[start]):
        by_clip = shot.by_clip(share)
        number, own = max(by_clip.items(), key=lambda pair: len(pair[1]))
        colours = Colours.of(candidate.window[number].clip.preview.images, own)
        members.append(replace(candidate, masks=by_clip, colours=colours))
    return members


def _cores(mask: np.ndarray) -> list[np.ndarray]:
    """Returns the thick parts of a mask, largest first."""
    window = window_around(mask, 1)
    depth = cv2.distanceTransform(np.pad(mask[window], 1), cv2.DIST_L2, 3)[1:-1, 1:-1]
    labels = np.zeros(mask.shape, np.int32)
    labels[window] = cv2.connectedComponents((depth > GROUNDING.neck_share * depth.max()).astype(np.uint8))[1]
    areas = np.bincount(labels[window].ravel())[1:]
    large = (number for number in np.argsort(-areas) if areas[number] > GROUNDING.member_area_share * areas.max())
    return [(labels == 1 + number).astype(np.uint8) for number in large]
