"""The motion that no detected object explains. Much of it is only their limbs, shadows and spilt flow."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tcam.instances.detected.config import SOURCE
from tcam.instances.detected.movement import shares_inside
from tcam.models.points.camera import scene_steps_px
from tcam.tracking.masks.background import BackgroundModel
from tcam.types import Boxes, ExtractedClip, Instance, MotionField


@dataclass(frozen=True)
class Unexplained:
    clip: ExtractedClip
    movers: list[tuple[Instance, Boxes]]  # the detected ones, each with its boxes while it is in sight
    texture_leads: np.ndarray  # (N,) how much better the picture goes with each track than with the scene
    background: BackgroundModel | None

    def tracks(self, moving: np.ndarray) -> np.ndarray:
        """(N,) which of the moving tracks may be on another object."""
        field, paths = self.clip.field, [shown for _, shown in self.movers]
        free = moving & (shares_inside(field, paths, SOURCE.claimed_scale, self._lengths_px) < SOURCE.claimed_share)
        near = free & (shares_inside(field, paths, SOURCE.spill_scale, self._lengths_px) > 0)
        if self.background and near.any():
            free &= ~near | (self.background.share_on_objects(self.clip, near) > SOURCE.covered_share)
        return free

    def is_object(self, rows: np.ndarray) -> bool:
        """Of a group of those tracks."""
        own, lengths_px = self.clip.field.during(range(len(self.clip.field.camera)), rows), self._lengths_px[rows]
        larger = [shown for each, shown in self.movers if _count(own) < SOURCE.attached_size_share * _count(each.field)]
        near_px = shares_inside(own, larger, SOURCE.attached_scale, lengths_px) @ lengths_px.sum(axis=1)
        leads = self.texture_leads[rows][np.isfinite(self.texture_leads[rows])]
        is_solid = not len(leads) or leads.mean() > SOURCE.texture_lead  # a pool of light has no texture of its own
        return bool(is_solid and near_px <= SOURCE.attached_share * lengths_px.sum())

    def covers_scene(self, instance: Instance) -> bool:
        """A swirl of snow does not. Of an object that hardly leaves its place, the background model cannot tell."""
        field, seen = self.clip.field, instance.field.tracks.stepped
        travel_px = (self._lengths_px[instance.track_rows] * seen).sum() / max(1, seen.sum()) * len(field.camera)
        side_px = (np.median([mask.mean() for mask in instance.masks.values()]) * field.width * field.height) ** 0.5
        if not self.background or travel_px < SOURCE.uncovering_sides * side_px:
            return True
        return self.background.share_covered(instance.masks) > SOURCE.covered_share

    @cached_property
    def _lengths_px(self) -> np.ndarray:
        return np.linalg.norm(scene_steps_px(self.clip.field), axis=2)


def _count(field: MotionField) -> float:
    """Of the tracks that are seen at once."""
    counts = field.tracks.visible.sum(axis=0)
    return float(counts.sum() / max(1, np.count_nonzero(counts)))
