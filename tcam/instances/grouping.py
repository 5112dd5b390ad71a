"""Joins moving tracks into groups, and corrects those by their masks, since cars in a lane move as one."""

import cv2
import numpy as np
from scipy.spatial import KDTree

from tcam.instances.config import SEGMENTER
from tcam.tracking.masks.from_tracks import values_under
from tcam.tracking.masks.regions import window_around
from tcam.types import ExtractedClip, Masks, Tracks


def candidate_pairs(tracks: Tracks, near_px: float, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """(P, 2) tracks worth comparing, and (P,) whether they came within `near_px`.

    Neighbours bind an object, and distant tracks keep two objects apart.
    """
    pairs, near = [np.zeros((0, 2), np.int64)], [np.zeros(0, bool)]
    stepped = tracks.stepped
    for step in range(stepped.shape[1]):
        seen = np.flatnonzero(stepped[:, step])
        if len(seen) < 2:
            continue
        # Each track is paired when it first shows, and now and then after that.
        fresh = ~stepped[seen, step - 1] if step else np.ones(len(seen), bool)
        asking = seen[fresh | (rng.random(len(seen)) < 0.1)]
        count = min(SEGMENTER.neighbours + 1, len(seen))
        _, nearest = KDTree(tracks.xy_px[seen, step]).query(tracks.xy_px[asking, step], count)
        partners = np.column_stack([seen[nearest[:, 1:]], rng.choice(seen, (len(asking), 2))])
        pairs.append(np.column_stack([asking.repeat(partners.shape[1]), partners.ravel()]))
        near.append(np.linalg.norm(np.diff(tracks.xy_px[pairs[-1], step], axis=1)[:, 0], axis=1) < near_px)
    codes = np.sort(np.concatenate(pairs), axis=1) @ (len(tracks), 1)
    distinct, which = np.unique(codes, return_inverse=True)
    unique = np.column_stack(np.divmod(distinct, max(len(tracks), 1)))
    kept = unique[:, 0] != unique[:, 1]
    return unique[kept], (np.bincount(which, np.concatenate(near), len(unique)) > 0)[kept]


def contract(count: int, pairs: np.ndarray, evidence: np.ndarray) -> np.ndarray:
    """A group for each of `count` items. Groups join, best mean first, while the evidence between them is positive.

    Summing over all pairs between two groups means that one stray track cannot bridge two objects.
    """
    groups: np.ndarray = np.arange(count)
    totals: np.ndarray = evidence.astype(float)
    numbers: np.ndarray = np.ones(len(pairs))
    while (totals > 0).any():
        # Two groups that are each other's best would join sooner or later, so all such pairs join at once.
        wanted = np.flatnonzero(totals > 0)
        ties = (pairs[wanted] @ (2654435761, 40503)) % 65521  # scattered, or a chain of equals joins link by link
        ranked = pairs[wanted[np.lexsort((ties, -totals[wanted] / numbers[wanted]))]]
        best = np.full(count, len(ranked))
        np.minimum.at(best, ranked.ravel(), np.arange(len(ranked)).repeat(2))
        kept, gone = ranked[(best[ranked] == np.arange(len(ranked))[:, None]).all(axis=1)].T
        renamed = np.arange(count)
        renamed[gone] = kept
        groups, (first, second) = renamed[groups], renamed[pairs].T
        apart = first != second
        codes = np.minimum(first, second) * count + np.maximum(first, second)
        distinct, which = np.unique(codes[apart], return_inverse=True)
        pairs = np.column_stack(np.divmod(distinct, count))
        totals, numbers = (np.bincount(which, each[apart], len(distinct)) for each in (totals, numbers))
    return groups


def split_pieces(clip: ExtractedClip, rows: np.ndarray, masks: Masks) -> list[np.ndarray]:
    """The tracks, grouped by the separate pieces of the masks that they lie on."""
    pieces = {at: _pieces(mask) for at, mask in masks.items()}
    if sum(each.max() > 1 for each in pieces.values()) <= SEGMENTER.apart_frame_share * len(pieces):
        return [rows]
    piece_of = values_under(clip, rows, pieces)
    pairs, _ = candidate_pairs(clip.field.tracks[rows], 0, np.random.default_rng(0))
    first, second = piece_of[pairs[:, 0]], piece_of[pairs[:, 1]]
    both = (first > 0) & (second > 0)
    evidence = (SEGMENTER.apart_frame_share * both - (both & (first != second))).sum(axis=1)
    labels = contract(len(rows), pairs[both.any(axis=1)], evidence[both.any(axis=1)])
    return [rows[labels == label] for label in np.flatnonzero(np.bincount(labels) >= SEGMENTER.min_tracks)] or [rows]


def _pieces(mask: np.ndarray) -> np.ndarray:
    """Numbered from 1."""
    reach_px = max(1, round(SEGMENTER.gap_sides * np.count_nonzero(mask) ** 0.5))
    window, numbered = window_around(mask, reach_px), np.zeros_like(mask)
    _, labels = cv2.connectedComponents(cv2.dilate(mask[window], np.ones((2 * reach_px + 1,) * 2, np.uint8)))
    areas = np.bincount(labels.ravel(), mask[window].ravel())
    large = areas > SEGMENTER.piece_share * areas.max()
    numbered[window] = (large * large.cumsum())[labels]
    return numbered


def is_part_of(part: Masks, body: Masks) -> bool:
    """It lies inside the body, or never leaves it and is either small or joined along a whole side."""
    shared = [at for at in part if at in body]
    if len(shared) < SEGMENTER.inside_share * len(part):
        return False
    counts = []
    for at in shared[:: max(1, len(shared) // 8)]:
        window = window_around(part[at], SEGMENTER.touching_px)
        ours, theirs = part[at][window], body[at][window]
        near = cv2.dilate(ours, np.ones((2 * SEGMENTER.touching_px + 1,) * 2, np.uint8))
        counts.append([np.count_nonzero(each) for each in (ours, body[at], ours & theirs, near & theirs)])
    areas, body_areas, inside, touching = np.transpose(counts)
    attached = len(shared) / len(part) * np.mean(touching > 0) >= SEGMENTER.attached_frame_share
    small = np.median(areas / body_areas) < SEGMENTER.part_area_share
    seam = np.median(touching / (SEGMENTER.touching_px * areas**0.5)) > SEGMENTER.seam_sides
    return bool(np.median(inside / areas) > SEGMENTER.inside_share or (attached and (small or seam)))
