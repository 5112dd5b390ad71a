"""The record, under `labelling` in `index.json`, of the models and banks that label an index."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class AnnotationFiles:
    """Paths are inside the index, and the names of the fields never change."""

    model: str
    model_encoder: str | None  # set where the model has learnt from labelled videos
    subjects: str  # a factored bank: the one in force, or else the built-in one, to name things by
    sentences: str | None  # a flat bank
    outlining: str  # the built-in bank, which tells an object from its wake whatever bank names it
    bank_was_named: bool  # if not, the bank follows the model
    actions: str | None = None  # the action model, which the paper's model does without
    objects: str | None = None  # the starter, which finds the objects that a trained model's sentences are said of
    actions_were_added: bool = False  # by an upgrade and not by the user, so rows that were made without them stay
