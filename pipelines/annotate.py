"""clips, tracks, features -> entities, expressions, regions, on Ray Data."""

import os
from contextlib import ExitStack

import cv2
import pyarrow as pa
import ray

from pipelines.cluster import Resources, claim_device
from pipelines.messages import Message, pack, receive, send, unpack
from pipelines.shards import ShardPublisher
from pipelines.terminal import progress, waiting
from tcam.encoders import ENCODERS
from tcam.settings import Settings
from tcam.storage import exists, remove
from tcam.tables.index import Row
from tcam.tables.labelling import Labelling, embed_bank
from tcam.tables.parquet import row_groups, table_writer
from tcam.tables.schemas import FINDING_TABLES, SCHEMAS
from tcam.tables.writer import IndexWriter


def annotate(writer: IndexWriter, videos: list[Row], labelling: Labelling, settings: Settings) -> None:
    resources = Resources.of_cluster()
    if not exists(f"{writer.index.root}/{labelling.embeddings}"):
        with waiting("Embedding the bank"):
            ray.get(_embed.options(num_gpus=min(1, resources.gpus)).remote(writer, labelling, settings))

    publisher = ShardPublisher(writer, {video["video_id"]: video["shard"] for video in videos}, _publish)
    pool = resources.annotators(len(videos))
    annotated = send(videos).map(Annotate, fn_constructor_args=(writer, labelling, settings), **pool.options())
    with progress("Annotating", sum(video["duration_s"] for video in videos)) as advance:
        for video in receive(annotated):
            publisher.add(video["video_id"], video)
            advance(video["duration_s"])
        publisher.finish()


@ray.remote(num_cpus=1, max_calls=1)
def _embed(writer: IndexWriter, labelling: Labelling, settings: Settings) -> None:
    device = claim_device(threads=min(8, os.cpu_count() or 1))  # nothing else of this run is at work
    embed_bank(writer, labelling, ENCODERS[settings.encoder](settings, device))


class Annotate:
    def __init__(self, writer: IndexWriter, labelling: Labelling, settings: Settings) -> None:
        from tcam.annotation import Annotator  # the driver needs no torch

        cv2.setNumThreads(1)
        self.writer = writer
        self.annotator = Annotator.of_index(writer.index, labelling, settings, claim_device())

    def __call__(self, message: Message) -> Message:
        video = unpack(message)
        with ExitStack() as stack:
            append = {
                table: stack.enter_context(table_writer(_staged(self.writer, video, table), SCHEMAS[table]))
                for table in FINDING_TABLES
            }
            for table, rows in self.annotator.annotate(
                video["video_id"], video["uri"], self.writer.index.clips_of(video)
            ):
                append[table](pa.Table.from_pylist(rows, SCHEMAS[table]))
        return pack(video | {"annotation_id": self.annotator.annotation_id})


def _staged(writer: IndexWriter, video: Row, table: str) -> str:
    return f"{writer.staging}/{video['video_id']}/{table}"


def _publish(writer: IndexWriter, shard: int, videos: list[Row]) -> None:
    video_ids = [video["video_id"] for video in videos]
    for table in FINDING_TABLES:
        parts = (part for video in videos for part in row_groups(_staged(writer, video, table)))
        writer.replace_rows(table, shard, video_ids, parts)
    writer.replace_videos(shard, videos)
    for video_id in video_ids:
        remove(f"{writer.staging}/{video_id}")
