"""WebVTT: a file for each video, with a cue for each finding."""

import html

from tcam.errors import UsageError
from tcam.export.targets import require_folder
from tcam.export.task import Task
from tcam.types import Row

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
    for video, findings in task.by_video():
        task.targets.write(files[video["video_id"]], "\n".join([HEADER, *map(_cue, findings)]).encode())
    return list(files.values())


def _cue(finding: Row) -> str:
    start_ms = round(1000 * finding["start_s"])
    end_ms = max(start_ms + 1, round(1000 * finding["end_s"]))
    facts = [f"{name}: {finding[name]}" for name in ("start_at", "camera_motion") if finding[name]]
    note = f"NOTE {'; '.join(facts)}\n\n" if facts else ""  # which players do not show
    text = html.escape(" ".join(finding["text"].split()), quote=False)
    return f"{note}{_clock(start_ms)} --> {_clock(end_ms)}\n{text}\n"


def _clock(ms: int) -> str:
    return f"{ms // 3_600_000:02d}:{ms // 60_000 % 60:02d}:{ms // 1000 % 60:02d}.{ms % 1000:03d}"
