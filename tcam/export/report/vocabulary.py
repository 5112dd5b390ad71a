"""The words that a report's page understands. It has no model, so it can only look each word up."""

from tcam.query.language.lexicon import COLOUR_NAMES, SYNONYMS, VAGUE_NOUNS
from tcam.text.english import AUXILIARIES, DETERMINERS, PREPOSITIONS, lemmas, plurals, verb_forms, words_of
from tcam.types import Row

_DIRECTION_WORDS = {
    "left": ["left", "leftward", "leftwards"],
    "right": ["right", "rightward", "rightwards"],
    "up": ["up", "upward", "upwards"],
    "down": ["down", "downward", "downwards"],
    "toward": ["toward", "towards", "closer", "oncoming"],
    "away": ["away"],
}
_DIRECTION_VERBS = {"toward": "approach", "away": "recede"}
_EMPTY_VERBS = ["go", "move", "travel", "head", "come", "wear"]


def vocabulary(findings: list[Row]) -> list[tuple[str, str, str]]:
    """Returns each word with its kind and its meaning. Of two entries for one word, the later holds."""
    entries = []
    empty_words = {*AUXILIARIES, *DETERMINERS, *PREPOSITIONS, "and", "camera", "that", "who"}
    for noun in VAGUE_NOUNS:
        empty_words.update([noun, *plurals(noun)])
    for empty_verb in _EMPTY_VERBS:
        empty_words.update(verb_forms(empty_verb))
    entries += [(word, "empty", word) for word in sorted(empty_words)]

    nouns: set[str] = set()
    for name in ("label", "subject", "category"):
        for text in {finding[name] for finding in findings} - {None}:
            nouns.update(text.lower().split())
    for text in sorted({finding["text"] for finding in findings}):
        for word in words_of(text.lower()):
            verb = lemmas(word).get("VERB")
            if verb and word.endswith("ing") and word not in empty_words:
                entries += [(form, "verb", word) for form in verb_forms(verb)]
    meanings = {word: noun for word, noun in SYNONYMS.items() if noun in nouns} | {noun: noun for noun in nouns}
    for word, noun in sorted(meanings.items()):
        entries += [(form, "noun", noun) for form in (*plurals(word), word)]

    entries += [(word, "colour", colour) for word, colour in COLOUR_NAMES.items() if word not in nouns]
    for direction, words in _DIRECTION_WORDS.items():
        entries += [(word, "direction", direction) for word in words]
    for direction, direction_verb in _DIRECTION_VERBS.items():
        entries += [(form, "direction", direction) for form in verb_forms(direction_verb)]
    return list(dict.fromkeys(entries))
