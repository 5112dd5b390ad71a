"""Chooses a few distinct things to say of a mover."""

from collections.abc import Sequence

import numpy as np

from tcam.discovery.bank import Motion

SAY_ABOVE = 0.5
PER_EXTRA_ASPECT = 0.1
GUESS_ABOVE = 0.35


def select_motions(motions: Sequence[Motion], probabilities: np.ndarray, limit: int) -> list[int]:
    """The most telling of the likely motions, no two on one aspect, likeliest first."""
    aspects = np.array([len(motion.tells) for motion in motions])
    likely = (aspects > 0) & (probabilities > SAY_ABOVE + PER_EXTRA_ASPECT * (aspects - 1))
    chosen: list[int] = []
    told: set[str] = set()
    for row in np.lexsort((-probabilities, -aspects)).tolist():
        if likely[row] and not told & motions[row].tells:
            chosen.append(row)
            told |= motions[row].tells
    if not chosen:
        guesses = probabilities * (aspects > 0)
        chosen = [int(guesses.argmax() if guesses.max() > GUESS_ABOVE else probabilities.argmax())]
    return sorted(chosen, key=lambda row: -probabilities[row])[:limit]
