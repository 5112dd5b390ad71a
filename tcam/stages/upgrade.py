"""All that annotation knows of the indexes of earlier releases. An upgrade relabels none of their videos."""

from dataclasses import replace

import numpy as np

from tcam.stages.annotation_files import AnnotationFiles
from tcam.text.bank import Bank, dump_bank

_BANK_HEADER = b"# Made by `tcam bank`, which may replace it. Delete this line if you edit the file.\n"


def bank_copy(bank: Bank) -> bytes:
    """Returns an index's copy of a bank. Its hash is part of every id, so its first line never changes."""
    return _BANK_HEADER + dump_bank(bank)


def with_action_model(files: AnnotationFiles, action_model: str) -> AnnotationFiles:
    """Gives an action model to an index that has none, for the videos that are annotated from now on."""
    return replace(files, actions=action_model, actions_were_added=True)


def older_methods(files: AnnotationFiles, method_version: int) -> list[tuple[AnnotationFiles, int]]:
    """Lists the files and the method's version with which earlier releases may have labelled the index."""
    methods = [(files, version) for version in range(1, method_version)]
    if files.actions_were_added:
        without_actions = replace(files, actions=None, actions_were_added=False)
        methods += [(without_actions, version) for version in range(1, method_version + 1)]
    return methods


def version_in_id(method_version: int) -> list[int]:
    """Returns what a method's version adds to an id. The ids of the first method name no version."""
    return [] if method_version == 1 else [method_version]


def prompt_embeddings(stored: np.ndarray, bank: Bank) -> np.ndarray:
    """Drops the embeddings of actions, which release 1 stored after those of a bank's prompts."""
    return stored[: len(bank.prompts)]
