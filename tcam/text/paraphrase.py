"""Tells whether two sentences say the same thing.

Their embeddings are not enough: to an encoder, a cat that runs left is much like a dog that runs right.
"""

from functools import lru_cache

from tcam.text.attributes import COLOURS
from tcam.text.motion import motions_in
from tcam.text.sentences import parts_of

ALIKE_ABOVE = 0.5  # the least cosine between the embeddings of two sentences with the same subject
SYNONYMS_ABOVE = 0.85  # the least cosine if they have different words for the subject


def is_paraphrase(first: str, second: str, cosine: float) -> bool:
    """Tells whether two sentences agree in subject, colour and motion. `cosine` is that of their embeddings."""
    first_subject, first_colours = _subject_and_colours(first)
    second_subject, second_colours = _subject_and_colours(second)
    colours_clash = first_colours and second_colours and first_colours.isdisjoint(second_colours)
    min_cosine = ALIKE_ABOVE if first_subject == second_subject else SYNONYMS_ABOVE
    return cosine >= min_cosine and not colours_clash and motions_in(first) == motions_in(second)


@lru_cache(maxsize=2**16)
def _subject_and_colours(sentence: str) -> tuple[str, frozenset[str]]:
    subject = parts_of(sentence, ()).subject or ""
    words = sentence.replace("gray", "grey").split()
    return subject.removesuffix("s"), frozenset(words).intersection(COLOURS)
