"""Reads a sample of the paths that objects' feet take through each camera's picture, so that lines can be placed."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tcam.errors import UsageError
from tcam.index.changes import reads_whole
from tcam.index.corrections.lookup import is_among
from tcam.index.corrections.reading import CorrectedIndex, corrected
from tcam.index.parquet import row_groups
from tcam.index.reader import Index
from tcam.index.schemas import schema_of
from tcam.index.survey import require_sound
from tcam.query.counts import queries
from tcam.query.counts.conditions import MOMENT, Condition
from tcam.query.counts.counting import DUCKDB_LIMITS, TABLES
from tcam.query.counts.footage import Footage
from tcam.query.counts.stand_ins import STAND_INS
from tcam.query.counts.totals import Site, sites_of
from tcam.query.sql import FINDINGS, JOINED, confined, explained
from tcam.types import Row

MAX_TRACKS = 500  # of one view. More would only hide each other
MAX_POINTS = 300  # of one track

_BOXES = schema_of("boxes", ["video_id", "entity_id", "time_s", "x0", "x1", "y1"])
_MATCHING = f"""
    SELECT DISTINCT video_id, entity_id FROM (SELECT *, start_at AS {MOMENT} FROM own_findings) AS {FINDINGS}
    WHERE {{condition}}
"""
# The sample takes whole videos, which are chosen at random but alike each time, so that few files have to be read.
_SAMPLE = """
    WITH matching AS ({matching}), sizes AS (
        SELECT site, video_id, count(*) AS n FROM matching JOIN counted USING (video_id) GROUP BY ALL
    ), taken AS (
        SELECT site, video_id, sum(n) OVER (PARTITION BY site) AS total FROM sizes
        QUALIFY sum(n) OVER (PARTITION BY site ORDER BY hash(video_id), video_id) - n < {limit}
    )
    SELECT site, video_id, entity_id, total FROM matching JOIN taken USING (video_id)
    QUALIFY row_number() OVER (PARTITION BY site ORDER BY hash(entity_id), entity_id) <= {limit}
"""


@dataclass(frozen=True)
class SiteTracks:
    site: Site
    paths: dict[str, np.ndarray]  # by `entity_id`: (points, 2), as shares of the picture and in the order of time
    n_tracks: int  # of which those are a sample


@reads_whole
def sample_tracks(
    index: Index,
    where: str | None = None,
    cameras: Collection[str] | None = None,
    max_sites: int | None = None,
    limit: int = MAX_TRACKS,
) -> list[SiteTracks]:
    """Reads the paths of the objects that a count would count.

    Args:
        index: The index.
        where: A condition on `findings`, as in a count.
        cameras: Only these cameras.
        max_sites: Fail before any path is read if the cameras have more views than this.
        limit: The most paths to read for one view.

    Returns:
        The paths of each view of each camera.

    Example:
        [gate] = sample_tracks(index, "camera = 'gate' AND label = 'car'")
    """
    require_sound(index, ["videos"])
    index = corrected(index)
    where = where and where.strip()
    with confined(index, JOINED) as (database, _), explained(index, JOINED, where, database.view(FINDINGS).columns):
        database.execute(DUCKDB_LIMITS)
        condition = Condition.of(database, where) if where else None
        footage = Footage.of(database, condition)
        if cameras is not None:
            footage = footage.of_cameras(set(cameras))
        require_sound(index, TABLES, {video["shard"] for video in footage.videos})
        footage.require_annotation()
        footage.find_views(index, database)
        sites = sites_of(footage.videos, defaultdict(list))
        if max_sites is not None and len(sites) > max_sites:
            raise UsageError(f"Paths are drawn for up to {max_sites} cameras, not {len(sites):,}. Choose with --where.")
        sample = _sample(database, index, footage, condition, int(limit))

    paths = _read_paths(index, footage.videos, sample)
    paths_by_site: dict[int, dict[str, np.ndarray]] = defaultdict(dict)
    totals = {}
    for row in sample:
        totals[row["site"]] = int(row["total"])
        if row["entity_id"] in paths:
            paths_by_site[row["site"]][row["entity_id"]] = paths[row["entity_id"]]
    return [SiteTracks(site, paths_by_site[site.number], totals.get(site.number, 0)) for site in sites]


def _sample(
    database: duckdb.DuckDBPyConnection,
    index: CorrectedIndex,
    footage: Footage,
    condition: Condition | None,
    limit: int,
) -> list[Row]:
    database.register("stand_ins", STAND_INS.empty_table())
    queries.create_own_findings(database, index, footage.videos)
    matching = "SELECT video_id, entity_id FROM own_entities"
    if condition:
        matching = _MATCHING.format(condition=condition.on_events)
    rows = database.sql(_SAMPLE.format(matching=matching, limit=limit))
    return rows.order("entity_id").to_arrow_table().to_pylist()


def _read_paths(index: CorrectedIndex, videos: list[Row], sample: list[Row]) -> dict[str, np.ndarray]:
    by_id = {video["video_id"]: video for video in videos}
    wanted_by_file = defaultdict(list)
    for row in sample:
        wanted_by_file[index.file_of("boxes", by_id[row["video_id"]])].append(row["entity_id"])

    paths = {}
    for uri, entity_ids in wanted_by_file.items():
        is_wanted = is_among("entity_id", entity_ids)
        parts = [index.corrections.apply("boxes", rows).filter(is_wanted) for rows in row_groups(uri, _BOXES)]
        boxes = pa.concat_tables([_BOXES.empty_table(), *parts]).sort_by("time_s")
        feet_px = np.column_stack([pc.add(boxes["x0"], boxes["x1"]).to_numpy() / 2, boxes["y1"].to_numpy()])
        groups = boxes.select(["video_id", "entity_id"]).to_pandas().groupby(["video_id", "entity_id"]).indices
        for (video_id, entity_id), rows in groups.items():
            video = by_id[video_id]
            thinned = rows[np.linspace(0, len(rows) - 1, min(len(rows), MAX_POINTS)).round().astype(int)]
            paths[entity_id] = feet_px[thinned] / (video["width"], video["height"])
    return paths
