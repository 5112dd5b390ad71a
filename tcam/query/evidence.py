"""Computes the probability of each condition of a search, for many stored rows at once."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.special import expit, logit, logsumexp

from tcam.query.conditions import PEOPLE, Conditions, Detail, Predicate
from tcam.query.config import SEARCH
from tcam.query.vectors import products
from tcam.text.bank import Subject
from tcam.text.scoring import LOGIT_SCALE, motion_by_caption, says_verb


@dataclass(frozen=True)
class Query:
    """A search, parsed and embedded."""

    text: str
    conditions: Conditions
    embeddings: dict[str, np.ndarray]  # of `conditions.texts`
    nouns: dict[str, Subject]

    def leads(self, stored: pa.Table) -> dict[str, np.ndarray]:
        """Returns each text's lead for each stored appearance: its logit, minus that of the best built-in noun."""
        if not self.embeddings:
            return {}
        embeddings = np.array(list(self.embeddings.values()))
        baselines = stored["baseline"].to_numpy()
        margins = products(stored, embeddings) - baselines[:, None]
        return dict(zip(self.embeddings, LOGIT_SCALE * margins.T, strict=True))

    def looks_probabilities(self, subjects: pa.ChunkedArray, leads: dict[str, np.ndarray]) -> np.ndarray:
        """Returns the probability that each object is the search's subject and has all of its details."""
        probabilities = np.ones(len(subjects))
        if self.conditions.subject:
            prior = map_distinct(subjects, self._subject_logits)
            picture_share = np.where(prior == SEARCH.named_logits, SEARCH.named_picture_share, 1)
            probabilities = expit(prior + picture_share * leads[self.conditions.subject])
        for detail in self.conditions.details:
            logits = _detail_logits(detail, leads)
            if detail.negated:
                logits = -logits
            probabilities = probabilities * expit(logits)
        return probabilities

    def predicate_probabilities(
        self, predicate: Predicate, motions: pa.ChunkedArray, leads: dict[str, np.ndarray], stored: np.ndarray
    ) -> np.ndarray:
        """Returns the probability that a predicate holds for each finding, given the `motions` of their captions.

        `stored` has the best of `action_probabilities` for each finding, or NaN if its object has no row in `actions`.
        """
        clause = predicate.clause
        has_action = predicate.picture is not None
        probabilities = map_distinct(motions, lambda caption: motion_by_caption(clause, caption, has_action))
        if predicate.picture:
            is_said = map_distinct(motions, lambda caption: says_verb(caption, clause, predicate.actions))
            from_caption = SEARCH.said_probability * is_said

            # Without a row in `actions`, only the picture of the whole entity can show the action.
            from_appearance = expit(_lead_over_rivals(predicate.picture, leads) + SEARCH.unseen_action_logits)
            from_appearance *= SEARCH.unsaid_probability if predicate.actions else SEARCH.said_probability
            from_pictures = np.where(np.isnan(stored), from_appearance, stored)

            probabilities = probabilities * np.maximum(from_pictures, from_caption)
        return 1 - probabilities if clause.negated else probabilities

    def action_probabilities(self, predicate: Predicate, rows: pa.Table) -> np.ndarray:
        """Returns the probability of a predicate's action for each of these rows of `actions`.

        An action that the bank lacks competes with the bank's actions by its picture.
        """
        assert predicate.picture is not None
        embedding = self.embeddings[predicate.picture.text]
        logits = products(rows, embedding[None])[:, 0] - rows["baseline"].to_numpy()
        probabilities = expit(logits)
        if predicate.actions and len(rows):
            # A row lists only its likeliest actions, so one that it leaves out is no likelier than the last.
            wanted, last = _listed_probabilities(rows, predicate.actions)
            probabilities = np.where(wanted > 0, wanted, np.minimum(probabilities, last))

        durations_s = rows["end_s"].to_numpy() - rows["start_s"].to_numpy()
        probabilities = probabilities * durations_s / (durations_s + SEARCH.fluke_s)
        logits = logit(probabilities.clip(1e-9, 1 - 1e-6))
        return expit(SEARCH.action_gain * logits + SEARCH.action_logits)

    def _subject_logits(self, subject: str) -> float:
        """Returns the prior that an object which TCAM calls `subject` is what the search asks for."""
        wanted_noun = str(self.conditions.subject).partition(" ")[2]
        if subject == wanted_noun:
            return SEARCH.named_logits

        seen = self.nouns.get(subject)
        category = self.conditions.category
        if seen is None or category is None:
            return SEARCH.unknown_noun_logits
        if seen.category != category:
            is_guess = seen.category == "thing" and category != "person"  # to a detector, a paraglider is a kite
            return SEARCH.other_family_logits if is_guess else SEARCH.other_category_logits

        wanted = self.conditions.known
        if wanted is None or wanted.noun == seen.general or wanted.noun in PEOPLE:  # a detail tells a man from a woman
            return SEARCH.named_logits
        return SEARCH.finer_logits if wanted.general == seen.general else SEARCH.other_family_logits


def _listed_probabilities(rows: pa.Table, actions: frozenset[str]) -> tuple[np.ndarray, np.ndarray]:
    """Returns, for each row of `actions`, the total probability of these actions and that of the last one it lists."""
    names = rows["actions"].combine_chunks()
    probabilities = rows["probabilities"].combine_chunks().flatten().to_numpy()
    row_numbers = names.value_parent_indices().to_numpy()
    is_wanted = pc.is_in(names.flatten(), pa.array(actions)).to_numpy(zero_copy_only=False)
    totals = np.bincount(row_numbers, probabilities * is_wanted)
    last_positions = np.bincount(row_numbers).cumsum() - 1
    return totals, probabilities[last_positions]


def _detail_logits(detail: Detail, leads: dict[str, np.ndarray]) -> np.ndarray:
    if detail.kind == "whole":
        return leads[detail.text] + SEARCH.whole_logits
    if detail.kind == "choice":
        return _lead_over_rivals(detail, leads) + SEARCH.choice_logits
    return _lead_over_rivals(detail, leads) + SEARCH.detail_logits


def _lead_over_rivals(detail: Detail, leads: dict[str, np.ndarray]) -> np.ndarray:
    rival_lead = logsumexp([leads[rival] for rival in detail.rivals], axis=0)
    if detail.kind == "feature":
        # More words often fit any picture a little better. So a feature is measured against the mean of its rival
        # and the best built-in noun, whose lead is 0.
        rival_lead = rival_lead / 2
    return leads[detail.text] - rival_lead


def map_distinct(texts: pa.ChunkedArray, function: Callable[[str], float]) -> np.ndarray:
    """Returns the value of a function for each text, and calls it only once for each distinct one."""
    encoded = texts.fill_null("").combine_chunks().dictionary_encode()
    values = np.array([function(text) for text in encoded.dictionary.to_pylist()], float)
    return values[encoded.indices.to_numpy()]
