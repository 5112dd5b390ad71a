"""Chooses the findings that may be hits, and ranks the hits. Search by text and search by example both use it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tcam.errors import require_valid_limit
from tcam.index.corrections.reading import CorrectedIndex
from tcam.index.parquet import conform
from tcam.index.reader import Index
from tcam.index.schemas import BOX_COLUMNS, schema_of
from tcam.index.survey import require_sound
from tcam.query.matching.candidates import Candidates
from tcam.query.sql import FINDINGS, select
from tcam.query.stills import allowed_stills

HITS = 20
SHARDS_AT_ONCE = 4  # the vectors of a large one take hundreds of megabytes while it is searched
_STORED = ["uri", "start_s", "end_s", "text", "score", "video_id", "entity_id", "expression_id", "camera_motion"]
# Only a still object has a box and a label here. Those of an entity are in other tables.
HIT_SCHEMA = pa.schema(
    [
        *schema_of("expressions", _STORED),
        *schema_of("still_objects", ["label", *BOX_COLUMNS]),
        pa.field("key", pa.string()),
        pa.field("reason", pa.string()),
    ]
)
SHOWN = [*_STORED, "path", "source", "start_at", "end_at", "description", "reason"]


@dataclass(frozen=True)
class Allowed:
    """The findings that meet a condition in SQL, by shard. A shard that has none is left out."""

    expression_ids: dict[int, pa.Array]
    still_rows: dict[int, pa.Array]

    @classmethod
    def of(cls, index: Index, limit: int, where: str | None) -> "Allowed | None":
        """Checks a search's arguments and the index. Returns None if there is no condition."""
        require_valid_limit(limit)
        require_sound(index, ("expressions", "entities", "appearances", "actions", "still_objects"))
        if not (where and where.strip()):
            return None
        matching = select(index, FINDINGS, ["shard", "expression_id"], where)
        shards, id_lists = matching.group_by("shard").aggregate([("expression_id", "list")]).columns
        expression_ids = {shard.as_py(): ids.values for shard, ids in zip(shards, id_lists, strict=True)}
        return cls(expression_ids, allowed_stills(index, where))

    @property
    def shards(self) -> set[int]:
        return {*self.expression_ids, *self.still_rows}

    def findings(self, candidates: Candidates, shard: int) -> np.ndarray:
        expression_ids = self.expression_ids.get(shard, pa.array([], pa.string()))
        still_rows = self.still_rows.get(shard, pa.array([], pa.int64()))
        is_allowed_still = pc.is_in(candidates.objects["still_row"], still_rows).to_numpy()[candidates.owners]
        return pc.is_in(candidates.findings["expression_id"], expression_ids).to_numpy() | is_allowed_still


def shards_to_search(index: Index, allowed: Allowed | None) -> list[int]:
    return sorted(allowed.shards if allowed else {*index.shards("expressions"), *index.shards("still_objects")})


def top_rows(scores: np.ndarray, limit: int) -> np.ndarray:
    """Returns the rows with the highest scores above 0, best first. Equal scores keep their order."""
    order = np.argsort(-scores, kind="stable")[:limit]
    return order[scores[order] > 0]


def as_hits(candidates: Candidates, rows: np.ndarray, **replacements: np.ndarray | pa.Array) -> pa.Table:
    """Returns these rows of the findings in the schema of hits, with some columns in place of their own."""
    findings = candidates.findings.take(pa.array(rows))
    owners = candidates.owners[rows]
    objects = candidates.objects.select(["video_id", "label", "entity_id", "still_row", *BOX_COLUMNS])
    objects = objects.take(pa.array(owners))
    columns = {name: objects[name] for name in ("video_id", *BOX_COLUMNS)}
    columns["label"] = pc.if_else(objects["still_row"].is_valid(), objects["label"], None)
    columns["key"] = Candidates.keys_of(objects)
    columns["uri"] = candidates.videos["uri"].take(pa.array(candidates.video_rows[owners]))
    columns |= dict(zip(findings.column_names, findings.columns, strict=True))
    return conform(pa.table(columns | replacements), HIT_SCHEMA)


def ranked(index: CorrectedIndex, parts: Sequence[pa.Table], limit: int) -> pa.Table:
    """Returns the best hits of all parts, each with its video's path and source, and with its clock times."""
    hits = pa.concat_tables([HIT_SCHEMA.empty_table(), *parts])
    hits = hits.sort_by([("score", "descending"), ("expression_id", "ascending")])[:limit]
    video_columns = ["path", "source", "recorded_at"]
    videos = index.video_table(["video_id", "shard", *video_columns])
    videos = videos.take(pc.index_in(hits["video_id"], videos["video_id"].combine_chunks()))
    for name in video_columns:
        hits = hits.append_column(name, videos[name])
    hits = hits.append_column("description", _descriptions(index, hits, videos["shard"]))
    return with_clock_times(hits, index.settings().timezone)


def _descriptions(index: CorrectedIndex, hits: pa.Table, shards: pa.ChunkedArray) -> pa.ChunkedArray:
    schema = schema_of("entities", ["entity_id", "description"])
    parts = [schema.empty_table()]
    for shard in shards.filter(hits["entity_id"].is_valid()).unique().to_pylist():
        rows = index.shard_rows("entities", shard, schema.names)
        parts.append(rows.filter(rows["description"].is_valid()))
    entities = pa.concat_tables(parts)
    return entities["description"].take(pc.index_in(hits["entity_id"], entities["entity_id"].combine_chunks()))


def with_clock_times(rows: pa.Table, zone: str) -> pa.Table:
    """Adds the columns `start_at` and `end_at`, in this time zone."""
    for edge in ("start", "end"):
        milliseconds = pc.round(pc.multiply(rows[f"{edge}_s"], 1000))
        offsets = milliseconds.cast(pa.int64()).cast(pa.duration("ms"))
        times = pc.add(rows["recorded_at"], offsets).cast(pa.timestamp("us", zone))
        rows = rows.append_column(f"{edge}_at", times)
    return rows
