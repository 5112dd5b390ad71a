"""Weighs an object's evidence against a bank's actions, and splits its time by the winner."""

from dataclasses import dataclass

import numpy as np
import torch
from scipy.ndimage import gaussian_filter1d
from scipy.special import logsumexp, softmax

from tcam.captioning.actions.config import EVIDENCE, RECOGNITION
from tcam.captioning.actions.evidence import Evidence, EvidenceGatherer
from tcam.captioning.classifier import Name
from tcam.captioning.phases import runs_of
from tcam.text.bank import BODY_MOTIONS, NO_ACTION, Action, Bank
from tcam.types import ExtractedClip, Instance


@dataclass(frozen=True)
class ActionSpan:
    positions: range
    action: Action
    probability: float


@dataclass(frozen=True, kw_only=True)
class ActionScores:
    """Holds what search needs of one stretch of an object's time."""

    first: int  # positions in the clip
    stop: int
    probabilities: dict[str, float]  # of the likeliest actions, best first
    view: np.ndarray  # (D,) its product with the embedding of any other action is that action's logit,
    baseline: float  # and this is the logit of all the bank's together


@dataclass(frozen=True)
class Recognition:
    spans: list[ActionSpan]  # in order, with gaps where no action is sure
    scores: list[ActionScores]
    crop: np.ndarray | None = None  # the mean embedding of the object's crops
    has_body: bool = False


class ActionRecogniser:
    def __init__(self, gatherer: EvidenceGatherer, bank: Bank, embeddings: np.ndarray) -> None:
        """`embeddings` has a row for each of `bank.pictures`."""
        self.gatherer = gatherer
        self.bank = bank
        self._embeddings = dict(zip(bank.pictures, embeddings, strict=True))

    def recognise(self, clip: ExtractedClip, instance: Instance, name: Name) -> Recognition:
        actions = self.bank.actions_of(name.subject, name.general, name.category)
        if not actions:
            return Recognition([], [])
        evidence = self.gatherer.gather(clip, instance, name.category == "person")
        if evidence is None:
            return Recognition([], [])
        logits = self.logits(evidence, actions) + self._learnt_logits(evidence, actions)
        step_s = float(np.median(np.diff(evidence.path.times_s)))
        spread = RECOGNITION.smoothing_s / step_s / 2
        chances = gaussian_filter1d(softmax(logits, axis=1), spread, axis=0, mode="nearest")
        winners = best_path(np.log(chances + 1e-9), RECOGNITION.switch_s / step_s)
        first = int(evidence.path.positions[0])
        shortest = min(RECOGNITION.min_action_s / step_s, len(winners))
        spans = []
        scores = []
        for rows in runs_of(winners):
            action, probability = _likeliest(actions, chances[rows].mean(axis=0), evidence)
            is_said = action.text != NO_ACTION and (instance.moves or not action.is_gait)
            lasts = shortest <= len(rows) <= (action.longest_s or np.inf) / step_s
            if is_said and lasts and probability > _needed(action, evidence, rows):
                spans.append(ActionSpan(range(first + rows.start, first + rows.stop), action, probability))
        for rows in runs_of(winners * len(evidence.views) + evidence.view_rows):
            means = chances[rows].mean(axis=0)
            view = self._views(evidence)[evidence.view_rows[rows.start]]
            likeliest = {actions[row].text: float(means[row]) for row in np.argsort(-means)[: RECOGNITION.kept_actions]}
            baseline = float(logsumexp(logits[rows], axis=1).mean() - _unknown_logit(evidence))
            span = {"first": first + rows.start, "stop": first + rows.stop}
            scores.append(ActionScores(**span, probabilities=likeliest, view=view, baseline=baseline))
        crop = evidence.views.mean(axis=0) if evidence.is_cropped else None
        return Recognition(spans, scores, crop, evidence.motions is not None)

    def logits(self, evidence: Evidence, actions: list[Action]) -> np.ndarray:
        """Returns (T, actions) logits, without what has been learnt from a user's clips."""
        pictures = (np.array([self._embeddings[picture] for picture in action.pictures]) for action in actions)
        likeness = np.column_stack([(self._views(evidence) @ embeddings.T).max(axis=1) for embeddings in pictures])
        tracked = [row for row, action in enumerate(actions) if action.common and action.body]
        if tracked and evidence.motions is not None:
            # One picture hardly tells a walk from a run. It does tell either from golf.
            best = likeness[:, tracked].max(axis=1, keepdims=True)
            likeness[:, tracked] = best + RECOGNITION.tracked_picture_share * (likeness[:, tracked] - best)
        columns = []
        for action in actions:
            fits = (evidence.sides_per_s >= action.slowest) & (evidence.sides_per_s <= (action.fastest or np.inf))
            is_rare = not (action.common or _needs_no_sign(action))
            prior = -RECOGNITION.wrong_speed_logits * ~fits - RECOGNITION.rare_logits * is_rare
            columns.append(_body_logits(evidence, action) + prior)
        return likeness[evidence.view_rows] + np.column_stack(columns)

    def _views(self, evidence: Evidence) -> np.ndarray:
        return RECOGNITION.picture_logits * (1 if evidence.is_cropped else EVIDENCE.uncropped_clarity) * evidence.views

    @torch.inference_mode()
    def _learnt_logits(self, evidence: Evidence, actions: list[Action]) -> np.ndarray | float:
        model = self.gatherer.model
        if not (model.learnt and evidence.is_cropped):
            return 0.0
        added = model.learnt(torch.from_numpy(evidence.features).to(self.gatherer.device)).cpu().numpy()
        return added @ np.equal.outer(model.learnt.names, [action.text for action in actions])


def _needs_no_sign(action: Action) -> bool:
    """Returns whether moving is evidence enough for the action: a car that moves is driving."""
    return action.is_gait and not action.looks


def _body_logits(evidence: Evidence, action: Action) -> np.ndarray:
    if evidence.motions is None:  # a picture alone does not show a jump or a fall
        is_unseen = bool(action.body) and action.common and not action.is_gait
        return np.full(len(evidence.view_rows), -2 * RECOGNITION.rare_logits * is_unseen)
    if not action.body:
        return np.full(len(evidence.view_rows), _unknown_logit(evidence) + RECOGNITION.rare_logits)
    chances = evidence.motions[:, [BODY_MOTIONS.index(motion) for motion in action.body]].sum(axis=1)
    return RECOGNITION.body_weight * np.log(chances + RECOGNITION.unlikely_probability)


def _unknown_logit(evidence: Evidence) -> float:
    """Returns the logit that an action gets beside its likeness, if nothing is known of it but its words."""
    by_body = 0 if evidence.motions is None else RECOGNITION.body_weight * np.log(RECOGNITION.any_body_probability)
    return float(by_body - RECOGNITION.rare_logits)


def _likeliest(actions: list[Action], chances: np.ndarray, evidence: Evidence) -> tuple[Action, float]:
    """Returns the likeliest action that the evidence supports. Without a body, gaits compete only with each other."""
    is_gait = np.array([action.is_gait for action in actions])
    has_body = evidence.motions is not None
    if not evidence.is_cropped:
        chances = chances * (is_gait | [action.common and has_body for action in actions]) + 1e-12
    elif not has_body and is_gait.any() and chances.max(where=~is_gait, initial=0) <= RECOGNITION.say_probability:
        chances = chances * is_gait + 1e-12
    return actions[int(chances.argmax())], float(chances.max() / chances.sum())


def _needed(action: Action, evidence: Evidence, rows: range) -> float:
    """Returns the probability above which the action is said."""
    if not (evidence.is_cropped or action.is_gait):
        return RECOGNITION.small_probability
    travels = evidence.sides_per_s[rows].mean() > RECOGNITION.travel_sides_s
    is_partial = len(rows) < RECOGNITION.whole_share * len(evidence.sides_per_s)
    is_surprising = evidence.motions is not None and action.body != ["walk"] and (travels or is_partial)
    is_surprising &= bool(action.body) or not action.is_gait  # the picture alone speaks for riding or skiing
    if is_surprising:
        return RECOGNITION.surprising_probability
    fills_clip = len(rows) >= RECOGNITION.whole_share * len(evidence.path.field.times_s)
    return (
        RECOGNITION.whole_clip_probability
        if fills_clip and evidence.motions is not None
        else RECOGNITION.say_probability
    )


def best_path(log_probabilities: np.ndarray, switch_cost: float) -> np.ndarray:
    """Returns the Viterbi path through the (T, states), where each change costs the same."""
    totals = log_probabilities[0]
    origins = []
    states = np.arange(log_probabilities.shape[1])
    for row in log_probabilities[1:]:
        origins.append(np.where(totals >= totals.max() - switch_cost, states, totals.argmax()))
        totals = np.maximum(totals, totals.max() - switch_cost) + row
    path = [totals.argmax()]
    for origin in reversed(origins):
        path.append(origin[path[-1]])
    return np.array(path[::-1])
