"""Runs the model on a clip: which tracks move, which move as one, how, and when."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from tcam.discovery.grouping import candidate_pairs, contract
from tcam.model.inputs import TIMELINE_BINS, Kinematics
from tcam.model.network import MotionModel
from tcam.tracking.types import MotionField

MOVING = 0.5
GROUPING_BIAS = 1.0  # toward joining: real bodies bend more than simulated ones
NEAR = 0.09
MIN_TRACKS = 4
MIN_SECONDS = 0.3
HALF_SUPPORT_S = 10.0  # seconds of track, summed, at which a mover gets half of its confidence
MAX_MOVERS = 32


@dataclass(frozen=True, kw_only=True)
class Mover:
    tracks: np.ndarray  # rows of the clip's tracks
    positions: np.ndarray  # the frames of the clip, first to last, in which it is in motion
    confidence: float  # that these tracks are a mover at all; a few short ones count for little
    embedding: Tensor  # (width,) of its motion
    motions: np.ndarray  # (phrases,) the probability of each
    relevance: np.ndarray  # (phrases, len(tracks)) of its tracks to each phrase, said of this mover
    scene_velocity_px_s: np.ndarray  # (2,)
    speed_px_s: float


class MoverFinder:
    def __init__(self, model: MotionModel, phrases: Sequence[str], device: str = "cpu") -> None:
        self.model = model.to(device)
        self.device = device
        with torch.inference_mode():
            self._phrases = model.text(phrases)

    @torch.inference_mode()
    def find(self, field: MotionField) -> list[Mover]:
        if len(field.tracks) < MIN_TRACKS or not field.tracks.stepped.any():
            return []
        model, rng, kinematics = self.model, np.random.default_rng(0), Kinematics(field)
        inputs = kinematics.clip_inputs(model.settings.time_bins)
        order = inputs.anchors_first(model.settings.anchors, rng)
        anchors = order[: model.settings.anchors]
        tracks = self._tensor(inputs.tracks)
        descriptors = model.mfa(tracks[order][None], self._tensor(inputs.motion_map)[None])[0][np.argsort(order)]
        moving = model.moving(descriptors)[:, 0].sigmoid().cpu().numpy()

        candidates = np.flatnonzero(moving > MOVING)
        pairs, near = candidate_pairs(field.tracks[candidates], NEAR * field.unit_px, rng)
        evidence = model.same_mover(descriptors, tracks, self._tensor(candidates[pairs])).cpu().numpy()
        # Distant tracks can part two movers but never join them: cars in one lane move alike.
        evidence = np.where(near, evidence + GROUPING_BIAS, np.minimum(evidence + GROUPING_BIAS, 0))
        labels = contract(len(candidates), pairs, evidence)
        groups = [candidates[labels == label] for label in np.flatnonzero(np.bincount(labels) >= MIN_TRACKS)]
        groups.sort(key=lambda group: -kinematics.seen[group].sum())
        movers = (self._describe(kinematics, descriptors, anchors, moving, group) for group in groups[:MAX_MOVERS])
        return [mover for mover in movers if mover is not None]

    def _describe(
        self, kinematics: Kinematics, descriptors: Tensor, anchors: np.ndarray, moving: np.ndarray, group: np.ndarray
    ) -> Mover | None:
        times_s, seen = kinematics.field.times_s, kinematics.seen[group]
        lengths = seen.sum(axis=1)
        pooled = (self._tensor((lengths / lengths.sum()).astype(np.float32)) @ descriptors[group])[None]
        embedding, activity = self.model.mover(self._tensor(kinematics.timeline(group))[None], pooled)

        progress = ((times_s[1:] + times_s[:-1]) / 2 - times_s[0]) / (times_s[-1] - times_s[0])
        active = activity[0].cpu().numpy()[(progress * TIMELINE_BINS).astype(int)] > 0
        steps = np.flatnonzero(active & (seen.sum(axis=0) >= 2))
        if np.diff(times_s)[steps].sum() < min(MIN_SECONDS, (times_s[-1] - times_s[0]) / 2):
            return None

        relevance = self.model.cross_attention(
            self._phrases[None], pooled[None], descriptors[anchors][None], None, descriptors[group][None]
        )
        velocities = kinematics.in_scene[group].sum(axis=0)[steps] / seen.sum(axis=0)[steps, None]
        velocities = velocities * kinematics.field.unit_px
        support_s = (seen @ np.diff(times_s)).sum()
        return Mover(
            tracks=group,
            positions=np.arange(steps[0], steps[-1] + 2),
            confidence=float(np.average(moving[group], weights=lengths) * support_s / (support_s + HALF_SUPPORT_S)),
            embedding=embedding[0],
            motions=self.model.match(embedding, self._phrases)[0].sigmoid().cpu().numpy(),
            relevance=relevance[0].sigmoid().cpu().numpy(),
            scene_velocity_px_s=velocities.mean(axis=0),
            speed_px_s=float(np.linalg.norm(velocities, axis=1).mean()),
        )

    def _tensor(self, values: np.ndarray) -> Tensor:
        return torch.from_numpy(values).to(self.device)
