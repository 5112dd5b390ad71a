"""Still objects as a search sees them: like findings, with null for all that only a mover has."""

import pyarrow as pa
import pyarrow.compute as pc

from tcam.index.parquet import read_columns
from tcam.index.reader import Index
from tcam.index.schemas import SCHEMAS
from tcam.query.sql import CAMERA, FINDINGS, JOINED, VIDEO_COLUMNS, all_files, confined, explained, read_files
from tcam.text.bank import AT_REST, built_in_bank

_AS_FINDINGS = f"""
    SELECT file_row_number, video_id, videos.uri, annotation_id, score, start_s, end_s, camera_motion, object_id,
           label, label AS subject, category, label || ' {AT_REST.text}' AS text, '{AT_REST.text}' AS motion,
           false AS moving, 0 AS speed_px_s, 0 AS displacement_px,
           (x1 - x0) * (y1 - y0) / width / height AS area_share,
           {VIDEO_COLUMNS}, {CAMERA},
           recorded_at + to_seconds(start_s) AS start_at, recorded_at + to_seconds(end_s) AS end_at
    FROM stills JOIN videos USING (video_id) LEFT JOIN categories USING (label)
    UNION ALL BY NAME (FROM {FINDINGS} LIMIT 0)
"""


def allowed_stills(index: Index, where: str | None) -> dict[int, pa.Array | None]:
    """Returns, by shard, the places of the rows that meet the condition, or None for all."""
    if not (where and where.strip()):
        return dict.fromkeys(index.shards("still_objects"))
    categories = {subject.noun: subject.category for subject in built_in_bank().nouns}
    with confined(index, JOINED) as (database, _), explained(index, (*JOINED, "still_objects"), where):
        read_files(database, "still_objects", all_files(index, "still_objects"), numbered=True).create_view("stills")
        database.register("categories", pa.table({"label": list(categories), "category": list(categories.values())}))
        stills = database.sql(_AS_FINDINGS).set_alias(FINDINGS)
        meeting = stills.filter(where).aggregate("shard, list(file_row_number ORDER BY file_row_number)").fetchall()
    return {shard: pa.array(places) for shard, places in meeting}


def read_stills(index: Index, shard: int, allowed: pa.Array | None) -> pa.Table:
    """With the columns of a finding. They have no entity and no expression."""
    rows = read_columns(index.shard_file("still_objects", shard), SCHEMAS["still_objects"])
    if allowed is not None:
        rows = rows.take(allowed)
    added = {"subject": rows["label"], "text": pc.binary_join_element_wise(rows["label"], AT_REST.text, " ")}
    added |= {"motion": pa.repeat(AT_REST.text, len(rows))}
    added |= dict.fromkeys(("entity_id", "expression_id"), pa.nulls(len(rows), pa.string()))
    return pa.table(dict(zip(rows.column_names, rows.columns, strict=True)) | added)
