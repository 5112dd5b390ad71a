"""Collects every link that the tracker weighs in a labelled shot, and whether it is true."""

from functools import cache

import numpy as np
import pandas as pd

from benchmarks.fitting.labelled import ON_OBJECT_IOU, LabelledShot
from tcam.tracking.proposals import Proposal
from tcam.tracking.segmenter import MotionSegmenter
from tcam.tracking.tracker import find_paths

OFF_OBJECT_IOU = 0.1  # a box that overlaps an object more may be a poor box of it, and counts neither way


def link_examples(labelled: LabelledShot, segmenter: MotionSegmenter) -> pd.DataFrame:
    @cache
    def overlaps(proposal: Proposal) -> np.ndarray:
        return labelled.overlaps(range(proposal.frame, proposal.frame + 1), proposal.box_px)[:, 0]

    def truth_of(earlier: Proposal, later: Proposal) -> bool | None:
        surer, other = sorted((overlaps(earlier), overlaps(later)), key=np.max, reverse=True)
        number = surer.argmax()
        if surer[number] < ON_OBJECT_IOU:
            return None
        if other.max() > ON_OBJECT_IOU:
            return bool(other.argmax() == number)
        return False if other[number] < OFF_OBJECT_IOU else None

    examples = {}  # a link may be weighed in several rounds, of which the last counts

    def observe(lasts: list[Proposal], firsts: list[Proposal], features: dict[str, np.ndarray]) -> None:
        for pair, values in zip(zip(lasts, firsts, strict=True), np.transpose(list(features.values())), strict=True):
            is_true = truth_of(*pair)
            if is_true is not None:
                examples[pair] = dict(zip(features, values, strict=True)) | {"is_true": is_true}

    if len(labelled.truth_px):
        find_paths(labelled.shot, labelled.described, segmenter, observe)
    return pd.DataFrame(examples.values()).assign(scene=labelled.scene, set_name=labelled.set_name)
