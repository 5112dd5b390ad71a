"""Which of a bank's actions some words mean."""

from collections.abc import Sequence

from tcam.text.bank import NO_ACTION, Action, Bank, action_clause
from tcam.text.english import DETERMINERS, PARTICLES, POSTURES, PREPOSITIONS, PRONOUNS, Clause, is_adverb, lemmas

_EMPTY = DETERMINERS | PRONOUNS | PREPOSITIONS | {"and", ","}


def content_of(words: Sequence[str]) -> set[str]:
    """The lemmas of those that say something."""
    kept = (word for word in words if word in PARTICLES or not (word in _EMPTY or is_adverb(word)))
    return {lemmas(word).get("NOUN", word) for word in kept}


def matching_actions(clause: Clause, actions: Sequence[Action]) -> dict[str, set[str]]:
    """The texts of those that a clause means, each with the words that it shares. The most exact ones win."""
    asked, found = content_of(clause.words), dict[str, set[str]]()
    for action in actions:
        for wording in map(action_clause, (action.text, *action.also)) if action.text != NO_ACTION else ():
            own = content_of(wording.words)
            # To sit is not to sit down, nor to get to get up, while to bend is to bend down.
            is_loose = clause.verb not in (*POSTURES, "get") and (not asked or own <= PARTICLES)
            if wording.verb == clause.verb and (own <= asked or is_loose):
                found[action.text] = found.get(action.text, set()) | (own & asked)
    most = max((len(words - PARTICLES) for words in found.values()), default=0)
    return {text: words for text, words in found.items() if len(words - PARTICLES) == most}


def action_for(label: str, bank: Bank) -> Action:
    """For a label such as "wave", "kicking a ball" or "dog jumping". Without a subject, it is a person's."""
    subjects = {each.noun: each for each in bank.nouns}
    words, nouns = label.split(), ["person"]
    for length in (2, 1):
        if (noun := " ".join(words[:length])) in subjects and "".join(words[length : length + 1]).endswith("ing"):
            words, nouns = words[length:], [noun]
            break
    clause = action_clause(" ".join(words))
    is_participle = words[0].endswith("ing") and words[0] != clause.verb  # which stays as the user spells it
    text = clause.text if "VERB" in lemmas(words[0]) and not is_participle else " ".join(words)
    subject = subjects.get(nouns[0])
    known = bank.actions_of(subject.noun, subject.general, subject.category) if subject else []
    return next((each for each in known if each.text == text), Action(text=text, of=nouns))


def accepted_for(action: Action, bank: Bank) -> set[str]:
    """What TCAM may rightly say of it: "kicking" will do for "kicking a ball"."""
    return {action.text, *matching_actions(action.clause, bank.actions)}
