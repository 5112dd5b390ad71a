"""Presents still objects to a condition as findings, with null in the columns that only a moving object has."""

import pyarrow as pa

from tcam.index.corrections.reading import corrected
from tcam.index.reader import Index
from tcam.query.sql import CAMERA, FINDINGS, JOINED, VIDEO_COLUMNS, all_files, confined, explained, read_files
from tcam.text.bank import AT_REST, built_in_bank

_AS_FINDINGS = f"""
    SELECT file_row_number, video_id, videos.uri, annotation_id, score, start_s, end_s, camera_motion, object_id,
           label, label AS subject, category, colour, ['still'] AS motion_kinds,
           label || ' {AT_REST.text}' AS text, '{AT_REST.text}' AS motion,
           false AS moving, 0 AS speed_px_s, 0 AS speed_sides_s, 0 AS displacement_px,
           (x1 - x0) * (y1 - y0) / width / height AS area_share,
           {VIDEO_COLUMNS}, {CAMERA},
           recorded_at + to_seconds(start_s) AS start_at, recorded_at + to_seconds(end_s) AS end_at
    FROM stills JOIN videos USING (video_id) LEFT JOIN categories USING (label)
    UNION ALL BY NAME (FROM {FINDINGS} LIMIT 0)
"""


def allowed_stills(index: Index, where: str) -> dict[int, pa.Array]:
    """Returns, by shard, the numbers of the rows that meet the condition."""
    category_of = {subject.noun: subject.category for subject in built_in_bank().nouns}
    categories = pa.table({"label": list(category_of), "category": list(category_of.values())})
    with confined(index, JOINED) as (database, _), explained(index, (*JOINED, "still_objects"), where):
        globs = all_files(index, "still_objects")
        stored = read_files(database, "still_objects", globs, numbered=True)
        corrected(index).corrections.apply_in(database, "still_objects", stored).create_view("stills")
        database.register("categories", categories)
        matching = database.sql(_AS_FINDINGS).set_alias(FINDINGS).filter(where)
        by_shard = matching.aggregate("shard, list(file_row_number ORDER BY file_row_number)").fetchall()
    return {shard: pa.array(row_numbers, pa.int64()) for shard, row_numbers in by_shard}
