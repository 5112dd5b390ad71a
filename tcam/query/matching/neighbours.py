"""Follows objects from file to file, for the conditions on order and on duration."""

from collections import defaultdict

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from tcam import boxes
from tcam.index.corrections.reading import CorrectedIndex
from tcam.index.schemas import BOX_COLUMNS
from tcam.query.language.conditions import Lasting, Query, Then
from tcam.query.matching.candidates import Candidates, numbered
from tcam.query.matching.config import CONDUCT
from tcam.query.matching.spans import Spans, overlapping


def neighbours_by_shard(index: CorrectedIndex, videos: pa.Table, query: Query) -> dict[int, set[str]]:
    """Returns for each shard the ids of the videos that may show more of its objects, if the query needs those."""
    conditions = query.conditions()
    neighbours: dict[int, set[str]] = defaultdict(set)
    if not any(isinstance(condition, Lasting | Then) for condition in conditions):
        return neighbours
    shard_of = dict(zip(videos["video_id"].to_pylist(), videos["shard"].to_pylist(), strict=True))
    for video_ids in _videos_by_object(index).values():
        for shard in {shard_of[video_id] for video_id in video_ids if video_id in shard_of}:
            neighbours[shard] |= video_ids

    # What has never moved has no id, so all footage of its camera has to be read, as far as the longest duration goes.
    durations_s = [part.most_s or part.least_s or 0 for part in conditions if isinstance(part, Lasting)]
    if not durations_s:
        return neighbours
    rows = videos.select(["video_id", "shard", "camera", "recorded_at", "duration_s"]).to_pandas().dropna()
    rows["start_s"] = (rows.recorded_at - pd.Timestamp(0, tz="UTC")).dt.total_seconds()
    rows["end_s"] = rows.start_s + rows.duration_s
    reach_s = max(durations_s)
    for _, own in rows[rows.duplicated("camera", keep=False)].groupby("camera"):
        for shard, part in own.groupby("shard"):
            is_near = (own.end_s > part.start_s.min() - reach_s) & (own.start_s < part.end_s.max() + reach_s)
            neighbours[shard].update(own.video_id[is_near])
    return neighbours


def _videos_by_object(index: CorrectedIndex) -> dict[str, set[str]]:
    """Returns the videos of each object that is in more than one."""
    found: dict[str, set[str]] = defaultdict(set)
    for table in ("entities", "still_objects"):
        for shard in index.shards(table):
            rows = index.shard_rows(table, shard, ["video_id", "object_id"]).drop_null()
            # An object's id starts with that of the video in which it was first seen.
            homes = pc.replace_substring_regex(rows["object_id"], "-.*", "")
            for row in rows.append_column("home", homes).filter(pc.not_equal(homes, rows["video_id"])).to_pylist():
                found[row["object_id"]] |= {row["video_id"], row["home"]}
    return found


def identities(candidates: Candidates) -> np.ndarray:
    """Returns a number for each object, which it keeps from file to file.

    A still object goes on in one that starts where and when it ends, at the same camera.
    """
    ids = candidates.objects["object_id"]
    count = len(ids)
    numbers = np.where(ids.is_valid().to_numpy(), numbered(ids), count + np.arange(count))
    origins_s = candidates.video_clocks_s[candidates.video_rows]
    stills = np.flatnonzero(candidates.is_still & ~np.isnan(origins_s))
    starts_s, ends_s = ((origins_s + candidates.numbers(edge))[stills] for edge in ("start_s", "end_s"))
    endings = Spans(candidates.cameras[stills], ends_s, ends_s).widened(CONDUCT.bridged_s)
    earlier, later = (stills[rows] for rows in overlapping(endings, Spans(endings.groups, starts_s, starts_s + 1e-3)))
    boxes_px = np.column_stack([candidates.numbers(name) for name in BOX_COLUMNS])
    is_same = boxes.iou(boxes_px[earlier], boxes_px[later]) > CONDUCT.same_place_iou
    links = coo_array((is_same[is_same], (numbers[earlier[is_same]], numbers[later[is_same]])), (2 * count + 1,) * 2)
    return connected_components(links, directed=False)[1][numbers].astype(np.int64)
