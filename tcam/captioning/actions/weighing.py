"""Turns the evidence on an object into a logit for each action, as a weighted sum of a few terms.

No term belongs to one action, so the weights also serve actions that they were not fitted on, such as a user's own.
`python -m benchmarks.fitting.actions` fits them.
"""

import numpy as np

from tcam.captioning.actions.config import RECOGNITION
from tcam.captioning.actions.evidence import Evidence
from tcam.text.bank import BODY_MOTIONS, NO_ACTION, Action

Terms = dict[str, np.ndarray]  # each broadcasts to (T, actions)

PER_COSINE = 100  # brings the weights of the encoders near to one

WEIGHTS = {
    "picture": 1.07,
    "picture_among_tracked": -0.56,
    "body": 1.17,
    "any_body": -2.93,
    "rare": -2.0,
    "gait": -2.59,
    "gait_with_travel": 3.3,
    "usual_if_small": 4.0,
}
WEIGHTS_WITH_VIDEO = {
    "picture": 0.77,
    "picture_among_tracked": -0.39,
    "video": 0.95,
    "video_among_tracked": -0.21,
    "body": 1.12,
    "any_body": -3.61,
    "rare": -2.18,
    "gait": -2.54,
    "gait_with_travel": 2.83,
}


def terms_of(evidence: Evidence, actions: list[Action], pictures: np.ndarray) -> Terms:
    """`pictures` (V, actions) has the cosine of each view with the closest picture of each action."""
    terms = likeness_terms("picture", evidence, actions, evidence.clarity * pictures)
    terms["rare"] = np.array([not (action.common or _needs_no_sign(action)) for action in actions])
    if evidence.motions is None:
        return terms

    fitting = np.array([[motion in action.body for action in actions] for motion in BODY_MOTIONS])
    names_motions = np.array([bool(action.body) for action in actions])
    terms["any_body"] = ~names_motions
    terms["body"] = np.log(evidence.motions @ fitting + RECOGNITION.unlikely_probability) * names_motions
    terms["gait"] = np.array([action.is_gait and action.common for action in actions])
    terms["gait_with_travel"] = terms["gait"] * np.minimum(evidence.sides_per_s, 1)[:, None]
    if not evidence.is_cropped:
        terms["usual_if_small"] = terms["gait"] | [action.text == NO_ACTION for action in actions]
    return terms


def likeness_terms(name: str, evidence: Evidence, actions: list[Action], cosines: np.ndarray) -> Terms:
    """An encoder tells a walk from golf better than from a run, so the latter kind of difference has its own term."""
    likeness = PER_COSINE * cosines[evidence.view_rows]
    is_tracked = np.array([action.common and bool(action.body) for action in actions])
    if evidence.motions is None or not is_tracked.any():
        return {name: likeness}
    best = likeness[:, is_tracked].max(axis=1, keepdims=True)
    return {name: likeness, f"{name}_among_tracked": (likeness - best) * is_tracked}


def weigh(evidence: Evidence, actions: list[Action], terms: Terms) -> np.ndarray:
    """Returns (T, actions) logits."""
    weights = WEIGHTS_WITH_VIDEO if "video" in terms else WEIGHTS
    logits = ruled_out_logits(evidence, actions)
    for name, values in terms.items():
        logits = logits + weights[name] * values
    return logits


def ruled_out_logits(evidence: Evidence, actions: list[Action]) -> np.ndarray:
    """Returns (T, actions) penalties for a speed that the bank does not allow, and for a body motion with no body."""
    columns = []
    for action in actions:
        is_out = (evidence.sides_per_s < action.slowest) | (evidence.sides_per_s > (action.fastest or np.inf))
        if evidence.motions is None and action.body and action.common and not action.is_gait:
            is_out[:] = True  # a picture alone does not show a jump or a fall
        columns.append(is_out)
    return -RECOGNITION.ruled_out_logits * np.column_stack(columns)


def unknown_logit(evidence: Evidence) -> float:
    """Returns the logit that an action gets beside its likeness, if nothing is known of it but its words."""
    return WEIGHTS["rare"] + (0 if evidence.motions is None else WEIGHTS["any_body"])


def _needs_no_sign(action: Action) -> bool:
    """Returns whether moving is evidence enough for the action: a car that moves is driving."""
    return action.is_gait and not action.looks
