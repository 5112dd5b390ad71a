"""Exports an MP4 for each object, and a list that says where each is from."""

import csv
import logging
import posixpath
import re
from collections import defaultdict
from dataclasses import replace
from io import StringIO

from tcam.errors import UsageError
from tcam.export.clip import ClipWriter
from tcam.export.clip_plan import Clip, plan_clips
from tcam.export.sheet import write_csv
from tcam.export.source import SourceGoneError, Sources
from tcam.export.targets import require_folder
from tcam.export.task import Task
from tcam.export.timeline import Part
from tcam.index.reader import visible_files
from tcam.io.record import name_of, read_entries
from tcam.io.storage import composed, exists, in_parallel, read_bytes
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
    "offset_s",
    "blurred",
]
CLIP_NAME = re.compile(r".*_\d+\.\d\d-\d+\.\d\d(_[\w-]+)?\.mp4", re.DOTALL)  # release 2 had no id in it


def write_cuts(task: Task) -> list[str]:
    require_folder(task.out)
    settings = task.selection.index.settings()
    sources = Sources(settings.folder_fps, MAX_PIXELS)
    stems = task.stems()
    planned = _with_sources(plan_clips(task.selection, task.options.pad_s or 0.0), sources)
    clips = {_file_of(clip, stems): clip for clip in planned}
    if not clips:
        return []
    list_uri = f"{task.out}/{LIST}"
    task.targets.require_free([*clips, list_uri])
    earlier_rows = _earlier_rows(task.out)
    removed = _remove_other_kind(task, earlier_rows, {posixpath.dirname(stem) for stem in stems.values()}, set(clips))

    replaced = {composed(uri) for uri in (*removed, *clips)}
    rows = [row for row in earlier_rows if composed(f"{task.out}/{row['clip']}") not in replaced]
    videos_per_s = len(task.selection.videos) / sum(clip.duration_s for clip in planned)
    writer = ClipWriter(task, sources, settings.timezone, lambda done_s: task.advance(done_s * videos_per_s))
    for target, clip in clips.items():
        writer.write(clip, target)
        about = {"clip": target.removeprefix(f"{task.out}/"), "blurred": task.options.blur}
        rows += [dict.fromkeys(COLUMNS) | row | about for row in _rows_of(clip, sources)]
    write_csv(task.targets, list_uri, COLUMNS, rows)
    return list(clips)


def _with_sources(clips: list[Clip], sources: Sources) -> list[Clip]:
    """Leaves out the parts whose files are gone, and the clips that have no finding left."""
    errors = {}
    videos = {part.video["video_id"]: part.video for clip in clips for part in clip.parts}
    for video_id, video in videos.items():
        try:
            sources.of(video)
        except SourceGoneError as error:
            errors[video_id] = error

    remaining = []
    for clip in clips:
        parts = [part for part in clip.parts if part.video["video_id"] not in errors]
        findings = [finding for finding in clip.findings if finding["video_id"] not in errors]
        if parts and findings:
            remaining.append(replace(clip, parts=parts, findings=findings))
    if errors and not remaining:
        raise next(iter(errors.values()))
    for gone in errors.values():
        logging.getLogger(__name__).warning("The clips lack the footage of one file: %s", gone)
    return remaining


def _file_of(clip: Clip, stems: dict[str, str]) -> str:
    """Names a clip by its first file, by its span as if that file went on, and by its object."""
    first = clip.parts[0]
    name = re.sub(r"[^\w-]", "_", clip.object_id)
    return f"{stems[first.video['video_id']]}_{first.start_s:.2f}-{first.start_s + clip.duration_s:.2f}_{name}.mp4"


def _rows_of(clip: Clip, sources: Sources) -> list[Row]:
    """Returns a row for each finding with its part of the clip, and one for each part that has no finding."""
    findings_by_part = defaultdict(list)
    for finding in clip.findings:
        findings_by_part[_nearest_part(clip.parts, finding)].append(finding)

    rows = []
    offset_s = 0.0
    for number, part in enumerate(clip.parts):
        origin = {
            "uri": part.video["uri"],
            "source": part.video["source"],
            "sha256": sources.sha256(part.video),
            "clip_start_s": part.start_s,
            "clip_end_s": part.end_s,
            "offset_s": offset_s,
        }
        findings = findings_by_part[number] or [{"object_id": clip.findings[0]["object_id"]}]
        rows += [finding | origin for finding in findings]
        offset_s += part.duration_s
    return rows + findings_by_part[None]


def _nearest_part(parts: list[Part], finding: Row) -> int | None:
    """Returns the number of a finding's part, or None if overlapping files show all that is needed of its file."""
    gaps_s = {}
    for number, part in enumerate(parts):
        if part.video["video_id"] == finding["video_id"]:
            gaps_s[number] = max(part.start_s - finding["end_s"], finding["start_s"] - part.end_s)
    return min(gaps_s, key=gaps_s.__getitem__, default=None)


def _earlier_rows(out: str) -> list[Row]:
    """Returns the rows of an earlier export's list whose clips are still in the folder."""
    uri = f"{out}/{LIST}"
    if not exists(uri):
        return []
    text = read_bytes(uri).decode("utf-8-sig", "replace")
    rows = []
    for row in csv.DictReader(StringIO(text, newline="")):
        clip = (row.get("clip") or "").removeprefix("'")  # `write_csv` escapes a name that looks like a formula
        if clip and exists(f"{out}/{clip}"):
            rows.append(dict.fromkeys(COLUMNS) | row | {"clip": clip, "blurred": row.get("blurred") == "True"})
    return rows


def _remove_other_kind(task: Task, earlier_rows: list[Row], folders: set[str], targets: set[str]) -> list[str]:
    """Makes sure that the folder will not hold both blurred and unblurred clips, and returns those that have to go."""
    listed = {f"{task.out}/{row['clip']}": row["blurred"] for row in earlier_rows}
    earlier = {uri for uri in listed if CLIP_NAME.fullmatch(uri) and ".." not in uri.split("/")}
    if task.options.blur:  # the list may have been deleted, and a clip that is not listed counts as unblurred
        earlier.update(*in_parallel(_recorded_clips, list(folders)))
    blurred = {composed(uri) for uri, is_blurred in listed.items() if is_blurred}
    rewritten = {composed(uri) for uri in targets}
    others = []
    for uri in sorted(earlier):
        if composed(uri) not in rewritten and (composed(uri) in blurred) != task.options.blur:
            others.append(uri)
    if others and not task.targets.overwrite:
        kind = "are not blurred" if task.options.blur else "are blurred"
        raise UsageError(
            f"{task.out} has clips of an earlier export that {kind} ({len(others):,}), such as {others[0]}. "
            "Name a new folder, or pass --overwrite to remove them."
        )
    task.targets.remove(others)
    return others


def _recorded_clips(folder: str) -> list[str]:
    """Returns the clips in a folder that TCAM has written."""
    names = {entry.name for entry in read_entries(folder) if CLIP_NAME.fullmatch(entry.name)}
    uris = visible_files(folder, ".mp4") if names else []
    return [uri for uri in uris if posixpath.dirname(uri) == folder and name_of(uri) in names]
