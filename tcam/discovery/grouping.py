"""Joins moving tracks into movers."""

import numpy as np
from scipy.spatial import KDTree

from tcam.tracking.types import Tracks

NEIGHBOURS = 5


def candidate_pairs(tracks: Tracks, near_px: float, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """(P, 2) tracks worth comparing, and (P,) whether they came within `near_px`.

    Neighbours bind a mover, and strangers keep two movers apart.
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
        _, nearest = KDTree(tracks.xy_px[seen, step]).query(tracks.xy_px[asking, step], min(NEIGHBOURS + 1, len(seen)))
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

    Summing over all pairs between two groups means that one stray track cannot bridge two movers.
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
