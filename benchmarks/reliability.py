"""How often a finding is right, by its score: `python benchmarks/reliability.py INDEX DAVIS_FOLDER`.

The folder has `masks.json` (clip, object, a COCO RLE for each frame) and `labels.json` (clip, with the accepted
`subjects` and the true `direction`). The index is of those clips, and may hold copies called `CLIP--mirror` and
`CLIP--reverse`, which are left out.
"""

import json
import sys
from pathlib import Path, PurePosixPath
from typing import Any

import cv2
import numpy as np
import pandas as pd

from tcam.regions.masks import decode_mask

EDGES = [0, 0.3, 0.5, 0.65, 0.8, 1]


def share_on_objects(regions: pd.DataFrame, objects: dict[str, list[Any]]) -> float:
    inside = area = 0
    for region in regions.to_dict("records"):
        mask = decode_mask(region["mask"], region["mask_height"], region["mask_width"])
        truth = np.zeros_like(mask)
        for code in filter(None, (codes[region["frame"]] for codes in objects.values())):
            truth |= cv2.resize(decode_mask(code["counts"], *code["size"]), mask.shape[::-1])
        inside, area = inside + cv2.countNonZero(mask & truth), area + cv2.countNonZero(mask)
    return inside / area


def judged(index: Path, folder: Path) -> pd.DataFrame:
    labels, masks = (json.loads((folder / name).read_text()) for name in ("labels.json", "masks.json"))
    expressions, regions = (pd.read_parquet(index / table) for table in ("expressions", "regions"))
    rows = []
    for found in expressions[expressions.moving].to_dict("records"):
        if label := labels.get(name := PurePosixPath(found["uri"]).stem):
            on_object = share_on_objects(regions[regions.expression_id == found["expression_id"]], masks[name]) >= 0.5
            named = found["subject"].split()[-1] in label["subjects"]
            wrong_way = {found["direction"], label["direction"]} == {"left", "right"}
            rows.append((name, found["text"], found["score"], on_object and named and not wrong_way))
    return pd.DataFrame(rows, columns=["clip", "text", "score", "right"])


if __name__ == "__main__":
    findings = judged(*map(Path, sys.argv[1:]))
    bands = findings.groupby(pd.cut(findings.score, EDGES), observed=False)
    print(bands.agg(findings=("right", "size"), mean_score=("score", "mean"), right=("right", "mean")).round(2))
