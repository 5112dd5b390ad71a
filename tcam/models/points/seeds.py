"""Chooses where the flow tracker starts its tracks."""

import numpy as np
from scipy.spatial import KDTree

from tcam.models.points.config import FLOW


class SeedGrid:
    """Places that should each have a track near them: coarse ones everywhere, fine ones on movers."""

    def __init__(self, width: int, height: int) -> None:
        self.spacing = max(4.0, (width * height / FLOW.seeds) ** 0.5)
        self.coarse = _centres(width, height, self.spacing)
        self.fine = _centres(width, height, self.spacing / 2)

    def uncrowded(self, xy: np.ndarray) -> np.ndarray:
        """Returns a mask of the tracks to keep. Of two that have run together, the older stays."""
        kept = np.ones(len(xy), bool)
        close_pairs = _tree(xy).query_pairs(self.spacing / 6, output_type="ndarray")
        kept[close_pairs[:, 1]] = False
        return kept

    def gaps(self, xy: np.ndarray, wants_dense: np.ndarray) -> np.ndarray:
        """Returns the places that need a new track. `wants_dense` masks the fine places that lie on movers."""
        tracks = _tree(xy)
        dense = _far_from(self.fine[wants_dense], tracks, 0.4 * self.spacing)
        bare = _far_from(self.coarse, tracks, 0.75 * self.spacing)
        bare = _far_from(bare, _tree(dense), 0.75 * self.spacing)
        return np.concatenate([dense, bare])


def _centres(width: int, height: int, spacing: float) -> np.ndarray:
    columns = max(1, round(width / spacing))
    rows = max(1, round(height / spacing))
    cells = np.stack(np.meshgrid(np.arange(columns), np.arange(rows)), axis=-1).reshape(-1, 2)
    return ((cells + 0.5) * (width, height) / (columns, rows)).astype(np.float32)


def _tree(xy: np.ndarray) -> KDTree:
    return KDTree(xy, balanced_tree=False, compact_nodes=False)  # it serves too few queries to be worth tuning


def _far_from(places: np.ndarray, points: KDTree, distance: float) -> np.ndarray:
    distances, _ = points.query(places, distance_upper_bound=distance)
    return places[np.isinf(distances)]
