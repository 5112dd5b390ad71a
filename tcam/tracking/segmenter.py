"""Runs Motion Field Attention on a clip, to learn which point tracks move, and which of them move as one."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from tcam.models.motion.inputs import Kinematics
from tcam.models.motion.network import MotionModel
from tcam.tracking.config import MOVERS
from tcam.tracking.grouping import candidate_pairs, contract
from tcam.types import MotionField


@dataclass(frozen=True, kw_only=True)
class DescribedTracks:
    """What the model has made of each point track of a clip."""

    field: MotionField
    inputs: Tensor  # the tracks as the model reads them
    descriptors: Tensor
    anchors: Tensor
    moving: np.ndarray  # (N,) the probability of each


class MotionSegmenter:
    def __init__(self, model: MotionModel, device: str = "cpu") -> None:
        self.model = model.to(device)
        self.device = device
        with torch.inference_mode():
            self._any_motion = self.model.text(["moving"])

    def describe(self, field: MotionField) -> DescribedTracks | None:
        """Returns None where nothing moves at all."""
        steps_px = np.diff(field.tracks.xy_px, axis=1)[field.tracks.stepped]
        if len(field.tracks) < MOVERS.min_points or not steps_px.any():
            return None
        kinematics = Kinematics(field)
        described = self._describe(field, kinematics)
        speed_up = _speed_up(kinematics, described.moving)
        if speed_up > 1:
            return self._describe(field, Kinematics(replace(field, times_s=field.times_s / speed_up)))
        return described

    @torch.inference_mode()
    def group(self, tracks: DescribedTracks, rows: np.ndarray) -> list[np.ndarray]:
        """Returns the groups among these tracks that move as one."""
        field = tracks.field
        pairs, near = candidate_pairs(field.tracks[rows], MOVERS.near_units * field.unit_px, np.random.default_rng(0))
        logits = self.model.same_mover(tracks.descriptors, tracks.inputs, self._tensor(rows[pairs])).cpu().numpy()
        # Distant tracks can part two objects but never join them, since cars in one lane move alike.
        evidence = np.minimum(logits, np.where(near, np.inf, 0))
        labels = contract(len(rows), pairs, evidence)
        return [rows[labels == label] for label in np.flatnonzero(np.bincount(labels) >= MOVERS.min_points)]

    @torch.inference_mode()
    def read_object(self, tracks: DescribedTracks, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Returns the mean descriptor of one object's tracks, and the relevance of each to its motion."""
        own = tracks.descriptors[rows]
        steps = tracks.field.tracks.stepped[rows].sum(axis=1)
        descriptor = torch.from_numpy(steps / max(1, steps.sum())).to(own)[None] @ own
        logits = self.model.cross_attention(self._any_motion[None], descriptor[None], tracks.anchors, None, own[None])
        relevance = logits[0, 0].sigmoid().cpu().numpy().round(2)  # so that it compresses
        return descriptor[0].cpu().numpy(), relevance

    @torch.inference_mode()
    def _describe(self, field: MotionField, kinematics: Kinematics) -> DescribedTracks:
        settings = self.model.settings
        inputs = kinematics.clip_inputs(settings.time_bins)
        order = inputs.anchors_first(settings.anchors, np.random.default_rng(0))
        tracks = self._tensor(inputs.tracks)
        ordered = self.model.mfa(tracks[order][None], self._tensor(inputs.motion_map)[None])
        descriptors = ordered[0][np.argsort(order)]
        return DescribedTracks(
            field=field,
            inputs=tracks,
            descriptors=descriptors,
            anchors=ordered[:, : settings.anchors],
            moving=self.model.moving(descriptors)[:, 0].sigmoid().cpu().numpy(),
        )

    def _tensor(self, values: np.ndarray) -> Tensor:
        return torch.from_numpy(values).to(self.device)


def _speed_up(kinematics: Kinematics, moving: np.ndarray) -> float:
    """Returns how much faster to play a clip. Of a slow object, the model sees only the quickest parts."""
    steps = kinematics.seen & (moving > 0.5)[:, None]
    if (steps @ np.diff(kinematics.field.times_s)).sum() < MOVERS.replay_support_s:
        return 1.0
    speed = float(np.quantile(np.linalg.norm(kinematics.in_scene[steps], axis=1), 0.75))
    speed_up = MOVERS.usual_units_s / max(speed, 1e-6)
    return min(speed_up, MOVERS.max_speed_up) if speed_up > MOVERS.min_speed_up else 1.0
