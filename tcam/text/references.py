"""What a sentence says to single a thing out. An encoder that sees only a crop can judge little of it."""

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
_NO_NOUN = {"something", "anything", "thing", "things", "object", "objects", "one", "ones", "it", "what", "whatever"}
_PERSON = {"someone", "somebody", "who", "guy", "lady", "kid", "adult", "gentleman"}
_PERSON |= {"rider", "player", "athlete", "driver"}
_SEVERAL = re.compile(
    r"^(?:the )?(?:two|three|four|five|six|both|all|several|many|\d+|a (?:group|pair|flock|herd) of)\b"
)
_AT_REST = re.compile(r"\b(?:still|stationary|motionless|parked|(?:not|without) moving|not in motion)\b")


@dataclass(frozen=True, kw_only=True)
class Reference:
    phrase: str | None  # the opening noun phrase; None for "something" and the like
    noun: str | None  # its head, where that is among the known nouns
    several: bool
    colour: str | None  # of the thing itself, and not of what it wears or carries
    places: frozenset[str]  # left, right, top, bottom, middle, front, back
    size: int  # 1 for the large one, -1 for the small one
    at_rest: bool  # "sitting" is not enough: people sit on things that move


def reference_in(sentence: str, nouns: Collection[str]) -> Reference:
    """Of a tidy sentence."""
    parts = parts_of(sentence, {*nouns, *_PERSON})
    phrase = sentence.removesuffix(parts.motion).strip(" ,")
    head = phrase.rpartition(" ")[2]
    noun = "person" if parts.subject in _PERSON - set(nouns) else parts.subject
    places = (word for found in _PLACE.finditer(sentence) for word in found.groups() if word)
    colours = _COLOUR.findall(phrase)
    return Reference(
        phrase=None if parts.subject is None or (head in _NO_NOUN and not colours) else phrase,
        noun=noun if noun in nouns else None,
        several=bool(_SEVERAL.match(sentence)) or singular(head, {*nouns, *_PERSON}) not in (None, head),
        colour={"gray": "grey", "silver": "grey"}.get(colours[0], colours[0]) if len(colours) == 1 else None,
        places=frozenset(_PLACES.get(word, word) for word in places),
        size=next((size for size, pattern in _SIZES.items() if re.search(pattern, phrase)), 0),
        at_rest=bool(_AT_REST.search(sentence)),
    )
