"""R@K in both directions over a whole split, a video at a time: only each short list is kept."""

import numpy as np

RANKS = (1, 5, 10)
SHORT_LIST = 20
FIT_WEIGHT = 0.1  # of the cross-attention's verdict, beside the cosine


class Retrieval:
    """A sentence that several videos have is one sentence, and any of them is right for it. Ties count as misses."""

    def __init__(self, sentences: int) -> None:
        self._by_video: list[np.ndarray] = []
        self._by_sentence = np.zeros((3, sentences, 0), np.float32)  # similarity, fit, and whether it is right

    def add(self, similarity: np.ndarray, fit: np.ndarray, own: np.ndarray) -> None:
        """One video against all sentences. `own` has the rows of those that it is labelled with."""
        entries = np.stack([similarity, fit, np.isin(np.arange(len(similarity)), own)], dtype=np.float32)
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
                figures |= {f"{direction}_R@{k}{suffix}": float(right[:, :k].any(axis=1).mean()) for k in RANKS}
        return figures


def _ranked(entries: np.ndarray, fit_weight: float) -> np.ndarray:
    similarity, fit, right = entries
    order = np.lexsort((right, -(similarity + fit_weight * fit)), axis=-1)[:, :SHORT_LIST]
    return np.take_along_axis(entries, order[None], axis=2)
