"""Random draws that the parts of the simulator share."""

from collections.abc import Mapping

import numpy as np
from numpy.random import Generator
from scipy.ndimage import gaussian_filter1d


def log_uniform(rng: Generator, low: float, high: float) -> float:
    """Draws a number whose logarithm is uniform."""
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def pick(rng: Generator, weights: Mapping[str, float]) -> str:
    """Draws a name, with a chance in proportion to its weight."""
    shares = np.array(list(weights.values()))
    return str(rng.choice(list(weights), p=shares / shares.sum()))


def wander(rng: Generator, times_s: np.ndarray, seconds: float) -> np.ndarray:
    """Returns (T, 3) noise of unit spread that changes over about this many seconds."""
    noise = gaussian_filter1d(rng.normal(size=(len(times_s) + 40, 3)), seconds / times_s[1], axis=0)
    return noise[20:-20] / noise.std()
