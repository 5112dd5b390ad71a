"""Names a mover, and its way of getting about, by its appearance."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from tcam.discovery.bank import Bank

SHARPNESS = 80.0
RARE_PENALTY = 1.5
SPECIFIC_ABOVE = 0.75
UNKNOWN_BELOW, PLAIN_ABOVE = 0.22, 0.6
ACTION_ABOVE = 0.55
OWN_WORDS = 5  # the nouns that a patch of a mover may look like
PATCH_LENIENCE, PATCH_LIMIT = 0.5, 3.0  # logits


@dataclass(frozen=True)
class Name:
    subject: str = "something"
    general: str = "something"
    category: str | None = None
    probability: float = 0.0


class Namer:
    def __init__(self, bank: Bank, embeddings: np.ndarray) -> None:
        """`embeddings` has a row for each of `bank.prompts`."""
        self.bank, self._nouns = bank, bank.nouns
        self._embeddings, self._doings = np.split(embeddings, [len(bank.nouns) + len(bank.scenery)])
        rows = {subject.noun: row for row, subject in enumerate(self._nouns)}
        self._family = np.array([rows[subject.general] for subject in self._nouns])
        self._people = [row for row, subject in enumerate(self._nouns) if subject.noun == "person"]
        # A family should not win just by having many words.
        prior = -0.5 * np.log(np.bincount(self._family)[self._family])
        prior -= RARE_PENALTY * np.array([not subject.common for subject in self._nouns])
        self._prior = np.concatenate([prior, np.zeros(len(bank.scenery))])

    def scenery(self, appearance: np.ndarray) -> float:
        """The probability that this is water, a wall or the like, and so no mover."""
        return float(softmax(self._logits(appearance))[len(self._nouns) :].sum())

    def is_plain(self, appearance: np.ndarray) -> bool:
        """It is surely one of the common subjects."""
        families = np.bincount(self._family, self._words(appearance)) * (1 - self.scenery(appearance))
        return bool(families.max() > PLAIN_ABOVE) and self._nouns[int(families.argmax())].common

    def certainty(self, appearance: np.ndarray) -> float:
        return float(np.bincount(self._family, self._words(appearance)).max())

    def kinds(self, appearance: np.ndarray) -> dict[str, float]:
        families = np.bincount(self._family, self._words(appearance))
        return {self._nouns[row].noun: float(families[row]) for row in np.flatnonzero(families > 0.01)}

    def likeness(self, embeddings: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(..., E) of length one to logits without priors: (..., nouns) and (..., scenery)."""
        cosines = np.tensordot(embeddings, self._embeddings.T, 1)  # `@` would take a grid of patches row by row
        nouns, scenery = np.split(SHARPNESS * cosines, [len(self._nouns)], axis=-1)
        return nouns, scenery

    def against_scenery(self, patches: np.ndarray, appearance: np.ndarray) -> np.ndarray:
        """For each patch: the logit that it shows the thing of this appearance, and no scenery."""
        nouns, scenery = self.likeness(patches)
        own = nouns[..., [*np.argsort(-self._words(appearance))[:OWN_WORDS], *self._people]].max(axis=-1)
        return (own - scenery.max(axis=-1, initial=-SHARPNESS) + PATCH_LENIENCE).clip(-PATCH_LIMIT, PATCH_LIMIT)

    def name(self, appearance: np.ndarray | None) -> Name:
        """The likeliest family's specific word if that is sure, else its general word, else "something"."""
        if appearance is None:
            return Name()
        words = self._words(appearance)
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

    def action(self, name: Name, appearance: np.ndarray, sides_per_s: float) -> str | None:
        """The verb for its travel, where the picture and the speed both bear it out."""
        actions = self.bank.actions_of(name.subject, name.general, name.category)
        looks = sorted({look for action in actions for look in action.looks})
        cosines = (
            self._doings[[self.bank.doings.index(look) for look in looks]] @ appearance / np.linalg.norm(appearance)
        )
        chances = dict(zip(looks, softmax(SHARPNESS * cosines), strict=True)) if looks else {}
        for action in actions:
            shown = not action.looks or sum(chances[look] for look in action.looks) > ACTION_ABOVE
            if shown and action.text != "moving" and action.slowest <= sides_per_s <= (action.fastest or np.inf):
                return action.text
        return None

    def _words(self, appearance: np.ndarray) -> np.ndarray:
        return softmax(self._logits(appearance)[: len(self._nouns)])

    def _logits(self, appearance: np.ndarray) -> np.ndarray:
        return SHARPNESS * self._embeddings @ appearance / np.linalg.norm(appearance) + self._prior
