"""Joins moving tracks into movers."""

import heapq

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
    links: list[dict[int, tuple[float, int]]] = [{} for _ in range(count)]
    queue = []
    for (first, second), value in zip(pairs.tolist(), evidence.tolist(), strict=True):
        links[first][second] = links[second][first] = (value, 1)
        if value > 0:
            queue.append((-value, first, second))
    heapq.heapify(queue)
    merges = []
    while queue:
        priority, kept, gone = heapq.heappop(queue)
        total, number = links[kept].get(gone, (0.0, 1))
        if -priority != total / number:  # one of the two has changed since this was queued
            continue
        if len(links[kept]) < len(links[gone]):
            kept, gone = gone, kept
        merges.append((kept, gone))
        del links[kept][gone], links[gone][kept]
        for other, (total, number) in links[gone].items():
            del links[other][gone]
            before = links[kept].get(other, (0.0, 0))
            total, number = total + before[0], number + before[1]
            links[kept][other] = links[other][kept] = (total, number)
            if total > 0:
                heapq.heappush(queue, (-total / number, kept, other))
        links[gone] = {}
    groups = np.arange(count)
    for kept, gone in reversed(merges):
        groups[gone] = groups[kept]
    return groups
