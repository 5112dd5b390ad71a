"""Which sentences of a bank to say: the strategies of Table 2."""

from collections.abc import Callable

import numpy as np

from tcam.captioning.config import CAPTIONS
from tcam.config.settings import DiscoverySettings
from tcam.grounding.scorer import Sentences

# Each is given the short list's scores, best first, and marks the ones to say.
STRATEGIES: dict[str, Callable[[np.ndarray, DiscoverySettings, np.random.Generator], np.ndarray]] = {
    "random": lambda scores, plan, rng: rng.permutation(len(scores)) < plan.count,
    "top_k": lambda scores, plan, rng: np.arange(len(scores)) < plan.count,
    "percentile": lambda scores, plan, rng: scores >= np.percentile(scores, plan.percentile),
    "threshold": lambda scores, plan, rng: scores >= plan.threshold,
    "adaptive": lambda scores, plan, rng: scores >= min(scores[0], scores.mean() + scores.std() / 2),
}


def short_list(scores: np.ndarray, bank: Sentences, length: int) -> np.ndarray:
    """Returns the best rows, best first, without those that paraphrase a better one."""
    count = min(len(scores), CAPTIONS.sentences_per_place * length)
    rows = np.sort(np.argpartition(-scores, count - 1)[:count])
    rows = rows[np.argsort(-scores[rows], kind="stable")]
    repeats = bank.paraphrases(rows, bank, rows)
    kept = [0]
    for place in range(1, count):
        if len(kept) < length and not repeats[place, kept].any():
            kept.append(place)
    return rows[kept]


def discover(scores: np.ndarray, bank: Sentences, plan: DiscoverySettings, seed: int) -> np.ndarray:
    """Returns the rows of the bank to say, best first."""
    rows = short_list(scores, bank, plan.short_list)
    return rows[STRATEGIES[plan.strategy](scores[rows], plan, np.random.default_rng(seed))]
