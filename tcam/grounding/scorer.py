"""Scores whole sentences against a clip, and grounds them. A flat bank and a trained model build on this."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Protocol

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from tcam.captioning.features import ClipFeatures
from tcam.models.encoders import Encoder
from tcam.text.paraphrase import ALIKE_ABOVE, is_paraphrase
from tcam.text.scoring import stance_of
from tcam.tracking.masks.from_tracks import outline
from tcam.types import Boxes, ExtractedClip, Instance, Masks


@dataclass(frozen=True)
class Sentences:
    texts: list[str]
    embeddings: Tensor  # (S, E) from the image-text encoder
    queries: Tensor  # (S, width) from the model

    @cached_property
    def stances(self) -> np.ndarray:
        return np.array(list(map(stance_of, self.texts)))

    @cached_property
    def _usual(self) -> Tensor:
        return self.embeddings.mean(dim=0)

    def likeness(self, first: Tensor, second: Tensor) -> np.ndarray:
        """Returns cosines without what all these sentences share, which makes them comparable between encoders."""
        first = F.normalize(first - self._usual, dim=-1)
        second = F.normalize(second - self._usual, dim=-1)
        return (first @ second.T).cpu().numpy()

    def paraphrases(self, rows: np.ndarray, others: "Sentences", other_rows: np.ndarray) -> np.ndarray:
        """Returns a (rows, other_rows) mask of which pairs say the same."""
        cosines = self.likeness(self.embeddings[rows], others.embeddings[other_rows])
        ours = [self.texts[row] for row in rows]
        theirs = [others.texts[row] for row in other_rows]
        alike = cosines >= ALIKE_ABOVE
        for row, column in np.argwhere(alike).tolist():
            alike[row, column] = is_paraphrase(ours[row], theirs[column], cosines[row, column])
        return alike | (np.array(ours, object)[:, None] == np.array(theirs, object))


Asked = Sequence[tuple[Sentences, int]]  # sentences, each by its row


def as_tensor(embeddings: np.ndarray, device: str) -> Tensor:
    return torch.tensor(embeddings, device=device, dtype=torch.float32)


@dataclass(frozen=True, kw_only=True)
class Grounding:
    tracks: np.ndarray  # rows of the clip's tracks
    relevance: np.ndarray  # of each, from 0 to 1
    shown: np.ndarray  # (T,) the probability that the sentence holds on each tracked frame, if it is true at all
    masks: Masks | None = None  # where the scorer has outlined the object itself
    boxes_px: Boxes = field(default_factory=dict)  # where it is one tracked object
    instance: Instance | None = None  # where it is the whole of one

    def masks_in(self, clip: ExtractedClip) -> Masks:
        return self.masks or outline(clip, self.tracks, np.arange(len(clip.frames)))


class EncodedClip(Protocol):
    """A model sees a clip as one or more objects: each instance by itself, say, or the whole clip at once."""

    def similarity(self, sentences: Sentences) -> np.ndarray:
        """Returns the (S,) similarities of Eq. 3, from an embedding that has seen no sentence."""

    def fit(self, sentences: Sentences) -> np.ndarray:
        """Returns (S,) values from 0 to 1: how strongly each sentence finds tracks, which reranks a short list."""

    def scores(self, sentences: Sentences) -> np.ndarray:
        """Returns (objects, S) scores from 0 to 1, whatever else is in the bank."""

    def ground(self, sentences: Sentences, rows: np.ndarray, number: int) -> list[Grounding | None]:
        """Returns a grounding for each row, on the object of this number."""


class SentenceScorer(Protocol):
    encoder: Encoder

    def sentences(self, texts: list[str], embeddings: np.ndarray) -> Sentences: ...

    def encode(self, features: ClipFeatures, instances: list[Instance]) -> EncodedClip: ...
