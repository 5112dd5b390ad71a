"""Masks and subjects, on the clips of DAVIS 2017."""

import json
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd

from benchmarks.findings import Judged, labelled_pixels
from benchmarks.scoreboard.clips import Indexed
from tcam.types import Row

FIGURES = ["J", "subject", "precision"]


def score(clip: Indexed, folder: Path) -> Row:
    truth = labelled_pixels(_read(folder / "masks.json")[clip.name])
    if clip.is_mirrored:
        truth = truth[:, :, ::-1].copy()
    expressions = clip.table("expressions").query("moving").sort_values("score", ascending=False, kind="stable")
    judged = Judged.of(expressions, clip.table("regions"), truth)
    movers = judged.with_verdicts(_read(folder / "labels.json")[clip.name]["subjects"]).drop_duplicates("entity_id")
    return {
        "J": judged.j,
        "subject": float(movers.right[:1].sum()),
        "precision": movers.right.sum() / max(1, (movers.subject != "something").sum()),
        "best": next(iter(movers.text), ""),
    }


def summarise(rows: pd.DataFrame) -> dict[str, float]:
    return rows[FIGURES].mean().to_dict()


@cache
def _read(file: Path) -> Any:
    return json.loads(file.read_text())
