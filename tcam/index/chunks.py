"""Stages a video's annotation in chunks of time that any worker can take, and then its finished tables."""

import math
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Any

import pyarrow as pa

from tcam.index.clips import read_clips
from tcam.index.parquet import read_table, table_writer, write_table
from tcam.index.schemas import ANNOTATION_TABLES, SCHEMAS
from tcam.index.staging import StagedVideo
from tcam.types import ExtractedClip, Row
from tcam.video.clips import split_time

CHUNK_S = 20.0  # short, so that no worker waits long for the last chunk of a round


@dataclass(frozen=True)
class Chunks:
    staged: StagedVideo
    annotation_id: str
    movers_id: str
    segment_s: float  # no chunk is longer than a segment

    @property
    def spans_s(self) -> list[tuple[float, float]]:
        row = self.staged.row
        return split_time(row["duration_s"], min(CHUNK_S, self.segment_s), row["duration_s"] / row["n_frames"])

    def to_do(self) -> list[int]:
        done = self.staged.names(self._folder)
        return [number for number in range(len(self.spans_s)) if str(number) not in done]

    def jobs(self) -> list["ChunkJob"]:
        numbers: list[int | None] = [] if self.outcome() else [*self.to_do()] or [None]
        return [ChunkJob(self, number) for number in numbers]

    def clips(self, number: int) -> Iterator[ExtractedClip]:
        return read_clips(self.staged.file_of, self.staged.row, *self.spans_s[number])

    def add(self, number: int, movers: list[pa.Table], by_clip: list[Any]) -> None:
        """`by_clip` has a JSON value for each clip of the chunk."""
        write_table(self._movers_file(number), SCHEMAS["movers"], movers)
        self.staged.note(f"{self._folder}/{number}", by_clip)

    def added(self) -> Iterator[tuple[ExtractedClip, Any]]:
        """Each clip of the video with its JSON value, once all chunks are there."""
        values = (each for number in range(len(self.spans_s)) for each in self.staged.noted(f"{self._folder}/{number}"))
        return zip(read_clips(self.staged.file_of, self.staged.row), values, strict=True)

    def finish(self, findings: Iterable[tuple[str, list[Row]]]) -> None:
        """Takes rows, each lot with the name of its table."""
        counts = dict.fromkeys(ANNOTATION_TABLES, 0)
        with ExitStack() as stack:
            files = {table: self._annotated.file_of(table, self._annotated.row) for table in ANNOTATION_TABLES}
            append = {table: stack.enter_context(table_writer(uri, SCHEMAS[table])) for table, uri in files.items()}
            for number in range(len(self.spans_s)):
                append["movers"](movers := read_table(self._movers_file(number)))
                counts["movers"] += len(movers)
            for table, rows in findings:
                append[table](pa.Table.from_pylist(rows, SCHEMAS[table]))
                counts[table] += len(rows)
        self.staged.note(f"{self.annotation_id}/finished.json", counts)

    def outcome(self) -> StagedVideo | None:
        """Once it is finished."""
        if not (counts := self.staged.noted(f"{self.annotation_id}/finished.json")):
            return None
        n_rows = dict(self.staged.row["n_rows"] or ()) | counts
        return self._annotated.knowing(
            n_expressions=counts["expressions"], n_rows=n_rows, links_id=None, overlap_s=None
        )

    @property
    def _annotated(self) -> StagedVideo:
        ids = {"annotation_id": self.annotation_id, "movers_id": self.movers_id}
        return replace(self.staged.knowing(**ids), new_findings=True)

    @property
    def _folder(self) -> str:
        return f"{self.annotation_id}/chunks"

    def _movers_file(self, number: int) -> str:
        return f"{self.staged.folder}/{self.annotation_id}/movers-{number}"


@dataclass(frozen=True)
class ChunkJob:
    chunks: Chunks
    number: int | None  # None where all chunks are there, and only the tables are missing
    deadline: float = math.inf

    @property
    def seconds(self) -> float:
        start_s, end_s = (0.0, 0.0) if self.number is None else self.chunks.spans_s[self.number]
        return min(end_s, self.chunks.staged.row["duration_s"]) - start_s
