"""One spelling for each sentence, and its parts."""

import re
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass

_INVISIBLE = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1b\ufeff\u200b\u00ad]")  # the first is a terminal's colour
_QUOTES = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"")
_DETERMINERS = {"a", "an", "the", "this", "these", "those", "some", "one", "another"}
_AFTER_SUBJECT = re.compile(
    r"is|are|was|were|has|have|that|which|who|in|on|at|with|without|to|from|by|near|behind|under|above|beside|and|"
    r"not|closest|farthest|go|goes|comes?|(?!\w?ing$|spring$|string$|duckling$|starling$|herring$)\w+ing|"
    r"(?:mov|walk|run|turn|jump|fl[iy]|swim|rid|driv|stand|sit|stop|play|eat|look|tak|put|hold|fall|roll)e?s"
)
_ADVERB = re.compile(r"left|right|up|down|away|around|back|forward|across|fast|still|toward|towards|\w{4,}ly")
_IRREGULAR = {"men": "man", "women": "woman", "children": "child", "people": "person"}
_IRREGULAR |= {"geese": "goose", "mice": "mouse"}


def tidy(text: str) -> str:
    """Case, spacing and a final full stop mean nothing to an encoder, so they tell no two sentences apart."""
    text = unicodedata.normalize("NFKC", _INVISIBLE.sub("", text)).translate(_QUOTES)
    return " ".join(text.lower().split()).rstrip(". ")


def singular(noun: str, known: Collection[str]) -> str | None:
    """The form of the noun that is among the known ones."""
    forms = (noun, _IRREGULAR.get(noun), noun.removesuffix("s"), noun.removesuffix("es"), re.sub("ies$", "y", noun))
    return next((form for form in forms if form in known), None)


@dataclass(frozen=True)
class Parts:
    subject: str | None
    motion: str  # what follows the subject


def _could_be_noun(words: list[str]) -> bool:
    return any(
        not (_AFTER_SUBJECT.fullmatch(word) or _ADVERB.fullmatch(word) or word in _DETERMINERS) for word in words
    )


def parts_of(sentence: str, nouns: Collection[str]) -> Parts:
    """The subject is the last of `nouns` in the opening noun phrase, or else that phrase's last word."""
    words = sentence.split()
    bare = [word.strip(",;:!?\"'()") for word in words]
    start = int(bool(bare) and bare[0] in _DETERMINERS)
    end = start
    while end < len(bare):
        describes_next = end == start and bare[end].endswith("ing") and _could_be_noun(bare[end + 1 : end + 2])
        if _AFTER_SUBJECT.fullmatch(bare[end]) and not singular(bare[end], nouns) and not describes_next:
            break
        end += 1
    for stop in range(end, start, -1):
        for first in range(max(start, stop - 3), stop):
            if noun := singular(" ".join(bare[first:stop]), nouns):
                return Parts(noun, " ".join(words[stop:]))
    return Parts(bare[end - 1] if end > start else None, " ".join(words[end:]))
