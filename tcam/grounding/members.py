"""Parts a thing that is really several, such as fish in a shoal or two people on one cart."""

from dataclasses import replace

import cv2
import numpy as np

from tcam.discovery.colours import Palette
from tcam.grounding.things import Film, Thing
from tcam.regions.masks import window_around

NECK_SHARE = 0.45  # of the greatest thickness: what is thinner only joins two members
MEMBER_SHARE = 0.2  # of the largest
APART_ABOVE = 0.4  # of the frames


def members_of(thing: Thing, films: list[Film]) -> list[Thing]:
    film = max(films, key=lambda each: len(each.by_place(thing.masks)))
    masks = film.by_place(thing.masks)
    cores = {place: _cores(mask) for place, mask in masks.items()}
    counts = np.array([len(each) for each in cores.values()])
    if np.mean(counts > 1) < APART_ABOVE:
        return [thing]
    usual = int(np.quantile(counts, 1 - APART_ABOVE / 2))
    clear = [place for place, each in cores.items() if len(each) >= usual]
    start = max(clear, key=lambda place: np.count_nonzero(cores[place][usual - 1]))
    members = []
    for share in film.carrier.share_out(masks, start, cores[start]):
        number, own = max((by_scene := film.by_scene(share)).items(), key=lambda pair: len(pair[1]))
        members.append(
            replace(thing, masks=by_scene, palette=Palette.of(thing.scenes[number].clip.preview.images, own))
        )
    return members


def _cores(mask: np.ndarray) -> list[np.ndarray]:
    """Largest first."""
    window = window_around(mask, 1)
    depth = cv2.distanceTransform(np.pad(mask[window], 1), cv2.DIST_L2, 3)[1:-1, 1:-1]
    labels = np.zeros(mask.shape, np.int32)
    labels[window] = cv2.connectedComponents((depth > NECK_SHARE * depth.max()).astype(np.uint8))[1]
    areas = np.bincount(labels[window].ravel())[1:]
    return [
        (labels == 1 + number).astype(np.uint8)
        for number in np.argsort(-areas)
        if areas[number] > MEMBER_SHARE * areas.max()
    ]
