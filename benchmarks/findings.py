"""How often findings of each score are right: `python -m benchmarks.findings DAVIS_FOLDER INDEX...`.

The folder has `masks.json` (clip, object, a COCO RLE for each frame) and `labels.json` (clip, with the accepted
`subjects` and the true `direction` or null). The indexes are of those clips, as the scoreboard makes them.
"""

import json
import sys
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pandas as pd

from tcam.tracking.masks.regions import decode_mask, overlap

SCORED_EVERY = 4
SCORE_EDGES = [0, 0.4, 0.6, 0.8, 0.9, 1]


@dataclass(frozen=True)
class Judged:
    findings: pd.DataFrame  # those of motion, best first, with a column `on_object`
    j: float  # the mean overlap of all their masks with the labelled pixels

    @classmethod
    def of(cls, expressions: pd.DataFrame, regions: pd.DataFrame, truth: np.ndarray) -> "Judged":
        """Judges one clip's findings against its labelled pixels, which are (frames, height, width)."""
        height, width = truth.shape[1:]
        found = np.zeros_like(truth)
        area = dict.fromkeys(expressions.expression_id, 0)
        inside = dict.fromkeys(expressions.expression_id, 0)
        for region in regions[regions.expression_id.isin(area)].to_dict("records"):
            small = decode_mask(region["mask"], region["mask_height"], region["mask_width"])
            mask = (cv2.resize(255 * small, (width, height)) > 127).astype(np.uint8)
            found[region["frame"]] |= mask
            area[region["expression_id"]] += int(np.count_nonzero(mask))
            inside[region["expression_id"]] += int(np.count_nonzero(mask & truth[region["frame"]]))
        on_object = np.array([2 * inside[name] >= area[name] for name in area], bool)

        overlaps = []
        for found_mask, true_mask in zip(found[::SCORED_EVERY], truth[::SCORED_EVERY], strict=True):
            are_empty = not found_mask.any() and not true_mask.any()
            overlaps.append(1.0 if are_empty else overlap(found_mask, true_mask))
        return cls(expressions.assign(on_object=on_object), float(np.mean(overlaps)))

    def with_verdicts(self, subjects: list[str]) -> pd.DataFrame:
        """A finding is `right` if it lies on a labelled object, and its noun is one of these."""
        named = self.findings.subject.map(lambda noun: noun.split()[-1]).isin(subjects)
        return self.findings.assign(right=self.findings.on_object & named)


def labelled_pixels(objects: dict[str, list[Any]]) -> np.ndarray:
    """Returns the union of all objects' masks, as (frames, height, width)."""
    codes_by_object = list(objects.values())
    size = next(code["size"] for code in chain.from_iterable(codes_by_object) if code)
    truth = np.zeros((len(codes_by_object[0]), *size), np.uint8)
    for codes in codes_by_object:
        for frame, code in enumerate(codes):
            if code:
                truth[frame] |= decode_mask(code["counts"], *size)
    return truth


def main(folder: Path, *indexes: Path) -> None:
    labels = json.loads((folder / "labels.json").read_text())
    masks = json.loads((folder / "masks.json").read_text())
    by_clip = []
    for index in indexes:
        regions = pd.read_parquet(index / "regions")
        for uri, expressions in pd.read_parquet(index / "expressions").query("moving").groupby("uri"):
            name = Path(str(uri)).stem
            judged = Judged.of(expressions, regions, labelled_pixels(masks[name]))
            findings = judged.with_verdicts(labels[name]["subjects"])
            other_way = {"left": "right", "right": "left"}.get(labels[name]["direction"])
            goes_wrong_way = findings.direction.isin([other_way or ""])
            by_clip.append(findings.assign(right=findings.right & ~goes_wrong_way))
    findings = pd.concat(by_clip)
    bands = findings.groupby(pd.cut(findings.score, SCORE_EDGES), observed=False)
    print(bands.agg(findings=("right", "size"), mean_score=("score", "mean"), right=("right", "mean")).round(2))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
