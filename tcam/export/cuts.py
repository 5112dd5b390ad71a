"""Exports an MP4 for each finding, and a list that says where each is from. Findings of the same span share a clip."""

import csv
import logging
from collections import defaultdict
from io import StringIO

from tcam.export.clip import Clip
from tcam.export.sheet import write_csv
from tcam.export.source import SourceGoneError, SourceVideo
from tcam.export.targets import require_folder
from tcam.export.task import Task
from tcam.io.storage import exists, read_bytes
from tcam.types import Row

MAX_PIXELS = 3840 * 2160
LIST = "clips.csv"
COLUMNS = [
    "clip",
    "uri",
    "sha256",
    "clip_start_s",
    "clip_end_s",
    "start_s",
    "end_s",
    "start_at",
    "end_at",
    "source",
    "camera_motion",
    "text",
    "score",
    "entity_id",
    "object_id",
    "expression_id",
]


def write_cuts(task: Task) -> list[str]:
    require_folder(task.out)
    settings = task.selection.index.settings()
    clips_by_video = _plan_clips(task, settings.timezone)
    targets: list[str] = []
    for clips in clips_by_video.values():
        targets.extend(clips)
    if not targets:
        return []
    task.targets.require_free([*targets, f"{task.out}/{LIST}"])

    written: list[str] = []
    rows = []
    errors = []
    for video, findings in task.by_video():
        if not findings:
            continue
        try:
            source = SourceVideo.of(video, settings.folder_fps, MAX_PIXELS)
        except SourceGoneError as error:
            errors.append(error)
            continue
        clips = clips_by_video[video["video_id"]]
        rows += _write_clips(task, source, clips)
        written.extend(clips)

    if errors and not written:
        raise errors[0]
    for gone in errors:
        logging.getLogger(__name__).warning("No clips were cut: %s", gone)
    list_uri = f"{task.out}/{LIST}"
    write_csv(task.targets, list_uri, COLUMNS, _earlier_rows(task.out, rows) + rows)
    return written


def _plan_clips(task: Task, zone: str) -> dict[str, dict[str, Clip]]:
    """Returns the clips to cut, by the id of their video and then by their file."""
    stems = task.stems()
    clips_by_video = {}
    for video, findings in task.selection.by_video():
        stem = stems[video["video_id"]]
        findings_by_file = defaultdict(list)
        for finding in findings:
            target = f"{stem}_{finding['start_s']:.2f}-{finding['end_s']:.2f}.mp4"
            findings_by_file[target].append(finding)
        clips = {target: Clip(task, video, shown, zone) for target, shown in findings_by_file.items()}
        clips_by_video[video["video_id"]] = clips
    return clips_by_video


def _write_clips(task: Task, source: SourceVideo, clips: dict[str, Clip]) -> list[Row]:
    """Writes the clips of one video, and returns their rows for the list."""
    sha256 = source.sha256()
    rows = []
    for target, clip in clips.items():
        start_s, end_s = clip.write(source, target)
        origin = {
            "clip": target.removeprefix(f"{task.out}/"),
            "sha256": sha256,
            "clip_start_s": start_s,
            "clip_end_s": end_s,
        }
        rows += [finding | origin for finding in clip.findings]
    return rows


def _earlier_rows(out: str, new_rows: list[Row]) -> list[Row]:
    """Returns the rows of an earlier export's list that still describe a clip in the folder."""
    uri = f"{out}/{LIST}"
    if not exists(uri):
        return []
    text = read_bytes(uri).decode("utf-8-sig", "replace")
    earlier = csv.DictReader(StringIO(text, newline=""))
    if earlier.fieldnames != COLUMNS:
        return []

    new_clips = {row["clip"]: row for row in new_rows}
    new_findings = {(row["clip"], row["expression_id"] or "") for row in new_rows}
    kept = []
    for row in earlier:
        clip = row["clip"].removeprefix("'")  # `write_csv` escapes a name that looks like a formula
        new = new_clips.get(clip)
        if new is None:
            if exists(f"{out}/{clip}"):
                kept.append(row)
        elif new["sha256"] == row["sha256"] and (clip, row["expression_id"]) not in new_findings:
            # Another finding of the same span shares the clip, which has just been cut again.
            row["clip_start_s"] = new["clip_start_s"]
            row["clip_end_s"] = new["clip_end_s"]
            kept.append(row)
    return kept
