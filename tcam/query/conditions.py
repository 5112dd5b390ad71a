"""Parses a search into the conditions that a hit has to meet: its subject, details of its looks, and what it does."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from tcam.text.actions import content_of, matching_actions
from tcam.text.attributes import COLOURS
from tcam.text.bank import Action, Bank, Subject
from tcam.text.english import (
    DETERMINERS,
    GOING,
    PARTICLES,
    POSTURES,
    PREPOSITIONS,
    PRONOUNS,
    Clause,
    clauses_of,
    is_adverb,
    lemmas,
    modifying_verb,
    present_participle,
    with_article,
)
from tcam.text.motion import motions_of, plain_directions
from tcam.text.references import reference_in
from tcam.text.sentences import parts_of

THING = "a thing"
# These colours are not rivals of each other: a white horse is a grey, and a brown bear in the sun is orange.
NEAR_COLOURS = [
    {"white", "grey"},
    {"black", "grey"},
    {"brown", "orange"},
    {"brown", "red"},
    {"red", "orange"},
    {"red", "pink"},
    {"pink", "purple"},
]
HAVING = ("wear", "hold", "carry", "have", "dress")  # these describe looks, unless the bank has them as an action
PLAIN_GOING = ("move", "go", "head", "come", "travel", "roll", "slide", "pass", "cross", "rush")  # any mover does these
PEOPLE = {"man": "man", "boy": "child", "woman": "woman", "girl": "child", "child": "child"}  # each with its kind
_FILLERS = ("but", ",", "is", "are", "that", "who", "which")
_DIRECTION = re.compile(
    r"\b(?:(?:to|towards?) (?:the )?(?:left|right|camera|viewer|us)"
    r"|in (?:a circle|circles)|(?:left|right|up|down)wards?)\b"
)


@dataclass(frozen=True)
class Detail:
    """A condition on an object's looks. It holds if the picture is more like `text` than like any of its rivals.

    Its kind is one of these:

    - A choice is one of several alternatives, such as a colour.
    - A feature is on the object, such as a helmet.
    - A setting is around the object, such as a road.
    - The whole sentence has no rival. It catches what the other conditions miss.
    """

    text: str
    rivals: tuple[str, ...]
    negated: bool = False
    kind: Literal["choice", "feature", "setting", "whole"] = "feature"


@dataclass(frozen=True)
class Predicate:
    """A condition on what the object does, such as "running left"."""

    clause: Clause
    actions: frozenset[str]  # the actions of the bank that the clause means
    picture: Detail | None  # None if a caption is enough to judge it, as with "moving left"


@dataclass(frozen=True)
class Conditions:
    """All that a search asks of a hit."""

    subject: str | None  # with its article. None for "something"
    known: Subject | None  # the bank's entry for the subject
    category: str | None
    details: list[Detail]
    predicates: list[Predicate]

    @property
    def texts(self) -> list[str]:
        """The texts that the encoder has to embed, without duplicates."""
        pictures = [predicate.picture for predicate in self.predicates if predicate.picture]
        texts = [self.subject] if self.subject else []
        for detail in self.details + pictures:
            texts.append(detail.text)
            texts.extend(detail.rivals)
        return list(dict.fromkeys(texts))


def conditions_of(text: str, bank: Bank, nouns: dict[str, Subject]) -> Conditions:
    """Returns the conditions of a tidy text."""
    text = re.sub(r"\b(?:gray|silver)\b", "grey", plain_directions(text))
    bank_verbs = {str(action.clause.verb) for action in bank.actions}
    opening, *clauses = clauses_of(text, bank_verbs)
    noun_phrase, *phrases = _split_phrases(opening.words)
    noun_phrase = [word for word in noun_phrase if word not in DETERMINERS]
    noun_phrase, motion = _extract_motion(noun_phrase, opening)
    if motion:
        clauses.insert(0, motion)

    conditions = _subject_conditions(noun_phrase, nouns)
    _add_phrases(conditions, phrases)
    actions = _possible_actions(conditions.known, bank)
    for clause in clauses:
        _add_clause(conditions, clause, matching_actions(clause, actions))
    if _needs_whole_sentence(conditions, clauses):
        conditions.details.append(Detail(text, (), kind="whole"))
    return conditions


def _extract_motion(noun_phrase: list[str], opening: Clause) -> tuple[list[str], Clause | None]:
    """Takes a word of motion out of a noun phrase. Returns the other words, and the motion as a clause of its own."""
    verb = modifying_verb(opening)
    if verb and (verb in GOING or motions_of(Clause(verb, ()))):  # "a running dog"
        rest = [word for word in noun_phrase if lemmas(word).get("VERB") != verb]
        return rest, Clause(verb, ())

    adjectives = [word for word in opening.words if motions_of(Clause(None, (word,)))]
    if adjectives:  # "an oncoming car"
        rest = [word for word in noun_phrase if word not in adjectives]
        return rest, Clause("be", tuple(adjectives))
    return noun_phrase, None


def _possible_actions(subject: Subject | None, bank: Bank) -> list[Action]:
    if subject is None:
        return bank.actions
    return bank.actions_of(subject.noun, subject.general, subject.category)


def _needs_whole_sentence(conditions: Conditions, clauses: list[Clause]) -> bool:
    """Tells whether the whole sentence should be matched too. It is not if it has a negation, which encoders miss."""
    if any(detail.negated for detail in conditions.details) or any(clause.negated for clause in clauses):
        return False
    has_unknown_action = any(predicate.picture and not predicate.actions for predicate in conditions.predicates)
    return bool(conditions.details) or has_unknown_action


def _subject_conditions(words: list[str], nouns: dict[str, Subject]) -> Conditions:
    """Returns the conditions of the opening noun phrase, given its words without the determiner."""
    phrase = " ".join(words)
    reference = reference_in(phrase, nouns)
    if reference.phrase is None:
        return Conditions(subject=None, known=None, category=None, details=[], predicates=[])

    known = nouns.get(reference.noun or "")
    category: str | None
    if known:
        noun = known.noun
        category = known.category
    else:
        noun = " ".join(word for word in words if word not in COLOURS) or "thing"
        category = _category_named(phrase, nouns)
    subject = with_article(noun)

    details = []
    last_word = noun.split()[-1] if reference.several else words[-1]
    singular_phrase = " ".join([*words[:-1], last_word])
    if singular_phrase != noun and singular_phrase not in PRONOUNS:  # it has modifiers, as in "red car"
        details.append(_contrast(with_article(singular_phrase), subject))
    if noun in PEOPLE:
        details.append(Detail(subject, _other_people(noun), kind="choice"))
    return Conditions(subject, known, category, details, predicates=[])


def _category_named(phrase: str, nouns: dict[str, Subject]) -> str | None:
    """Returns the category that is the head of a noun phrase, as in "small animal"."""
    categories = {subject.category for subject in nouns.values()} - {"thing"}
    head = parts_of(phrase, categories).subject
    return head if head in categories else None


def _other_people(noun: str) -> tuple[str, ...]:
    """Returns the rivals of a word such as "man" or "girl"."""
    others = sorted(set(PEOPLE.values()) - {PEOPLE[noun]})
    if noun == "boy":
        others.append("girl")
    elif noun == "girl":
        others.append("boy")
    return tuple(with_article(other) for other in others)


def _add_clause(conditions: Conditions, clause: Clause, matches: dict[str, set[str]]) -> None:
    """Adds the conditions of one clause. `matches` is what `matching_actions` returns for it."""
    subject = conditions.subject or THING
    if clause.verb in HAVING and not matches:
        conditions.details.append(_contrast(f"{subject} {clause.text}", subject, clause.negated))
        return

    complement, *phrases = _split_phrases(_without_directions(clause.words))
    visible_words = [word for word in complement if word in PARTICLES or not is_adverb(word)]
    verb_text = f"{subject} {present_participle(str(clause.verb))}"  # "a person riding"
    full_text = " ".join([verb_text, *visible_words])  # "a person riding a horse"

    is_posture = clause.verb in POSTURES and not matches and "still" not in complement
    if is_posture and conditions.category in ("person", "animal"):
        other_postures = sorted(POSTURES - {clause.verb})
        rivals = tuple(f"{subject} {present_participle(posture)}" for posture in other_postures)
        conditions.details.append(Detail(verb_text, rivals, clause.negated, kind="choice"))
    if is_posture and clause.negated:
        return  # "not sitting" says nothing about motion

    picture = None
    if matches or not _is_plain_motion(clause):
        picture = Detail(full_text, (subject,), kind="setting")
    conditions.predicates.append(Predicate(clause, frozenset(matches), picture))
    if clause.negated:
        return

    if matches:
        # The bank's action may cover only a part of the clause, as "riding" does of "riding a horse".
        matched_words: set[str] = set().union(*matches.values())
        if content_of(complement) - PARTICLES - matched_words:
            conditions.details.append(Detail(full_text, (verb_text,), kind="setting"))
    _add_phrases(conditions, phrases)


def _is_plain_motion(clause: Clause) -> bool:
    """Tells whether the verb only names a motion, which a caption can confirm without a picture."""
    if clause.verb in PLAIN_GOING or clause.verb == "be":
        return True
    return bool(motions_of(replace(clause, words=())))


def _without_directions(words: Sequence[str]) -> tuple[str, ...]:
    text = _DIRECTION.sub("", " ".join(words))
    return tuple(text.split())


def _split_phrases(words: tuple[str, ...]) -> list[list[str]]:
    """Returns the words before the first preposition, and then each preposition with the words that follow it."""
    phrases: list[list[str]] = [[]]
    previous = None
    for word in words:
        is_preposition = word in PREPOSITIONS and word not in ("of", "off")
        if word in ("not", "but") or (is_preposition and previous != "not"):
            phrases.append([])
        if word not in _FILLERS:
            phrases[-1].append(word)
        previous = word
    return phrases


def _add_phrases(conditions: Conditions, phrases: list[list[str]]) -> None:
    for phrase in phrases:
        detail = _phrase_detail(conditions.subject or THING, phrase)
        if detail:
            conditions.details.append(detail)


def _phrase_detail(subject: str, phrase: list[str]) -> Detail | None:
    """Returns the detail for a phrase such as "without a helmet", or None if the phrase says nothing about looks."""
    words = [word for word in phrase if word not in ("not", "no")]
    words = ["with" if word == "without" else word for word in words]
    negated = words != phrase
    if not content_of(_without_directions(words)):
        return None

    affirmed = " ".join(words)
    if words[0] not in PREPOSITIONS:  # an adjective, as in "a car that is not red"
        noun = subject.partition(" ")[2]
        return _contrast(with_article(f"{affirmed} {noun}"), subject, negated)

    detail = _contrast(f"{subject} {affirmed}", subject, negated)
    is_worn = words[0] == "with" or (words[0] == "in" and words[1] != "the")  # "in a coat", but not "in the street"
    if detail.kind == "feature" and not is_worn:
        return replace(detail, kind="setting")
    return detail


def _contrast(text: str, subject: str, negated: bool = False) -> Detail:
    """Returns a detail with its rivals. A colour competes with other colours, and all else with the bare subject."""
    words = text.split()
    colours = [word for word in words if word in COLOURS]
    if not colours:
        return Detail(text, (subject,), negated)

    colour = colours[0]
    rivals = []
    for other in sorted(COLOURS):
        if other == colour or {colour, other} in NEAR_COLOURS:
            continue
        # The article is chosen again, since "a red car" becomes "an orange car".
        recoloured = [other if word == colour else word for word in words[1:]]
        rivals.append(with_article(" ".join(recoloured)))
    return Detail(text, tuple(rivals), negated, kind="choice")
