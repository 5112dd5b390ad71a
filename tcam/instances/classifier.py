"""Names an object, and its way of getting about, by comparing its appearance with a bank's prompts."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from tcam.instances.config import APPEARANCE
from tcam.text.bank import Bank
from tcam.text.scoring import LOGIT_SCALE


@dataclass(frozen=True)
class Name:
    subject: str = "something"
    general: str = "something"
    category: str | None = None
    probability: float = 0.0


class ZeroShotClassifier:
    def __init__(self, bank: Bank, embeddings: np.ndarray) -> None:
        """`embeddings` has a row for each of `bank.prompts`."""
        self.bank, self._nouns = bank, bank.nouns
        self._embeddings, self._doings = np.split(embeddings, [len(bank.nouns) + len(bank.scenery)])
        rows = {subject.noun: row for row, subject in enumerate(self._nouns)}
        self._family = np.array([rows[subject.general] for subject in self._nouns])
        self._people = [row for row, subject in enumerate(self._nouns) if subject.noun == "person"]
        # A family should not win just by having many words.
        prior = -0.5 * np.log(np.bincount(self._family)[self._family])
        prior -= APPEARANCE.rare_logits * np.array([not subject.common for subject in self._nouns])
        self._prior = np.concatenate([prior, np.zeros(len(bank.scenery))])

    def stuff(self, appearance: np.ndarray) -> float:
        """The probability that this is water, a wall or the like, and so no object."""
        return float(softmax(self._logits(appearance))[len(self._nouns) :].sum())

    def is_sure(self, appearance: np.ndarray) -> bool:
        """It is surely one of the common subjects."""
        families = np.bincount(self._family, self._words(appearance)) * (1 - self.stuff(appearance))
        return bool(families.max() > APPEARANCE.sure_probability) and self._nouns[int(families.argmax())].common

    def certainty(self, appearance: np.ndarray) -> float:
        return float(np.bincount(self._family, self._words(appearance)).max())

    def classes(self, appearance: np.ndarray) -> dict[str, float]:
        families = np.bincount(self._family, self._words(appearance))
        return {self._nouns[row].noun: float(families[row]) for row in np.flatnonzero(families > 0.01)}

    def logits_by_prompt(self, embeddings: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(..., E) of length one to logits without priors: (..., nouns) and (..., stuff)."""
        cosines = np.tensordot(embeddings, self._embeddings.T, 1)  # `@` would take a grid of patches row by row
        nouns, stuff = np.split(LOGIT_SCALE * cosines, [len(self._nouns)], axis=-1)
        return nouns, stuff

    def against_stuff(self, patches: np.ndarray, appearance: np.ndarray) -> np.ndarray:
        """For each patch: the logit that it shows the object of this appearance, and no stuff."""
        nouns, stuff = self.logits_by_prompt(patches)
        own = nouns[..., [*np.argsort(-self._words(appearance))[: APPEARANCE.own_nouns], *self._people]].max(axis=-1)
        lead = own - stuff.max(axis=-1, initial=-LOGIT_SCALE) + APPEARANCE.patch_lenience_logits
        return lead.clip(-APPEARANCE.max_patch_logits, APPEARANCE.max_patch_logits)

    def name(self, appearance: np.ndarray | None) -> Name:
        """The likeliest family's specific word if that is sure, else its general word, else "something"."""
        if appearance is None:
            return Name()
        words = self._words(appearance)
        families = np.bincount(self._family, words)
        family = int(families.argmax())
        if families[family] < APPEARANCE.unknown_probability:
            return Name()
        word = int(np.where(self._family == family, words, 0).argmax())
        row = word if words[word] > APPEARANCE.specific_probability else family
        subject, probability = self._nouns[row], families[family] if row == family else words[word]
        return Name(subject.noun, subject.general, subject.category, float(min(probability, 1)))

    def action(self, name: Name, appearance: np.ndarray, sides_per_s: float) -> str | None:
        """The verb for its travel, where the picture and the speed both bear it out."""
        actions = self.bank.actions_of(name.subject, name.general, name.category)
        looks = sorted({look for action in actions for look in action.looks})
        rows = [self.bank.doings.index(look) for look in looks]
        cosines = self._doings[rows] @ appearance / np.linalg.norm(appearance)
        chances = dict(zip(looks, softmax(LOGIT_SCALE * cosines), strict=True)) if looks else {}
        for action in actions:
            shown = not action.looks or sum(chances[look] for look in action.looks) > APPEARANCE.action_probability
            if shown and action.text != "moving" and action.slowest <= sides_per_s <= (action.fastest or np.inf):
                return action.text
        return None

    def _words(self, appearance: np.ndarray) -> np.ndarray:
        return softmax(self._logits(appearance)[: len(self._nouns)])

    def _logits(self, appearance: np.ndarray) -> np.ndarray:
        return LOGIT_SCALE * self._embeddings @ appearance / np.linalg.norm(appearance) + self._prior
