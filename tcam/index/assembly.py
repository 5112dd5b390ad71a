"""Stages a video's clips one by one, and joins them into its tables.

A segment counts its frames, clips and tracks from zero, because it cannot know how many came before it.
"""

import zipfile
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import asdict, dataclass, replace
from io import BytesIO

import pyarrow as pa
import pyarrow.compute as pc
from pydantic import TypeAdapter

from tcam.config.settings import Settings
from tcam.index.clips import clip_to_tables
from tcam.index.parquet import table_writer
from tcam.index.schemas import CLIP_TABLES, SCHEMAS
from tcam.index.staging import StagedVideo
from tcam.io.storage import read_bytes, remove, replace_bytes
from tcam.types import ExtractedClip, Row
from tcam.video.clips import Segment, plan_segments
from tcam.video.types import VideoInfo

CONTENT, PROBED, EXTRACTED, SEGMENTS = "content.json", "probed.json", "extracted.json", "segments"
MAX_OBJECTS = 150  # in a picture. Even its quarters are then a crowd to the detector

_INFO = TypeAdapter(VideoInfo)


@dataclass(frozen=True, kw_only=True)
class SegmentEnd:
    clips: int = 0
    frames: int = 0
    damaged_at_s: float | None = None


@dataclass(frozen=True)
class Assembly:
    staged: StagedVideo

    def note_content(self, content_id: str | None) -> None:
        self.staged.note(CONTENT, content_id)

    def note_probe(self, video: VideoInfo) -> None:
        self.staged.note(PROBED, _INFO.dump_python(video, mode="json"))

    def probed(self) -> VideoInfo | None:
        noted = self.staged.noted(PROBED)
        return noted and replace(_INFO.validate_python(noted), uri=self.staged.row["uri"])

    def fail(self, reason: str) -> None:
        self.staged.note(EXTRACTED, {"status": "failed", "error": reason})

    def outcome(self) -> StagedVideo | None:
        """Once the video has failed or is assembled."""
        if not (facts := self.staged.noted(EXTRACTED)):
            return None
        return self.staged.knowing(**facts, content_id=self.staged.noted(CONTENT))

    def add_clip(self, segment: int, clip: ExtractedClip) -> None:
        """Until it is assembled, a clip's `shot` is 1 if a cut comes just before it, and else 0."""
        with zipfile.ZipFile(buffer := BytesIO(), "w") as archive:
            for table, rows in clip_to_tables(self.staged.video_id, clip).items():
                options = pa.ipc.IpcWriteOptions(compression="zstd", use_threads=False)
                with archive.open(table, "w") as file, pa.ipc.new_stream(file, rows.schema, options=options) as stream:
                    stream.write_table(rows)
        replace_bytes(f"{self.staged.folder}/{SEGMENTS}/{segment}/{clip.clip_id}", buffer.getvalue())

    def clips_done(self, segment: int) -> set[int]:
        return {int(name) for name in self.staged.names(f"{SEGMENTS}/{segment}") if name.isdigit()}

    def end_segment(self, segment: int, end: SegmentEnd) -> None:
        """It is decoded, though its clips may still be with the models."""
        self.staged.note(f"{SEGMENTS}/{segment}/end.json", asdict(end))

    def to_do(self, video: VideoInfo, settings: Settings) -> list[Segment]:
        ends = self._finished()
        return [segment for segment in plan_segments(video, settings.segment_s) if segment.number not in ends]

    def assemble(self, settings: Settings) -> StagedVideo | None:
        """None while a piece is missing."""
        if outcome := self.outcome():
            return outcome
        video, ends = self.probed(), self._finished()
        if video is None or len(ends) < len(plan_segments(video, settings.segment_s)):
            return None
        if n_frames := sum(end.frames for end in ends.values()):
            facts = {"status": "ok", "n_frames": n_frames} | self._write_tables(ends, settings)
            facts |= {"width": video.width, "height": video.height, "error": _damage(ends)}
            facts |= {"detector": settings.detector_name}
            self.staged.note(EXTRACTED, facts | {"stream": video.stream} | asdict(video.header))
        else:
            self.fail("no frame of the video can be decoded")
        remove(f"{self.staged.folder}/{SEGMENTS}")
        return self.outcome()

    def _finished(self) -> dict[int, SegmentEnd]:
        names, ends = self.staged.names(SEGMENTS), {}
        for segment in sorted(int(name.removesuffix("/end.json")) for name in names if name.endswith("/end.json")):
            end = SegmentEnd(**self.staged.noted(f"{SEGMENTS}/{segment}/end.json"))
            if all(f"{segment}/{number}" in names for number in range(end.clips)):
                ends[segment] = end
        return ends

    def _write_tables(self, ends: dict[int, SegmentEnd], settings: Settings) -> Row:
        """Returns what that shows of the video."""
        limits, counts = dict[str, float](), Counter[str]()
        with ExitStack() as stack:
            append = {
                table: stack.enter_context(table_writer(self.staged.file_of(table, self.staged.row), SCHEMAS[table]))
                for table in CLIP_TABLES
            }
            for tables in self._numbered(ends):
                for table, rows in tables.items():
                    append[table](rows)
                    counts[table] += len(rows)
                for limit in _limits_reached(tables, settings):
                    limits.setdefault(limit, tables["clips"]["start_s"][0].as_py())
        warning = "; ".join(f"{limit} (first at {start_s:.0f} s)" for limit, start_s in limits.items())
        return {"duration_s": tables["clips"]["end_s"][0].as_py(), "warning": warning or None, "n_rows": counts}

    def _numbered(self, ends: dict[int, SegmentEnd]) -> Iterator[dict[str, pa.Table]]:
        before = {"clip_id": 0, "shot": 0, "track_id": 0, "frame": 0}
        for segment, end in ends.items():
            for number in range(end.clips):
                data = read_bytes(f"{self.staged.folder}/{SEGMENTS}/{segment}/{number}")
                with zipfile.ZipFile(BytesIO(data)) as archive:
                    tables = {table: pa.ipc.open_stream(archive.read(table)).read_all() for table in CLIP_TABLES}
                yield (tables := {table: _shifted(rows, before) for table, rows in tables.items()})
                before["shot"] = tables["clips"]["shot"][0].as_py()
                before["track_id"] += len(tables["tracks"])
            before["clip_id"] += end.clips
            before["frame"] += end.frames


def _shifted(rows: pa.Table, amounts: dict[str, int]) -> pa.Table:
    amounts = amounts | dict.fromkeys(("frames", "detected_frames"), amounts["frame"])
    for name in amounts.keys() & set(rows.column_names):
        column = rows[name].combine_chunks()
        if pa.types.is_list(column.type):
            shifted = pa.ListArray.from_arrays(column.offsets, pc.add(column.values, amounts[name]))
        else:
            shifted = pc.add(column, amounts[name])
        rows = rows.set_column(rows.schema.get_field_index(name), name, shifted.cast(column.type))
    return rows


def _limits_reached(tables: dict[str, pa.Table], settings: Settings) -> Iterator[str]:
    if max(Counter(tables["detections"]["frame"].to_pylist()).values(), default=0) > MAX_OBJECTS:
        yield f"more than {MAX_OBJECTS} objects are in view, so some may be missed"
    if len(tables["tracks"]) >= settings.max_tracks:
        yield f"a clip has reached max_tracks={settings.max_tracks}, so some of its tracks were dropped"


def _damage(ends: dict[int, SegmentEnd]) -> str | None:
    times_s = [end.damaged_at_s for end in ends.values() if end.damaged_at_s is not None]
    return f"damaged or cut short at {min(times_s):.1f} s; what decodes is kept" if times_s else None
