"""Names a mover by its appearance."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.special import softmax

from tcam.discovery.bank import Bank
from tcam.encoders.types import Encoder, Keyframe
from tcam.regions.masks import Region

SHARPNESS = 80.0
RARE_PENALTY = 1.5
CONTEXT_WEIGHT = 0.003  # of the patches around a mover; without them a tiny one has too little to go on
SPECIFIC_ABOVE = 0.7
UNKNOWN_BELOW = 0.2


@dataclass(frozen=True)
class Name:
    subject: str = "something"
    general: str = "something"
    category: str | None = None
    probability: float = 0.0


class Namer:
    def __init__(self, bank: Bank, embeddings: np.ndarray, encoder: Encoder) -> None:
        """`embeddings` has a row for each of `bank.prompts`."""
        self._nouns, self._embeddings, self._encoder = bank.nouns, embeddings, encoder
        rows = {subject.noun: row for row, subject in enumerate(self._nouns)}
        self._family = np.array([rows[subject.general] for subject in self._nouns])
        # A family should not win just by having many words.
        prior = -0.5 * np.log(np.bincount(self._family)[self._family])
        prior -= RARE_PENALTY * np.array([not subject.common for subject in self._nouns])
        self._prior = np.concatenate([prior, np.zeros(len(bank.scenery))])

    def appearance(self, keyframes: list[Keyframe], regions: dict[int, Region]) -> np.ndarray | None:
        """The mean embedding of the regions that fall on a keyframe, if any does."""
        embeddings, areas = [], []
        for keyframe in keyframes:
            if region := regions.get(keyframe.position):
                grid = keyframe.tokens.shape[1::-1]
                cover = cv2.resize(region.decode().astype(np.float32), grid, interpolation=cv2.INTER_AREA)
                weights = cover / max(cover.max(), 1e-6) + CONTEXT_WEIGHT
                embeddings.append(self._encoder.pool(keyframe.patch_tokens(), weights[None])[0])
                areas.append(region.area)
        return np.average(embeddings, axis=0, weights=areas) if embeddings else None

    def scenery(self, appearance: np.ndarray) -> float:
        """The probability that this is water, a wall or the like, and so no mover."""
        return float(softmax(self._logits(appearance))[len(self._nouns) :].sum())

    def best_cosines(self, appearances: np.ndarray) -> np.ndarray:
        """For each of (n, E) embeddings of length one: how like it the best of the subjects is."""
        return (appearances @ self._embeddings[: len(self._nouns)].T).max(axis=1)

    def name(self, appearance: np.ndarray | None) -> Name:
        """The likeliest family's specific word if that is sure, else its general word, else "something"."""
        if appearance is None:
            return Name()
        words = softmax(self._logits(appearance)[: len(self._nouns)])
        families = np.bincount(self._family, words)
        family = int(families.argmax())
        if families[family] < UNKNOWN_BELOW:
            return Name()
        word = int(np.where(self._family == family, words, 0).argmax())
        row = word if words[word] > SPECIFIC_ABOVE else family
        probability = families[family] if row == family else words[word]
        return Name(
            self._nouns[row].noun, self._nouns[row].general, self._nouns[row].category, float(min(probability, 1))
        )

    def _logits(self, appearance: np.ndarray) -> np.ndarray:
        return SHARPNESS * self._embeddings @ appearance / np.linalg.norm(appearance) + self._prior
