"""Whether a clip's best finding with an action has the clip's class, and whether a search for that class finds it."""

import re
from functools import cache
from pathlib import Path

import pandas as pd

import tcam
from benchmarks.scoreboard.clips import Indexed
from tcam.types import Row

HITS = 1000
ONE_PLACE = ("Weizmann", "KTH")  # their files are named after their actors


@cache
def read_classes(folder: Path) -> pd.DataFrame:
    return pd.read_csv(folder / "labels.tsv", sep="\t", index_col="name")


def scene_of(folder: Path, name: str) -> str:
    """Returns the video that a clip was cut from, or its actor where a set was filmed in one place."""
    source = pd.read_csv(folder / "SOURCES.tsv", sep="\t", index_col="name").loc[name]
    path = Path(source.path)
    if source.dataset in ONE_PLACE:
        return path.stem.partition("_")[0]
    if source.dataset.startswith("GMDCSA"):
        return path.parts[0]
    return re.sub(r"_[a-z_]+_[fuhl]_[cn]m_.*", "", path.stem)  # HMDB51 adds the class and its tags to the video's name


def is_accepted(action: str, accepted: str) -> bool:
    return bool(re.search(rf"\b({accepted})", action))


def score(clip: Indexed, folder: Path) -> Row:
    label = read_classes(folder).loc[clip.name]
    findings = clip.table("expressions").dropna(subset="action").sort_values("score")
    said = findings.action.iloc[-1] if len(findings) else ""
    is_right = is_accepted(said, label.accepted)
    ranked = _ranked_clips(clip.index, label.action)
    precision = 0.0
    if clip.name in ranked:
        precision = (read_classes(folder).action[ranked[: ranked.index(clip.name) + 1]] == label.action).mean()
    outcome = {"right": is_right, "wrong": bool(said) and not is_right, "precision": precision}
    return {"action": label.action, "said": said} | outcome


@cache
def _ranked_clips(index: tcam.Index, action: str) -> list[str]:
    hits = index.search(f"a person {action}", limit=HITS)
    return list(dict.fromkeys(Path(uri).stem for uri in hits.uri))


def summarise(rows: pd.DataFrame) -> dict[str, float]:
    search_map = rows.groupby("action").precision.mean().mean()
    return {"right": rows.right.mean(), "wrong": rows.wrong.mean(), "search_map": search_map}
