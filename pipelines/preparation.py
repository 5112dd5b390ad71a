"""tables + labels -> examples, on Ray Data."""

import numpy as np

from pipelines.cluster import Resources, claim_device
from pipelines.datasets import Split
from pipelines.messages import Message, pack, receive, send, unpack
from pipelines.terminal import progress
from tcam.encoders import ENCODERS
from tcam.errors import TcamError
from tcam.language.motion import mirrored
from tcam.settings import Settings
from tcam.storage import files_under
from tcam.tables.index import Index
from tcam.training.labelled import LabelledCourse, PreparedClip, training_bank
from tcam.training.preparation import Preparer, examples_folder, prepared_clips


def prepare(split: Split, keys: list[str], held_out: set[str]) -> LabelledCourse:
    """`keys` has the `video_key` of each video."""
    settings, folder = split.settings, examples_folder(split.index, split.settings.model)
    pairs, done = split.extracted(), set(files_under(folder))
    if work := [pair for pair, key in zip(pairs, keys, strict=True) if f"{folder}/{key}.json" not in done]:
        pool = Resources.of_cluster().annotators(len(work))
        with progress("Labelling tracks", len(work)) as advance:
            for _ in receive(send(work).map(Prepare, fn_constructor_args=(split.index, settings), **pool.options())):
                advance(1)

    bank = training_bank(split.sentences(), settings.train.mirror)
    embeddings_uri = split.embed(bank)
    row_of = {text: row for row, text in enumerate(bank)}
    training: list[PreparedClip] = []
    validation: list[PreparedClip] = []
    for video, key in zip(split.videos, keys, strict=True):
        texts = [referral.text for referral in video.referrals]
        rows = np.array([[row_of[text], row_of[mirrored(text) if settings.train.mirror else text]] for text in texts]).T
        clips = [PreparedClip(uri, rows) for uri in prepared_clips(folder, key)]
        (validation if video.name in held_out else training).extend(clips)
    if not training or not validation:
        raise TcamError("Too few videos have tracks on labelled frames to train and validate on.")
    return LabelledCourse(
        settings=settings,
        bank=bank,
        embeddings_uri=embeddings_uri,
        training=training,
        validation=validation,
        most_sentences=max(len(video.referrals) for video in split.videos),
    )


class Prepare:
    def __init__(self, index: Index, settings: Settings) -> None:
        self.preparer = Preparer(index, settings.model, ENCODERS[settings.encoder](settings, claim_device()))

    def __call__(self, message: Message) -> Message:
        self.preparer.prepare(*unpack(message))
        return pack(None)
