"""Reads a search into the conditions that a hit has to meet: its subject, details of its looks, and what it does."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from tcam.text.actions import content_of, matching_actions
from tcam.text.bank import Bank, Subject, with_article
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
)
from tcam.text.motion import motions_of, plain_directions
from tcam.text.paraphrase import COLOURS
from tcam.text.references import reference_in
from tcam.text.sentences import parts_of

THING = "a thing"
NEAR_COLOURS = {  # these are no rivals: a white horse is a grey, and a brown bear in the sun is orange
    frozenset(pair.split())
    for pair in ("white grey", "black grey", "brown orange", "brown red", "red orange", "red pink", "pink purple")
}
HAVING = ("wear", "hold", "carry", "have", "dress")  # these tell of looks, unless the bank has them as an action
PLAIN_GOING = ("move", "go", "head", "come", "travel", "roll", "slide", "pass", "cross", "rush")  # any mover does these
PEOPLE = {"man": "man", "boy": "child", "woman": "woman", "girl": "child", "child": "child"}  # each with its kind
_DIRECTION = re.compile(
    r"\b(?:(?:to|towards?) (?:the )?(?:left|right|camera|viewer|us)"
    r"|in (?:a circle|circles)|(?:left|right|up|down)wards?)\b"
)


@dataclass(frozen=True)
class Detail:
    """It holds if the picture is more like `text` than like any of its rivals."""

    text: str
    rivals: tuple[str, ...]
    negated: bool = False
    # Of a choice, such as a colour, one is true. A feature is on the object, and a setting around it. The whole
    # sentence has no rival, and catches what its parts miss.
    kind: Literal["choice", "feature", "setting", "whole"] = "feature"


@dataclass(frozen=True)
class Doing:
    clause: Clause
    actions: frozenset[str]  # those of the bank that it means
    picture: Detail | None  # None where a caption tells all, as of "moving left"


@dataclass(frozen=True)
class Conditions:
    subject: str | None  # with its article. None for "something"
    known: Subject | None  # the bank's entry for it
    category: str | None
    details: list[Detail]
    doings: list[Doing]

    @property
    def texts(self) -> list[str]:
        """All that the encoder has to embed."""
        details = [*self.details, *(each.picture for each in self.doings if each.picture)]
        texts = (text for each in details for text in (each.text, *each.rivals))
        return list(dict.fromkeys([*filter(None, [self.subject]), *texts]))


def conditions_of(text: str, bank: Bank, nouns: dict[str, Subject]) -> Conditions:
    """Of a tidy text."""
    text = re.sub(r"\b(?:gray|silver)\b", "grey", plain_directions(text))
    first, *clauses = clauses_of(text, {str(action.clause.verb) for action in bank.actions})
    head, *phrases = _phrases(first.words)
    head = [word for word in head if word not in DETERMINERS]
    if (verb := modifying_verb(first)) and (verb in GOING or motions_of(Clause(verb, ()))):
        head, clauses = [word for word in head if lemmas(word).get("VERB") != verb], [Clause(verb, ()), *clauses]
    elif kinds := [word for word in first.words if motions_of(Clause(None, (word,)))]:  # "an oncoming car"
        head, clauses = [word for word in head if word not in kinds], [Clause("be", tuple(kinds)), *clauses]

    conditions = _of_subject(head, nouns)
    subject, known = conditions.subject or THING, conditions.known
    conditions.details.extend(detail for phrase in phrases if (detail := _detail(subject, phrase)))
    actions = bank.actions_of(known.noun, known.general, known.category) if known else bank.actions
    for clause in clauses:
        _add_clause(conditions, clause, matching_actions(clause, actions))
    is_plain = not conditions.details and all(each.actions or not each.picture for each in conditions.doings)
    if not (is_plain or any(each.negated for each in conditions.details) or any(each.negated for each in clauses)):
        conditions.details.append(Detail(text, (), kind="whole"))
    return conditions


def _of_subject(head: list[str], nouns: dict[str, Subject]) -> Conditions:
    """Of the opening noun phrase, without its determiner."""
    reference, categories = reference_in(" ".join(head), nouns), {each.category for each in nouns.values()} - {"thing"}
    if reference.phrase is None:
        return Conditions(None, None, None, [], [])
    known, general = nouns.get(reference.noun or ""), parts_of(" ".join(head), categories).subject
    noun = known.noun if known else " ".join(word for word in head if word not in COLOURS) or "thing"
    category = known.category if known else general if general in categories else None
    subject, details = with_article(noun), []
    named = " ".join([*head[:-1], noun.split()[-1] if reference.several else head[-1]])
    if named != noun and named not in PRONOUNS:
        details.append(_contrast(with_article(named), subject))
    if noun in PEOPLE:
        others = sorted(set(PEOPLE.values()) - {PEOPLE[noun]}) + {"boy": ["girl"], "girl": ["boy"]}.get(noun, [])
        details.append(Detail(subject, tuple(map(with_article, others)), kind="choice"))
    return Conditions(subject, known, category, details, [])


def _add_clause(conditions: Conditions, clause: Clause, matches: dict[str, set[str]]) -> None:
    subject, details = conditions.subject or THING, conditions.details
    if clause.verb in HAVING and not matches:
        details.append(_contrast(f"{subject} {clause.text}", subject, clause.negated))
        return
    own, *phrases = _phrases(tuple(_DIRECTION.sub("", " ".join(clause.words)).split()))
    doing = f"{subject} {present_participle(str(clause.verb))}"
    whole = " ".join([doing, *(word for word in own if word in PARTICLES or not is_adverb(word))])
    is_posture = clause.verb in POSTURES and not matches and "still" not in own
    if is_posture and conditions.category in ("person", "animal"):
        rivals = tuple(f"{subject} {present_participle(each)}" for each in sorted(POSTURES - {clause.verb}))
        details.append(Detail(doing, rivals, clause.negated, kind="choice"))
    if not (is_posture and clause.negated):
        is_motion = not matches and (clause.verb in (*PLAIN_GOING, "be") or motions_of(replace(clause, words=())))
        picture = None if is_motion else Detail(whole, (subject,), kind="setting")
        conditions.doings.append(Doing(clause, frozenset(matches), picture))
    if not clause.negated:
        if matches and content_of(own) - PARTICLES - set().union(*matches.values()):  # "riding a horse"
            details.append(Detail(whole, (doing,), kind="setting"))
        details += [detail for phrase in phrases if (detail := _detail(subject, phrase))]


def _phrases(words: tuple[str, ...]) -> Iterator[list[str]]:
    """The words before the first preposition, and then each preposition with its own."""
    phrase: list[str] = []
    for at, word in enumerate(words):
        starts = word in ("not", "but") or (word in PREPOSITIONS - {"of", "off"} and words[at - 1 : at] != ("not",))
        if starts:
            yield phrase
            phrase = []
        phrase += [word] * (word not in ("but", ",", "is", "are", "that", "who", "which"))
    yield phrase


def _detail(subject: str, phrase: list[str]) -> Detail | None:
    words = [{"without": "with"}.get(word, word) for word in phrase if word not in ("not", "no")]
    if not content_of(_DIRECTION.sub("", " ".join(words)).split()):
        return None
    is_adjective = words[0] not in PREPOSITIONS  # "a car that is not red"
    said = " ".join(words)
    text = with_article(f"{said} {subject.partition(' ')[2]}") if is_adjective else f"{subject} {said}"
    is_setting = not is_adjective and words[0] != "with" and (words[0] != "in" or words[1] == "the")
    detail = _contrast(text, subject, words != phrase)
    return replace(detail, kind="setting") if is_setting and detail.kind == "feature" else detail


def _contrast(text: str, subject: str, negated: bool = False) -> Detail:
    """A colour competes with the other colours, and anything else with the bare subject."""
    words = text.split()
    if not (colour := next((word for word in words if word in COLOURS), None)):
        return Detail(text, (subject,), negated)
    others = (other for other in sorted(COLOURS) if other != colour and frozenset((colour, other)) not in NEAR_COLOURS)
    rivals = (" ".join(other if word == colour else word for word in words[1:]) for other in others)
    return Detail(text, tuple(map(with_article, rivals)), negated, kind="choice")
