"""Extracts a labelled split, and joins its tables with its labels into examples to train on."""

import numpy as np

from pipelines.runs.splits import Split
from pipelines.terminal import progress
from tcam.errors import TcamError
from tcam.io.storage import files_under
from tcam.text.motion import mirrored
from tcam.training.labelled import LabelledData, PreparedClip, training_bank
from tcam.training.preparation import Prepare, examples_folder, prepared_clips


def prepare(split: Split, keys: list[str], held_out: set[str], verbose: bool) -> LabelledData:
    """`keys` has the `video_key` of each video."""
    settings, folder = split.settings, examples_folder(split.index, split.settings.model)
    bank, done = training_bank(split.sentences(), settings.train.mirror), set(files_under(folder))
    with split.executor(verbose) as executor:
        pairs = zip(split.extracted(executor), keys, strict=True)
        if work := [pair for pair, key in pairs if f"{folder}/{key}.json" not in done]:
            with progress("Labelling tracks", len(work)) as advance:
                for _ in executor.run(Prepare, (split.index, settings), work):
                    advance(1)
        embeddings_uri = split.embed(executor, bank)
    row_of = {text: row for row, text in enumerate(bank)}
    training: list[PreparedClip] = []
    validation: list[PreparedClip] = []
    for video, key in zip(split.videos, keys, strict=True):
        texts = [expression.text for expression in video.expressions]
        rows = np.array([[row_of[text], row_of[mirrored(text) if settings.train.mirror else text]] for text in texts]).T
        clips = [PreparedClip(uri, rows) for uri in prepared_clips(folder, key)]
        (validation if video.name in held_out else training).extend(clips)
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
