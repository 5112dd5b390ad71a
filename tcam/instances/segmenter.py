"""Motion Field Attention on a clip: which tracks move, and which of them move as one."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from tcam.instances.config import SEGMENTER
from tcam.instances.grouping import candidate_pairs, contract
from tcam.instances.motion_encoder import MotionEncoder
from tcam.models.inputs import Kinematics
from tcam.types import Instance, MotionField


@dataclass(frozen=True, kw_only=True)
class TrackGroups:
    field: MotionField
    groups: list[np.ndarray]  # the rows of tracks that move as one, largest first
    descriptors: Tensor
    moving: np.ndarray
    relevance: np.ndarray

    def instance(self, rows: np.ndarray, when: np.ndarray | None = None) -> Instance:
        """Without masks as yet. `when`, (rows, T), hides each track while it is off the object."""
        field = self.field.during(range(len(self.field.camera)), rows)
        field.tracks.visible[:] &= True if when is None else when
        seen = field.tracks.stepped
        life_s = seen @ np.diff(field.times_s)
        return Instance(
            track_rows=rows,
            field=field,
            relevance=self.relevance[rows],
            confidence=float(self.moving[rows] @ life_s / (life_s.sum() + SEGMENTER.half_support_s)),
            masks={},
            descriptor=_pooled(self.descriptors[rows], seen)[0].cpu().numpy(),
        )


class MotionSegmenter:
    def __init__(self, motion: MotionEncoder) -> None:
        self.model, self.device, self._any_motion = motion.model, motion.device, motion.embed_phrases(["moving"])

    @torch.inference_mode()
    def segment(self, field: MotionField) -> TrackGroups | None:
        steps_px = np.diff(field.tracks.xy_px, axis=1)[field.tracks.stepped]
        if len(field.tracks) < SEGMENTER.min_tracks or not steps_px.any():
            return None
        model, rng, kinematics = self.model, np.random.default_rng(0), Kinematics(field)
        tracks, descriptors, anchors, moving = self._describe(kinematics, rng)
        if (speed_up := _speed_up(kinematics, moving)) > 1:
            faster = Kinematics(replace(field, times_s=field.times_s / speed_up))
            tracks, descriptors, anchors, moving = self._describe(faster, rng)

        candidates = np.flatnonzero((moving > SEGMENTER.moving_probability) & kinematics.seen.any(axis=1))
        pairs, near = candidate_pairs(field.tracks[candidates], SEGMENTER.near_units * field.unit_px, rng)
        evidence = model.same_mover(descriptors, tracks, self._tensor(candidates[pairs])).cpu().numpy()
        # Distant tracks can part two objects but never join them: cars in one lane move alike.
        evidence = np.minimum(evidence + SEGMENTER.grouping_logits, np.where(near, np.inf, 0))
        labels = contract(len(candidates), pairs, evidence)
        groups = [candidates[labels == label] for label in np.flatnonzero(np.bincount(labels) >= SEGMENTER.min_tracks)]
        groups = sorted(groups, key=lambda group: -kinematics.seen[group].sum())[: SEGMENTER.max_groups]

        relevance = np.zeros(len(moving), np.float32)
        for group in groups:
            hint = _pooled(descriptors[group], kinematics.seen[group])[None]
            logits = model.cross_attention(self._any_motion[None], hint, anchors, None, descriptors[group][None])
            relevance[group] = logits[0, 0].sigmoid().cpu().numpy().round(2)  # so that it compresses
        relevant = (group[relevance[group] > SEGMENTER.min_relevance] for group in groups)
        groups = [group for group in relevant if len(group) >= SEGMENTER.min_tracks]
        return TrackGroups(field=field, groups=groups, descriptors=descriptors, moving=moving, relevance=relevance)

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


def _speed_up(kinematics: Kinematics, moving: np.ndarray) -> float:
    """How much faster to play a clip. Of a slow object, the model sees only the quickest parts."""
    steps = kinematics.seen & (moving > SEGMENTER.moving_probability)[:, None]
    if (steps @ np.diff(kinematics.field.times_s)).sum() < 5 * SEGMENTER.half_support_s:
        return 1.0
    speed = float(np.quantile(np.linalg.norm(kinematics.in_scene[steps], axis=1), 0.75))
    speed_up = SEGMENTER.usual_units_s / max(speed, 1e-6)
    return min(speed_up, SEGMENTER.speed_ups[1]) if speed_up > SEGMENTER.speed_ups[0] else 1.0


def _pooled(descriptors: Tensor, seen: np.ndarray) -> Tensor:
    """(1, width): the mean, in which long tracks count more."""
    return torch.from_numpy(seen.sum(axis=1) / max(1, seen.sum())).to(descriptors)[None] @ descriptors
