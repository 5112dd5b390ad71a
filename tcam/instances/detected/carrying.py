"""A handbag or a driver stays in the box of what carries it. It is a part of that, and no mover of its own."""

from collections import Counter

import numpy as np

from tcam import boxes
from tcam.instances.classifier import ZeroShotClassifier
from tcam.instances.detected.config import SOURCE
from tcam.types import Instance


def carrier_of(part: Instance, found: list[Instance], classifier: ZeroShotClassifier) -> Instance | None:
    """Among people who overlap, a bag may seem to change hands. It goes to the one that has it longest."""
    label = classifier.choose_label(part.labels)
    inside_share, area_share = SOURCE.luggage_share, 1.0
    if classifier.moves_by_itself(label):
        inside_share, area_share = SOURCE.passenger_share, SOURCE.passenger_area_share
    positions, counts = set(), Counter[Instance]()
    for whole in found if part.moves else ():
        shared, other = [at for at in part.boxes_px if at in whole.boxes_px], classifier.choose_label(whole.labels)
        if shared and whole.moves and other != label and classifier.moves_by_itself(other):
            ours, theirs = (np.array([each.boxes_px[at] for at in shared]) for each in (part, whole))
            held = (boxes.share_inside(ours, theirs) > inside_share) & (
                boxes.areas(ours) < area_share * boxes.areas(theirs)
            )
            positions.update(np.compress(held, shared).tolist())
            counts[whole] = held.sum()
    return counts.most_common(1)[0][0] if len(positions) > SOURCE.attached_share * len(part.boxes_px) else None
