"""A static site about an index. It opens from disk, where a page may load scripts but fetch nothing."""

import os
import posixpath
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from importlib.resources import files

import jinja2

from tcam.errors import UsageError
from tcam.export.media import PART_S, Media, as_json
from tcam.export.overlay import mover_colour
from tcam.export.targets import Targets, require_folder
from tcam.io.storage import exists, files_under, in_parallel, remove, replace_bytes
from tcam.query.selection import Selection
from tcam.types import Row

MAX_FINDINGS, MAX_HOURS = 100_000, 100
TALLIED, FAILURES_SHOWN = 12, 1000
ASSETS, COPIED = files("tcam") / "assets" / "report", ("report.css", "gallery.js", "player.js")
DATA, MEDIA = "tcam-report.js", "tcam-media"


def write_report(selection: Selection, where: str | None, out: str, advance: Callable[[float], None]) -> str:
    """Returns the page to open. `advance` counts seconds of footage."""
    index, hours = selection.index, sum(video["duration_s"] for video in selection.videos) / 3600
    _require_room(selection, hours, out)
    replace_bytes(f"{out}/{DATA}", b"")  # marks the folder as a report's, should this one be interrupted
    media: list[Media] = []
    findings: list[Row] = []
    for video, own in selection.by_video():
        movers: dict[str, int] = {}
        for finding in own:
            mover = movers.setdefault(finding["entity_id"], len(movers))
            finding |= {"number": len(findings), "video": len(media), "mover": mover}
            findings.append(finding)
        media.append(Media(index, video, own, f"{out}/{MEDIA}"))

    folder_fps, written, threads = index.settings().folder_fps, set(), ThreadPoolExecutor(os.cpu_count())
    try:
        for each, uris in zip(media, threads.map(lambda each: each.write(folder_fps), media), strict=True):
            written.update(uris)
            advance(each.video["duration_s"])
    finally:
        threads.shutdown(cancel_futures=True)
    in_parallel(remove, [uri for uri in files_under(f"{out}/{MEDIA}") if uri not in written])

    data = {
        "media": MEDIA,
        "partSeconds": PART_S,
        "videos": list(map(_video, media)),
        "findings": list(map(_finding, findings)),
    }
    replace_bytes(f"{out}/{DATA}", f"const REPORT = {as_json(data)};\n".encode())
    for name in COPIED:
        replace_bytes(f"{out}/{name}", (ASSETS / name).read_bytes())
    subjects = {finding["entity_id"]: finding["subject"] for finding in findings}
    page = jinja2.Template((ASSETS / "index.html").read_text("utf-8"), autoescape=True).render(
        name=posixpath.basename(index.root),
        where=where,
        counts={"videos": len(media), "movers": len(subjects), "findings": len(findings)},
        hours=hours,
        subjects=Counter(filter(None, subjects.values())).most_common(),
        motions=Counter(finding["motion"] for finding in findings if finding["motion"]).most_common(),
        tallied=TALLIED,
        failures=sorted((video for video in selection.archive if video["error"]), key=lambda video: video["path"]),
        failures_shown=FAILURES_SHOWN,
    )
    replace_bytes(target := f"{out}/index.html", page.encode())
    return target


def _require_room(selection: Selection, hours: float, out: str) -> None:
    if len(selection.findings) > MAX_FINDINGS or hours > MAX_HOURS:
        raise UsageError(
            f"A report holds up to {MAX_FINDINGS:,} findings and {MAX_HOURS} hours, and this one would have "
            f"{len(selection.findings):,} and {hours:,.0f}. Narrow it with --where."
        )
    require_folder(out)
    Targets(selection.index, selection.archive).require_outside_index(out)
    taken = [name for name in ("index.html", MEDIA, *COPIED) if exists(f"{out}/{name}")]
    if taken and not exists(f"{out}/{DATA}"):
        raise UsageError(f"{out} is no report, and already has `{taken[0]}`. Name a new folder.")


def _video(media: Media) -> Row:
    return {"name": media.name} | {key: media.video[key] for key in ("path", "source", "duration_s", "width", "height")}


def _finding(finding: Row) -> Row:
    kept = {key: finding[key] for key in ("video", "text", "subject", "motion", "direction")}
    numbers = {key: round(finding[key], 3) for key in ("score", "start_s", "end_s")}
    return kept | numbers | {"colour": "#" + bytes(mover_colour(finding["mover"])).hex()}
