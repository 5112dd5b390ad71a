"""Matches a search with the free sentences that a captioner has written."""

from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tcam.index.parquet import read_columns
from tcam.index.reader import Index
from tcam.index.schemas import schema_of
from tcam.query.config import SEARCH
from tcam.query.evidence import Query, map_distinct
from tcam.text.english import AUXILIARIES, CONJUNCTIONS, DETERMINERS, PREPOSITIONS, PRONOUNS, lemmas, words_of

DENIALS = {"no", "not", "never", "without"}
EMPTY_WORDS = AUXILIARIES | CONJUNCTIONS | DETERMINERS | PREPOSITIONS | PRONOUNS | {"wear", "dress"}
COLUMNS = schema_of("entities", ["entity_id", "label", "category", "description"])


def described_probabilities(index: Index, shard: int, query: Query, findings: pa.Table) -> np.ndarray:
    """Returns for each finding the probability that its entity's sentence gives the search.

    The sentence has to have every word of the search that the entity's class and the finding's motion lack. It leaves
    much unsaid, so it is no evidence against an object, and none for a search that denies something.
    """
    probabilities = np.zeros(len(findings))
    entities = read_columns(index.shard_file("entities", shard), COLUMNS)
    entities = entities.filter(entities["description"].is_valid())
    if not entities or DENIALS.intersection(words_of(query.text.lower())):
        return probabilities
    rows = pc.index_in(findings["entity_id"], entities["entity_id"].combine_chunks())
    is_described = rows.is_valid()
    entities = entities.take(rows.drop_null())
    parts = entities["label"], entities["category"], findings["motion"].filter(is_described)
    known = pc.binary_join_element_wise(*parts, " ", null_handling="replace")

    wanted = _meanings(query.text)
    has_all = np.ones(len(entities), bool)
    adds_any = np.zeros(len(entities), bool)
    for word in wanted:
        is_known = _has_word(known, word)
        is_said = _has_word(entities["description"], word)
        has_all &= is_known | is_said
        adds_any |= is_said & ~is_known
    probabilities[is_described.to_numpy()] = SEARCH.described_probability * (has_all & adds_any)
    return probabilities


def _has_word(texts: pa.ChunkedArray, word: str) -> np.ndarray:
    return map_distinct(texts, lambda text: word in _meanings(text)) > 0


@lru_cache(maxsize=2**16)
def _meanings(text: str) -> frozenset[str]:
    """Returns the lemmas of a text's words, without those that only join others."""
    found = set()
    for word in words_of(text.lower().replace("gray", "grey")):
        forms = lemmas(word)
        if word.endswith(("ing", "ed")):
            found.add(forms.get("VERB", word))
        else:
            found.add(forms.get("NOUN") or forms.get("VERB", word))
    return frozenset(found) - EMPTY_WORDS
