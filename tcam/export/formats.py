"""Exports findings in one of the formats. `tcam export` and `Index.export` both come here."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from tcam.errors import UsageError
from tcam.export.blur import Blur
from tcam.export.captions import write_captions
from tcam.export.choosing import Narrowing
from tcam.export.coco import write_coco
from tcam.export.cuts import write_cuts
from tcam.export.mot import write_mot
from tcam.export.sheet import write_sheet
from tcam.export.targets import Targets
from tcam.export.task import Options, Task
from tcam.export.video_text import write_video_text
from tcam.index.reader import Index
from tcam.io.places import lasting_place
from tcam.query.selection import Selection
from tcam.runs.reporter import Reporter

HITS_PAD_S = 2.0
MAX_PAD_S = 3600

# Each returns the files that it has written.
EXPORTERS: dict[str, Callable[[Task], list[str]]] = {
    "vtt": write_captions,
    "coco": write_coco,
    "csv": write_sheet,
    "clips": write_cuts,
    "mot": write_mot,
    "video-text": write_video_text,
}


@dataclass(frozen=True)
class Exported:
    out: str
    files: list[str]
    n_findings: int


def export(
    index: Index, out: str, kind: str, narrowing: Narrowing, options: Options, overwrite: bool, reporter: Reporter
) -> Exported:
    """Writes the chosen findings in the format `kind`. It writes all of its files or none."""
    _check(kind, options)
    if options.pad_s is None and narrowing.has_hits:
        options = replace(options, pad_s=HITS_PAD_S)
    out = lasting_place(out)

    selection = narrowing.select(index, reporter)
    if kind in ("coco", "mot", "video-text"):
        selection = _without_stills(selection, reporter)
    targets = Targets(index, selection.archive, overwrite)
    targets.require_outside_index(out)
    blur = Blur.of(selection.index, reporter) if options.blur and selection.findings else None
    with reporter.progress("Exporting", len(selection.videos)) as advance, targets:
        task = Task(selection=selection, out=out, targets=targets, options=options, blur=blur, advance=advance)
        files = EXPORTERS[kind](task)
        selection.require_current()
        if narrowing and not selection.findings:
            targets.require_earlier_files_kept()
    return Exported(out, files, len(selection.findings))


def _check(kind: str, options: Options) -> None:
    if kind not in EXPORTERS:
        raise UsageError(f"There is no format {kind!r}. Choose from: {', '.join(EXPORTERS)}.")
    flags_by_format: dict[str, dict[str, object]] = {
        "clips": {"--pad": options.pad_s, "--box": options.box, "--time": options.time},
        "coco": {"--pictures": options.pictures, "--every": options.every_s},
    }
    for only_for, flags in flags_by_format.items():
        for flag, value in flags.items():
            if value and kind != only_for:
                raise UsageError(f"{flag} is only for --format {only_for}.")
    if not (options.caption or options.box):
        raise UsageError("--no-caption is only for --box, which draws the caption.")
    if options.blur and not (kind in ("clips", "video-text") or options.pictures):
        raise UsageError("--blur is only for what shows footage: --format clips, video-text, or coco with --pictures.")
    if options.pad_s is not None and not 0 <= options.pad_s <= MAX_PAD_S:  # NaN is refused too
        raise UsageError(f"--pad must be from 0 to {MAX_PAD_S:,} seconds, not {options.pad_s:g}.")


def _without_stills(selection: Selection, reporter: Reporter) -> Selection:
    """Leaves out the hits that belong to no entity, since they have no track to export."""
    entity_ids = selection.findings["entity_id"]
    if not entity_ids.null_count:
        return selection
    reporter.message(f"Hits that never move have no tracks, and are left out: {entity_ids.null_count:,}")
    return replace(selection, findings=selection.findings.filter(entity_ids.is_valid()))
