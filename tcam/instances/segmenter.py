"""Motion Field Attention on a clip: which tracks move, and which of them move as one."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from tcam.instances.config import SEGMENTER
from tcam.instances.grouping import candidate_pairs, contract
from tcam.instances.motion_encoder import MotionEncoder
from tcam.models.motion.inputs import Kinematics
from tcam.types import Instance, MotionField


@dataclass(frozen=True, kw_only=True)
class DescribedTracks:
    """What the model has made of each track of a clip."""

    field: MotionField
    kinematics: Kinematics
    inputs: Tensor  # the tracks as the model reads them
    descriptors: Tensor
    anchors: Tensor
    moving: np.ndarray  # the probability of each
    relevance: np.ndarray  # of each to its group, once it has one
    rng: np.random.Generator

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
    def describe(self, field: MotionField) -> DescribedTracks | None:
        """None where nothing moves at all."""
        steps_px = np.diff(field.tracks.xy_px, axis=1)[field.tracks.stepped]
        if len(field.tracks) < SEGMENTER.min_tracks or not steps_px.any():
            return None
        rng, kinematics = np.random.default_rng(0), Kinematics(field)
        inputs, descriptors, anchors, moving = self._describe(kinematics, rng)
        if (speed_up := _speed_up(kinematics, moving)) > 1:
            faster = Kinematics(replace(field, times_s=field.times_s / speed_up))
            inputs, descriptors, anchors, moving = self._describe(faster, rng)
        return DescribedTracks(
            field=field,
            kinematics=kinematics,
            inputs=inputs,
            descriptors=descriptors,
            anchors=anchors,
            moving=moving,
            relevance=np.zeros(len(moving), np.float32),
            rng=rng,
        )

    @torch.inference_mode()
    def group(self, tracks: DescribedTracks, free: np.ndarray | bool = True) -> list[np.ndarray]:
        """The rows of those free tracks that move as one, largest group first."""
        field, seen = tracks.field, tracks.kinematics.seen
        candidates = np.flatnonzero((tracks.moving > SEGMENTER.moving_probability) & seen.any(axis=1) & free)
        pairs, near = candidate_pairs(field.tracks[candidates], SEGMENTER.near_units * field.unit_px, tracks.rng)
        evidence = self.model.same_mover(tracks.descriptors, tracks.inputs, self._tensor(candidates[pairs]))
        # Distant tracks can part two objects but never join them: cars in one lane move alike.
        evidence = np.minimum(evidence.cpu().numpy() + SEGMENTER.grouping_logits, np.where(near, np.inf, 0))
        labels = contract(len(candidates), pairs, evidence)
        groups = [candidates[labels == label] for label in np.flatnonzero(np.bincount(labels) >= SEGMENTER.min_tracks)]
        groups = sorted(groups, key=lambda group: -seen[group].sum())
        for group in groups:
            tracks.relevance[group] = self.relevance(tracks, group)
        relevant = (group[tracks.relevance[group] > SEGMENTER.min_relevance] for group in groups)
        return [group for group in relevant if len(group) >= SEGMENTER.min_tracks]

    @torch.inference_mode()
    def relevance(self, tracks: DescribedTracks, rows: np.ndarray) -> np.ndarray:
        """Of each of these tracks to the motion of all of them."""
        own = tracks.descriptors[rows]
        hint = _pooled(own, tracks.kinematics.seen[rows])[None]
        logits = self.model.cross_attention(self._any_motion[None], hint, tracks.anchors, None, own[None])
        return logits[0, 0].sigmoid().cpu().numpy().round(2)  # so that it compresses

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
