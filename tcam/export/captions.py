"""WebVTT: a file for each video, with a cue for each finding."""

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
    selection, out = task.selection, task.out
    if not out.lower().endswith(".vtt"):
        require_folder(out)
        stems = task.stems()
        files = {video["video_id"]: f"{stems[video['video_id']]}.vtt" for video in selection.videos}
    elif len(selection.videos) == 1:
        files = {selection.videos[0]["video_id"]: out}
    else:
        raise UsageError(f"A .vtt file is for one video, not {len(selection.videos):,}. Name a folder, or use --where.")
    task.targets.require_free(list(files.values()))
    gone = []
    for video, findings in task.by_video():
        offset_s = _offset_s(video) if findings else 0.0
        if offset_s is None:
            gone.append(video["uri"])
        cues = [_cue(finding, offset_s or 0.0) for finding in findings]
        task.targets.write(files[video["video_id"]], "\n".join([HEADER, *cues]).encode())
    if gone:
        logging.getLogger(__name__).warning(
            "Sources that are gone or have changed: %s, such as %s. Their cues count from the first picture, "
            "and are early if the sound starts before it.",
            f"{len(gone):,}",
            gone[0],
        )
    return list(files.values())


def _offset_s(video: Row) -> float | None:
    """Returns a player's time at the first picture, from which the index counts, or None if the source is gone."""
    if not unchanged_source(video):
        return None
    return 0.0 if is_folder(video["uri"]) else lead_in_s(video["uri"], video["stream"] or 0)


def _cue(finding: Row, offset_s: float) -> str:
    start_ms = round(1000 * (offset_s + finding["start_s"]))
    end_ms = max(start_ms + 1, round(1000 * (offset_s + finding["end_s"])))
    facts = [f"{name}: {finding[name]}" for name in ("start_at", "camera_motion") if finding[name]]
    note = f"NOTE {'; '.join(facts)}\n\n" if facts else ""  # which players do not show
    text = html.escape(" ".join(finding["text"].split()), quote=False)
    return f"{note}{_clock(start_ms)} --> {_clock(end_ms)}\n{text}\n"


def _clock(ms: int) -> str:
    return f"{ms // 3_600_000:02d}:{ms // 60_000 % 60:02d}:{ms // 1000 % 60:02d}.{ms % 1000:03d}"
