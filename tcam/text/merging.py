"""Merges sources into one bank."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tcam.text.bank import Bank, Motion
from tcam.text.sentence_bank import SentenceBank
from tcam.text.variations import variations

Source = Bank | SentenceBank


def sentences_of(source: Source) -> list[str]:
    return source.texts if isinstance(source, SentenceBank) else source.sentences()


def merge_sentences(sources: Sequence[Source], vary: bool) -> SentenceBank:
    texts = SentenceBank.of((text for source in sources for text in sentences_of(source)), "The bank").texts
    return SentenceBank.of([*texts, *(each for text in texts if vary for each in variations(text))], "The bank")


def with_embeddings(
    bank: SentenceBank, sources: Sequence[Source], encoder: str, embed: Callable[[list[str]], np.ndarray]
) -> SentenceBank:
    """Embeds only the sentences for which no source has this encoder's embedding."""
    known: dict[str, np.ndarray] = {}
    for source in sources:
        if isinstance(source, SentenceBank) and source.encoder == encoder and source.embeddings is not None:
            known |= dict(zip(source.texts, source.embeddings, strict=True))
    if missing := [text for text in bank.texts if text not in known]:
        known |= dict(zip(missing, embed(missing), strict=True))
    return SentenceBank(bank.texts, np.stack([known[text] for text in bank.texts]), encoder)


def merge_subjects(banks: Sequence[Bank]) -> Bank:
    """Where two banks have the same subject or motion, the first decides."""
    subjects: dict[str, Any] = {}
    taken: dict[str, list[str]] = {}  # each noun, with the list of its family if it heads one
    for subject in (subject for bank in banks for subject in bank.nouns):
        if subject.noun.casefold() in taken:
            continue
        families = subjects.setdefault(subject.category, {}).setdefault("common" if subject.common else "rare", {})
        family = taken.get(subject.general.casefold())
        taken[subject.noun.casefold()] = []
        if subject.general == subject.noun:
            families[subject.noun] = taken[subject.noun.casefold()]
        elif family is not None:
            family.append(subject.noun)
    motions: dict[str, Motion] = {}
    for motion in (motion for bank in banks for motion in bank.motions):
        motions.setdefault(motion.text.casefold(), motion)
    scenery = list(dict.fromkeys(word for bank in banks for word in bank.scenery))
    actions = {action.model_dump_json(): action for bank in banks for action in bank.actions}
    clothes = list(dict.fromkeys(word for bank in banks for word in bank.clothes))
    verbs: dict[str, Any] = {"actions": list(actions.values()), "motions": list(motions.values())}
    return Bank(subjects=subjects, scenery=scenery, clothes=clothes, **verbs)
