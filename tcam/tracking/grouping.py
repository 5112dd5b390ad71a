"""Joins point tracks into groups, given the evidence that pairs of them belong together."""

import numpy as np
from scipy.spatial import KDTree

from tcam.types import Tracks

NEIGHBOURS = 5
STRANGERS = 2
REPAIRED_SHARE = 0.1  # of the tracks, on each step


def candidate_pairs(tracks: Tracks, near_px: float, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Returns (P, 2) tracks that are worth comparing, and (P,) whether they came within `near_px`.

    Neighbours bind an object, and distant tracks keep two objects apart.
    """
    pairs = [np.zeros((0, 2), np.int64)]
    near = [np.zeros(0, bool)]
    stepped = tracks.stepped
    for step in range(stepped.shape[1]):
        seen = np.flatnonzero(stepped[:, step])
        if len(seen) < 2:
            continue
        # Each track is paired when it first shows, and now and then after that.
        is_new = ~stepped[seen, step - 1] if step else np.ones(len(seen), bool)
        asking = seen[is_new | (rng.random(len(seen)) < REPAIRED_SHARE)]
        xy = tracks.xy_px[:, step]
        _, nearest = KDTree(xy[seen]).query(xy[asking], min(NEIGHBOURS + 1, len(seen)))
        partners = np.column_stack([seen[nearest[:, 1:]], rng.choice(seen, (len(asking), STRANGERS))])
        new_pairs = np.column_stack([asking.repeat(partners.shape[1]), partners.ravel()])
        pairs.append(new_pairs)
        near.append(np.linalg.norm(xy[new_pairs[:, 1]] - xy[new_pairs[:, 0]], axis=1) < near_px)

    codes = np.sort(np.concatenate(pairs), axis=1) @ (len(tracks), 1)
    distinct_codes, which = np.unique(codes, return_inverse=True)
    distinct = np.column_stack(np.divmod(distinct_codes, max(len(tracks), 1)))
    was_near = np.bincount(which, np.concatenate(near), len(distinct)) > 0
    is_pair = distinct[:, 0] != distinct[:, 1]
    return distinct[is_pair], was_near[is_pair]


def contract(count: int, pairs: np.ndarray, evidence: np.ndarray) -> np.ndarray:
    """Returns a group for each of `count` items. Groups join, best mean first, while the evidence between is positive.

    The evidence is summed over all pairs between two groups, so one stray track cannot bridge two objects.
    """
    groups: np.ndarray = np.arange(count)
    totals: np.ndarray = evidence.astype(float)
    numbers: np.ndarray = np.ones(len(pairs))
    while (totals > 0).any():
        wanted = np.flatnonzero(totals > 0)
        # Ties are scattered by a hash. Otherwise a chain of equals would join one link in each pass.
        ties = (pairs[wanted] @ (2654435761, 40503)) % 65521
        ranked = pairs[wanted[np.lexsort((ties, -totals[wanted] / numbers[wanted]))]]
        ranks = np.arange(len(ranked))
        best_ranks = np.full(count, len(ranked))
        np.minimum.at(best_ranks, ranked.ravel(), ranks.repeat(2))

        # Two groups that are each other's best would join sooner or later, so all such pairs join at once.
        kept, gone = ranked[(best_ranks[ranked] == ranks[:, None]).all(axis=1)].T
        renamed = np.arange(count)
        renamed[gone] = kept
        groups = renamed[groups]

        first, second = renamed[pairs].T
        are_apart = first != second
        codes = np.minimum(first, second) * count + np.maximum(first, second)
        distinct_codes, which = np.unique(codes[are_apart], return_inverse=True)
        pairs = np.column_stack(np.divmod(distinct_codes, count))
        totals = np.bincount(which, totals[are_apart], len(pairs))
        numbers = np.bincount(which, numbers[are_apart], len(pairs))
    return groups
