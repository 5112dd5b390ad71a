"""Finds things that stand still. Nothing in the tracks marks them out, so the sentence has to."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np
from scipy.ndimage import binary_fill_holes

from tcam.discovery.colours import Palette
from tcam.discovery.looks import Look
from tcam.grounding.query import Query
from tcam.grounding.things import Scene, Thing
from tcam.regions.masks import merged, window_around, without_specks
from tcam.regions.snapping import snap_to_colours

CANDIDATES = 3
TRUST = 0.4
PATCH_ABOVE = 0.0
ON_A_MOVER_ABOVE = 0.25
GREY, ALONE_LENIENCE = 128, 2.0
MIN_SOLIDITY = 0.6  # of its convex hull
BLANK_SHARE = 0.35  # of the detail of the richest patches
MAX_AREA = 0.6  # of the picture


def still_things(scenes: Sequence[Scene], query: Query) -> Iterator[Thing]:
    """On the keyframe that shows the subject best, where no mover is."""
    seen = []
    for number, scene in enumerate(scenes):
        movers = merged([each.masks for each in scene.spotted])
        for look in scene.looks.keyframes:
            taken = movers.get(look.position, np.zeros(scene.clip.preview.size[::-1], np.uint8))
            seen.append((number, look, taken, np.where(look.cover(taken) > 0, -1, _verdicts(scene, look, query))))
    number, keyframe, taken, verdicts = max(seen, key=lambda each: np.sort(each[-1], axis=None)[-3:].sum())
    scene, at = scenes[number], keyframe.position
    images, size = scene.clip.preview.images, scene.clip.preview.size
    count, labels = cv2.connectedComponents((verdicts > PATCH_ABOVE).astype(np.uint8), connectivity=4)
    strengths = np.bincount(labels.ravel(), verdicts.ravel() - PATCH_ABOVE)
    for label in (1 + np.argsort(-strengths[1:count]))[:CANDIDATES]:
        blob = (keyframe.spread(labels == label, size) > 0.25).astype(np.uint8)
        look = scene.looks.crop(at, blob)
        if not (
            rough := (look.spread(_verdicts(scene, look, query), size, -1) > PATCH_ABOVE).astype(np.uint8) & (1 - taken)
        ).any():
            continue
        masks = snap_to_colours(images, {at: without_specks(rough, 0.99)})
        fresh = masks[at].mean() < MAX_AREA and taken[masks[at] > 0].mean() < ON_A_MOVER_ABOVE
        if fresh and _is_compact(masks[at]) and _shows_it_alone(images[at], masks[at], query):
            taken = taken | masks[at]
            yield Thing(scenes, {number: masks}, Palette.of(images, masks), TRUST)


def _is_compact(mask: np.ndarray) -> bool:
    """What lies between things is ragged."""
    return cv2.countNonZero(mask) > MIN_SOLIDITY * cv2.contourArea(cv2.convexHull(cv2.findNonZero(mask)))


def _shows_it_alone(image: np.ndarray, mask: np.ndarray, query: Query) -> bool:
    """Patches of blank sky or water repeat what is elsewhere in the picture, and lose that when it is hidden."""
    window = window_around(mask, round(np.count_nonzero(mask) ** 0.5 / 4))
    shown = cv2.GaussianBlur(cv2.dilate(mask[window], np.ones((5, 5), np.uint8)).astype(np.float32), (0, 0), 1)[
        ..., None
    ]
    alone = (image[window] * shown + GREY * (1 - shown)).astype(np.uint8)
    own, other, scenery = query.logits(query.encoder.encode_images(alone[None])[0][0])
    return bool(own > scenery and own > other - ALONE_LENIENCE)


def _verdicts(scene: Scene, look: Look, query: Query) -> np.ndarray:
    """For each patch. A blank one counts only inside the outline of those with something to show."""
    own, other, scenery = query.logits(look.patches)
    verdicts = own - np.maximum(other - 1, scenery)
    image = scene.clip.preview.images[look.position]
    detail = look.cover(cv2.morphologyEx(image, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)).max(axis=2))
    telling = (verdicts > PATCH_ABOVE) & (detail > BLANK_SHARE * np.quantile(detail, 0.95))
    return np.where(binary_fill_holes(telling), verdicts, np.minimum(verdicts, -1))
