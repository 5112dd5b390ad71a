"""Scores sentences as the paper does, with a model that has learnt from labelled videos."""

from dataclasses import dataclass

import numpy as np
import torch
from scipy.special import expit

from tcam.captioning.features import ClipFeatures
from tcam.grounding.config import TRAINED
from tcam.grounding.scorer import EncodedClip, Grounding, Sentences, as_tensor
from tcam.models.encoders import Encoder
from tcam.models.motion.inputs import Kinematics, bin_middles_s
from tcam.paper.network import AlignedModel, Described, clip_arrays
from tcam.paper.outputs import PEAK_TRACKS, relevant_above
from tcam.types import Instance

PAIRS_AT_ONCE = 2**19  # of sentences and tracks


class TrainedScorer:
    def __init__(self, model: AlignedModel, encoder: Encoder, device: str) -> None:
        self.model = model.to(device)
        self.encoder = encoder
        self.device = device

    @torch.inference_mode()
    def sentences(self, texts: list[str], embeddings: np.ndarray) -> Sentences:
        embedded = as_tensor(embeddings, self.device)
        return Sentences(texts, embedded, self.model.queries(texts, embedded))

    @torch.inference_mode()
    def encode(self, features: ClipFeatures, instances: list[Instance]) -> EncodedClip:
        clip = features.clip
        if not clip.field.tracks.stepped.any():
            return _Trackless(np.mean([keyframe.embedding for keyframe in clip.keyframes], axis=0))
        settings = self.model.settings
        inputs = Kinematics(clip.field).clip_inputs(settings.time_bins)
        order = inputs.anchors_first(settings.anchors, np.random.default_rng(0))
        arrays = clip_arrays(clip, inputs, order, settings, self.encoder)
        batch = {name: torch.from_numpy(values)[None].to(self.device) for name, values in arrays.items()}
        return _WholeClip(self.model, self.model.describe(batch), order, clip.field.times_s)


@dataclass(frozen=True)
class _WholeClip:
    model: AlignedModel
    described: Described
    order: np.ndarray
    times_s: np.ndarray

    @torch.inference_mode()
    def similarity(self, sentences: Sentences) -> np.ndarray:
        return (sentences.embeddings @ self.described.embedding[0]).cpu().numpy()

    @torch.inference_mode()
    def fit(self, sentences: Sentences) -> np.ndarray:
        anchors = self.described.valid.shape[1]
        peaks = []
        for rows in torch.arange(len(sentences.texts)).split(PAIRS_AT_ONCE // anchors):
            queries = sentences.queries[None, rows]
            embeddings = sentences.embeddings[None, rows]
            logits = self.model.relevance(self.described, queries, embeddings, anchors_only=True)[0]
            peaks.append(logits.topk(min(PEAK_TRACKS, anchors)).values.sigmoid().mean(dim=1))
        return torch.cat(peaks).cpu().numpy()

    @torch.inference_mode()
    def scores(self, sentences: Sentences) -> np.ndarray:
        deviations = self.model.standing(self.described, sentences.embeddings).cpu().numpy()
        return expit(TRAINED.logits_per_deviation * (deviations - TRAINED.even_deviations))

    @torch.inference_mode()
    def ground(self, sentences: Sentences, rows: np.ndarray, number: int) -> list[Grounding | None]:
        middles_s = bin_middles_s(self.times_s, self.model.settings.time_bins)
        step = PAIRS_AT_ONCE // len(self.order)
        found: list[Grounding | None] = []
        for first in range(0, len(rows), step):
            part = rows[first : first + step]
            embeddings = sentences.embeddings[part][None]
            logits = self.model.relevance(self.described, sentences.queries[part][None], embeddings)
            shown = self.model.shown(self.described, logits, embeddings)[0].sigmoid().cpu().numpy()
            for relevance, by_bin in zip(logits[0].sigmoid().cpu().numpy(), shown, strict=True):
                chosen = np.flatnonzero(relevance >= relevant_above(relevance[: self.model.settings.anchors]))
                chosen = chosen[np.argsort(self.order[chosen])]
                by_frame = np.interp(self.times_s, middles_s, by_bin)
                found.append(Grounding(tracks=self.order[chosen], relevance=relevance[chosen], shown=by_frame))
        return found


@dataclass(frozen=True)
class _Trackless:
    """A single frame, or a picture with nothing to track."""

    embedding: np.ndarray

    def similarity(self, sentences: Sentences) -> np.ndarray:
        return sentences.embeddings.cpu().numpy() @ self.embedding

    def fit(self, sentences: Sentences) -> np.ndarray:
        return np.zeros(len(sentences.texts))

    def scores(self, sentences: Sentences) -> np.ndarray:
        return np.zeros((0, len(sentences.texts)))

    def ground(self, sentences: Sentences, rows: np.ndarray, number: int) -> list[Grounding | None]:
        return [None] * len(rows)
