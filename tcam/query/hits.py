"""What both kinds of search share: the findings that may be hits, and the best of them as a table."""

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
_STORED = ["uri", "start_s", "end_s", "text", "score", "video_id", "entity_id", "expression_id", "camera_motion"]
# Only a still object has a box and a label here. Those of an entity are in other tables.
_HIT = pa.schema([*schema_of("expressions", _STORED), *schema_of("still_objects", ["label", *BOX_COLUMNS])])
SHOWN = [*_STORED, "path", "source", "start_at", "end_at"]


def allowed_findings(index: Index, limit: int, where: str | None) -> dict[int, pa.Array | None]:
    """By shard, the ids of those that meet the condition, or None for all."""
    if limit < 1:
        raise UsageError(f"The limit must be 1 or more, not {limit}.")
    require_sound(index, ("expressions", "entities", "appearances", "actions", "still_objects"))
    if not where:
        return dict.fromkeys(index.shards("expressions"))
    meeting = select(index, FINDINGS, ["shard", "expression_id"], where)
    shards, ids = meeting.group_by("shard").aggregate([("expression_id", "list")]).columns
    return {shard.as_py(): each.values for shard, each in zip(shards, ids, strict=True)}


def read_findings(index: Index, shard: int, allowed: pa.Array | None) -> tuple[pa.Table, pa.Table, np.ndarray]:
    """The findings, the shard's appearances, and the place of each finding's among those."""
    columns = schema_of("expressions", [*_STORED, "subject", "motion"])
    rows = read_columns(index.shard_file("expressions", shard), columns)
    rows = rows if allowed is None else rows.filter(pc.is_in(rows["expression_id"], allowed))
    stored = read_columns(index.shard_file("appearances", shard), SCHEMAS["appearances"])
    places = pc.index_in(rows["entity_id"], stored["entity_id"].combine_chunks())
    return rows, stored, places.to_numpy()


def best_of_each(owners: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """The row with the best score for each owner, in the order of the owners."""
    order = np.argsort(-scores, kind="stable")
    return order[np.unique(owners[order], return_index=True)[1]]


def as_hits(rows: pa.Table, **columns: np.ndarray) -> pa.Table:
    return conform(pa.table(dict(zip(rows.column_names, rows.columns, strict=True)) | columns), _HIT)


def ranked(index: Index, parts: Sequence[pa.Table], limit: int) -> pa.Table:
    """With what `videos` says of each, and its clock times."""
    hits = pa.concat_tables([_HIT.empty_table(), *parts])
    hits = hits.sort_by([("score", "descending"), ("expression_id", "ascending")])[:limit]
    videos = index.video_table(["video_id", "path", "source", "recorded_at"])
    videos = videos.take(pc.index_in(hits["video_id"], videos["video_id"].combine_chunks()))
    for name in videos.column_names[1:]:
        hits = hits.append_column(name, videos[name])
    return with_clock_times(hits, index.settings().timezone)


def with_clock_times(rows: pa.Table, zone: str) -> pa.Table:
    for edge in ("start", "end"):
        since = pc.round(pc.multiply(rows[f"{edge}_s"], 1000)).cast(pa.int64()).cast(pa.duration("ms"))
        rows = rows.append_column(f"{edge}_at", pc.add(rows["recorded_at"], since).cast(pa.timestamp("us", zone)))
    return rows
