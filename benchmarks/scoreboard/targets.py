"""Whether a labelled mover is found, followed and named. Other movers have no labels, and count neither way."""

import re
from pathlib import Path

import pandas as pd

from benchmarks.scoreboard.clips import Indexed
from benchmarks.scoreboard.paths import BOX, on_every_frame, read_labels, read_sequences
from tcam import boxes
from tcam.types import Row

ON_TARGET_IOU = 0.3  # the labels are loose
NAMED_SHARE = 0.2  # of a target's frames that an entity has to be on, for its name to count
FIGURES = ["found", "followed", "named"]


def score(clip: Indexed, folder: Path) -> Row:
    sequence = read_sequences(folder).loc[clip.name]
    entities = clip.boxes()
    names = entities.drop_duplicates("entity_id").set_index("entity_id")[["label", "subject"]].fillna("something")
    nouns = dict(zip(names.index, names.label + " / " + names.subject, strict=True))
    found = on_every_frame(entities, sequence.fps)
    labels = read_labels(folder / f"{clip.name}.txt")
    targets = pd.DataFrame(compare(target, found, nouns, sequence.accepted) for _, target in labels.groupby("id"))
    return {"entities": len(nouns)} | targets[FIGURES].mean().to_dict() | {"called": ", ".join(targets.called)}


def compare(target: pd.DataFrame, found: pd.DataFrame, nouns: dict[str, str], accepted: str) -> Row:
    pairs = found.merge(target[["frame", *BOX]], on="frame", suffixes=("", "_true"))
    ious = boxes.iou(pairs[BOX].to_numpy(), pairs[[f"{side}_true" for side in BOX]].to_numpy())
    hits = pairs[ious > ON_TARGET_IOU]
    frames_by_entity = hits.id.value_counts()
    followed = frames_by_entity.max() / len(target) if len(hits) else 0.0
    called = nouns[frames_by_entity.idxmax()] if followed > NAMED_SHARE else ""
    return {
        "found": hits.frame.nunique() / len(target),
        "followed": followed,
        "named": bool(re.search(accepted, called)),
        "called": called,
    }


def summarise(rows: pd.DataFrame) -> dict[str, float]:
    return rows[FIGURES].mean().to_dict()
