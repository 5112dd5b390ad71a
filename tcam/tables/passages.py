"""Annotates a video in passages that any worker can take. Only the linking, which is cheap, runs through all of it."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import pyarrow as pa

from tcam.discovery.sightings import Sighting
from tcam.tables.clips import read_clips
from tcam.tables.drafts import Draft
from tcam.tables.movers import movers_to_table, read_movers
from tcam.tables.parquet import read_table, table_writer
from tcam.tables.schemas import ANNOTATION_TABLES, SCHEMAS
from tcam.tables.sightings import dump_sighting, load_sighting
from tcam.video.clips import split_time

if TYPE_CHECKING:
    from tcam.annotation import Annotator


@dataclass(frozen=True)
class Passages:
    draft: Draft
    annotation_id: str
    movers_id: str
    length_s: float

    @property
    def spans_s(self) -> list[tuple[float, float]]:
        row = self.draft.row
        return split_time(row["duration_s"], self.length_s, row["duration_s"] / row["n_frames"])

    def seconds_of(self, number: int) -> float:
        start_s, end_s = self.spans_s[number]
        return min(end_s, self.draft.row["duration_s"]) - start_s

    def to_do(self) -> list[int]:
        done = self.draft.names(self._folder)
        return [number for number in range(len(self.spans_s)) if str(number) not in done]

    def describe(self, annotator: "Annotator", number: int) -> None:
        row, span_s, sightings = self.draft.row, self.spans_s[number], []
        refine, known = annotator.masks.for_video(row["uri"]), row["movers_id"] == self.movers_id
        stored = read_movers(self.draft.file_of("movers", row), *span_s) if known else None
        with table_writer(self._movers_file(number), SCHEMAS["movers"]) as append:
            for clip in read_clips(self.draft.file_of, row, *span_s):
                movers = annotator.movers(clip, None if stored is None else stored[clip.clip_id])
                append(movers_to_table(row["video_id"], clip, movers))
                sightings.append(list(map(dump_sighting, annotator.describer.describe(clip, movers, refine))))
        self.draft.note(f"{self._folder}/{number}", sightings)

    def link(self, annotator: "Annotator") -> None:
        """Once all passages are described."""
        row, count = self.draft.row, 0
        described = zip(read_clips(self.draft.file_of, row), self._sightings(), strict=True)
        with ExitStack() as stack:
            files = {table: self._annotated.file_of(table, self._annotated.row) for table in ANNOTATION_TABLES}
            append = {table: stack.enter_context(table_writer(uri, SCHEMAS[table])) for table, uri in files.items()}
            for number in range(len(self.spans_s)):
                append["movers"](read_table(self._movers_file(number)))
            for table, rows in annotator.link(row["video_id"], row["uri"], described):
                append[table](pa.Table.from_pylist(rows, SCHEMAS[table]))
                count += len(rows) if table == "expressions" else 0
        self.draft.note(f"{self.annotation_id}/linked.json", {"n_expressions": count})

    def outcome(self) -> Draft | None:
        """Once it is linked."""
        facts = self.draft.noted(f"{self.annotation_id}/linked.json")
        return facts and self._annotated.knowing(**facts)

    @property
    def _annotated(self) -> Draft:
        return replace(
            self.draft.knowing(annotation_id=self.annotation_id, movers_id=self.movers_id), new_findings=True
        )

    @property
    def _folder(self) -> str:
        return f"{self.annotation_id}/passages"

    def _movers_file(self, number: int) -> str:
        return f"{self.draft.folder}/{self.annotation_id}/movers-{number}"

    def _sightings(self) -> Iterator[list[Sighting]]:
        for number in range(len(self.spans_s)):
            for of_clip in self.draft.noted(f"{self._folder}/{number}"):
                yield list(map(load_sighting, of_clip))
