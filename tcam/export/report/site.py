"""Writes the report's folder."""

import os
import posixpath
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from importlib.resources import files

import jinja2

from tcam.errors import UsageError
from tcam.export.report.data import events_of, numbered, page_data
from tcam.export.report.media import MEDIA, Media, as_json
from tcam.export.targets import Targets, require_folder
from tcam.io.storage import exists, files_under, in_parallel, remove, replace_bytes
from tcam.query.counts.areas import Area
from tcam.query.selection import Selection

MAX_FINDINGS, MAX_HOURS = 100_000, 100
FAILURES_SHOWN = 1000
ASSETS, DATA = files("tcam") / "assets" / "report", "tcam-report.js"
SCRIPTS = [
    f"{name}.js"
    for name in ("common", "filters", "overview", "gallery", "marks", "timeline", "player", "areas", "address")
]
COPIED = ["report.css", *SCRIPTS]


def write_report(
    selection: Selection, asked: dict[str, str | None], areas: list[Area], out: str, advance: Callable[[float], None]
) -> str:
    """Returns the page to open. `asked` has what chose the findings. `advance` counts seconds of footage."""
    index, hours = selection.index, sum(video["duration_s"] for video in selection.videos) / 3600
    _require_room(selection, hours, out)
    events, settings = events_of(selection, areas), index.settings()
    replace_bytes(f"{out}/{DATA}", b"")  # marks the folder as a report's, should this one be interrupted
    media = [Media(index, video, findings, f"{out}/{MEDIA}") for video, findings in numbered(selection)]

    written, threads = set(), ThreadPoolExecutor(os.cpu_count())
    try:
        for each, uris in zip(media, threads.map(lambda each: each.write(settings.folder_fps), media), strict=True):
            written.update(uris)
            advance(each.video["duration_s"])
    finally:
        threads.shutdown(cancel_futures=True)
    in_parallel(remove, [uri for uri in files_under(f"{out}/{MEDIA}") if uri not in written])

    data = page_data(media, areas, events, settings.timezone)
    replace_bytes(f"{out}/{DATA}", f"const REPORT = {as_json(data)};\n".encode())
    for name in COPIED:
        replace_bytes(f"{out}/{name}", (ASSETS / name).read_bytes())
    page = jinja2.Template((ASSETS / "index.html").read_text("utf-8"), autoescape=True).render(
        name=posixpath.basename(index.root),
        asked=asked,
        scripts=[DATA, *SCRIPTS],
        videos=len(media),
        hours=hours,
        zone=settings.timezone,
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
