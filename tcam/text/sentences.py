"""One spelling for each sentence, and its parts."""

import re
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass

from tcam.text.english import AUXILIARIES, CONJUNCTIONS, NEGATIONS, PREPOSITIONS, lemmas, verb_at

_INVISIBLE = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1b\ufeff\u200b\u00ad]")  # the first is a terminal's colour
_QUOTES = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"")
_DETERMINERS = {"a", "an", "the", "this", "these", "those", "some", "one", "another"}
_AFTER_SUBJECT = PREPOSITIONS - {"of"} | AUXILIARIES | CONJUNCTIONS | NEGATIONS | {"closest", "farthest"}


def tidy(text: str) -> str:
    """Case, spacing and a final full stop mean nothing to an encoder, so they tell no two sentences apart."""
    text = unicodedata.normalize("NFKC", _INVISIBLE.sub("", text)).translate(_QUOTES)
    return " ".join(text.lower().split()).rstrip(". ")


def singular(noun: str, known: Collection[str]) -> str | None:
    """The form of the noun that is among the known ones."""
    first, space, last = noun.rpartition(" ")
    lemma = "person" if last == "people" else lemmas(last).get("NOUN", last.removesuffix("s"))
    forms = (noun, first + space + lemma, noun.removesuffix("s"))
    return next((form for form in forms if form in known), None)


@dataclass(frozen=True)
class Parts:
    subject: str | None
    motion: str  # what follows the subject


def parts_of(sentence: str, nouns: Collection[str]) -> Parts:
    """The subject is the last of `nouns` in the opening noun phrase, or else that phrase's last word."""
    words = sentence.split()
    bare = [word.strip(",;:!?\"'()") for word in words]
    start = int(bool(bare) and bare[0] in _DETERMINERS)
    end = start
    while end < len(bare):
        if (bare[end] in _AFTER_SUBJECT or verb_at(bare, end)) and not singular(bare[end], nouns):
            break
        end += 1
    for stop in range(end, start, -1):
        for first in range(max(start, stop - 3), stop):
            if noun := singular(" ".join(bare[first:stop]), nouns):
                return Parts(noun, " ".join(words[stop:]))
    return Parts(bare[end - 1] if end > start else None, " ".join(words[end:]))
