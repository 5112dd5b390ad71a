"""The findings that a report or an export is about, video by video."""

from collections.abc import Iterator
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from tcam.errors import ChangedError
from tcam.index.changes import reads_whole, require_current
from tcam.index.corrections.reading import corrected
from tcam.index.reader import Index
from tcam.index.schemas import BOX_COLUMNS
from tcam.query.hits import with_clock_times
from tcam.query.sql import FINDINGS, select
from tcam.types import Row

COLUMNS = (
    "path",
    "source",
    "recorded_at",
    "start_s",
    "end_s",
    "text",
    "score",
    "subject",
    "category",
    "colour",
    "motion",
    "action",
    "relation",
    "direction",
    "moving",
    "heading_deg",
    "speed_px_s",
    "area_share",
    "uri",
    "video_id",
    "entity_id",
    "expression_id",
    "label",
    "object_id",
    "start_at",
    "end_at",
    "camera_motion",
    "description",
)
_STORED = [name for name in COLUMNS if name not in ("start_at", "end_at")]


@dataclass(frozen=True)
class Selection:
    """Some findings of an index, and the videos that they are in."""

    index: Index  # with the corrections that the findings have
    archive: list[Row]  # all of `videos`
    videos: list[Row]  # by path. Without a condition, also the annotated ones in which nothing was found
    findings: pa.Table  # in the order of their videos, and then of time
    is_whole: bool  # nothing has narrowed it

    @classmethod
    def of(cls, index: Index, where: str | None) -> "Selection":
        """Selects the findings that meet a condition, or all of them if there is none."""

        @reads_whole
        def read(index: Index) -> "Selection":
            index = corrected(index)
            findings = select(index, FINDINGS, _STORED, where)
            return cls._of_findings(index, findings, is_whole=not where)

        return read(index)

    @classmethod
    def of_hits(cls, index: Index, hits: pa.Table) -> "Selection":
        """Selects the hits of a search, with the search's spans and scores. A still object has a box and no entity."""

        @reads_whole
        def read(index: Index) -> "Selection":
            index = corrected(index)
            return cls._of_findings(index, _hits_as_findings(index, hits), is_whole=False)

        return read(index)

    @classmethod
    def _of_findings(cls, index: Index, findings: pa.Table, is_whole: bool) -> "Selection":
        """Adds the videos to some findings. `is_whole` also selects the annotated videos that have no findings."""
        ids_with_findings = set(findings["video_id"].unique().to_pylist())
        archive = index.videos()
        videos = []
        for video in archive:
            if video["video_id"] in ids_with_findings or (is_whole and video["annotation_id"]):
                videos.append(video)
        videos.sort(key=lambda video: (video["path"], video["video_id"]))

        order = [(name, "ascending") for name in ("path", "video_id", "start_s", "expression_id")]
        findings = with_clock_times(findings.sort_by(order), index.settings().timezone)
        return cls(index, archive, videos, findings, is_whole)

    def require_current(self) -> None:
        """Fails if a run has replaced the rows of a selected video. Call it after the last read, before any output."""
        require_current(self.index, self.videos)

    def by_video(self) -> Iterator[tuple[Row, list[Row]]]:
        """Yields each video with its findings."""
        value_counts = pc.value_counts(self.findings["video_id"]).to_pylist()
        counts = {entry["values"]: entry["counts"] for entry in value_counts}
        first = 0
        for video in self.videos:
            count = counts.get(video["video_id"], 0)
            yield video, self.findings.slice(first, count).to_pylist()
            first += count


def _hits_as_findings(index: Index, hits: pa.Table) -> pa.Table:
    """Completes the hits with the columns of their stored findings."""
    stored = select(index, FINDINGS, _STORED, among=hits["expression_id"])
    if len(stored) < len(hits["expression_id"].drop_null().unique()):
        raise ChangedError.of("the hits")
    stored = stored.take(pc.index_in(hits["expression_id"], stored["expression_id"].combine_chunks()))

    columns = {}
    for name in (*_STORED, *BOX_COLUMNS):
        columns[name] = hits[name] if name in hits.column_names else stored[name]
    for name in ("label", "subject"):
        columns[name] = pc.coalesce(stored[name], hits["label"])  # a still object has no stored finding
    return pa.table(columns)
