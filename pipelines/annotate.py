"""clips, tracks, features -> entities, expressions, regions, on Ray Data."""

from contextlib import ExitStack

import cv2
import pyarrow as pa

from pipelines.cluster import Resources, claim_device
from pipelines.embedding import store_embeddings
from pipelines.messages import Message, pack, receive, send, unpack
from pipelines.shards import ShardPublisher
from pipelines.terminal import progress
from tcam.errors import BadVideoError
from tcam.tables.index import Row
from tcam.tables.labelling import Labelling
from tcam.tables.parquet import table_writer
from tcam.tables.schemas import FINDING_TABLES, SCHEMAS
from tcam.tables.staging import publish_findings, staged_findings
from tcam.tables.writer import IndexWriter


def annotate(writer: IndexWriter, videos: list[Row], labelling: Labelling) -> list[Row]:
    """Returns those whose source SAM 2 could not read, each with its `error`. They keep the findings they had."""
    for texts, uri in labelling.to_embed(sentences_too=labelling.uses_sentences):
        store_embeddings(texts, uri, labelling.settings)
    publisher = ShardPublisher(writer, {video["video_id"]: video["shard"] for video in videos}, publish_findings)
    pool = Resources.of_cluster().annotators(len(videos))
    annotated = send(videos).map(Annotate, fn_constructor_args=(writer, labelling), **pool.options())
    skipped: list[Row] = []
    with progress("Annotating", sum(video["duration_s"] for video in videos)) as advance:
        for video in receive(annotated):
            publisher.add(video["video_id"], video)
            skipped += [video] if video["error"] else []
            advance(video["duration_s"])
        publisher.finish()
    return skipped


class Annotate:
    def __init__(self, writer: IndexWriter, labelling: Labelling) -> None:
        from tcam.annotation import Annotator  # the driver needs no torch

        cv2.setNumThreads(1)
        self.writer = writer
        self.annotator = Annotator.of(labelling, claim_device())

    def __call__(self, message: Message) -> Message:
        video = unpack(message)
        try:
            self._stage(video)
        except BadVideoError as error:
            return pack(video | {"error": str(error)})
        return pack(video | {"annotation_id": self.annotator.annotation_id})

    def _stage(self, video: Row) -> None:
        with ExitStack() as stack:
            append = {
                table: stack.enter_context(table_writer(staged_findings(self.writer, video, table), SCHEMAS[table]))
                for table in FINDING_TABLES
            }
            for table, rows in self.annotator.annotate(
                video["video_id"], video["uri"], self.writer.index.clips_of(video)
            ):
                append[table](pa.Table.from_pylist(rows, SCHEMAS[table]))
