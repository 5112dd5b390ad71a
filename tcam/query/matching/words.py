"""Looks for a condition's words in the free sentences that a captioner or a person has written."""

from functools import lru_cache

import numpy as np
import pyarrow as pa

from tcam.query.matching.candidates import map_distinct
from tcam.text.english import AUXILIARIES, CONJUNCTIONS, DETERMINERS, PREPOSITIONS, PRONOUNS, lemmas, words_of

_DENIALS = {"no", "not", "never", "without"}
_EMPTY_WORDS = AUXILIARIES | CONJUNCTIONS | DETERMINERS | PREPOSITIONS | PRONOUNS | {"wear", "dress", "carry", "hold"}


def says(sentences: pa.ChunkedArray, words: str) -> np.ndarray:
    """Tells which sentences have all of the words, in any form. What follows a "no" or a "without" does not count."""
    wanted = _meanings(words)
    if not wanted or sentences.null_count == len(sentences):
        return np.zeros(len(sentences), bool)
    return map_distinct(sentences, lambda sentence: wanted <= _meanings(sentence)) > 0


@lru_cache(maxsize=2**16)
def _meanings(text: str) -> frozenset[str]:
    found = set()
    for word in words_of(text.lower().replace("gray", "grey")):
        if word in _DENIALS:
            break
        forms = lemmas(word)
        if word.endswith(("ing", "ed")):
            found.add(forms.get("VERB", word))
        else:
            found.add(forms.get("NOUN") or forms.get("VERB", word))
    return frozenset(found) - _EMPTY_WORDS
