"""Cuts a language model's answer down to the one sentence that says something."""

import re

MIN_WORDS = 3
MAX_CHARACTERS = 300

_MEDIUM = r"(?:video |short )?(?:images?|photos?|pictures?|videos?|frames?|clips?|scenes?|footage|sequence)"
_OPENING = re.compile(
    rf"^(?:(?:in|from) (?:the|this|these) {_MEDIUM},? (?:we (?:can )?see |there (?:is|are) )?"
    rf"|(?:the|this|these) {_MEDIUM} (?:shows?|showcases?|depicts?|features?|captures?|displays?|(?:is|are) of) "
    rf"|an? (?:blurry |blurred )?{_MEDIUM} of |this is |there (?:is|are) )+",
    re.IGNORECASE,
)
_PLACE = re.compile(
    rf",? in (?:the (?:very )?(?:cent(?:er|re)|middle) of )?(?:the|this|these) {_MEDIUM}\b", re.IGNORECASE
)
_HEDGES = "possibly|probably|perhaps|likely|seemingly|suggesting|indicating|as if|as indicated"
_GUESS = re.compile(
    rf",? (?:and |but |which is )?(?:{_HEDGES})\b.*|,? (?:with|and) [^,]* in the (?:background|distance)\b.*",
    re.IGNORECASE,
)
_END = re.compile(r"[.!?](?:[\s\"”]|$)|\n")
_DANGLING = re.compile(r"\s(?:is|are|was|be|to|a|an|the|and|of)$")


def first_sentence(answer: str) -> str | None:
    """Returns the first sentence without its opening formula and its guesses, or None if too little is left."""
    text = answer.replace("*", "").strip().lstrip('"“')[:MAX_CHARACTERS]
    end = _END.search(text)
    if end:
        text = text[: end.start()]
    elif "," in text:  # the model was cut short, so its last clause may be unfinished
        text = text.rpartition(",")[0]
    text = " ".join("".join(character if character.isprintable() else " " for character in text).split())
    text = ", ".join(dict.fromkeys(text.split(", ")))  # a small model can get stuck on one clause
    text = _GUESS.sub("", _PLACE.sub("", _OPENING.sub("", text))).strip(' ,;:"”')
    if len(text.split()) < MIN_WORDS or _DANGLING.search(text):
        return None
    return f"{text[0].upper()}{text[1:]}."
