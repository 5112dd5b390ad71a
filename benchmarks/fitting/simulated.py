"""Simulated shots, with the boxes of a simulated detector. They have point tracks, and no pixels."""

from collections.abc import Iterator

import numpy as np

from benchmarks.fitting.labelled import LabelledShot
from tcam import boxes
from tcam.models.points.camera import without_objects
from tcam.simulation.simulator import simulate
from tcam.simulation.types import LabelledClip
from tcam.tracking.segmenter import MotionSegmenter
from tcam.tracking.shot import Shot
from tcam.types import Detections, ExtractedClip, Preview

SEED = 24  # which training does not use
LABELS = {"biped": "person", "quadruped": "dog", "vehicle": "car", "blob": "sports ball", "scenery": "potted plant"}
DETECTOR_S = 0.25
MISSED_SHARE = 0.15
ERROR_SIDES = 0.05
MIN_SIDE_PX = 8


class ShotWithoutPixels(Shot):
    def patch(self, frame: int, box_px: np.ndarray, size: tuple[int, int]) -> np.ndarray:
        return np.zeros((*size[::-1], 3), np.uint8)


def simulated_shots(count: int, segmenter: MotionSegmenter) -> Iterator[LabelledShot]:
    for number in range(count):
        simulated = simulate(SEED, number)
        detections = _detections(simulated, np.random.default_rng((SEED, number)))
        field = without_objects(simulated.field, detections)
        clip = ExtractedClip(
            clip_id=0,
            shot=0,
            frames=np.arange(len(field.times_s)),
            end_s=float(field.times_s[-1]),
            track_ids=np.arange(len(field.tracks)),
            field=field,
            keyframes=[],
            preview=Preview(b""),
            detections=detections,
        )
        described = segmenter.describe(field)
        objects = simulated.objects
        yield LabelledShot(
            name=f"simulated {simulated.camera_kind}",
            set_name="simulated",
            shot=ShotWithoutPixels([clip], [described.moving if described else np.zeros(len(field.tracks))]),
            described=[None],
            truth_px=np.where(objects.in_sight[..., None], objects.boxes_px, np.nan),
            moves=objects.moves,
        )


def _detections(simulated: LabelledClip, rng: np.random.Generator) -> dict[int, Detections]:
    objects = simulated.objects
    labels = np.array([LABELS[kind] for kind in objects.kinds], str)
    _, positions = np.unique(simulated.field.times_s // DETECTOR_S, return_index=True)
    detections = {}
    for at in positions.tolist():
        true_px = objects.boxes_px[:, at]
        is_found = objects.in_sight[:, at] & (boxes.sides(true_px) > MIN_SIDE_PX)
        is_found &= rng.random(len(labels)) > MISSED_SHARE
        boxes_px = true_px + rng.normal(0, ERROR_SIDES, true_px.shape) * np.tile(boxes.sizes(true_px), 2)
        scores = rng.uniform(0.5, 1, len(labels)) * objects.visible_share[:, at] ** 0.5
        detections[at] = Detections(boxes_px, labels, scores)[is_found]
    return detections
