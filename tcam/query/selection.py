"""The findings that a report or an export is about, video by video."""

from collections.abc import Iterator
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from tcam.errors import ChangedError
from tcam.index.changes import reads_whole, require_current
from tcam.index.reader import Index
from tcam.index.schemas import BOX_COLUMNS
from tcam.query.hits import with_clock_times
from tcam.query.sql import FINDINGS, select
from tcam.types import Row

COLUMNS = (
    *("path", "source", "recorded_at", "start_s", "end_s", "text", "score", "subject", "category", "colour", "motion"),
    *("action", "relation", "direction", "moving", "heading_deg", "speed_px_s", "area_share"),
    *("uri", "video_id", "entity_id", "expression_id", "label", "object_id", "start_at", "end_at", "camera_motion"),
)
_STORED = [name for name in COLUMNS if name not in ("start_at", "end_at")]


@dataclass(frozen=True)
class Selection:
    index: Index
    archive: list[Row]  # all of `videos`
    videos: list[Row]  # by path. Without a condition, also the annotated ones in which nothing was found
    findings: pa.Table  # in the order of their videos, and then of time

    @classmethod
    def of(cls, index: Index, where: str | None) -> "Selection":
        @reads_whole
        def read(index: Index) -> "Selection":
            return cls._with(index, select(index, FINDINGS, _STORED, where), is_whole=not where)

        return read(index)

    @classmethod
    def of_hits(cls, index: Index, hits: pa.Table) -> "Selection":
        """Each has the span and the score of the search. A still object has a box, and no entity."""
        return reads_whole(cls._of_hits)(index, hits)

    @classmethod
    def _of_hits(cls, index: Index, hits: pa.Table) -> "Selection":
        stored = select(index, FINDINGS, _STORED, among=hits["expression_id"])
        if len(stored) < len(hits["expression_id"].drop_null().unique()):
            raise ChangedError.of("the hits")
        rows = stored.take(pc.index_in(hits["expression_id"], stored["expression_id"].combine_chunks()))
        columns = {name: hits[name] if name in hits.column_names else rows[name] for name in (*_STORED, *BOX_COLUMNS)}
        columns |= {name: pc.coalesce(rows[name], hits["label"]) for name in ("label", "subject")}
        return cls._with(index, pa.table(columns), is_whole=False)

    @classmethod
    def _with(cls, index: Index, findings: pa.Table, is_whole: bool) -> "Selection":
        keys = [(name, "ascending") for name in ("path", "video_id", "start_s", "expression_id")]
        found, videos = set(findings["video_id"].unique().to_pylist()), index.videos()
        kept = (video for video in videos if video["video_id"] in found or (is_whole and video["annotation_id"]))
        by_path = sorted(kept, key=lambda video: (video["path"], video["video_id"]))
        return cls(index, videos, by_path, with_clock_times(findings.sort_by(keys), index.settings().timezone))

    def require_current(self) -> None:
        """Fails if a run has replaced the rows of a selected video. Call it after the last read, before any output."""
        require_current(self.index, self.videos)

    def by_video(self) -> Iterator[tuple[Row, list[Row]]]:
        counts = {each["values"]: each["counts"] for each in pc.value_counts(self.findings["video_id"]).to_pylist()}
        first = 0
        for video in self.videos:
            yield video, self.findings.slice(first, count := counts.get(video["video_id"], 0)).to_pylist()
            first += count
