"""More sentences for a bank, made by rule from those that it has (the last row of Table 7)."""

import re

from tcam.text.motion import mirrored

_REWORDINGS = [
    (re.compile(rf"\b(?:{pattern})\b"), replacement)
    for pattern, replacement in {
        "walking|running|swimming|flying|driving|going|heading": "moving",
        "walks|runs|swims|flies|drives|goes|heads": "moves",
        "moving(?= (?:to|from|left|right|up|down|away|forward))": "heading",
        "jumping": "leaping",
        "turning around": "turning back",
        "in a circle": "round and round",
        "standing still|stationary": "not moving",
    }.items()
]


def variations(sentence: str) -> set[str]:
    """The sentence with another word for its motion, and the mirror images of both."""
    reworded = (pattern.sub(replacement, sentence, count=1) for pattern, replacement in _REWORDINGS)
    wordings = {sentence, next((each for each in reworded if each != sentence), sentence)}
    return (wordings | set(map(mirrored, wordings))) - {sentence}
