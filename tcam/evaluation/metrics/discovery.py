"""How well the sentences that were found with no query agree with a video's own."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, kw_only=True)
class Discovered:
    """In one video. The arrays are (found, labelled)."""

    exact: np.ndarray
    semantic: np.ndarray
    likeness: np.ndarray  # (found, found) cosines
    grounded: int | None = None  # how many are right, and on the right object too


def diversity(likeness: np.ndarray) -> float:
    """The effective number of sentences: 1 where all are the same, and their count where none are related."""
    return float(len(likeness) ** 2 / max(likeness.clip(0).sum(), len(likeness), 1))


def discovery_figures(videos: Sequence[Discovered]) -> tuple[dict[str, float], dict[str, float]]:
    """Shares over all sentences of all videos, and means for a video."""
    found = max(1, sum(len(video.exact) for video in videos))
    shares = {}
    for suffix, matches in (("", [each.semantic for each in videos]), ("_exact", [each.exact for each in videos])):
        shares[f"coverage{suffix}"] = float(np.concatenate([each.any(axis=0) for each in matches]).mean())
        shares[f"precision{suffix}"] = sum(int(each.any(axis=1).sum()) for each in matches) / found
    if all(video.grounded is not None for video in videos):
        shares["precision_grounded"] = sum(video.grounded or 0 for video in videos) / found
    means = {
        "diversity": float(np.mean([diversity(video.likeness) for video in videos])),
        "count": float(np.mean([len(video.exact) for video in videos])),
    }
    return shares, means
