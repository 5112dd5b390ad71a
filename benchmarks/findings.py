"""How right an index's findings are: `python -m benchmarks.findings INDEX DAVIS_FOLDER`.

docs/quality.md defines each figure.
The folder has `masks.json` (clip, object, a COCO RLE for each frame) and `labels.json` (clip, with the accepted
`subjects` and the true `direction` or null). The index is of those clips, with copies called `CLIP--mirror` and
`CLIP--reverse` of each that has a direction.
"""

import json
import sys
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pandas as pd

from tcam.tracking.masks.regions import decode_mask, overlap

SCORED_EVERY = 4
SCORE_EDGES = [0, 0.4, 0.6, 0.8, 0.9, 1]
COPIES: dict[str, Any] = {"--mirror": np.s_[:, :, ::-1], "--reverse": np.s_[::-1]}


@dataclass(frozen=True)
class Judged:
    findings: pd.DataFrame  # of motion, best first, with `on_object`
    j: float

    @classmethod
    def of(cls, expressions: pd.DataFrame, regions: pd.DataFrame, truth: np.ndarray) -> "Judged":
        found, pixels = np.zeros_like(truth), dict.fromkeys(expressions.expression_id, np.zeros(2))
        for region in regions[regions.expression_id.isin(pixels)].to_dict("records"):
            small = decode_mask(region["mask"], region["mask_height"], region["mask_width"])
            mask = (cv2.resize(255 * small, truth.shape[:0:-1]) > 127).astype(np.uint8)
            found[region["frame"]] |= mask
            counts = [np.count_nonzero(mask & truth[region["frame"]]), np.count_nonzero(mask)]
            pixels[region["expression_id"]] = pixels[region["expression_id"]] + counts
        on_object = np.array([2 * inside >= area for inside, area in pixels.values()], bool)
        frames = zip(found[::SCORED_EVERY], truth[::SCORED_EVERY], strict=True)
        j = np.mean([overlap(*pair) if np.any(pair) else 1.0 for pair in frames])
        return cls(expressions.assign(on_object=on_object), float(j))

    def with_verdicts(self, subjects: list[str]) -> pd.DataFrame:
        """A finding is `right` if it lies on a labelled object, and its noun is one of these."""
        named = self.findings.subject.map(lambda noun: noun.split()[-1]).isin(subjects)
        return self.findings.assign(right=self.findings.on_object & named)

    @property
    def way(self) -> str | None:
        return next(iter(self.findings.query("on_object and direction in ('left', 'right')").direction), None)


def labelled_pixels(objects: dict[str, list[Any]]) -> np.ndarray:
    size = next(code["size"] for codes in objects.values() for code in codes if code)
    truth = np.zeros((len(next(iter(objects.values()))), *size), np.uint8)
    for codes in objects.values():
        for frame, code in enumerate(codes):
            truth[frame] |= decode_mask(code["counts"], *size) if code else 0
    return truth


def main(index: Path, folder: Path) -> None:
    labels, masks = (json.loads((folder / name).read_text()) for name in ("labels.json", "masks.json"))
    expressions, regions = (pd.read_parquet(index / table) for table in ("expressions", "regions"))
    expressions = expressions[expressions.moving].sort_values("score", ascending=False, kind="stable")
    clip_of = expressions.uri.map(lambda uri: Path(uri).stem)
    figures, everything = defaultdict(list), []
    for name, label in labels.items():
        truth = labelled_pixels(masks[name])
        judged = Judged.of(expressions[clip_of == name], regions, truth)
        findings = judged.with_verdicts(label["subjects"])
        movers = findings.drop_duplicates("entity_id")
        figures["mask overlap"].append(judged.j)
        figures["subject"].append(float(movers.right[:1].sum()))
        figures["precision"].append(movers.right.sum() / max(1, (movers.subject != "something").sum()))
        other_way = {"left": "right", "right": "left"}.get(label["direction"])
        if other_way:
            copies = (
                Judged.of(expressions[clip_of == name + end], regions, truth[view]) for end, view in COPIES.items()
            )
            figures["direction"] += [judged.way == label["direction"], *(copy.way == other_way for copy in copies)]
        everything.append(findings.assign(right=findings.right & ~findings.direction.isin([other_way or ""])))
    for figure, values in figures.items():
        print(f"{figure}: {np.mean(values):.3f}")
    findings = pd.concat(everything)
    bands = findings.groupby(pd.cut(findings.score, SCORE_EDGES), observed=False)
    print(bands.agg(findings=("right", "size"), mean_score=("score", "mean"), right=("right", "mean")).round(2))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
