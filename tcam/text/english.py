"""Splits a tidy English sentence into clauses. LemmInflect's dictionary gives each word's classes and lemmas."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


DETERMINERS = _words("a an the this these those some one another his her its their my your our two three four no any")
PREPOSITIONS = _words(
    "in on at with without to from by near behind under above beside of over into onto through across along around "
    "past toward towards between inside outside next against off for"
)
AUXILIARIES = _words("is are was were be been being does do did can will")
CONJUNCTIONS = _words("and or but then while that which who as before after when ,")
NEGATIONS = _words("not never")
ADVERBS = _words("left right up down away back forward forwards backwards still fast out home forth")
PARTICLES = _words("up down off out over")
PRONOUNS = _words("he she it they someone somebody something anything anyone")

GOING = _words(
    "move go head come travel walk run fly swim ride drive climb roll slide drift float race chase skate ski surf jog "
    "sprint stroll hike march trot gallop crawl sail paddle row cycle pedal wade waddle glide step pass cross rush "
    "snowboard skateboard paraglide taxi"
)
POSTURES = _words("sit stand lie")
# Verbs that are read as verbs even where they could be nouns, as in "a man waves".
USUAL_VERBS = GOING | POSTURES
USUAL_VERBS |= _words(
    "turn jump leap hop bounce fall drop rise spin circle stop start halt pause brake swing sway dance play eat drink "
    "look take put hold wave clap kick throw catch push pull bend fight punch lift reverse rest sleep approach wear"
)
_CLOSED = DETERMINERS | PREPOSITIONS | AUXILIARIES | CONJUNCTIONS | NEGATIONS | ADVERBS | PRONOUNS
_BEFORE_VERBS = AUXILIARIES | NEGATIONS | PRONOUNS | _words("that which who then")
_LINKS = AUXILIARIES | CONJUNCTIONS | NEGATIONS | _words("without to")


@dataclass(frozen=True)
class Clause:
    verb: str | None  # its lemma. The words before the first verb form a clause without one
    words: tuple[str, ...]  # those after the verb
    negated: bool = False

    @property
    def text(self) -> str:
        """As a caption would have it: "kicking a ball"."""
        return " ".join([present_participle(self.verb), *self.words] if self.verb else self.words)


def words_of(sentence: str) -> list[str]:
    return re.findall(r"[\w'-]*\w|,", re.sub(r"n't\b", " not", sentence))


@lru_cache(maxsize=2**16)
def lemmas(word: str) -> dict[str, str]:
    """By word class, such as NOUN and VERB."""
    import lemminflect  # its dictionary takes half a second to load

    found = lemminflect.getAllLemmas(word)
    if not found and re.fullmatch(r"[a-z]{4,}ing", word) and not word.endswith(("ling", "thing")):
        stem = word.removesuffix("ing") + "e"
        found = {"VERB": [stem]} if stem in USUAL_VERBS else lemminflect.getAllLemmasOOV(word, "VERB")
    return {kind: forms[0] for kind, forms in found.items()}


@lru_cache(maxsize=2**12)
def present_participle(verb: str) -> str:
    import lemminflect

    return lemminflect.getInflection(verb, "VBG")[0]


def plurals(noun: str) -> list[str]:
    import lemminflect

    return [*lemminflect.getInflection(noun, "NNS"), *["people"] * (noun == "person")]


def is_adverb(word: str) -> bool:
    return word in ADVERBS or (word.endswith("ly") and lemmas(word).keys() == {"ADV"})


def may_be_noun(word: str) -> bool:
    return word not in _CLOSED and not is_adverb(word) and (not lemmas(word) or bool(lemmas(word).keys() - {"VERB"}))


def verb_at(words: list[str], at: int, verbs: Collection[str] = ()) -> str | None:
    """The lemma, if the word at this place is the verb of a clause. `verbs` are more that are likely to be."""
    word, after = words[at], words[at + 1] if at + 1 < len(words) else ","
    if word in _CLOSED or not (verb := lemmas(word).get("VERB")):
        return None
    before = next((each for each in reversed(words[:at]) if not (each.endswith("ly") and is_adverb(each))), None)
    is_participle, is_usual = word.endswith("ing") and word != verb, verb in USUAL_VERBS or verb in verbs
    if before is None:
        return verb if (is_participle or is_usual) and not may_be_noun(after) else None
    if before in _BEFORE_VERBS:
        return verb if is_participle or is_usual or not may_be_noun(word) else None
    if before in DETERMINERS or ("NOUN" not in lemmas(before) and "ADJ" in lemmas(before)):
        return None
    if before in PREPOSITIONS and before not in PARTICLES:
        return verb if (is_participle and before == "without") or (before == "to" and word in USUAL_VERBS) else None
    if is_participle:
        return verb if is_usual or word not in ("building", "ceiling", "clothing", "railing", "painting") else None
    if not may_be_noun(word) or after in DETERMINERS:
        return verb if is_usual or not may_be_noun(after) else None
    is_plural = before in ("people", "sheep", "fish", "deer") or lemmas(before).get("NOUN", before) != before
    return verb if is_usual and (word != verb or is_plural or is_adverb(after) or before in CONJUNCTIONS) else None


def clauses_of(sentence: str, verbs: Collection[str] = ()) -> list[Clause]:
    """The first has no verb: it holds the subject, and whatever is said of that before a verb."""
    words, clauses = words_of(sentence), []
    starts = [at for at in range(len(words)) if verb_at(words, at, verbs)]
    negated = False
    for start, stop in zip([-1, *starts], [*starts, len(words)], strict=True):
        own, links = words[start + 1 : stop], []
        while own and stop < len(words) and own[-1] in _LINKS:
            links.append(own.pop())
        clauses.append(Clause(verb_at(words, start, verbs) if start >= 0 else None, tuple(own), negated))
        negated = bool({*NEGATIONS, "without"} & set(links)) or (negated and links[-1:] == ["or"])
    return clauses


def modifying_verb(clause: Clause) -> str | None:
    """Of a subject such as "the moving bike" or "a parked car"."""
    for word, after in zip(clause.words, clause.words[1:], strict=False):
        if word in PREPOSITIONS:
            break
        if word.endswith(("ing", "ed")) and (verb := lemmas(word).get("VERB", word)) != word and may_be_noun(after):
            return verb
    return None
