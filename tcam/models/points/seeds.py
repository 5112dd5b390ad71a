"""Where the flow tracker starts its tracks."""

import numpy as np
from scipy.spatial import KDTree

from tcam.models.points.config import FLOW


class SeedGrid:
    """Places that should each have a track near them: coarse ones everywhere, fine ones on movers."""

    def __init__(self, width: int, height: int) -> None:
        self.spacing = max(4.0, (width * height / FLOW.seeds) ** 0.5)
        self.coarse, self.fine = (_centres(width, height, self.spacing / split) for split in (1, 2))

    def uncrowded(self, xy: np.ndarray) -> np.ndarray:
        """Which tracks stay: of two that have run together, the older."""
        kept = np.ones(len(xy), bool)
        kept[_tree(xy).query_pairs(self.spacing / 6, output_type="ndarray")[:, 1]] = False
        return kept

    def gaps(self, xy: np.ndarray, wants_dense: np.ndarray) -> np.ndarray:
        tracks = _tree(xy)
        dense = _far_from(self.fine[wants_dense], tracks, 0.4 * self.spacing)
        bare = _far_from(self.coarse, tracks, 0.75 * self.spacing)
        return np.concatenate([dense, _far_from(bare, _tree(dense), 0.75 * self.spacing)])


def _centres(width: int, height: int, spacing: float) -> np.ndarray:
    counts = [max(1, round(side / spacing)) for side in (width, height)]
    cells = np.stack(np.meshgrid(*map(np.arange, counts)), axis=-1).reshape(-1, 2)
    return ((cells + 0.5) * (width, height) / counts).astype(np.float32)


def _tree(xy: np.ndarray) -> KDTree:
    return KDTree(xy, balanced_tree=False, compact_nodes=False)  # it serves too few queries to be worth tuning


def _far_from(places: np.ndarray, points: KDTree, distance: float) -> np.ndarray:
    return places[np.isinf(points.query(places, distance_upper_bound=distance)[0])]
