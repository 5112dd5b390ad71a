"""Merges several banks into one."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tcam.text.bank import Action, Bank, Motion, Subject
from tcam.text.sentence_bank import SentenceBank
from tcam.text.variations import variations

Source = Bank | SentenceBank


def sentences_of(source: Source) -> list[str]:
    return source.texts if isinstance(source, SentenceBank) else source.sentences()


def merge_sentences(sources: Sequence[Source], vary: bool) -> SentenceBank:
    """Returns a flat bank with the sentences of all sources and, if `vary` is set, their variations."""
    sentences = []
    for source in sources:
        sentences += sentences_of(source)
    originals = SentenceBank.of(sentences, "The bank").texts

    texts = list(originals)
    if vary:
        for text in originals:
            texts.extend(variations(text))
    return SentenceBank.of(texts, "The bank")


def with_embeddings(
    bank: SentenceBank, sources: Sequence[Source], encoder: str, embed: Callable[[list[str]], np.ndarray]
) -> SentenceBank:
    """Returns the bank with its embeddings. Those that a source has from the same encoder are reused."""
    known: dict[str, np.ndarray] = {}
    for source in sources:
        if isinstance(source, SentenceBank) and source.encoder == encoder and source.embeddings is not None:
            known.update(zip(source.texts, source.embeddings, strict=True))
    missing = [text for text in bank.texts if text not in known]
    if missing:
        known.update(zip(missing, embed(missing), strict=True))
    embeddings = np.stack([known[text] for text in bank.texts])
    return SentenceBank(bank.texts, embeddings, encoder)


def merge_subjects(banks: Sequence[Bank]) -> Bank:
    """Merges factored banks. Where two of them have the same subject or motion, the first one decides."""
    subjects: list[Subject] = []
    scenery: list[str] = []
    clothes: list[str] = []
    carried: list[str] = []
    actions: dict[str, Action] = {}
    motions: dict[str, Motion] = {}
    for bank in banks:
        subjects += bank.nouns
        scenery += bank.scenery
        clothes += bank.clothes
        carried += bank.carried
        for action in bank.actions:
            actions[action.model_dump_json()] = action
        for motion in bank.motions:
            motions.setdefault(motion.text.casefold(), motion)
    return Bank(
        subjects=_subject_tree(subjects),
        scenery=list(dict.fromkeys(scenery)),
        clothes=list(dict.fromkeys(clothes)),
        carried=list(dict.fromkeys(carried)),
        actions=list(actions.values()),
        motions=list(motions.values()),
    )


def _subject_tree(subjects: list[Subject]) -> dict[str, Any]:
    """Nests subjects by category, tier and family, as a bank lists them. A repeated noun keeps its first place."""
    tree: dict[str, Any] = {}
    members_of: dict[str, list[str]] = {}  # for each noun so far. Only the list of a family's head is in the tree
    for subject in subjects:
        if subject.noun.casefold() in members_of:
            continue
        tiers = tree.setdefault(subject.category, {})
        families = tiers.setdefault("common" if subject.common else "rare", {})
        siblings = members_of.get(subject.general.casefold())
        members: list[str] = []
        members_of[subject.noun.casefold()] = members
        if subject.general == subject.noun:
            families[subject.noun] = members
        elif siblings is not None:
            siblings.append(subject.noun)
    return tree
