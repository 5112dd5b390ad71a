"""Finds the actions of a bank that some words refer to."""

from collections.abc import Sequence

from tcam.text.bank import NO_ACTION, Action, Bank, action_clause
from tcam.text.english import DETERMINERS, PARTICLES, POSTURES, PREPOSITIONS, PRONOUNS, Clause, is_adverb, lemmas

_STOP_WORDS = DETERMINERS | PRONOUNS | PREPOSITIONS | {"and", ","}


def content_of(words: Sequence[str]) -> set[str]:
    """Returns the lemmas of the content words. A particle, such as "down", counts as one."""
    content = set()
    for word in words:
        if word in PARTICLES or not (word in _STOP_WORDS or is_adverb(word)):
            content.add(lemmas(word).get("NOUN", word))
    return content


def matching_actions(clause: Clause, actions: Sequence[Action]) -> dict[str, set[str]]:
    """Returns the text of each action that a clause means, with the words that it shares with the clause.

    If several actions match, only those that share the most words are returned.
    """
    clause_words = content_of(clause.words)
    matches: dict[str, set[str]] = {}
    for action in actions:
        if action.text == NO_ACTION:
            continue
        for text in (action.text, *action.also):
            wording = action_clause(text)
            action_words = content_of(wording.words)
            if wording.verb == clause.verb and _words_match(clause.verb, clause_words, action_words):
                shared = matches.setdefault(action.text, set())
                shared.update(action_words & clause_words)

    most_shared = max((len(words - PARTICLES) for words in matches.values()), default=0)
    return {text: words for text, words in matches.items() if len(words - PARTICLES) == most_shared}


def _words_match(verb: str | None, clause_words: set[str], action_words: set[str]) -> bool:
    """Tells whether a clause means an action that has the same verb, given the words after the verb in both."""
    if action_words <= clause_words:
        return True
    # "Bend" can mean "bend down", but "sit" does not mean "sit down", and "get" does not mean "get up".
    if verb in POSTURES or verb == "get":
        return False
    return not clause_words or action_words <= PARTICLES


def action_for(label: str, bank: Bank) -> Action:
    """Returns the action for a label such as "wave", "kicking a ball" or "dog jumping".

    It is the bank's own action if the bank has one with that text, and otherwise a new one.
    """
    subjects = {subject.noun: subject for subject in bank.nouns}
    noun, words = _split_label(label, set(subjects))
    text = _action_text(words)
    subject = subjects.get(noun)
    if subject:
        for action in bank.actions_of(subject.noun, subject.general, subject.category):
            if action.text == text:
                return action
    return Action(text=text, of=[noun])


def _split_label(label: str, nouns: set[str]) -> tuple[str, list[str]]:
    """Returns the subject of a label and its other words. A label that names no subject is about a person."""
    words = label.split()
    for length in (2, 1):
        noun = " ".join(words[:length])
        rest = words[length:]
        if noun in nouns and rest and rest[0].endswith("ing"):
            return noun, rest
    return "person", words


def _action_text(words: list[str]) -> str:
    """Returns the words with their verb as a present participle. One that already is keeps the user's spelling."""
    text = " ".join(words)
    clause = action_clause(text)
    is_participle = words[0].endswith("ing") and words[0] != clause.verb
    if "VERB" in lemmas(words[0]) and not is_participle:
        return clause.text
    return text


def accepted_for(action: Action, bank: Bank) -> set[str]:
    """Returns the texts that count as correct for an action. For example, "kicking" will do for "kicking a ball"."""
    return {action.text, *matching_actions(action.clause, bank.actions)}
