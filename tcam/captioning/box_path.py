"""How an instance's box travels through the scene."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tcam import boxes
from tcam.captioning.config import PHASES
from tcam.models.points.camera import carry
from tcam.tracking.config import MATCHING
from tcam.types import ExtractedClip, Instance, MotionField


@dataclass(frozen=True)
class BoxPath:
    field: MotionField
    positions: np.ndarray  # (T,) consecutive ones of the clip
    boxes_px: np.ndarray  # (T, 4)

    @classmethod
    def of(cls, clip: ExtractedClip, instance: Instance) -> "BoxPath":
        return cls(clip.field, np.array(list(instance.boxes_px)), np.array(list(instance.boxes_px.values())))

    def during(self, positions: range) -> "BoxPath":
        kept = np.isin(self.positions, positions)
        return BoxPath(self.field, self.positions[kept], self.boxes_px[kept])

    @property
    def times_s(self) -> np.ndarray:
        return self.field.times_s[self.positions]

    @cached_property
    def steps_sides(self) -> np.ndarray:
        """Returns the (T-1, 2) steps relative to the scene, in sides of the box."""
        centres = boxes.centres(self.boxes_px)
        sides_px = boxes.sides(self.boxes_px)
        return (centres[1:] - carry(self.field.camera[self.positions[:-1]], centres[:-1])) / sides_px[1:, None]

    @property
    def sides_per_s(self) -> float:
        """Returns its speed from its start to its end, as the crow flies."""
        if len(self.positions) < 2:
            return 0.0
        return float(np.linalg.norm(self.steps_sides.sum(axis=0)) / np.ptp(self.times_s))

    @property
    def travels(self) -> bool:
        """Says whether it ends further from its start than a box at rest can drift in that time."""
        if len(self.positions) < 2:
            return False
        drift_sides = MATCHING.box_error_sides + MATCHING.drift_sides_s * np.ptp(self.times_s)
        return bool(np.linalg.norm(self.steps_sides.sum(axis=0)) > drift_sides)

    @property
    def travel_sides(self) -> tuple[float, float]:
        """Returns how far the box gets to the right, and toward the camera, through a usual lens.

        What comes straight on drifts outward in the picture as it grows. That is perspective, and is taken out.
        """
        is_whole = ((self.boxes_px[:, :2] > 1) & (self.boxes_px[:, 2:] < np.subtract(self.field.size, 1))).all(axis=1)
        whole = np.flatnonzero(is_whole)
        if len(whole) < 3:
            return float(self.steps_sides[:, 0].sum()), 0.0
        own = self.boxes_px[whole]
        times_s = self.times_s[whole]
        # One side alone changes with a stride or a turn.
        rates = np.polyfit(times_s - times_s[0], np.log(boxes.sizes(own)), 1)[0]
        growth = float(np.median([0, *rates]) * np.ptp(times_s))
        off_centre = np.mean((boxes.centres(own)[:, 0] - self.field.width / 2) / boxes.sides(own))
        across = self.steps_sides[whole[0] : whole[-1], 0].sum() - off_centre * growth
        growth -= np.clip(growth, -PHASES.box_error_logarithm, PHASES.box_error_logarithm)
        return float(across), float(growth * max(self.field.size) * np.mean(1 / boxes.sides(own)))
