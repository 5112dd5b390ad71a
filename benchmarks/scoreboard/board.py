"""Scores each set on each copy, and sets the figures side by side."""

from pathlib import Path

import pandas as pd

from benchmarks.scoreboard import actions, davis, scenes, targets, tracking
from benchmarks.scoreboard.clips import RunCommand, indexed_clips, sources_of

SCORERS = {"tracking": tracking, "targets": targets, "davis": davis, "scenes": scenes, "actions": actions}


def score_clips(data: Path, work: Path, set_name: str, part: str, copy: str, run: RunCommand | None) -> pd.DataFrame:
    """Returns a row for each clip."""
    clips = indexed_clips(sources_of(data, set_name, part), copy, work / part / set_name / copy, run)
    rows = {clip.name: SCORERS[set_name].score(clip, data / set_name) for clip in clips}
    return pd.DataFrame.from_dict(rows, orient="index")


def summary(scores: dict[tuple[str, str], pd.DataFrame]) -> pd.DataFrame:
    """Takes the clips' rows by set and copy. `noise` is the range of a figure over the copies."""
    figures: dict[str, dict[tuple[str, str], float]] = {}
    for (set_name, copy), rows in scores.items():
        for figure, value in SCORERS[set_name].summarise(rows).items():
            figures.setdefault(copy, {})[set_name, figure] = value
    table = pd.DataFrame(figures)
    if len(figures) == 1:
        return table
    return table.assign(mean=table.mean(axis=1), noise=table.max(axis=1) - table.min(axis=1))
