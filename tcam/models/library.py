"""Imports transformers only when a model loads, since that takes seconds."""

from typing import Any


def import_transformers() -> Any:
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return transformers
