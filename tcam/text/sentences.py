"""Normalises the spelling of a sentence, and splits it into its subject and its motion."""

import re
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass

from tcam.text.english import AUXILIARIES, CONJUNCTIONS, NEGATIONS, PREPOSITIONS, lemmas, verb_at

_INVISIBLE = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1b\ufeff\u200b\u00ad]")  # the first is a terminal's colour
_QUOTES = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"")
_DETERMINERS = {"a", "an", "the", "this", "these", "those", "some", "one", "another"}
_AFTER_SUBJECT = (PREPOSITIONS - {"of"}) | AUXILIARIES | CONJUNCTIONS | NEGATIONS | {"closest", "farthest"}
_MAX_NOUN_WORDS = 3


def tidy(text: str) -> str:
    """Returns a text in lower case, with single spaces and no final full stop. An encoder ignores those differences."""
    text = _INVISIBLE.sub("", text)
    text = unicodedata.normalize("NFKC", text)
    text = text.translate(_QUOTES)
    words = text.lower().split()
    return " ".join(words).rstrip(". ")


def singular(noun: str, known: Collection[str]) -> str | None:
    """Returns the noun or its singular, whichever is among the known nouns, or None if neither is."""
    modifiers, space, head = noun.rpartition(" ")
    lemma = "person" if head == "people" else lemmas(head).get("NOUN", head.removesuffix("s"))
    for form in (noun, modifiers + space + lemma, noun.removesuffix("s")):
        if form in known:
            return form
    return None


@dataclass(frozen=True)
class Parts:
    subject: str | None
    motion: str  # what follows the subject


def parts_of(sentence: str, nouns: Collection[str]) -> Parts:
    """Splits a sentence into its subject and what follows.

    The subject is the last of `nouns` in the opening noun phrase. If there is none, it is the phrase's last word.
    """
    words = sentence.split()
    bare_words = [word.strip(",;:!?\"'()") for word in words]
    start = 1 if bare_words and bare_words[0] in _DETERMINERS else 0
    end = _end_of_noun_phrase(bare_words, start, nouns)

    # Search from the end of the phrase, and try the longest compound noun first.
    for stop in range(end, start, -1):
        for first in range(max(start, stop - _MAX_NOUN_WORDS), stop):
            noun = singular(" ".join(bare_words[first:stop]), nouns)
            if noun:
                return Parts(noun, " ".join(words[stop:]))

    last_word = bare_words[end - 1] if end > start else None
    return Parts(last_word, " ".join(words[end:]))


def _end_of_noun_phrase(words: list[str], start: int, nouns: Collection[str]) -> int:
    """Returns the position of the first word after the noun phrase that begins at `start`."""
    for position in range(start, len(words)):
        word = words[position]
        ends_phrase = word in _AFTER_SUBJECT or verb_at(words, position)
        if ends_phrase and not singular(word, nouns):
            return position
    return len(words)
