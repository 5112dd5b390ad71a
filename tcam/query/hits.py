"""Reads the findings that may be hits, and ranks the hits. Search by text and search by example both use it."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tcam.errors import UsageError
from tcam.index.parquet import conform, read_columns
from tcam.index.reader import Index
from tcam.index.schemas import BOX_COLUMNS, SCHEMAS, schema_of
from tcam.index.survey import require_sound
from tcam.query.sql import FINDINGS, select

HITS = 20
LIKELY = 0.5  # the score above which a hit is more likely there than not
_STORED = ["uri", "start_s", "end_s", "text", "score", "video_id", "entity_id", "expression_id", "camera_motion"]
# Only a still object has a box and a label here. Those of an entity are in other tables.
_HIT = pa.schema([*schema_of("expressions", _STORED), *schema_of("still_objects", ["label", *BOX_COLUMNS])])
SHOWN = [*_STORED, "path", "source", "start_at", "end_at", "description"]


def allowed_findings(index: Index, limit: int, where: str | None) -> dict[int, pa.Array | None]:
    """Returns, by shard, the ids of the findings that meet the condition. None stands for all of a shard's."""
    if limit < 1:
        raise UsageError(f"The limit must be 1 or more, not {limit}.")
    require_sound(index, ("expressions", "entities", "appearances", "actions", "still_objects"))
    if not where:
        return dict.fromkeys(index.shards("expressions"))
    matching = select(index, FINDINGS, ["shard", "expression_id"], where)
    shards, id_lists = matching.group_by("shard").aggregate([("expression_id", "list")]).columns
    return {shard.as_py(): ids.values for shard, ids in zip(shards, id_lists, strict=True)}


def read_findings(index: Index, shard: int, allowed: pa.Array | None) -> tuple[pa.Table, pa.Table, np.ndarray]:
    """Returns a shard's allowed findings, its appearances, and for each finding the row of its entity's appearance."""
    columns = schema_of("expressions", [*_STORED, "subject", "motion"])
    findings = read_columns(index.shard_file("expressions", shard), columns)
    if allowed is not None:
        findings = findings.filter(pc.is_in(findings["expression_id"], allowed))
    appearances = read_columns(index.shard_file("appearances", shard), SCHEMAS["appearances"])
    entity_rows = pc.index_in(findings["entity_id"], appearances["entity_id"].combine_chunks())
    return findings, appearances, entity_rows.to_numpy()


def best_per_entity(entities: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Returns the row with the best score for each entity, in the order of the entities' numbers."""
    order = np.argsort(-scores, kind="stable")
    _, firsts = np.unique(entities[order], return_index=True)
    return order[firsts]


def top_rows(scores: np.ndarray, limit: int) -> np.ndarray:
    """Returns the rows with the highest scores, best first. Equal scores keep their order."""
    return np.argsort(-scores, kind="stable")[:limit]


def as_hits(rows: pa.Table, **replacements: np.ndarray) -> pa.Table:
    """Returns rows in the schema of hits, with these columns in place of their own."""
    columns = dict(zip(rows.column_names, rows.columns, strict=True))
    columns.update(replacements)
    return conform(pa.table(columns), _HIT)


def ranked(index: Index, parts: Sequence[pa.Table], limit: int) -> pa.Table:
    """Returns the best hits of all parts, each with its video's path and source, and with its clock times."""
    hits = pa.concat_tables([_HIT.empty_table(), *parts])
    hits = hits.sort_by([("score", "descending"), ("expression_id", "ascending")])[:limit]
    video_columns = ["path", "source", "recorded_at"]
    videos = index.video_table(["video_id", "shard", *video_columns])
    videos = videos.take(pc.index_in(hits["video_id"], videos["video_id"].combine_chunks()))
    for name in video_columns:
        hits = hits.append_column(name, videos[name])
    hits = hits.append_column("description", _descriptions(index, hits, videos["shard"]))
    return with_clock_times(hits, index.settings().timezone)


def _descriptions(index: Index, hits: pa.Table, shards: pa.ChunkedArray) -> pa.ChunkedArray:
    schema = schema_of("entities", ["entity_id", "description"])
    parts = [schema.empty_table()]
    for shard in shards.filter(hits["entity_id"].is_valid()).unique().to_pylist():
        rows = read_columns(index.shard_file("entities", shard), schema)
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
