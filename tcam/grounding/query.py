"""A sentence, ready to be held against what the encoder sees."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from torch import Tensor

from tcam.captioning.classifier import ZeroShotClassifier
from tcam.models.encoders import Encoder
from tcam.text.bank import Subject, prompt_for
from tcam.text.references import Reference, reference_in
from tcam.text.scoring import LOGIT_SCALE

MOUNTS = ("animal", "vehicle", "machine")  # categories that a person may move as one with


@dataclass(frozen=True)
class Query:
    text: str
    embedding: np.ndarray  # of the whole sentence
    motion: Tensor  # from the model's text encoder
    classifier: ZeroShotClassifier
    encoder: Encoder

    @cached_property
    def reference(self) -> Reference:
        return reference_in(self.text, {subject.noun.lower() for subject in self.classifier.bank.nouns})

    @cached_property
    def subject(self) -> Subject | None:
        for subject in self.classifier.bank.nouns:
            if subject.noun.lower() == self.reference.noun:
                return subject
        return None

    @property
    def is_of_person(self) -> bool:
        return self.subject is not None and self.subject.category == "person"

    @cached_property
    def phrase(self) -> np.ndarray:
        return self.embed(self.reference.phrase or "something")

    def names(self, label: str) -> bool:
        """Returns whether its subject is of this class of a detector, however either is hyphenated."""
        words = re.findall(r"\w+", self.subject.general if self.subject else self.reference.phrase or "")
        return label.replace(" ", "") in ("".join(words[-1:]), "".join(words[-2:]))

    def embed(self, phrase: str) -> np.ndarray:
        return self.encoder.encode_texts([prompt_for(phrase)])[0]

    def logits(self, embeddings: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Returns how much each of (..., E) looks like the subject, the best noun of another family, and stuff."""
        nouns, stuff = self.classifier.logits_by_prompt(embeddings)
        subjects = self.classifier.bank.nouns
        kin = np.array([self.subject is not None and subject.general == self.subject.general for subject in subjects])
        own = np.maximum(LOGIT_SCALE * embeddings @ self.phrase, nouns.max(axis=-1, where=kin, initial=-LOGIT_SCALE))
        # "Cyclist" is like the bicycle too, and would count against it.
        others = ~kin & [subject.category != "person" or subject.noun == subject.general for subject in subjects]
        return own, nouns.max(axis=-1, where=others, initial=-LOGIT_SCALE), stuff.max(axis=-1, initial=-LOGIT_SCALE)

    def against_companions(self, patches: np.ndarray, whole: np.ndarray) -> np.ndarray:
        """Returns the logit that a patch shows the subject, and not its rider, its mount or whoever carries it."""
        categories = MOUNTS if self.is_of_person else ("person",)
        companions = np.array([subject.category in categories for subject in self.classifier.bank.nouns])
        of_whole = self.classifier.logits_by_prompt(whole)[0]
        of_patches = self.classifier.logits_by_prompt(patches)[0]
        likeliest = np.argsort(-np.where(companions, of_whole.max(axis=0), -np.inf))[: min(3, companions.sum())]
        return self.logits(patches)[0] - of_patches[..., likeliest].max(axis=-1, initial=-LOGIT_SCALE)
