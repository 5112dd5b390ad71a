"""Finds a video's published crops, so that annotating it again needs no source for them."""

import pyarrow.compute as pc

from tcam.index.parquet import row_groups
from tcam.index.schemas import BOX_COLUMNS, SCHEMAS
from tcam.index.staging import StagedVideo
from tcam.io.storage import exists

KnownCrops = dict[tuple[int, tuple[int, ...]], bytes]  # JPEG pictures by their frames and windows


def published_crops(staged: StagedVideo, start_s: float, end_s: float) -> KnownCrops:
    """Returns those of this span that are from the source. A video that has been extracted anew has none."""
    uri = staged.index.file_of("crops", staged.row)
    if staged.new_clips or not exists(uri):
        return {}
    wanted = pc.field("from_source") & (pc.field("time_s") >= start_s) & (pc.field("time_s") < end_s)
    known = {}
    for rows in row_groups(uri, SCHEMAS["crops"], time_s=(start_s, end_s)):
        for row in rows.filter(wanted).to_pylist():
            known[row["frame"], tuple(round(row[name]) for name in BOX_COLUMNS)] = row["jpeg"]
    return known
