"""R@K in both directions over a whole split. Videos are added one at a time, and only short lists are kept."""

import numpy as np

RANKS = (1, 5, 10)
SHORT_LIST = 20
FIT_WEIGHT = 0.1  # how much the cross-attention's score counts, beside the cosine


class Retrieval:
    """Ranks sentences for each video, and videos for each sentence.

    A sentence that several videos have is one sentence, and any of those videos is right for it. Ties count as misses.
    """

    def __init__(self, sentences: int) -> None:
        self._by_video: list[np.ndarray] = []
        self._by_sentence = np.zeros((3, sentences, 0), np.float32)  # similarity, fit, and whether it is right

    def add(self, similarity: np.ndarray, fit: np.ndarray, own: np.ndarray) -> None:
        """Adds one video's scores for all sentences. `own` has the rows of those that it is labelled with."""
        is_right = np.isin(np.arange(len(similarity)), own)
        entries = np.stack([similarity, fit, is_right], dtype=np.float32)
        self._by_video.append(_ranked(entries[:, None], 0.0))
        self._by_sentence = np.concatenate([self._by_sentence, entries[..., None]], axis=2)
        if self._by_sentence.shape[2] >= 2 * SHORT_LIST:
            self._by_sentence = _ranked(self._by_sentence, 0.0)

    def recalls(self) -> dict[str, float]:
        figures: dict[str, float] = {}
        lists = {"V2T": np.concatenate(self._by_video, axis=1), "T2V": _ranked(self._by_sentence, 0.0)}
        for suffix, fit_weight in (("", 0.0), ("_with_query", FIT_WEIGHT)):
            for direction, entries in lists.items():
                right = _ranked(entries, fit_weight)[2] > 0
                for rank in RANKS:
                    figures[f"{direction}_R@{rank}{suffix}"] = float(right[:, :rank].any(axis=1).mean())
        return figures


def _ranked(entries: np.ndarray, fit_weight: float) -> np.ndarray:
    """Sorts (3, queries, candidates) entries best first, with wrong ones first in a tie, and keeps the short list."""
    similarity, fit, right = entries
    order = np.lexsort((right, -(similarity + fit_weight * fit)), axis=-1)[:, :SHORT_LIST]
    return np.take_along_axis(entries, order[None], axis=2)
