"""Makes more sentences for a bank from those that it has, by rule (the last row of Table 7)."""

import re

from tcam.text.motion import mirrored

# A pattern, and the words that replace it.
_REWORDINGS = {
    "walking|running|swimming|flying|driving|going|heading": "moving",
    "walks|runs|swims|flies|drives|goes|heads": "moves",
    "moving(?= (?:to|from|left|right|up|down|away|forward))": "heading",
    "jumping": "leaping",
    "turning around": "turning back",
    "in a circle": "round and round",
    "standing still|stationary": "not moving",
}
_PATTERNS = {re.compile(rf"\b(?:{words})\b"): replacement for words, replacement in _REWORDINGS.items()}


def variations(sentence: str) -> set[str]:
    """Returns the sentence with another word for its motion, and the mirror images of both wordings."""
    reworded = _reworded(sentence)
    return {reworded, mirrored(sentence), mirrored(reworded)} - {sentence}


def _reworded(sentence: str) -> str:
    """Applies the first rewording that changes the sentence, if any does."""
    for pattern, replacement in _PATTERNS.items():
        reworded = pattern.sub(replacement, sentence, count=1)
        if reworded != sentence:
            return reworded
    return sentence
