"""Runs the model on a clip: which tracks move, which move as one, how, and when."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from tcam.discovery.grouping import candidate_pairs, contract
from tcam.discovery.phases import Phase, phases_of
from tcam.model.inputs import TIMELINE_BINS, Kinematics
from tcam.model.network import MotionModel
from tcam.tracking.types import MotionField

MOVING = 0.5
USUAL_SPEED, HASTES = 0.25, (1.5, 4.0)
GROUPING_BIAS = 1.0  # toward joining: real bodies bend more than simulated ones
NEAR = 0.09
RELEVANT_ABOVE = 0.1  # low, since grouping has already put these tracks on the mover
MIN_TRACKS = 4
MIN_SECONDS = 0.3
HALF_SUPPORT_S = 10.0  # seconds of track, summed, at which a mover gets half of its confidence
MAX_MOVERS = 32


@dataclass(frozen=True, kw_only=True)
class Mover:
    model: MotionModel
    field: MotionField  # of its tracks alone
    tracks: np.ndarray  # their rows in the clip
    relevance: np.ndarray  # of each to the mover
    descriptor: Tensor  # (1, width): the mean of theirs
    confidence: float  # that they are a mover at all

    @cached_property
    def _kinematics(self) -> Kinematics:
        return Kinematics(self.field)

    @property
    def positions(self) -> np.ndarray:
        return np.flatnonzero(self.field.tracks.visible.sum(axis=0) >= 2)

    @cached_property
    def phases(self) -> list[Phase]:
        """In order and without gaps. There are none unless it moves for long enough."""
        times_s, followed = self.field.times_s, self._kinematics.seen.sum(axis=0) >= 2
        if not followed.any():
            return []
        progress = ((times_s[1:] + times_s[:-1]) / 2 - times_s[0]) / np.ptp(times_s)
        active = self._whole[1].cpu().numpy()[(progress * TIMELINE_BINS).astype(int)] > 0
        if np.diff(times_s) @ (active & followed) < min(MIN_SECONDS, np.ptp(times_s) / 2):
            return []
        phases = phases_of(self._kinematics, active)
        return phases if any(phase.moving for phase in phases) else []

    def embedding_of(self, steps: range | None = None) -> Tensor:
        """(width,) of its motion over these steps, or over the whole clip."""
        if steps is None or len(self.phases) == 1 or not self._kinematics.seen[:, steps].any():
            return self._whole[0]
        return self._encode(Kinematics(self.field.during(steps, np.arange(len(self.tracks)))))[0]

    @cached_property
    def _whole(self) -> tuple[Tensor, Tensor]:
        return self._encode(self._kinematics)

    @torch.inference_mode()
    def _encode(self, kinematics: Kinematics) -> tuple[Tensor, Tensor]:
        timeline = torch.from_numpy(kinematics.timeline(np.arange(len(self.tracks)))).to(self.descriptor.device)
        embeddings, activity = self.model.mover(timeline[None], self.descriptor)
        return embeddings[0], activity[0]


@dataclass(frozen=True, kw_only=True)
class ClipMotion:
    model: MotionModel
    field: MotionField
    groups: list[np.ndarray]  # the rows of tracks that move as one, largest first
    descriptors: Tensor
    moving: np.ndarray
    relevance: np.ndarray

    def mover(self, rows: np.ndarray, when: np.ndarray | None = None) -> Mover:
        """`when`, (rows, T), hides each track while it is off the mover."""
        field = self.field.during(range(len(self.field.camera)), rows)
        field.tracks.visible[:] &= True if when is None else when
        seen = field.tracks.stepped
        life_s = seen @ np.diff(field.times_s)
        return Mover(
            model=self.model,
            field=field,
            tracks=rows,
            relevance=self.relevance[rows],
            descriptor=_pooled(self.descriptors[rows], seen),
            confidence=float(self.moving[rows] @ life_s / (life_s.sum() + HALF_SUPPORT_S)),
        )


class MoverFinder:
    def __init__(self, model: MotionModel, device: str = "cpu") -> None:
        self.model = model.to(device)
        self.device = device
        self._any_motion = self.read(["moving"])

    @torch.inference_mode()
    def read(self, phrases: Sequence[str]) -> Tensor:
        return self.model.text(phrases)

    @torch.inference_mode()
    def match(self, embeddings: Sequence[Tensor], phrases: Tensor) -> np.ndarray:
        """(embeddings, phrases): the probability that each is true."""
        return self.model.match(torch.stack(list(embeddings)), phrases).sigmoid().cpu().numpy()

    @torch.inference_mode()
    def find(self, field: MotionField) -> ClipMotion | None:
        if len(field.tracks) < MIN_TRACKS or not np.diff(field.tracks.xy_px, axis=1)[field.tracks.stepped].any():
            return None
        model, rng, kinematics = self.model, np.random.default_rng(0), Kinematics(field)
        tracks, descriptors, anchors, moving = self._describe(kinematics, rng)
        if (haste := _haste(kinematics, moving)) > 1:
            hurried = Kinematics(replace(field, times_s=field.times_s / haste))
            tracks, descriptors, anchors, moving = self._describe(hurried, rng)

        candidates = np.flatnonzero((moving > MOVING) & kinematics.seen.any(axis=1))
        pairs, near = candidate_pairs(field.tracks[candidates], NEAR * field.unit_px, rng)
        evidence = model.same_mover(descriptors, tracks, self._tensor(candidates[pairs])).cpu().numpy()
        # Distant tracks can part two movers but never join them: cars in one lane move alike.
        evidence = np.where(near, evidence + GROUPING_BIAS, np.minimum(evidence + GROUPING_BIAS, 0))
        labels = contract(len(candidates), pairs, evidence)
        groups = [candidates[labels == label] for label in np.flatnonzero(np.bincount(labels) >= MIN_TRACKS)]
        groups = sorted(groups, key=lambda group: -kinematics.seen[group].sum())[:MAX_MOVERS]

        relevance = np.zeros(len(moving), np.float32)
        for group in groups:
            hint = _pooled(descriptors[group], kinematics.seen[group])[None]
            logits = model.cross_attention(self._any_motion[None], hint, anchors, None, descriptors[group][None])
            relevance[group] = logits[0, 0].sigmoid().cpu().numpy().round(2)  # so that it compresses
        groups = [kept for group in groups if len(kept := group[relevance[group] > RELEVANT_ABOVE]) >= MIN_TRACKS]
        return ClipMotion(
            model=model, field=field, groups=groups, descriptors=descriptors, moving=moving, relevance=relevance
        )

    def _describe(self, kinematics: Kinematics, rng: np.random.Generator) -> tuple[Tensor, Tensor, Tensor, np.ndarray]:
        """The tracks as the model reads them, their descriptors, the anchors', and each one's chance of moving."""
        model = self.model
        inputs = kinematics.clip_inputs(model.settings.time_bins)
        order, tracks = inputs.anchors_first(model.settings.anchors, rng), self._tensor(inputs.tracks)
        ordered = model.mfa(tracks[order][None], self._tensor(inputs.motion_map)[None])
        descriptors = ordered[0][np.argsort(order)]
        moving = model.moving(descriptors)[:, 0].sigmoid().cpu().numpy()
        return tracks, descriptors, ordered[:, : model.settings.anchors], moving

    def _tensor(self, values: np.ndarray) -> Tensor:
        return torch.from_numpy(values).to(self.device)


def _haste(kinematics: Kinematics, moving: np.ndarray) -> float:
    """How much faster to play a clip. Of a slow mover, the model sees only the quickest parts."""
    steps = kinematics.seen & (moving > MOVING)[:, None]
    if (steps @ np.diff(kinematics.field.times_s)).sum() < 5 * HALF_SUPPORT_S:
        return 1.0
    haste = USUAL_SPEED / max(float(np.quantile(np.linalg.norm(kinematics.in_scene[steps], axis=1), 0.75)), 1e-6)
    return min(haste, HASTES[1]) if haste > HASTES[0] else 1.0


def _pooled(descriptors: Tensor, seen: np.ndarray) -> Tensor:
    """(1, width): the mean, in which long tracks count more."""
    return torch.from_numpy(seen.sum(axis=1) / max(1, seen.sum())).to(descriptors)[None] @ descriptors
