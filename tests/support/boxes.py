"""Gives a copy of the first stored index the table `boxes`, which it is too old to have."""

from collections import Counter

import pyarrow as pa

from tcam.index.parquet import read_table, write_table
from tcam.index.schemas import SCHEMAS
from tcam.index.writer import writing

from support.stored import rewrite


def add_boxes(index):
    with writing(index) as writer:
        writer.update_tables()
    for shard in index.shards("regions"):
        findings = read_table(index.shard_file("expressions", shard)).to_pylist()
        entity_ids = {finding["expression_id"]: finding["entity_id"] for finding in findings}
        boxes = {}
        for region in read_table(index.shard_file("regions", shard)).to_pylist():
            entity_id = entity_ids[region["expression_id"]]
            boxes[entity_id, region["frame"]] = region | {"entity_id": entity_id}
        rows = sorted(boxes.values(), key=lambda box: (box["video_id"], box["frame"]))
        write_table(index.shard_file("boxes", shard), SCHEMAS["boxes"], [pa.Table.from_pylist(rows, SCHEMAS["boxes"])])
    counts = Counter(box["video_id"] for uri in index.files("boxes") for box in read_table(uri).to_pylist())
    rewrite(index, "videos", lambda row: [row | {"n_rows": {"boxes": counts[row["video_id"]]}}])
    return index
