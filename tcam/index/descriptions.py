"""Puts free sentences into the table `entities`, and keeps them when a video is annotated again."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from uuid import uuid4

import numpy as np
import pyarrow as pa

from tcam.index.parquet import row_groups, write_table
from tcam.index.schemas import SCHEMAS
from tcam.index.staging import StagedVideo
from tcam.index.writer import IndexWriter, Step
from tcam.types import Row

COLUMNS = ("description", "described_by")
TRACK_COLUMNS = ("start_s", "end_s", "first_x", "first_y", "last_x", "last_y")


@dataclass(frozen=True, kw_only=True)
class Description:
    video_id: str
    entity_id: str
    text: str | None  # None if the model's answer was of no use
    captioner: str


def store_descriptions(writer: IndexWriter, videos: Mapping[str, Row], descriptions: Iterable[Description]) -> None:
    """Rewrites the shards of `entities` that these are in, as one change."""
    by_shard = defaultdict(list)
    for description in descriptions:
        by_shard[videos[description.video_id]["shard"]].append(description)
    steps: list[Step] = []
    for shard, own in by_shard.items():
        target = writer.index.shard_file("entities", shard)
        temporary = f"{writer.scratch}/{uuid4().hex}"
        parts = (with_descriptions(rows, own) for rows in row_groups(target, SCHEMAS["entities"]))
        write_table(temporary, SCHEMAS["entities"], parts)
        steps.append((temporary, target))
    if steps:
        writer.commit([steps])


def with_descriptions(entities: pa.Table, descriptions: Iterable[Description]) -> pa.Table:
    """An answer that was of no use leaves an earlier sentence in its place."""
    row_numbers = {entity_id: number for number, entity_id in enumerate(entities["entity_id"].to_pylist())}
    texts = entities["description"].to_pylist()
    captioners = entities["described_by"].to_pylist()
    for description in descriptions:
        number = row_numbers.get(description.entity_id)
        if number is not None and (description.text or not texts[number]):
            texts[number] = description.text
            captioners[number] = description.captioner
    for name, values in zip(COLUMNS, (texts, captioners), strict=True):
        entities = entities.set_column(entities.schema.get_field_index(name), name, pa.array(values, pa.string()))
    return entities


def published_entities(staged: StagedVideo) -> list[Row]:
    """Returns none for a video that has been extracted anew, since it may now show something else."""
    if staged.new_clips or not staged.row["annotation_id"]:
        return []
    return staged.index.rows_of("entities", staged.row).to_pylist()


class EarlierDescriptions:
    """The published sentences of a video that is being annotated again. Each stays with the track that it is of."""

    def __init__(self, entities: Iterable[Row]) -> None:
        self._by_track = {_track_of(row): row for row in entities if row["described_by"]}

    def columns_for(self, entity: Row) -> Row:
        earlier = self._by_track.get(_track_of(entity), {})
        return {name: earlier.get(name) for name in COLUMNS}


def _track_of(entity: Row) -> tuple[np.float32, ...]:
    """Ids may pass to other objects when a video is tracked anew, so a track is known by its two ends."""
    return tuple(np.float32(entity[name]) for name in TRACK_COLUMNS)
