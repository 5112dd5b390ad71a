"""Mends what motion alone gets wrong: cars in a lane move as one, and a tail moves by itself."""

import cv2
import numpy as np

from tcam.discovery.grouping import candidate_pairs, contract
from tcam.discovery.movers import MIN_TRACKS
from tcam.extraction import ExtractedClip
from tcam.regions.from_tracks import values_under
from tcam.regions.masks import Masks, window_around

GAP_SIDES = 0.08  # pieces that are nearer to each other than twice this are one
PIECE_SHARE = 0.12  # of the largest
APART_ABOVE = 0.3  # of the frames
PART_SHARE, ATTACHED_ABOVE, TOUCHING_PX = 0.25, 0.85, 3
INSIDE_ABOVE = 0.5
SEAM_ABOVE = 0.9  # the length along which two halves touch, by the smaller one's side


def split_pieces(clip: ExtractedClip, rows: np.ndarray, masks: Masks) -> list[np.ndarray]:
    """The tracks, grouped by the separate pieces of the masks that they lie on."""
    pieces = {at: _pieces(mask) for at, mask in masks.items()}
    if sum(each.max() > 1 for each in pieces.values()) <= APART_ABOVE * len(pieces):
        return [rows]
    piece_of = values_under(clip, rows, pieces)
    pairs, _ = candidate_pairs(clip.field.tracks[rows], 0, np.random.default_rng(0))
    first, second = piece_of[pairs[:, 0]], piece_of[pairs[:, 1]]
    both = (first > 0) & (second > 0)
    evidence = (APART_ABOVE * both - (both & (first != second))).sum(axis=1)
    labels = contract(len(rows), pairs[both.any(axis=1)], evidence[both.any(axis=1)])
    return [rows[labels == label] for label in np.flatnonzero(np.bincount(labels) >= MIN_TRACKS)] or [rows]


def _pieces(mask: np.ndarray) -> np.ndarray:
    """Numbered from 1."""
    reach_px = max(1, round(GAP_SIDES * np.count_nonzero(mask) ** 0.5))
    window, numbered = window_around(mask, reach_px), np.zeros_like(mask)
    _, labels = cv2.connectedComponents(cv2.dilate(mask[window], np.ones((2 * reach_px + 1,) * 2, np.uint8)))
    areas = np.bincount(labels.ravel(), mask[window].ravel())
    large = areas > PIECE_SHARE * areas.max()
    numbered[window] = (large * large.cumsum())[labels]
    return numbered


def is_part_of(part: Masks, body: Masks) -> bool:
    """It lies inside the body, or never leaves it and is either small or joined along a whole side."""
    shared = [at for at in part if at in body]
    if len(shared) < INSIDE_ABOVE * len(part):
        return False
    counts = []
    for at in shared[:: max(1, len(shared) // 8)]:
        window = window_around(part[at], TOUCHING_PX)
        ours, theirs = part[at][window], body[at][window]
        near = cv2.dilate(ours, np.ones((2 * TOUCHING_PX + 1,) * 2, np.uint8))
        counts.append([np.count_nonzero(each) for each in (ours, body[at], ours & theirs, near & theirs)])
    areas, body_areas, inside, touching = np.transpose(counts)
    attached = len(shared) / len(part) * np.mean(touching > 0) >= ATTACHED_ABOVE
    small, seam = np.median(areas / body_areas) < PART_SHARE, np.median(touching / (TOUCHING_PX * areas**0.5))
    return bool(np.median(inside / areas) > INSIDE_ABOVE or (attached and (small or seam > SEAM_ABOVE)))
