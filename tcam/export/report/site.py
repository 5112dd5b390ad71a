"""Writes the report's folder."""

import os
import posixpath
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from importlib.resources import files

import jinja2

from tcam.errors import UsageError
from tcam.export.report.data import areas_of, events_of, failures_within, numbered, page_data
from tcam.export.report.film import PAD_S, Excerpt, excerpts_around
from tcam.export.report.folder import MEDIA, MediaFolder
from tcam.export.report.media import Media, MediaFiles, as_json
from tcam.export.targets import Targets, require_folder
from tcam.io.storage import exists
from tcam.query.counts.areas import Area
from tcam.query.selection import Selection

MAX_FINDINGS = 100_000
MAX_HOURS = 100
FAILURES_SHOWN = 1000
ASSETS = files("tcam") / "assets" / "report"
SCRIPTS = [
    f"{name}.js"
    for name in ("common", "filters", "overview", "gallery", "marks", "timeline", "player", "areas", "address")
]
COPIED = ["report.css", *SCRIPTS]
EARLIER_DATA = "tcam-report.js"  # where a report by an earlier release keeps its findings, which must not stay behind


@dataclass(frozen=True)
class Narrowing:
    """What chose a report's findings."""

    where: str | None = None
    text: str | None = None
    like: str | None = None

    def __bool__(self) -> bool:
        return bool(self.where) or self.text is not None or self.like is not None


class Report:
    def __init__(self, selection: Selection, narrowing: Narrowing, areas: list[Area]) -> None:
        self._selection = selection
        self._narrowing = narrowing
        self._areas = areas
        _require_within(len(selection.findings), MAX_FINDINGS, "findings")
        self._media = []
        for video, findings in numbered(selection):
            whole = [Excerpt(0.0, video["duration_s"])]
            excerpts = excerpts_around(findings, video["duration_s"]) if narrowing else whole
            self._media.append(Media(selection.index, video, findings, excerpts))
        self.footage_s = sum(media.footage_s for media in self._media)
        _require_within(self.footage_s / 3600, MAX_HOURS, "hours")

    def write(self, out: str, overwrite: bool, advance: Callable[[float], None]) -> str:
        """Returns the page to open. `advance` counts seconds of footage."""
        selection = self._selection
        page = f"{out}/index.html"
        require_folder(out)
        with Targets(selection.index, selection.archive, overwrite) as targets:
            targets.require_outside_index(out)
            targets.require_free([page, *(f"{out}/{name}" for name in COPIED)])
            if exists(f"{out}/{EARLIER_DATA}"):
                targets.remove([f"{out}/{EARLIER_DATA}"])
            folder = MediaFolder(targets, out)
            folder.prepare({f"{media.film_name}.mp4" for media in self._media})

            events = events_of(selection, self._areas)
            areas = areas_of(selection, self._areas) if self._narrowing else self._areas
            written = self._write_media(folder, advance)
            data = page_data(written, areas, events, selection.index.settings().timezone)
            data_name = folder.add(f"const REPORT = {as_json(data)};\n".encode(), ".js")
            for name in COPIED:
                targets.write(f"{out}/{name}", (ASSETS / name).read_bytes())
            targets.write(page, self._page(f"{MEDIA}/{data_name}").encode(), last=True)
            folder.remove_unused()
            selection.require_current()
            if self._narrowing and not selection.findings:
                targets.require_earlier_files_kept()
        return page

    def _write_media(self, folder: MediaFolder, advance: Callable[[float], None]) -> list[tuple[Media, MediaFiles]]:
        folder_fps = self._selection.index.settings().folder_fps
        written = []
        threads = ThreadPoolExecutor(os.cpu_count())
        try:
            results = threads.map(lambda media: media.write(folder, folder_fps), self._media)
            for media, media_files in zip(self._media, results, strict=True):
                written.append((media, media_files))
                advance(media.footage_s)
        finally:
            threads.shutdown(cancel_futures=True)
        return written

    def _page(self, data_script: str) -> str:
        selection = self._selection
        narrowing = self._narrowing
        if narrowing:
            failures = failures_within(selection, narrowing.where)
        else:
            failures = [video for video in selection.archive if video["error"]]
        asked = {
            "Only where": narrowing.where,
            "Hits for": narrowing.text,
            "Objects like": posixpath.basename(narrowing.like or ""),
        }
        template = jinja2.Template((ASSETS / "index.html").read_text("utf-8"), autoescape=True)
        return template.render(
            name=posixpath.basename(selection.index.root),
            asked=asked,
            is_narrowed=bool(narrowing),
            pad_s=PAD_S,
            scripts=[data_script, *SCRIPTS],
            videos=len(self._media),
            hours=self.footage_s / 3600,
            zone=selection.index.settings().timezone,
            failures=sorted(failures, key=lambda video: video["path"]),
            failures_shown=FAILURES_SHOWN,
        )


def _require_within(amount: float, limit: int, unit: str) -> None:
    if amount > limit:
        raise UsageError(
            f"A report holds up to {limit:,} {unit}, and this one would have {amount:,.0f}. Narrow it with --where."
        )
