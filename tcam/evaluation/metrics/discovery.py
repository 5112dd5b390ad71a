"""How well the sentences that were found with no query agree with a video's own."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, kw_only=True)
class Discovered:
    """How the sentences that were found in one video match its labelled ones."""

    exact: np.ndarray  # (found, labelled): whether the two are the same text
    semantic: np.ndarray  # (found, labelled): whether the two are paraphrases
    likeness: np.ndarray  # (found, found) cosines
    grounded: int | None = None  # how many are right, and on the right object too


def diversity(likeness: np.ndarray) -> float:
    """Returns the effective number of sentences: 1 if all are the same, and their count if none are related."""
    return float(len(likeness) ** 2 / max(likeness.clip(0).sum(), len(likeness), 1))


def discovery_figures(videos: Sequence[Discovered]) -> tuple[dict[str, float], dict[str, float]]:
    """Returns the shares over all sentences of all videos, and the means for one video."""
    found = max(1, sum(len(video.exact) for video in videos))
    shares = {}
    semantic = [video.semantic for video in videos]
    exact = [video.exact for video in videos]
    for suffix, matrices in (("", semantic), ("_exact", exact)):
        is_covered = np.concatenate([matches.any(axis=0) for matches in matrices])
        right = sum(int(matches.any(axis=1).sum()) for matches in matrices)
        shares[f"coverage{suffix}"] = float(is_covered.mean())
        shares[f"precision{suffix}"] = right / found
    if all(video.grounded is not None for video in videos):
        shares["precision_grounded"] = sum(video.grounded or 0 for video in videos) / found
    means = {
        "diversity": float(np.mean([diversity(video.likeness) for video in videos])),
        "count": float(np.mean([len(video.exact) for video in videos])),
    }
    return shares, means
