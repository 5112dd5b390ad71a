"""The findings that a report or an export is about, video by video."""

from collections.abc import Iterator
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from tcam.index.reader import Index
from tcam.query.sql import FINDINGS, select
from tcam.types import Row

COLUMNS = (
    *("path", "source", "recorded_at", "start_s", "end_s", "text", "score", "subject", "category", "colour", "motion"),
    *("action", "relation", "direction", "moving", "heading_deg", "speed_px_s", "area_share"),
    *("uri", "video_id", "entity_id", "expression_id"),
)


@dataclass(frozen=True)
class Selection:
    index: Index
    archive: list[Row]  # all of `videos`
    videos: list[Row]  # by path. Without a condition, also the annotated ones in which nothing was found
    findings: pa.Table  # in the order of their videos, and then of time

    @classmethod
    def of(cls, index: Index, where: str | None) -> "Selection":
        findings = select(index, FINDINGS, COLUMNS, where)
        keys = [(name, "ascending") for name in ("path", "video_id", "start_s", "expression_id")]
        found, videos = set(findings["video_id"].unique().to_pylist()), index.videos()
        kept = (video for video in videos if video["video_id"] in found or (not where and video["annotation_id"]))
        by_path = sorted(kept, key=lambda video: (video["path"], video["video_id"]))
        return cls(index, videos, by_path, findings.sort_by(keys))

    def by_video(self) -> Iterator[tuple[Row, list[Row]]]:
        counts = {each["values"]: each["counts"] for each in pc.value_counts(self.findings["video_id"]).to_pylist()}
        first = 0
        for video in self.videos:
            yield video, self.findings.slice(first, count := counts.get(video["video_id"], 0)).to_pylist()
            first += count
