"""What `tcam bank` does. It needs no Ray."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from pipelines.terminal import progress
from tcam.config.settings import Settings
from tcam.datasets.bank_sources import LISTS, read_source
from tcam.errors import UsageError
from tcam.io.outputs import Outputs
from tcam.io.storage import is_folder, require_writable
from tcam.models.encoders import load_encoder
from tcam.models.encoders.cache import embed_texts
from tcam.text.bank import Bank, dump_bank
from tcam.text.merging import merge_sentences, merge_subjects, with_embeddings


def build_bank(
    names: Sequence[str],
    uri: str,
    settings: Settings,
    column: str | None,
    vary: bool,
    embeds: bool,
    overwrite: bool = False,
) -> dict[str, Any]:
    """Merges the named sources into a bank of subjects or of sentences, writes it to `uri`, and returns its counts."""
    # If the user forgets the last argument, the last source must not be overwritten.
    if uri.lower().endswith(LISTS) or is_folder(uri):
        raise UsageError(f"The last argument is the bank to write, such as bank.parquet or bank.yaml, not {uri}.")
    outputs = Outputs(overwrite)
    outputs.require_free([uri])

    sources = [read_source(name, column) for name in names]
    factored = [source for source in sources if isinstance(source, Bank)]
    if len(factored) == len(sources) and not vary and not uri.lower().endswith(".parquet"):
        subjects = merge_subjects(factored)
        with outputs:
            outputs.write(uri, dump_bank(subjects))
        return {"bank": uri, "subjects": len(subjects.nouns), "motions": len(subjects.motions)}
    if uri.lower().endswith((".yaml", ".yml")):
        raise UsageError(
            f"A bank of sentences is Parquet, so {uri} is no name for it. A list of nouns is subjects:FILE."
        )
    require_writable(uri.rpartition("/")[0])

    bank = merge_sentences(sources, vary)
    if embeds:
        bank = with_embeddings(bank, sources, settings.encoder_name, partial(_embed, settings))
    with outputs:
        outputs.write(uri, bank.dump())
    return {"bank": uri, "sentences": len(bank.texts), "encoder": bank.encoder}


def _embed(settings: Settings, texts: list[str]) -> np.ndarray:
    from tcam.devices import best_device  # imports torch

    encoder = load_encoder(settings, best_device(settings.device))
    with progress("Embedding sentences", len(texts)) as advance:
        return embed_texts(encoder, texts, advance)
