"""A sentence, ready to be held against what the encoder sees."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from torch import Tensor

from tcam.discovery.bank import Subject, prompt_for
from tcam.discovery.naming import SHARPNESS, Namer
from tcam.encoders.types import Encoder
from tcam.language.references import Reference, reference_in

MOUNTS = ("animal", "vehicle", "machine")  # categories that a person may be one mover with


@dataclass(frozen=True)
class Query:
    text: str
    embedding: np.ndarray  # of the whole sentence
    motion: Tensor  # from the model's text encoder
    namer: Namer
    encoder: Encoder

    @cached_property
    def reference(self) -> Reference:
        return reference_in(self.text, {subject.noun.lower() for subject in self.namer.bank.nouns})

    @cached_property
    def subject(self) -> Subject | None:
        return next((each for each in self.namer.bank.nouns if each.noun.lower() == self.reference.noun), None)

    @property
    def is_of_person(self) -> bool:
        return self.subject is not None and self.subject.category == "person"

    @cached_property
    def phrase(self) -> np.ndarray:
        return self.embed(self.reference.phrase or "something")

    def embed(self, phrase: str) -> np.ndarray:
        return self.encoder.encode_texts([prompt_for(phrase)])[0]

    def logits(self, embeddings: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """How much each of (..., E) looks like the subject, like the best noun of another family, and like scenery."""
        nouns, scenery = self.namer.likeness(embeddings)
        kin = np.array(
            [self.subject is not None and each.general == self.subject.general for each in self.namer.bank.nouns]
        )
        own = np.maximum(SHARPNESS * embeddings @ self.phrase, nouns.max(axis=-1, where=kin, initial=-SHARPNESS))
        # "Cyclist" is like the bicycle too, and would count against it.
        rivals = ~kin & [each.category != "person" or each.noun == each.general for each in self.namer.bank.nouns]
        return own, nouns.max(axis=-1, where=rivals, initial=-SHARPNESS), scenery.max(axis=-1, initial=-SHARPNESS)

    def against_companions(self, patches: np.ndarray, whole: np.ndarray) -> np.ndarray:
        """The logit that a patch shows the subject, and not its rider, its mount or whoever carries it."""
        rivals = np.array(
            [
                each.category in MOUNTS if self.is_of_person else each.category == "person"
                for each in self.namer.bank.nouns
            ]
        )
        likeliest = np.argsort(-np.where(rivals, self.namer.likeness(whole)[0].max(axis=0), -np.inf))[
            : min(3, rivals.sum())
        ]
        return self.logits(patches)[0] - self.namer.likeness(patches)[0][..., likeliest].max(
            axis=-1, initial=-SHARPNESS
        )
