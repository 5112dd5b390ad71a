"""Weighs an object's evidence against a bank's actions, and splits its time by the winner."""

from dataclasses import dataclass

import numpy as np
import torch
from scipy.ndimage import gaussian_filter1d
from scipy.special import logsumexp, softmax

from tcam.captioning.actions import weighing
from tcam.captioning.actions.config import RECOGNITION
from tcam.captioning.actions.evidence import Evidence, EvidenceGatherer
from tcam.captioning.classifier import Name
from tcam.captioning.phases import runs_of
from tcam.models.video_encoders import VideoEncoder
from tcam.text.bank import NO_ACTION, Action, Bank
from tcam.types import ExtractedClip, Instance


@dataclass(frozen=True)
class ActionSpan:
    positions: range
    action: Action
    probability: float


@dataclass(frozen=True, kw_only=True)
class ActionScores:
    """Holds what search needs of one stretch of an object's time."""

    first_s: float  # the times of its first and last frames
    last_s: float
    probabilities: dict[str, float]  # of the likeliest actions, best first
    view: np.ndarray  # (D,) its product with the embedding of any other action is that action's logit,
    baseline: float  # and this is the logit of all the bank's together


@dataclass(frozen=True)
class Recognition:
    spans: list[ActionSpan]  # in order, with gaps where no action is sure
    scores: list[ActionScores]
    has_body: bool = False


class ActionRecogniser:
    def __init__(
        self, gatherer: EvidenceGatherer, bank: Bank, embeddings: np.ndarray, video_encoder: VideoEncoder | None = None
    ) -> None:
        """`embeddings` has a row for each of `bank.pictures`."""
        self.gatherer = gatherer
        self.bank = bank
        self._embeddings = dict(zip(bank.pictures, embeddings, strict=True))
        self._video_encoder = video_encoder

    def recognise(self, clip: ExtractedClip, instance: Instance, name: Name) -> Recognition:
        actions = self.bank.actions_of(name.subject, name.general, name.category)
        if instance.track and instance.track.carried_by is not None:  # pedalling looks like running
            actions = [action for action in actions if not {"walk", "run"}.intersection(action.body)]
        if not actions:
            return Recognition([], [])
        evidence = self.gatherer.gather(clip, instance, name.category == "person")
        if evidence is None:
            return Recognition([], [])
        logits = self.logits(evidence, actions, name) + self._learnt_logits(evidence, actions)
        spread = RECOGNITION.smoothing_s / evidence.step_s / 2
        chances = gaussian_filter1d(softmax(logits, axis=1), spread, axis=0, mode="nearest")
        winners = best_path(np.log(chances + 1e-9), RECOGNITION.switch_s / evidence.step_s)
        first = int(evidence.path.positions[0])
        shortest = min(RECOGNITION.min_action_s / evidence.step_s, len(winners))
        spans = []
        for rows in runs_of(winners):
            action, probability = _likeliest(actions, chances[rows].mean(axis=0), evidence)
            is_said = action.text != NO_ACTION and (instance.moves or not action.is_gait)
            lasts = shortest <= len(rows) <= (action.longest_s or np.inf) / evidence.step_s
            if is_said and lasts and probability > RECOGNITION.say_probability:
                spans.append(ActionSpan(range(first + rows.start, first + rows.stop), action, probability))
        return Recognition(spans, self._scores(evidence, actions, chances, winners), evidence.motions is not None)

    def logits(self, evidence: Evidence, actions: list[Action], name: Name) -> np.ndarray:
        """Returns (T, actions) logits, without what has been learnt from a user's clips."""
        terms = self.terms(evidence, actions)
        logits = weighing.weigh(evidence, actions, terms)
        if self._video_encoder and _is_worth_watching(evidence, actions, name, logits):
            logits = weighing.weigh(evidence, actions, terms | self.video_terms(evidence, actions))
        return logits

    def terms(self, evidence: Evidence, actions: list[Action]) -> weighing.Terms:
        cosines = {picture: evidence.views @ self._embeddings[picture] for picture in _pictures_of(actions)}
        return weighing.terms_of(evidence, actions, _closest_pictures(actions, cosines))

    def video_terms(self, evidence: Evidence, actions: list[Action]) -> weighing.Terms:
        assert self._video_encoder is not None
        pictures = _pictures_of(actions)
        by_view = np.array([self._video_encoder.cosines(frames, pictures) for frames in evidence.close_ups])
        cosines = dict(zip(pictures, by_view.T, strict=True))
        return weighing.likeness_terms("video", evidence, actions, _closest_pictures(actions, cosines))

    def _scores(
        self, evidence: Evidence, actions: list[Action], chances: np.ndarray, winners: np.ndarray
    ) -> list[ActionScores]:
        """Search can compare a new action only with the views, so its rivals are weighed without the video too."""
        rivals = logsumexp(weighing.weigh(evidence, actions, self.terms(evidence, actions)), axis=1)
        views = weighing.WEIGHTS["picture"] * weighing.PER_COSINE * evidence.clarity * evidence.views
        scores = []
        for rows in runs_of(winners * len(evidence.views) + evidence.view_rows):
            means = chances[rows].mean(axis=0)
            likeliest = np.argsort(-means)[: RECOGNITION.kept_actions]
            scores.append(
                ActionScores(
                    first_s=evidence.path.times_s[rows.start],
                    last_s=evidence.path.times_s[rows.stop - 1],
                    probabilities={actions[column].text: float(means[column]) for column in likeliest},
                    view=views[evidence.view_rows[rows.start]],
                    baseline=float(rivals[rows].mean() - weighing.unknown_logit(evidence)),
                )
            )
        return scores

    @torch.inference_mode()
    def _learnt_logits(self, evidence: Evidence, actions: list[Action]) -> np.ndarray | float:
        model = self.gatherer.model
        if not (model.learnt and evidence.is_cropped):
            return 0.0
        added = model.learnt(torch.from_numpy(evidence.features).to(self.gatherer.device)).cpu().numpy()
        return added @ np.equal.outer(model.learnt.names, [action.text for action in actions])


def _pictures_of(actions: list[Action]) -> list[str]:
    return list(dict.fromkeys(picture for action in actions for picture in action.pictures))


def _closest_pictures(actions: list[Action], cosines: dict[str, np.ndarray]) -> np.ndarray:
    """Takes each picture's cosines with the V views, and returns (V, actions)."""
    return np.column_stack([np.max([cosines[picture] for picture in action.pictures], axis=0) for action in actions])


def _is_worth_watching(evidence: Evidence, actions: list[Action], name: Name, logits: np.ndarray) -> bool:
    """The video encoder is costly, so it sees only a person or an animal who may be doing more than travel."""
    if not evidence.is_cropped or name.category not in ("person", "animal"):
        return False
    is_plain = [action.text == NO_ACTION or (action.is_gait and action.common) for action in actions]
    return bool(softmax(logits, axis=1)[:, is_plain].sum(axis=1).mean() < RECOGNITION.plain_probability)


def _likeliest(actions: list[Action], chances: np.ndarray, evidence: Evidence) -> tuple[Action, float]:
    """Returns the likeliest action that the evidence supports. Without a body, gaits compete only with each other."""
    is_gait = np.array([action.is_gait for action in actions])
    has_body = evidence.motions is not None
    if not evidence.is_cropped:
        chances = chances * (is_gait | [action.common and has_body for action in actions]) + 1e-12
    elif not has_body and is_gait.any() and chances.max(where=~is_gait, initial=0) <= RECOGNITION.say_probability:
        chances = chances * is_gait + 1e-12
    return actions[int(chances.argmax())], float(chances.max() / chances.sum())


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
