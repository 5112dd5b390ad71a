"""Judges what objects do, from the columns of their findings and from their rows of `actions`."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.special import expit, logit

from tcam.query.language.conditions import MOVING, WAITING, Action, Motion, Speed
from tcam.query.matching.candidates import Candidates, is_among
from tcam.query.matching.config import CONDUCT
from tcam.query.matching.fit import Fit
from tcam.query.matching.looks import LooksJudge
from tcam.query.matching.spans import Spans, overlapping
from tcam.query.matching.usual import usual_values
from tcam.query.matching.vectors import products
from tcam.query.matching.words import says
from tcam.text.motion import STILL


class ConductJudge:
    """Each method gives a probability for each finding."""

    def __init__(
        self, candidates: Candidates, embeddings: Mapping[str, np.ndarray], looks: LooksJudge, is_counted: np.ndarray
    ) -> None:
        self._candidates = candidates
        self._findings = candidates.findings
        self._owners = candidates.owners
        self._embeddings = embeddings
        self._looks = looks
        self._is_counted = is_counted

    @cached_property
    def sure(self) -> np.ndarray:
        """The probability that a finding is true, given that its object is real."""
        scores = self._findings["score"].to_numpy()
        best = self._candidates.numbers("score")[self._owners]
        shares = scores / (scores + CONDUCT.half_sure_score) * (best + CONDUCT.half_sure_score) / best.clip(1e-6)
        return shares.clip(max=1)

    @cached_property
    def is_relation(self) -> np.ndarray:
        return self._findings["relation"].is_valid().to_numpy()

    @cached_property
    def _moves(self) -> np.ndarray:
        return self._findings["moving"].to_numpy().astype(bool) & ~self.is_relation

    @cached_property
    def _rests(self) -> np.ndarray:
        return ~self._moves & ~self.is_relation

    @cached_property
    def rest_ends_s(self) -> np.ndarray:
        """The findings' ends. A rest goes on to the next one if the object was only out of sight in between."""
        ends_s = self._candidates.ends_s.copy()
        rows = np.flatnonzero(~self.is_relation)
        rows = rows[np.lexsort((self._candidates.starts_s[rows], self._owners[rows]))]
        earlier = rows[:-1]
        later = rows[1:]
        is_bridged = (self._owners[earlier] == self._owners[later]) & self._rests[earlier] & self._rests[later]
        ends_s[earlier[is_bridged]] = self._candidates.starts_s[later[is_bridged]]
        return np.maximum(ends_s, self._candidates.ends_s)

    def motion(self, motion: Motion) -> np.ndarray:
        kind = motion.kind
        if kind == MOVING:
            holds = self._moves.astype(float)
        elif kind == STILL:
            holds = self._rests.astype(float)
        elif kind == WAITING:
            is_alive = is_among(self._candidates.objects["category"], ["person", "animal"])
            is_parked = (self._candidates.is_still & ~is_alive)[self._owners]
            holds = self._rests * np.where(is_parked, CONDUCT.parked_waiting, 1)
            holds = np.maximum(holds, CONDUCT.waiting_in_place * self._says("in place"))
        else:
            holds = np.maximum(self._says(kind), CONDUCT.implied_motion * self._implies(kind))
        least = CONDUCT.contrary_motion if kind in (MOVING, STILL, WAITING) else CONDUCT.unsaid_motion
        return np.maximum(holds * self.sure, least)

    def _says(self, kind: str) -> np.ndarray:
        kinds = self._findings["motion_kinds"].combine_chunks()
        is_said = np.zeros(len(kinds), bool)
        rows = pc.list_parent_indices(kinds).filter(pc.equal(kinds.flatten(), kind))
        is_said[rows.to_numpy()] = True
        return (is_said | is_among(self._findings["direction"], [kind])) & ~self.is_relation

    def _implies(self, kind: str) -> np.ndarray:
        """An object has stopped if it rests after it has moved, and has turned if it goes back the way it came."""
        if kind == "stopping":
            return self._follows(self._moves, self._rests)
        if kind == "starting":
            return self._follows(self._rests, self._moves)
        has_turned = np.zeros(len(self._findings), bool)
        if kind == "turning":
            for pair in (("left", "right"), ("toward", "away"), ("up", "down")):
                first, second = (self._says(direction) for direction in pair)
                has_turned |= self._follows(first, second) | self._follows(second, first)
        return has_turned

    def _follows(self, is_earlier: np.ndarray, is_later: np.ndarray) -> np.ndarray:
        """Marks the findings of `is_later` that start as one of `is_earlier` ends."""
        ends_s = self._candidates.ends_s[is_earlier]
        endings = Spans(self._owners[is_earlier], ends_s, ends_s).widened(CONDUCT.bridged_s)
        later = np.flatnonzero(is_later)
        starts_s = self._candidates.starts_s[later]
        _, rows = overlapping(endings, Spans(self._owners[later], starts_s, starts_s + 1e-3))
        return np.isin(np.arange(len(is_later)), later[rows])

    def speed(self, speed: Speed) -> np.ndarray:
        """An object is fast or slow beside others of its kind at its camera."""
        speeds = np.log(self._candidates.speeds_sides_s.clip(1e-3) / CONDUCT.usual_sides_s)
        is_known = ~np.isnan(speeds)
        usual, _ = usual_values(self._candidates, np.nan_to_num(speeds), self._is_counted & is_known)
        margins = (speeds - usual) * (1 if speed.is_fast else -1) - np.log(CONDUCT.fast_ratio)
        probabilities = np.nan_to_num(expit(CONDUCT.speed_logits * margins))[self._owners]
        return np.maximum(probabilities * self._moves, CONDUCT.unsaid_motion)

    def action(self, action: Action) -> Fit:
        rows, findings = self._action_rows
        by_row = self._action_probabilities(action, rows)
        stored = np.zeros(len(self._findings))
        np.maximum.at(stored, findings, by_row)

        # Without a row in `actions`, only the picture of the whole object can show the action.
        leads = self._looks.standing_out(action.picture, self._looks.lead_over(action.picture, (action.plain,)))
        by_looks = expit(leads + CONDUCT.unseen_action_logits)
        by_looks *= CONDUCT.unsaid_probability if action.names else CONDUCT.said_probability
        by_looks[self._owners[findings]] = 0
        by_object = np.maximum(by_looks, self._looks.described(action.words))

        is_said = is_among(self._findings["action"], action.names)
        # A flat bank's sentence has no column for its verb.
        is_said |= self._findings["action"].is_null().to_numpy() & says(self._findings["motion"], action.words)
        probabilities = np.max([stored, by_object[self._owners], CONDUCT.said_probability * is_said], axis=0)

        holds = (by_row >= CONDUCT.span_share * stored[findings]) & (stored >= probabilities)[findings]
        from_s = np.full(len(stored), np.inf)
        to_s = np.full(len(stored), -np.inf)
        np.minimum.at(from_s, findings[holds], rows["start_s"].to_numpy()[holds])
        np.maximum.at(to_s, findings[holds], rows["end_s"].to_numpy()[holds])
        is_narrowed = from_s < to_s
        probabilities *= self.sure * ~self.is_relation
        return Fit(probabilities, np.where(is_narrowed, from_s, -np.inf), np.where(is_narrowed, to_s, np.inf))

    @cached_property
    def _action_rows(self) -> tuple[pa.Table, np.ndarray]:
        """The rows of `actions`, and for each the row of its finding."""
        actions = self._candidates.actions
        findings = pc.index_in(actions["expression_id"], self._findings["expression_id"].combine_chunks())
        return actions.filter(findings.is_valid()), findings.drop_null().to_numpy()

    def _action_probabilities(self, action: Action, rows: pa.Table) -> np.ndarray:
        """An action that the bank lacks competes with the bank's actions by its picture."""
        embedding = self._embeddings[action.picture]
        probabilities = expit(products(rows, embedding[None])[:, 0] - rows["baseline"].to_numpy())
        if action.names and len(rows):
            # A row lists only its likeliest actions, so one that it leaves out is no likelier than the last.
            wanted, last = _listed_probabilities(rows, action.names)
            probabilities = np.where(wanted > 0, wanted, np.minimum(probabilities, last))
        durations_s = rows["end_s"].to_numpy() - rows["start_s"].to_numpy()
        probabilities = probabilities * durations_s / (durations_s + CONDUCT.fluke_s)
        return expit(CONDUCT.action_gain * logit(probabilities.clip(1e-9, 1 - 1e-6)) + CONDUCT.action_logits)


def _listed_probabilities(rows: pa.Table, actions: frozenset[str]) -> tuple[np.ndarray, np.ndarray]:
    """Returns, for each row of `actions`, the total probability of these actions and that of the last one it lists."""
    names = rows["actions"].combine_chunks()
    probabilities = rows["probabilities"].combine_chunks().flatten().to_numpy()
    row_numbers = names.value_parent_indices().to_numpy()
    is_wanted = pc.is_in(names.flatten(), pa.array(actions)).to_numpy(zero_copy_only=False)
    totals = np.bincount(row_numbers, probabilities * is_wanted)
    last_positions = np.bincount(row_numbers).cumsum() - 1
    return totals, probabilities[last_positions]
