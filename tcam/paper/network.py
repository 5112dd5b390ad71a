"""The paper's network: it learns from labelled videos, and shares a space with one image-text encoder."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from tcam.config.settings import ModelSettings
from tcam.models.encoders import Encoder
from tcam.models.motion.appearance import frame_features, patch_embeddings, patch_of_track
from tcam.models.motion.heads import CrossAttention, SpanHead
from tcam.models.motion.inputs import VELOCITY, ClipInputs, bin_middles_s
from tcam.models.motion.layers import masked_mean, mlp
from tcam.models.motion.losses import TEMPERATURE
from tcam.models.motion.mfa import MotionFieldAttention, kept_channels, seen_share
from tcam.models.motion.text import MotionTextEncoder
from tcam.text.motion import without_places
from tcam.types import ExtractedClip

# What an embedding of length one is scaled by. Louder pictures would drown the motion within a few steps.
TEXT_GAIN, PICTURE_GAIN = 4.0, 0.5


def clip_arrays(
    clip: ExtractedClip, inputs: ClipInputs, rows: np.ndarray, settings: ModelSettings, encoder: Encoder
) -> dict[str, np.ndarray]:
    """Returns what `AlignedModel.describe` reads of these tracks, in training and in use alike."""
    middles_s = bin_middles_s(clip.field.times_s, settings.time_bins)
    arrays = {"tracks": inputs.tracks[rows], "frames": frame_features(clip.field, clip.keyframes, middles_s)}
    if settings.surroundings:
        arrays["motion_map"] = inputs.motion_map
    if settings.track_appearance:
        used, arrays["patch_of_track"] = np.unique(
            patch_of_track(clip.field, clip.keyframes)[rows], return_inverse=True
        )
        arrays["patches"] = patch_embeddings(clip.keyframes, encoder)[used]
    return arrays


@dataclass(frozen=True, kw_only=True)
class Described:
    """A batch of clips, before any text is known. The first A tracks of each are its anchors."""

    tracks: Tensor  # (B, A, K, C)
    valid: Tensor  # (B, A)
    frames: Tensor  # (B, K, E)
    appearance: Tensor | None  # (B, N, E)
    descriptors: Tensor  # (B, N, width)
    embedding: Tensor  # (B, E) of length one


class AlignedModel(nn.Module):
    """Its trunk and word encoder have the starter's names and shapes, so it can start from there."""

    kept: Tensor
    bank_mean: Tensor
    bank_covariance: Tensor

    def __init__(self, settings: ModelSettings, vocabulary: Sequence[str], embedding_width: int) -> None:
        super().__init__()
        self.settings = settings
        self.vocabulary = list(vocabulary)
        self.embedding_width = embedding_width
        width = settings.width
        self.register_buffer("kept", kept_channels(settings), persistent=False)
        self.register_buffer("bank_mean", torch.zeros(embedding_width))
        self.register_buffer("bank_covariance", torch.eye(embedding_width))
        if settings.motion:
            self.mfa = MotionFieldAttention(settings)
            _embolden(*self.mfa.velocity)
            if settings.shortcut:
                self.shortcut = mlp(VELOCITY.stop - VELOCITY.start, width, width)
                _embolden(*self.shortcut)
            self.attend = nn.Linear(width, 1, bias=False)
        else:
            self.place = mlp(2, width, width)
        self.frame = _silent(embedding_width, settings.temporal_width if settings.motion else width)
        if settings.track_appearance:
            self.look = _silent(embedding_width, width)
            self.likeness = nn.Parameter(torch.tensor(0.5))
        if settings.motion or settings.grounding == "cosine":
            self.to_text_space = nn.Linear(width, embedding_width)
            nn.init.normal_(self.to_text_space.weight, std=0.1 / (width * embedding_width) ** 0.5)
            nn.init.zeros_(self.to_text_space.bias)
        if settings.grounding != "cosine":
            heads = settings.heads if settings.grounding == "multi_head" else 1
            self.cross_attention = CrossAttention(width, heads, hinted=False)
            _embolden(*self.cross_attention.key, *self.cross_attention.query)
            self.read = nn.Linear(embedding_width, width)
            if settings.motion_words:
                self.text = MotionTextEncoder(vocabulary, width, settings.heads)
        self.span = SpanHead(width, embedding_width)

    def note_bank(self, embeddings: Tensor) -> None:
        """All sentences lie close together, so the model reads how one differs from the usual."""
        self.bank_mean = embeddings.mean(dim=0)
        self.bank_covariance = (embeddings - self.bank_mean).T @ (embeddings - self.bank_mean) / len(embeddings)

    def describe(self, batch: dict[str, Tensor]) -> Described:
        tracks = batch["tracks"].float()
        frames = batch["frames"].float()
        anchors = self.settings.anchors
        valid = seen_share(tracks[:, :anchors]).any(dim=-1)
        embedding = F.normalize(frames.mean(dim=1), dim=-1)  # Eq. 3 as the paper has it
        if self.settings.motion:
            motion_map = batch["motion_map"].float() if self.settings.surroundings else None
            descriptors = self.mfa(tracks, motion_map, self.frame(PICTURE_GAIN * frames))  # Eq. 1
            if self.settings.shortcut:  # the starter's trunk tells what moves, and keeps little of which way
                velocities = (tracks * self.kept)[..., VELOCITY]
                descriptors = descriptors + masked_mean(self.shortcut(velocities), seen_share(tracks))
        else:
            places = masked_mean(tracks[..., :2], seen_share(tracks))
            descriptors = self.place(places) + self.frame(PICTURE_GAIN * embedding)[:, None]
        appearance = None
        if self.settings.track_appearance:
            appearance = batch["patches"].float().take_along_dim(batch["patch_of_track"][..., None], dim=1)
            descriptors = descriptors + self.look(PICTURE_GAIN * appearance)
        if self.settings.motion:
            attention = self.attend(descriptors[:, :anchors])[..., 0].float()
            shares = attention.masked_fill(~valid, -torch.inf).softmax(-1)
            pooled = masked_mean(descriptors[:, :anchors], shares)
            embedding = F.normalize(embedding + self.to_text_space(pooled), dim=-1)
        return Described(
            tracks=tracks[:, :anchors] * self.kept,
            valid=valid,
            frames=frames,
            appearance=appearance,
            descriptors=descriptors,
            embedding=embedding,
        )

    def queries(self, texts: Sequence[str], embeddings: Tensor) -> Tensor:
        """Returns (len(texts), width) queries. The plain cosine has no use for them."""
        if self.settings.grounding == "cosine":
            return embeddings.new_zeros(len(embeddings), 0)
        queries = self.read(self._centred(embeddings))
        return queries + self.text([without_places(text) for text in texts]) if self.settings.motion_words else queries

    def relevance(self, clips: Described, queries: Tensor, embeddings: Tensor, anchors_only: bool = False) -> Tensor:
        """Returns the (B, Q, N) logits of Eq. 2 for (B, Q, width) queries and their (B, Q, E) embeddings."""
        anchors = self.settings.anchors
        rows = slice(anchors if anchors_only else None)
        if self.settings.grounding == "cosine":
            in_text_space = F.normalize(self.to_text_space(clips.descriptors[:, rows]).float(), dim=-1)
            logits = embeddings @ in_text_space.mT / TEMPERATURE
        else:
            context = clips.descriptors[:, :anchors]
            logits = self.cross_attention(queries, None, context, clips.valid, clips.descriptors[:, rows])
        if clips.appearance is None:
            return logits.float()
        # What the encoder knows without training: which tracks look more like the sentence than the rest do.
        with torch.autocast(embeddings.device.type, enabled=False):
            alike = clips.appearance[:, rows] @ embeddings.mT
            alike = alike - masked_mean(alike[:, :anchors], clips.valid)[:, None]
            spread = masked_mean(alike[:, :anchors] ** 2, clips.valid).sqrt()[:, None]
        return logits.float() + self.likeness * (alike / (spread + 1e-3)).mT

    def shown(self, clips: Described, logits: Tensor, embeddings: Tensor) -> Tensor:
        """Returns (B, Q, K) logits that each sentence holds in each bin of time."""
        anchors = self.settings.anchors
        relevance = logits[..., :anchors].sigmoid()
        descriptors = clips.descriptors[:, :anchors]
        return self.span(relevance, clips.tracks, descriptors, clips.frames, self._centred(embeddings)).float()

    def standing(self, clips: Described, embeddings: Tensor) -> Tensor:
        """Returns (B, sentences): by how many standard deviations each is nearer than the training sentences are."""
        spread = ((clips.embedding @ self.bank_covariance) * clips.embedding).sum(dim=-1, keepdim=True)
        usual = clips.embedding @ self.bank_mean
        return (clips.embedding @ embeddings.T - usual[:, None]) / (spread.clamp(min=0).sqrt() + 1e-4)

    def _centred(self, embeddings: Tensor) -> Tensor:
        return TEXT_GAIN * (embeddings - self.bank_mean) / self.bank_covariance.trace().sqrt().clamp(min=0.1)


def _embolden(*layers: nn.Module) -> None:
    """From the default weights, a product of query and key is so faint that the text long goes unheard."""
    for layer in layers:
        if isinstance(layer, nn.Linear):
            nn.init.kaiming_normal_(layer.weight, nonlinearity="relu")
            nn.init.zeros_(layer.bias)


def _silent(inputs: int, outputs: int) -> nn.Linear:
    """Returns a layer that starts at zero, so that it does not upset a trunk that is trained already."""
    layer = nn.Linear(inputs, outputs, bias=False)
    nn.init.zeros_(layer.weight)
    return layer
