"""Scores an index against labelled spans of actions."""

from collections import defaultdict
from typing import Any

import numpy as np

from tcam.datasets.actions import LabelledSpan
from tcam.index.reader import Index
from tcam.types import Row

MIN_OVERLAP_SHARE = 0.5  # of a row or of a labelled span, whichever is shorter


def score_actions(index: Index, spans: list[LabelledSpan], accepted: dict[str, set[str]]) -> dict[str, Any]:
    """In per cent. `accepted` has, for each label, the actions that count as it."""
    from sklearn.metrics import average_precision_score  # slow to import, and training loads this module too

    by_video, videos = defaultdict(list), {video["uri"]: video for video in index.videos()}
    for span in spans:
        by_video[span.uri].append(span)
    labels, answers, scores = [], [], []
    for uri, own in by_video.items():
        expressions, rows = (index.rows_of(table, videos[uri]).to_pylist() for table in ("expressions", "actions"))
        for span in own:
            said = [each for each in expressions if each["action"] and _overlaps(each, span)]
            labels.append(span.label)
            answers.append(max(said, key=lambda each: each["score"])["action"] if said else None)
            during = [each for each in rows if _overlaps(each, span)]
            scores.append([max((_probability(row, texts) for row in during), default=0) for texts in accepted.values()])
    right = np.array([answer in accepted[label] for label, answer in zip(labels, answers, strict=True)])
    is_answered = np.array([answer is not None for answer in answers], bool)
    wrong, truth = np.logical_and(~right, is_answered), np.equal.outer(list(accepted), labels)
    actions: list[Row] = [
        {"action": label, "clips": int(own.sum()), "accuracy": 100 * float(right[own].mean())}
        | {"wrong": 100 * float(wrong[own].mean()), "AP": 100 * float(average_precision_score(own, column))}
        for label, own, column in zip(accepted, truth, np.transpose(scores), strict=True)
    ]
    totals = {"clips": len(labels), "accuracy": 100 * float(right.mean()), "wrong": 100 * float(wrong.mean())}
    return totals | {"mAP": sum(each["AP"] for each in actions) / len(actions), "actions": actions}


def _overlaps(row: Row, span: LabelledSpan) -> bool:
    shared_s = min(row["end_s"], span.end_s) - max(row["start_s"], span.start_s)
    return bool(shared_s >= MIN_OVERLAP_SHARE * min(row["end_s"] - row["start_s"], span.end_s - span.start_s))


def _probability(row: Row, texts: set[str]) -> float:
    return sum(chance for text, chance in zip(row["actions"], row["probabilities"], strict=True) if text in texts)
