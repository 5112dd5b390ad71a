"""Reads what a sentence says to single an object out, such as its place and size.

An encoder that sees only a crop of the object can judge little of that.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass

from tcam.text.sentences import parts_of, singular

_SIDE = r"(left|right|top|bottom|upper|lower|middle|center|centre|front|back)"
_PLACE = re.compile(
    rf"\b(?:on|at|in|near) (?:the )?(?:far |very )?{_SIDE}\b(?:[ -]{_SIDE}\b)?"
    r"(?! of (?!the (?:screen|frame|picture|image|video)))"
    rf"|\b{_SIDE}[ -]?most\b|^(?:the |a |an )?(left|right|top|bottom|upper|lower|middle)\b"
)
_PLACES = {"upper": "top", "lower": "bottom", "center": "middle", "centre": "middle"}
_SIZES = {
    1: r"\b(?:larg|bigg?|tall|near|clos)(?:e|er|est)?\b|\bhuge\b",
    -1: r"\b(?:small|tin[yi]|short)(?:er|est)?\b|\blittle\b",
}
_COLOUR = re.compile(r"\b(red|orange|yellow|green|blue|purple|pink|brown|black|gr[ae]y|silver|white)\b")
_COLOUR_SYNONYMS = {"gray": "grey", "silver": "grey"}
_NO_NOUN = {"something", "anything", "thing", "things", "object", "objects", "one", "ones", "it", "what", "whatever"}
# Other words for a person.
_PERSON = {"someone", "somebody", "who", "guy", "lady", "kid", "adult", "gentleman"}
_PERSON |= {"rider", "player", "athlete", "driver"}
_SEVERAL = re.compile(
    r"^(?:the )?(?:two|three|four|five|six|both|all|several|many|\d+|a (?:group|pair|flock|herd) of)\b"
)
_AT_REST = re.compile(r"\b(?:still|stationary|motionless|parked|(?:not|without) moving|not in motion)\b")


@dataclass(frozen=True, kw_only=True)
class Reference:
    """How a sentence picks out its subject."""

    phrase: str | None  # the opening noun phrase; None for "something" and the like
    noun: str | None  # its head, where that is among the known nouns
    several: bool
    colour: str | None  # of the thing itself, and not of what it wears or carries
    places: frozenset[str]  # left, right, top, bottom, middle, front, back
    size: int  # 1 for the large one, -1 for the small one
    at_rest: bool  # "sitting" is not enough: people sit on things that move


def reference_in(sentence: str, nouns: Collection[str]) -> Reference:
    """Reads the reference in a tidy sentence. `nouns` are the subjects that TCAM knows."""
    all_nouns = {*nouns, *_PERSON}
    parts = parts_of(sentence, all_nouns)
    phrase = sentence.removesuffix(parts.motion).strip(" ,")
    head = phrase.rpartition(" ")[2]
    colours = _COLOUR.findall(phrase)

    noun = parts.subject
    if noun in _PERSON and noun not in nouns:
        noun = "person"
    is_vague = parts.subject is None or (head in _NO_NOUN and not colours)
    is_plural = singular(head, all_nouns) not in (None, head)
    colour = None
    if len(colours) == 1:
        colour = _COLOUR_SYNONYMS.get(colours[0], colours[0])

    return Reference(
        phrase=None if is_vague else phrase,
        noun=noun if noun in nouns else None,
        several=bool(_SEVERAL.match(sentence)) or is_plural,
        colour=colour,
        places=_places_in(sentence),
        size=_size_in(phrase),
        at_rest=bool(_AT_REST.search(sentence)),
    )


def _places_in(sentence: str) -> frozenset[str]:
    places = set()
    for match in _PLACE.finditer(sentence):
        for word in match.groups():
            if word:
                places.add(_PLACES.get(word, word))
    return frozenset(places)


def _size_in(phrase: str) -> int:
    for size, pattern in _SIZES.items():
        if re.search(pattern, phrase):
            return size
    return 0
