"""clips, tracks, features -> staged entities, expressions and regions, on Ray Data."""

import math
import time
from collections.abc import Iterator

from pipelines.cluster import Resources, claim_device
from pipelines.embedding import store_embeddings
from pipelines.messages import Message, pack, send, unpack
from pipelines.nodes import watched
from pipelines.setbacks import Setback, guarded
from pipelines.terminal import progress
from tcam.storage import in_parallel
from tcam.tables.labelling import Labelling
from tcam.tables.passages import Passages


def annotate(videos: list[Passages], labelling: Labelling, deadline: float) -> Iterator[float | Setback]:
    """Stages findings, and gives the length of each passage."""
    numbers = in_parallel(_left_of, videos)
    pieces = [(video, number) for video, left in zip(videos, numbers, strict=True) for number in left]
    if not pieces:
        return
    for texts, uri in labelling.to_embed(sentences_too=labelling.uses_sentences):
        store_embeddings(texts, uri, labelling.settings)
    # However little time a run has, it gets something done.
    jobs = [(*piece, deadline if place else math.inf) for place, piece in enumerate(pieces)]
    pool = Resources.of_cluster().annotators(len(jobs))
    with progress("Annotating", sum(_seconds_of(*piece) for piece in pieces)) as advance:
        for receipt in watched(send(jobs).map(Annotate, fn_constructor_args=(labelling,), **pool.options())):
            advance(0 if isinstance(receipt, Setback) else receipt)
            yield receipt


def _left_of(video: Passages) -> list[int | None]:
    """None stands for the linking, where only that is left."""
    return [] if video.outcome() else [*video.to_do()] or [None]


def _seconds_of(video: Passages, number: int | None) -> float:
    return 0.0 if number is None else video.seconds_of(number)


class Annotate:
    def __init__(self, labelling: Labelling) -> None:
        from tcam.annotation import Annotator  # the driver needs no torch

        self.annotator = Annotator.of(labelling, claim_device())

    def __call__(self, message: Message) -> Message:
        video, number, deadline = unpack(message)
        return pack(0.0 if time.time() > deadline else guarded(video.draft.row, lambda: self._work(video, number)))

    def _work(self, video: Passages, number: int | None) -> float:
        if number is not None:
            video.describe(self.annotator, number)
        if not video.to_do():  # whoever ends the last passage links them all
            video.link(self.annotator)
        return _seconds_of(video, number)
