"""Collects what the tracker measures of each path in each clip of a labelled shot, and whether it truly moves."""

import numpy as np
import pandas as pd

from benchmarks.fitting.labelled import ON_OBJECT_IOU, LabelledShot
from tcam import boxes
from tcam.tracking.classes import PERSON, moves_by_itself
from tcam.tracking.movement import movement_features
from tcam.tracking.paths import Path, shared_frames
from tcam.tracking.segmenter import MotionSegmenter
from tcam.tracking.tracker import find_paths

TRAVEL_SIDES = 0.3  # in a clip. A labelled mover that gets less far may be resting, and counts neither way
PARTLY_LABELLED = ("SF-Powell-Street",)  # its pedestrians have no labels


def movement_examples(labelled: LabelledShot, segmenter: MotionSegmenter) -> pd.DataFrame:
    paths = find_paths(labelled.shot, labelled.described, segmenter)
    examples = []
    for path, by_clip in zip(paths, movement_features(labelled.shot, paths), strict=True):
        for number, features in by_clip.items():
            is_true = _moves(labelled, path, shared_frames(path.frames, labelled.shot.spans[number]))
            if is_true is not None and path.is_detected:
                examples.append(features | {"is_true": is_true})
    return pd.DataFrame(examples).assign(scene=labelled.scene, set_name=labelled.set_name)


def _moves(labelled: LabelledShot, path: Path, frames: range) -> bool | None:
    """Returns None where the labels do not tell."""
    boxes_px = path.during(frames)
    shares = (labelled.overlaps(frames, boxes_px) > ON_OBJECT_IOU).mean(axis=1)
    if shares.max(initial=0) > 0.5:
        number = shares.argmax()
        if labelled.set_name != "tracking":
            return bool(labelled.moves[number])
        true_px = labelled.truth_px[number, frames]
        true_px = true_px[~np.isnan(true_px[:, 0])]
        return (
            np.linalg.norm(np.ptp(boxes.centres(true_px), axis=0)) > TRAVEL_SIDES * boxes.sides(true_px).mean() or None
        )

    inside = np.nan_to_num(boxes.share_inside(boxes_px, labelled.truth_px[:, frames]))
    if inside.mean(axis=1).max(initial=0) > 0.5 or shares.max(initial=0) > 0.2:
        return None  # it may be a part of a labelled object
    is_fully_labelled = labelled.set_name != "targets" and labelled.name not in PARTLY_LABELLED
    is_beside_one = inside.mean(axis=1).max(initial=0) > 0.1 and not moves_by_itself(path.label)
    is_bystander = labelled.set_name == "davis" and path.label == PERSON
    return False if is_fully_labelled and not (is_bystander or is_beside_one) else None
