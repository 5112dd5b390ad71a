"""Extracts a labelled split, and joins its tables with its labels into examples to train on."""

import numpy as np

from pipelines.runs.splits import Split
from pipelines.terminal import progress
from tcam.datasets.labels import LabelledVideo
from tcam.errors import TcamError
from tcam.io.storage import files_under
from tcam.text.motion import mirrored
from tcam.training.labelled import LabelledData, PreparedClip, training_bank
from tcam.training.preparation import Prepare, examples_folder, prepared_clips


def prepare(split: Split, keys: list[str], held_out: set[str], verbose: bool) -> LabelledData:
    """Returns the examples of a split. `keys` has each video's `video_key`, and `held_out` those to validate on."""
    settings = split.settings
    folder = examples_folder(split.index, settings.model)
    bank = training_bank(split.sentences(), settings.train.mirror)
    existing_files = set(files_under(folder))
    with split.executor(verbose) as executor:
        pairs = split.extracted(executor)
        jobs = [pair for pair, key in zip(pairs, keys, strict=True) if f"{folder}/{key}.json" not in existing_files]
        if jobs:
            with progress("Labelling tracks", len(jobs)) as advance:
                for _ in executor.run(Prepare, (split.index, settings), jobs):
                    advance(1)
        embeddings_uri = split.embed(executor, bank)

    row_of = {text: row for row, text in enumerate(bank)}
    training: list[PreparedClip] = []
    validation: list[PreparedClip] = []
    for video, key in zip(split.videos, keys, strict=True):
        rows = _bank_rows(video, row_of, settings.train.mirror)
        clips = [PreparedClip(uri, rows) for uri in prepared_clips(folder, key)]
        if video.name in held_out:
            validation.extend(clips)
        else:
            training.extend(clips)
    if not training or not validation:
        raise TcamError("Too few videos have tracks on labelled frames to train and validate on.")
    return LabelledData(
        settings=settings,
        bank=bank,
        embeddings_uri=embeddings_uri,
        training=training,
        validation=validation,
        most_sentences=max(len(video.expressions) for video in split.videos),
    )


def _bank_rows(video: LabelledVideo, row_of: dict[str, int], mirrors: bool) -> np.ndarray:
    """Returns the bank's rows for a video's sentences and for their mirror images, as (2, sentences)."""
    texts = [expression.text for expression in video.expressions]
    mirrored_texts = [mirrored(text) for text in texts] if mirrors else texts
    rows = [row_of[text] for text in texts]
    mirrored_rows = [row_of[text] for text in mirrored_texts]
    return np.array([rows, mirrored_rows])
