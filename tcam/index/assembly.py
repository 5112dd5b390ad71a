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

CONTENT = "content.json"
PROBED = "probed.json"
EXTRACTED = "extracted.json"
SEGMENTS = "segments"
MAX_OBJECTS = 150  # in a picture. Even its quarters are then a crowd to the detector

_INFO = TypeAdapter(VideoInfo)


@dataclass(frozen=True, kw_only=True)
class SegmentEnd:
    clips: int = 0
    frames: int = 0
    damaged_at_s: float | None = None


@dataclass(frozen=True)
class Assembly:
    """The progress of one video's extraction, which is kept in its staging folder."""

    staged: StagedVideo

    def note_content(self, content_id: str | None) -> None:
        self.staged.note(CONTENT, content_id)

    def note_probe(self, video: VideoInfo) -> None:
        self.staged.note(PROBED, _INFO.dump_python(video, mode="json"))

    def probed(self) -> VideoInfo | None:
        stored = self.staged.noted(PROBED)
        if not stored:
            return None
        return replace(_INFO.validate_python(stored), uri=self.staged.row["uri"])

    def fail(self, reason: str) -> None:
        self.staged.note(EXTRACTED, {"status": "failed", "error": reason})

    def outcome(self) -> StagedVideo | None:
        """Returns the video with the result of its extraction, or None until it has failed or is assembled."""
        facts = self.staged.noted(EXTRACTED)
        if not facts:
            return None
        return self.staged.knowing(**facts, content_id=self.staged.noted(CONTENT))

    def add_clip(self, segment: int, clip: ExtractedClip) -> None:
        """Stages one clip. Until the video is assembled, its `shot` is 1 if a cut comes just before it, or 0."""
        buffer = BytesIO()
        options = pa.ipc.IpcWriteOptions(compression="zstd", use_threads=False)
        with zipfile.ZipFile(buffer, "w") as archive:
            for table, rows in clip_to_tables(self.staged.video_id, clip).items():
                with archive.open(table, "w") as file, pa.ipc.new_stream(file, rows.schema, options=options) as stream:
                    stream.write_table(rows)
        replace_bytes(f"{self.staged.folder}/{SEGMENTS}/{segment}/{clip.clip_id}", buffer.getvalue())

    def clips_done(self, segment: int) -> set[int]:
        return {int(name) for name in self.staged.names(f"{SEGMENTS}/{segment}") if name.isdigit()}

    def end_segment(self, segment: int, end: SegmentEnd) -> None:
        """Records that a segment is decoded. The models may still be working on its clips."""
        self.staged.note(f"{SEGMENTS}/{segment}/end.json", asdict(end))

    def to_do(self, video: VideoInfo, settings: Settings) -> list[Segment]:
        ends = self._finished()
        return [segment for segment in plan_segments(video, settings.segment_s) if segment.number not in ends]

    def assemble(self, settings: Settings) -> StagedVideo | None:
        """Joins the staged clips into tables, and returns the outcome. It returns None while a piece is missing."""
        outcome = self.outcome()
        if outcome:
            return outcome
        video = self.probed()
        ends = self._finished()
        if video is None or len(ends) < len(plan_segments(video, settings.segment_s)):
            return None
        n_frames = sum(end.frames for end in ends.values())
        if n_frames:
            table_facts = self._write_tables(ends, settings)
            facts = {
                "status": "ok",
                "n_frames": n_frames,
                **table_facts,
                "width": video.width,
                "height": video.height,
                "error": _damage(ends),
                "detector": settings.detector_name,
                "stream": video.stream,
                **asdict(video.header),
            }
            self.staged.note(EXTRACTED, facts)
        else:
            self.fail("no frame of the video can be decoded")
        remove(f"{self.staged.folder}/{SEGMENTS}")
        return self.outcome()

    def _finished(self) -> dict[int, SegmentEnd]:
        """Returns the segments that are decoded and have all their clips staged, in order."""
        names = self.staged.names(SEGMENTS)
        decoded = [int(name.removesuffix("/end.json")) for name in names if name.endswith("/end.json")]
        ends = {}
        for segment in sorted(decoded):
            end = SegmentEnd(**self.staged.noted(f"{SEGMENTS}/{segment}/end.json"))
            if all(f"{segment}/{number}" in names for number in range(end.clips)):
                ends[segment] = end
        return ends

    def _write_tables(self, ends: dict[int, SegmentEnd], settings: Settings) -> Row:
        """Writes the video's tables, and returns the columns of `videos` that follow from them."""
        limits: dict[str, float] = {}
        counts: Counter[str] = Counter()
        with ExitStack() as stack:
            append = {}
            for table in CLIP_TABLES:
                uri = self.staged.file_of(table, self.staged.row)
                append[table] = stack.enter_context(table_writer(uri, SCHEMAS[table]))
            for tables in self._numbered(ends):
                for table, rows in tables.items():
                    append[table](rows)
                    counts[table] += len(rows)
                for limit in _limits_reached(tables, settings):
                    limits.setdefault(limit, tables["clips"]["start_s"][0].as_py())
        warning = "; ".join(f"{limit} (first at {start_s:.0f} s)" for limit, start_s in limits.items())
        return {"duration_s": tables["clips"]["end_s"][0].as_py(), "warning": warning or None, "n_rows": counts}

    def _numbered(self, ends: dict[int, SegmentEnd]) -> Iterator[dict[str, pa.Table]]:
        """Yields each clip's tables, with their numbers counted from the start of the video."""
        offsets = {"clip_id": 0, "shot": 0, "track_id": 0, "frame": 0}
        for segment, end in ends.items():
            for number in range(end.clips):
                staged_tables = self._read_clip(segment, number)
                tables = {table: _shifted(rows, offsets) for table, rows in staged_tables.items()}
                yield tables
                offsets["shot"] = tables["clips"]["shot"][0].as_py()
                offsets["track_id"] += len(tables["tracks"])
            offsets["clip_id"] += end.clips
            offsets["frame"] += end.frames

    def _read_clip(self, segment: int, number: int) -> dict[str, pa.Table]:
        data = read_bytes(f"{self.staged.folder}/{SEGMENTS}/{segment}/{number}")
        with zipfile.ZipFile(BytesIO(data)) as archive:
            return {table: pa.ipc.open_stream(archive.read(table)).read_all() for table in CLIP_TABLES}


def _shifted(rows: pa.Table, amounts: dict[str, int]) -> pa.Table:
    """Adds an amount to each named column that the table has. Lists of frames move by the amount for `frame`."""
    amounts = amounts | {"frames": amounts["frame"], "detected_frames": amounts["frame"]}
    for name in amounts.keys() & set(rows.column_names):
        column = rows[name].combine_chunks()
        if pa.types.is_list(column.type):
            shifted = pa.ListArray.from_arrays(column.offsets, pc.add(column.values, amounts[name]))
        else:
            shifted = pc.add(column, amounts[name])
        rows = rows.set_column(rows.schema.get_field_index(name), name, shifted.cast(column.type))
    return rows


def _limits_reached(tables: dict[str, pa.Table], settings: Settings) -> Iterator[str]:
    objects_by_frame = Counter(tables["detections"]["frame"].to_pylist())
    if max(objects_by_frame.values(), default=0) > MAX_OBJECTS:
        yield f"more than {MAX_OBJECTS} objects are in view, so some may be missed"
    if len(tables["tracks"]) >= settings.max_tracks:
        yield f"a clip has reached max_tracks={settings.max_tracks}, so some of its tracks were dropped"


def _damage(ends: dict[int, SegmentEnd]) -> str | None:
    times_s = [end.damaged_at_s for end in ends.values() if end.damaged_at_s is not None]
    return f"damaged or cut short at {min(times_s):.1f} s; what decodes is kept" if times_s else None
