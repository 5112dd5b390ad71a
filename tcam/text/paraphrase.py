"""Whether two sentences say the same. To an encoder, a cat that runs left is much like a dog that runs right."""

from functools import lru_cache

from tcam.text.motion import motions_in
from tcam.text.sentences import parts_of

# Of the cosine of the embeddings. Two words for one subject need the higher one.
ALIKE_ABOVE, SYNONYMS_ABOVE = 0.5, 0.85
COLOURS = frozenset(("black", "white", "grey", "brown", "red", "orange", "yellow", "green", "blue", "purple", "pink"))


def is_paraphrase(first: str, second: str, cosine: float) -> bool:
    (subject, colours), (other_subject, other_colours) = _looks(first), _looks(second)
    clash = colours and other_colours and not colours & other_colours
    needed = ALIKE_ABOVE if subject == other_subject else SYNONYMS_ABOVE
    return cosine >= needed and not clash and motions_in(first) == motions_in(second)


@lru_cache(maxsize=2**16)
def _looks(sentence: str) -> tuple[str, frozenset[str]]:
    subject = parts_of(sentence, ()).subject or ""
    return subject.removesuffix("s"), COLOURS.intersection(sentence.replace("gray", "grey").split())
