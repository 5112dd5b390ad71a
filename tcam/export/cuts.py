"""An MP4 for each finding, cut from its source, and a list that says where each is from. Those of one span share it."""

import csv
import logging
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from io import StringIO
from itertools import chain, dropwhile, takewhile

import numpy as np
import pyarrow.compute as pc

from tcam.errors import TcamError
from tcam.export.overlay import draw_box, draw_stamp, mover_colour
from tcam.export.sheet import write_csv
from tcam.export.source import SourceGoneError, SourceVideo
from tcam.export.targets import require_folder
from tcam.export.task import Task
from tcam.index.schemas import BOX_COLUMNS
from tcam.io.storage import exists, read_bytes
from tcam.io.times import local_time
from tcam.types import Row
from tcam.video.types import Frame
from tcam.video.writing import store_mp4

MAX_PIXELS = 3840 * 2160
SLACK_S = 1e-3
BOX_LASTS_S = 0.3  # or until the next tracked frame, where those are further apart
LIST = "clips.csv"
COLUMNS = ["clip", "uri", "sha256", "clip_start_s", "clip_end_s", "start_s", "end_s", "start_at", "end_at", "source"]
COLUMNS += ["camera_motion", "text", "score", "entity_id", "object_id", "expression_id"]


def write_cuts(task: Task) -> list[str]:
    require_folder(task.out)
    settings = task.selection.index.settings()
    stems = task.stems()
    cuts = {video["video_id"]: _by_file(stems[video["video_id"]], own) for video, own in task.selection.by_video()}
    targets = [target for files in cuts.values() for target in files]
    if not targets:
        return []
    task.targets.require_free([*targets, f"{task.out}/{LIST}"])
    written = []
    rows = []
    gone = []
    for video, findings in task.by_video():
        if not findings:
            continue
        try:
            source = SourceVideo.of(video, settings.folder_fps, MAX_PIXELS)
        except SourceGoneError as error:
            gone.append(error)
            continue
        sha256 = source.sha256()
        for target, own in cuts[video["video_id"]].items():
            facts = _Cut(task, video, own, settings.timezone).write(source, target)
            facts |= {"clip": target.removeprefix(f"{task.out}/"), "sha256": sha256}
            rows += [finding | facts for finding in own]
            written.append(target)
    if gone and not written:
        raise gone[0]
    for missing in gone:
        logging.getLogger(__name__).warning("No clips were cut: %s", missing)
    _write_list(task, rows)
    return written


def _by_file(stem: str, findings: list[Row]) -> dict[str, list[Row]]:
    files = defaultdict(list)
    for each in findings:
        files[f"{stem}_{each['start_s']:.2f}-{each['end_s']:.2f}.mp4"].append(each)
    return files


def _write_list(task: Task, rows: list[Row]) -> None:
    """Writes the list, in which the clips of an earlier export keep their rows."""
    uri = f"{task.out}/{LIST}"
    new_clips = {row["clip"]: row for row in rows}
    new_findings = {(row["clip"], row["expression_id"] or "") for row in rows}
    text = read_bytes(uri).decode("utf-8-sig", "replace") if exists(uri) else ""
    earlier = csv.DictReader(StringIO(text, newline=""))
    kept = []
    if earlier.fieldnames == COLUMNS:
        for row in earlier:
            clip = row["clip"].removeprefix("'")
            new = new_clips.get(clip)
            if new is None:
                if exists(f"{task.out}/{clip}"):
                    kept.append(row)
            elif new["sha256"] == row["sha256"] and (clip, row["expression_id"]) not in new_findings:
                # Another finding of the same span shares the clip, which has just been cut again.
                kept.append(row | {name: new[name] for name in ("clip_start_s", "clip_end_s")})
    write_csv(task.targets, uri, COLUMNS, [*kept, *rows])


@dataclass(frozen=True)
class _Cut:
    task: Task
    video: Row
    findings: list[Row]  # of one span
    zone: str

    def write(self, source: SourceVideo, target: str) -> Row:
        start_s = max(0.0, self.findings[0]["start_s"] - self.task.pad_s)
        end_s = min(self.video["duration_s"], self.findings[0]["end_s"] + self.task.pad_s)
        frames = dropwhile(lambda frame: frame.time_s < start_s - SLACK_S, source.frames(start_s))
        first = next(frames)
        inside = chain([first], takewhile(lambda frame: frame.time_s < end_s - SLACK_S, frames))
        shifted = (Frame(frame.time_s - first.time_s, frame.image) for frame in self._drawn(inside, source))
        store_mp4(self.task.targets, target, shifted, source.fps, sound=source.sound(first.time_s, end_s))
        return {"clip_start_s": first.time_s, "clip_end_s": end_s}

    def _drawn(self, frames: Iterator[Frame], source: SourceVideo) -> Iterator[Frame]:
        paths = list(map(self._path, self.findings)) if self.task.draws_box else []
        scale = np.tile(np.divide(source.size, (self.video["width"], self.video["height"])), 2)
        for frame in frames:
            image = frame.image
            for number, (finding, (times_s, boxes_px, lasts_s)) in enumerate(zip(self.findings, paths, strict=False)):
                if np.abs(times_s - frame.time_s).min(initial=np.inf) <= lasts_s:
                    box_px = scale * [np.interp(frame.time_s, times_s, edge) for edge in boxes_px.T]
                    image = draw_box(image, box_px, finding["text"], mover_colour(number))
            yield Frame(frame.time_s, draw_stamp(image, self._stamp(frame.time_s)) if self.task.draws_time else image)

    def _path(self, finding: Row) -> tuple[np.ndarray, np.ndarray, float]:
        """The times of its object's boxes, the boxes, and how long each shows."""
        if finding["entity_id"] is None:
            return np.zeros(1), np.array([[finding[name] for name in BOX_COLUMNS]]), np.inf
        index, reach_s = self.task.selection.index, self.task.pad_s + 1
        rows = index.rows_of("boxes", self.video, time_s=(finding["start_s"] - reach_s, finding["end_s"] + reach_s))
        rows = rows.filter(pc.field("entity_id") == finding["entity_id"]).sort_by("time_s")
        if not rows:
            raise TcamError(f"The index has no boxes to draw on {self.video['uri']}. Run `tcam annotate --force`.")
        times_s = rows["time_s"].to_numpy()
        step_s = float(np.median(np.diff(times_s))) if len(times_s) > 1 else 0.0
        return times_s, np.column_stack([rows[name] for name in BOX_COLUMNS]), max(BOX_LASTS_S, step_s)

    def _stamp(self, time_s: float) -> str:
        at, tenths = local_time(self.video["recorded_at"], time_s, self.zone), int(10 * time_s + SLACK_S)
        in_file = f"{tenths // 36_000}:{tenths // 600 % 60:02d}:{tenths % 600 / 10:04.1f} in the file"
        return f"{at:%Y-%m-%d %H:%M:%S}.{at.microsecond // 100_000} {at:%Z}   {in_file}" if at else in_file
