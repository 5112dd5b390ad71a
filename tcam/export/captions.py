"""Exports WebVTT: a file for each video, with a cue for each finding."""

import html
import logging

from tcam.archive.identity import unchanged_source
from tcam.errors import UsageError
from tcam.export.targets import require_folder
from tcam.export.task import Task
from tcam.io.storage import is_folder
from tcam.types import Row
from tcam.video.sound import lead_in_s

HEADER = "WEBVTT - motion, found by TCAM\n"


def write_captions(task: Task) -> list[str]:
    files = _files(task)
    task.targets.require_free(list(files.values()))
    gone = []
    for video, findings in task.by_video():
        offset_s = _offset_s(video) if findings else 0.0
        if offset_s is None:
            gone.append(video["uri"])
            offset_s = 0.0
        cues = [_cue(finding, offset_s) for finding in findings]
        text = "\n".join([HEADER, *cues])
        task.targets.write(files[video["video_id"]], text.encode())
    if gone:
        logging.getLogger(__name__).warning(
            "Sources that are gone or have changed: %s, such as %s. Their cues count from the first picture, "
            "and are early if the sound starts before it.",
            f"{len(gone):,}",
            gone[0],
        )
    return list(files.values())


def _files(task: Task) -> dict[str, str]:
    """Returns the file for each video's id. The output is a folder, or the .vtt file of the only video."""
    if not task.out.lower().endswith(".vtt"):
        require_folder(task.out)
        return task.files(".vtt")
    videos = task.selection.videos
    if len(videos) != 1:
        raise UsageError(f"A .vtt file is for one video, not {len(videos):,}. Name a folder, or use --where.")
    return {videos[0]["video_id"]: task.out}


def _offset_s(video: Row) -> float | None:
    """Returns a player's time at the first picture, from which the index counts, or None if the source is gone."""
    if not unchanged_source(video):
        return None
    if is_folder(video["uri"]):
        return 0.0
    return lead_in_s(video["uri"], video["stream"] or 0)


def _cue(finding: Row, offset_s: float) -> str:
    start_ms = round(1000 * (offset_s + finding["start_s"]))
    end_ms = round(1000 * (offset_s + finding["end_s"]))
    end_ms = max(start_ms + 1, end_ms)  # a cue has to end after it starts
    facts = [f"{name}: {finding[name]}" for name in ("start_at", "camera_motion") if finding[name]]
    note = f"NOTE {'; '.join(facts)}\n\n" if facts else ""  # players do not show a note
    lines = [" ".join(finding[name].split()) for name in ("text", "description") if finding[name]]
    text = html.escape("\n".join(lines), quote=False)
    return f"{note}{_timestamp(start_ms)} --> {_timestamp(end_ms)}\n{text}\n"


def _timestamp(time_ms: int) -> str:
    seconds, milliseconds = divmod(time_ms, 1000)
    minutes, seconds = divmod(seconds, 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours:02d}:{minutes:02d}:{seconds:02d}.{milliseconds:03d}"
