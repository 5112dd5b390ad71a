"""Makes a damaged index's tables agree again, and marks the videos that have to be redone. It deletes no file."""

from collections import defaultdict
from uuid import uuid4

import pyarrow as pa
import pyarrow.compute as pc

from tcam.index.checking import BROKEN, STRAY, UNEXTRACTED, UNLIKE, Damage
from tcam.index.corrections.checking import restore_corrections
from tcam.index.parquet import row_groups, write_table
from tcam.index.publishing import final_videos
from tcam.index.schemas import CLIP_TABLES, SCHEMAS
from tcam.index.survey import AWAITS_REPAIR
from tcam.index.writer import STAGED_VIDEOS, IndexWriter, Step, place_aside
from tcam.io.storage import remove
from tcam.types import Row


def repair_tables(writer: IndexWriter, videos: list[Row], damage: list[Damage]) -> None:
    """Sets damaged files aside, and marks their videos.

    A video whose findings are lost then awaits annotation. One whose clips are lost awaits its source.
    """
    index = writer.index
    staging = f"{index.root}/{STAGED_VIDEOS}/"
    rows = {video["video_id"]: video for video in videos}
    changed_shards = set()
    if any(problem.table == "videos" for problem in damage):
        changed_shards = {video["shard"] for video in videos}
    set_aside: list[Step] = []
    rewritten: list[Step] = []
    for problem in damage:
        if problem.fault in (UNEXTRACTED, AWAITS_REPAIR):  # an earlier repair has marked it
            continue
        if problem.uri.startswith(staging):
            staged_id = problem.uri.removeprefix(staging).partition("/")[0]
            remove(staging + staged_id)  # unfinished work is simply done again
        elif problem.fault in (BROKEN, STRAY, UNLIKE):
            set_aside.append((problem.uri, place_aside(index, problem.uri, writer.lock.holder.run_id)))
        if problem.fault == UNLIKE:
            rewritten += _rewrite_intact_rows(writer, problem, videos)
        for video_id in problem.video_ids:
            rows[video_id] = _marked_as_lost(rows[video_id], problem.table)
            changed_shards.add(rows[video_id]["shard"])
    marks = _rewrite_videos(writer, list(rows.values()), changed_shards)
    writer.commit([set_aside, rewritten, marks])
    writer.update_tables()
    restore_corrections(index)


def _rewrite_videos(writer: IndexWriter, videos: list[Row], shards: set[int]) -> list[Step]:
    """Returns the steps that replace these shards of `videos`."""
    by_shard = defaultdict(list)
    for video in videos:
        by_shard[video["shard"]].append(video)
    steps = []
    for shard in shards:
        steps += final_videos(writer.index, shard, by_shard[shard], writer.scratch)
    return steps


def _marked_as_lost(video: Row, table: str | None) -> Row:
    """Returns the video's row, marked as having lost its rows of this table."""
    counts = dict(video["n_rows"] or ()) | {table: 0}
    marked = video | {"n_rows": counts}
    if table in CLIP_TABLES:
        marked["fingerprint"] = None
    else:
        marked["annotation_id"] = None
        if table == "movers":
            marked["movers_id"] = None
    return marked


def _rewrite_intact_rows(writer: IndexWriter, damage: Damage, videos: list[Row]) -> list[Step]:
    """Rewrites a file with only the videos that belong in it and have all their rows."""
    table = str(damage.table)
    temporary = f"{writer.scratch}/{uuid4().hex}"
    video_ids = set()
    for video in videos:
        if video["status"] == "ok" and writer.index.file_of(table, video) == damage.uri:
            video_ids.add(video["video_id"])
    kept = pa.array(video_ids - damage.video_ids, pa.string())
    parts = (rows.filter(pc.is_in(rows["video_id"], kept)) for rows in row_groups(damage.uri, SCHEMAS[table]))
    count = write_table(temporary, SCHEMAS[table], parts)
    return [(temporary, damage.uri)] if count else []
