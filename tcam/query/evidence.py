"""The probability of each condition of a search, for many stored rows at once."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.special import expit, logit, logsumexp

from tcam.query.conditions import PEOPLE, Conditions, Detail, Doing
from tcam.query.config import SEARCH
from tcam.query.vectors import products
from tcam.text.bank import Subject
from tcam.text.scoring import LOGIT_SCALE, motion_by_caption, says_verb


@dataclass(frozen=True)
class Query:
    conditions: Conditions
    embeddings: dict[str, np.ndarray]  # of `conditions.texts`
    nouns: dict[str, Subject]

    def leads(self, stored: pa.Table) -> dict[str, np.ndarray]:
        """For each text: its logit with each stored appearance, less that of the best built-in noun."""
        if not self.embeddings:
            return {}
        cosines = products(stored, np.array(list(self.embeddings.values()))) - stored["baseline"].to_numpy()[:, None]
        return dict(zip(self.embeddings, LOGIT_SCALE * cosines.T, strict=True))

    def by_looks(self, subjects: pa.ChunkedArray, leads: dict[str, np.ndarray]) -> np.ndarray:
        chances = np.ones(len(subjects))
        if self.conditions.subject:
            prior = for_each(subjects, self._subject_logits)
            share = np.where(prior == SEARCH.named_logits, SEARCH.named_picture_share, 1)
            chances = expit(prior + share * leads[self.conditions.subject])
        for detail in self.conditions.details:
            if detail.kind == "whole":
                logits = leads[detail.text] + SEARCH.whole_logits
            else:
                logits = _lead(detail, leads) + (
                    SEARCH.choice_logits if detail.kind == "choice" else SEARCH.detail_logits
                )
            chances = chances * expit(-logits if detail.negated else logits)
        return chances

    def by_doing(
        self, doing: Doing, motions: pa.ChunkedArray, leads: dict[str, np.ndarray], stored: np.ndarray
    ) -> np.ndarray:
        """`stored` has what `by_action` gave for each caption, and NaN where its object has no row of `actions`."""
        chances = for_each(motions, lambda caption: motion_by_caption(doing.clause, caption, bool(doing.picture)))
        if doing.picture:
            is_said = for_each(motions, lambda caption: says_verb(caption, doing.clause, doing.actions))
            unseen = expit(_lead(doing.picture, leads) + SEARCH.unseen_action_logits)
            unseen *= SEARCH.unsaid_probability if doing.actions else SEARCH.said_probability
            chances = chances * np.maximum(
                np.where(np.isnan(stored), unseen, stored), SEARCH.said_probability * is_said
            )
        return 1 - chances if doing.clause.negated else chances

    def by_action(self, doing: Doing, rows: pa.Table) -> np.ndarray:
        """For rows of `actions`. An action that the bank lacks competes with the bank's, by its picture."""
        assert doing.picture is not None
        chances = expit(products(rows, self.embeddings[doing.picture.text][None])[:, 0] - rows["baseline"].to_numpy())
        if doing.actions and len(rows):
            names, values = (rows[name].combine_chunks() for name in ("actions", "probabilities"))
            owners, flat = names.value_parent_indices().to_numpy(), values.flatten().to_numpy()
            is_meant = pc.is_in(names.flatten(), pa.array(doing.actions)).to_numpy(zero_copy_only=False)
            listed, least = np.bincount(owners, flat * is_meant), flat[np.bincount(owners).cumsum() - 1]
            chances = np.where(listed > 0, listed, np.minimum(chances, least))
        seconds = rows["end_s"].to_numpy() - rows["start_s"].to_numpy()
        chances = chances * seconds / (seconds + SEARCH.fluke_s)
        return expit(SEARCH.action_gain * logit(chances.clip(1e-9, 1 - 1e-6)) + SEARCH.action_logits)

    def _subject_logits(self, subject: str) -> float:
        asked, category, seen = self.conditions.known, self.conditions.category, self.nouns.get(subject)
        if subject == str(self.conditions.subject).partition(" ")[2]:
            return SEARCH.named_logits
        if seen is None or category is None:
            return SEARCH.unknown_noun_logits
        if seen.category != category:
            is_guess = seen.category == "thing" and category != "person"  # to a detector, a paraglider is a kite
            return SEARCH.other_family_logits if is_guess else SEARCH.other_category_logits
        if asked is None or asked.noun == seen.general or asked.noun in PEOPLE:  # a detail tells a man from a woman
            return SEARCH.named_logits
        return SEARCH.finer_logits if asked.general == seen.general else SEARCH.other_family_logits


def _lead(detail: Detail, leads: dict[str, np.ndarray]) -> np.ndarray:
    """More words often fit any picture a little better. So a feature also has to stand up to the best built-in noun."""
    rival = logsumexp([leads[each] for each in detail.rivals], axis=0)
    return leads[detail.text] - (rival / 2 if detail.kind == "feature" else rival)


def for_each(texts: pa.ChunkedArray, value: Callable[[str], float]) -> np.ndarray:
    """Works out each distinct text once."""
    encoded = texts.fill_null("").combine_chunks().dictionary_encode()
    return np.array(list(map(value, encoded.dictionary.to_pylist())), float)[encoded.indices.to_numpy()]
