"""Makes a damaged index's tables agree again, and marks the videos that have to be redone. It deletes no file."""

from collections import defaultdict
from uuid import uuid4

import pyarrow as pa
import pyarrow.compute as pc

from tcam.index.checking import BROKEN, STRAY, UNEXTRACTED, UNLIKE, Damage
from tcam.index.parquet import row_groups, write_table
from tcam.index.publishing import final_videos
from tcam.index.reader import SET_ASIDE, Index
from tcam.index.schemas import CLIP_TABLES, SCHEMAS
from tcam.index.survey import AWAITS_REPAIR
from tcam.index.writer import STAGED_VIDEOS, IndexWriter, Step
from tcam.io.storage import remove
from tcam.types import Row


def place_aside(index: Index, uri: str, run_id: str) -> str:
    return f"{index.root}/{SET_ASIDE}/{run_id}{uri.removeprefix(index.root)}"


def repair_tables(writer: IndexWriter, videos: list[Row], damage: list[Damage]) -> None:
    """A video whose findings are lost awaits annotation. One whose clips are lost awaits its source."""
    index, rows, aside, rewritten = writer.index, {video["video_id"]: video for video in videos}, [], []
    shards = {video["shard"] for video in videos} if any(each.table == "videos" for each in damage) else set()
    for each in (each for each in damage if each.fault not in (UNEXTRACTED, AWAITS_REPAIR)):
        if each.uri.startswith(staged := f"{index.root}/{STAGED_VIDEOS}/"):
            remove(staged + each.uri.removeprefix(staged).partition("/")[0])  # work in hand, which is done again
        elif each.fault in (BROKEN, STRAY, UNLIKE):
            aside.append((each.uri, place_aside(index, each.uri, writer.lock.holder.run_id)))
        if each.fault == UNLIKE:
            rewritten += _without_those_videos(writer, each, videos)
        for video_id in each.video_ids:
            rows[video_id] = _having_lost(rows[video_id], each.table)
            shards.add(rows[video_id]["shard"])
    by_shard = defaultdict(list)
    for row in rows.values():
        by_shard[row["shard"]].append(row)
    marks = [step for shard in shards for step in final_videos(index, shard, by_shard[shard], writer.scratch)]
    writer.commit([[*aside], rewritten, marks])
    writer.update_tables()


def _having_lost(video: Row, table: str | None) -> Row:
    counts = dict(video["n_rows"] or ()) | {table: 0}
    if table in CLIP_TABLES:
        return video | {"fingerprint": None, "n_rows": counts}
    return video | {"annotation_id": None, "n_rows": counts} | ({"movers_id": None} if table == "movers" else {})


def _without_those_videos(writer: IndexWriter, damage: Damage, videos: list[Row]) -> list[Step]:
    """Only the rows of the videos that belong in the file, and have all of theirs."""
    table, temporary = str(damage.table), f"{writer.scratch}/{uuid4().hex}"
    own = (video for video in videos if video["status"] == "ok" and writer.index.file_of(table, video) == damage.uri)
    kept = pa.array({video["video_id"] for video in own} - damage.video_ids, pa.string())
    parts = (rows.filter(pc.is_in(rows["video_id"], kept)) for rows in row_groups(damage.uri, SCHEMAS[table]))
    return [(temporary, damage.uri)] if write_table(temporary, SCHEMAS[table], parts) else []
