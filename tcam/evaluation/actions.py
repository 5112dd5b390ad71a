"""Scores an index against labelled spans of actions."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from tcam.datasets.actions import LabelledSpan
from tcam.index.reader import Index
from tcam.types import Row

MIN_OVERLAP_SHARE = 0.5  # of a row or of a labelled span, whichever is shorter


def score_actions(index: Index, spans: list[LabelledSpan], accepted: dict[str, set[str]]) -> dict[str, Any]:
    """Returns the figures in per cent, in all and by label. `accepted` has the actions that count as each label."""
    from sklearn.metrics import average_precision_score  # slow to import, and training loads this module too

    labels = []
    answers = []
    scores = []
    for span, expressions, action_rows in _rows_during(index, spans):
        labels.append(span.label)
        answers.append(_best_action(expressions))
        scores.append([_best_probability(action_rows, texts) for texts in accepted.values()])
    is_right = np.array([answer in accepted[label] for label, answer in zip(labels, answers, strict=True)])
    is_answered = np.array([answer is not None for answer in answers], bool)
    is_wrong = np.logical_and(~is_right, is_answered)

    actions: list[Row] = []
    for label, label_scores in zip(accepted, np.transpose(scores), strict=True):
        has_label = np.array(labels) == label
        figures = {
            "action": label,
            "clips": int(has_label.sum()),
            "accuracy": 100 * float(is_right[has_label].mean()),
            "wrong": 100 * float(is_wrong[has_label].mean()),
            "AP": 100 * float(average_precision_score(has_label, label_scores)),
        }
        actions.append(figures)
    return {
        "clips": len(labels),
        "accuracy": 100 * float(is_right.mean()),
        "wrong": 100 * float(is_wrong.mean()),
        "mAP": sum(action["AP"] for action in actions) / len(actions),
        "actions": actions,
    }


def _rows_during(index: Index, spans: list[LabelledSpan]) -> Iterator[tuple[LabelledSpan, list[Row], list[Row]]]:
    """Yields each span with the rows that overlap it: of `expressions` that name an action, and of `actions`."""
    videos = {video["uri"]: video for video in index.videos()}
    spans_by_uri = defaultdict(list)
    for span in spans:
        spans_by_uri[span.uri].append(span)
    for uri, video_spans in spans_by_uri.items():
        expressions = index.rows_of("expressions", videos[uri]).to_pylist()
        action_rows = index.rows_of("actions", videos[uri]).to_pylist()
        for span in video_spans:
            expressions_during = [row for row in expressions if row["action"] and _overlaps(row, span)]
            actions_during = [row for row in action_rows if _overlaps(row, span)]
            yield span, expressions_during, actions_during


def _overlaps(row: Row, span: LabelledSpan) -> bool:
    shared_s = min(row["end_s"], span.end_s) - max(row["start_s"], span.start_s)
    shorter_s = min(row["end_s"] - row["start_s"], span.end_s - span.start_s)
    return bool(shared_s >= MIN_OVERLAP_SHARE * shorter_s)


def _best_action(expressions: list[Row]) -> str | None:
    if not expressions:
        return None
    return max(expressions, key=lambda row: row["score"])["action"]


def _best_probability(action_rows: list[Row], texts: set[str]) -> float:
    return max((_probability(row, texts) for row in action_rows), default=0)


def _probability(row: Row, texts: set[str]) -> float:
    """Returns the probability that a row of `actions` gives to these actions together."""
    return sum(chance for text, chance in zip(row["actions"], row["probabilities"], strict=True) if text in texts)
