"""WebVTT: a file for each video, with a cue for each finding."""

import html
from collections.abc import Callable

from tcam.errors import UsageError
from tcam.export.targets import Targets, require_folder, starting_with, stems
from tcam.io.storage import replace_bytes
from tcam.query.selection import Selection
from tcam.types import Row

HEADER = "WEBVTT - motion, found by TCAM\n"


def write_captions(selection: Selection, out: str, targets: Targets, advance: Callable[[float], None]) -> list[str]:
    if not out.lower().endswith(".vtt"):
        require_folder(out)
        files = {key: f"{stem}.vtt" for key, stem in stems(selection.videos, out).items()}
    elif len(selection.videos) == 1:
        files = {selection.videos[0]["video_id"]: out}
    else:
        raise UsageError(f"A .vtt file is for one video, not {len(selection.videos):,}. Name a folder, or use --where.")
    targets.require_free(list(files.values()), starting_with(HEADER.encode()))
    for video, findings in selection.by_video():
        replace_bytes(files[video["video_id"]], "\n".join([HEADER, *map(_cue, findings)]).encode())
        advance(1)
    return list(files.values())


def _cue(finding: Row) -> str:
    start_ms = round(1000 * finding["start_s"])
    end_ms = max(start_ms + 1, round(1000 * finding["end_s"]))
    return f"{_clock(start_ms)} --> {_clock(end_ms)}\n{html.escape(' '.join(finding['text'].split()), quote=False)}\n"


def _clock(ms: int) -> str:
    return f"{ms // 3_600_000:02d}:{ms // 60_000 % 60:02d}:{ms // 1000 % 60:02d}.{ms % 1000:03d}"
