"""Adds up the results of single videos into the figures of a split."""

from collections import defaultdict
from typing import Any

import numpy as np

from tcam.evaluation.metrics.discovery import Discovered, discovery_figures
from tcam.evaluation.metrics.retrieval import Retrieval
from tcam.evaluation.video import VideoResult


class Totals:
    def __init__(self, sentences: int) -> None:
        self._retrieval = Retrieval(sentences)
        self._grounding: dict[str, list[float]] = defaultdict(list)
        self._discovered: list[Discovered] = []
        self._by_chance: list[Discovered] = []
        self._seconds = 0.0

    def add(self, result: VideoResult) -> None:
        self._retrieval.add(result.similarity, result.fit, result.own)
        for figures in result.grounding:
            for name, value in figures.items():
                self._grounding[name].append(value)
        if result.discovered:
            self._discovered.append(result.discovered)
        self._by_chance += result.by_chance
        self._seconds += result.seconds

    def figures(self) -> dict[str, Any]:
        """Shares are in percent. A figure for which the split has no truth is None."""
        shares = {name: float(np.mean(values)) for name, values in self._grounding.items()}
        shares |= self._retrieval.recalls()
        figures: dict[str, Any] = dict.fromkeys(("J", "F", "JF")) | _percent(shares)
        if self._discovered:
            figures |= _discovery(self._discovered)
            figures["random"] = _discovery(self._by_chance)
        figures["model_seconds"] = round(self._seconds, 3)
        return figures


def _discovery(videos: list[Discovered]) -> dict[str, float]:
    shares, means = discovery_figures(videos)
    return _percent(shares) | {name: round(value, 4) for name, value in means.items()}


def _percent(shares: dict[str, float]) -> dict[str, float]:
    return {name: round(100 * value, 4) for name, value in shares.items()}
