"""What is usual for an object of some category at some camera."""

import numpy as np
from scipy.sparse import csr_array

from tcam.query.matching.candidates import Candidates
from tcam.query.matching.config import LOOKS


def usual_values(
    candidates: Candidates, values: np.ndarray, is_counted: np.ndarray, default: float = 0.0
) -> tuple[np.ndarray, np.ndarray]:
    """Returns for each object the mean of `values` over its kind at its camera, and the share that `default` has in it.

    Where a camera has seen few objects, the mean leans on the other cameras, and where all have, on `default`. Still
    objects are a kind of their own, since the encoder sees them in another way. `values` may have a second axis.
    """
    kinds = 2 * candidates.categories + candidates.is_still
    places = np.unique(candidates.cameras * (kinds.max(initial=0) + 1) + kinds, return_inverse=True)[1]
    return shrunk_means([kinds, places], values, is_counted, default)


def shrunk_means(
    groupings: list[np.ndarray], values: np.ndarray, is_counted: np.ndarray, default: float = 0.0
) -> tuple[np.ndarray, np.ndarray]:
    """Each grouping divides the groups of the one before. A group's mean is drawn towards that of the wider group."""
    usual = np.full((1, *values.shape[1:]), default, np.float32)
    default_shares = np.ones(1)
    wider = np.zeros(len(values), np.int64)
    counted = np.flatnonzero(is_counted)
    for groups in groupings:
        shape = (groups.max(initial=0) + 1, len(values))
        members = csr_array((np.ones(len(counted), np.float32), (groups[counted], counted)), shape)
        parents = np.zeros(shape[0], np.int64)
        parents[groups] = wider
        totals = members.sum(axis=1) + LOOKS.prior_objects
        usual = ((members @ values + LOOKS.prior_objects * usual[parents]).T / totals).T
        default_shares = default_shares[parents] * LOOKS.prior_objects / totals
        wider = groups
    return usual[wider], default_shares[wider]
