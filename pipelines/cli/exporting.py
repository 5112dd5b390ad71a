"""The commands that write videos, sites and files for other tools."""

import json
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from pipelines.cli.options import (
    Areas,
    AsJson,
    Device,
    Hits,
    IndexPath,
    Like,
    Overwrite,
    Search,
    Verbose,
    Video,
    Where,
    lasting,
    opened,
)
from pipelines.terminal import console, printable, progress, waiting
from tcam.errors import UsageError

if TYPE_CHECKING:
    from tcam.index.reader import Index
    from tcam.query.selection import Selection

HITS_PAD_S = 2.0


def render(
    index: IndexPath,
    video: Video,
    out: Annotated[str, typer.Argument(metavar="OUT.mp4", help="The file to write.")],
    overwrite: Overwrite = False,
    as_json: AsJson = False,
    verbose: Verbose = False,
) -> None:
    """Draw a video's movers on it: trails, masks and captions."""
    store = opened(index)
    row = store.find_video(video)
    target = lasting(out)

    from tcam.export.marks import stored_marks
    from tcam.export.render import render_video, source_to_render
    from tcam.export.targets import Targets
    from tcam.index.changes import require_current

    targets = Targets(store, store.videos(), overwrite)
    source = source_to_render(targets, row, target)
    with progress("Rendering", row["n_frames"]) as advance, targets:
        frames = render_video(targets, source, stored_marks(store, row), target, advance)
        require_current(store, [row])
    print(json.dumps({"out": target, "frames": frames}) if as_json else f"Wrote {target}")


def report(
    index: IndexPath,
    out: Annotated[str, typer.Argument(metavar="OUT_DIR", help="The folder of the site.")],
    where: Where = None,
    text: Search = None,
    like: Like = None,
    limit: Hits = None,
    files: Areas = None,
    overwrite: Overwrite = False,
    device: Device = "auto",
    as_json: AsJson = False,
    verbose: Verbose = False,
) -> None:
    """Write a site to browse the findings in, with a player for each video. It opens from disk."""
    from tcam.export.report.site import Narrowing, Report
    from tcam.query.counts.areas import gather_areas

    areas = gather_areas({}, {}, files or ())
    selection = _selected(opened(index, device), where, text, like, limit)
    site = Report(selection, Narrowing(where, text, like), areas)
    with progress("Writing the report", site.footage_s) as advance:
        page = site.write(lasting(out), overwrite, advance)
    counts = {"videos": len(selection.videos), "findings": len(selection.findings)}
    print(json.dumps({"out": page} | counts) if as_json else f"Report: {page}")


def export(
    index: IndexPath,
    out: Annotated[str, typer.Argument(metavar="OUT", help="A file for csv and coco, and a folder for the others.")],
    kind: Annotated[
        Literal["vtt", "coco", "csv", "clips", "mot", "video-text"], typer.Option("--format", help="What to write.")
    ],
    where: Where = None,
    text: Search = None,
    like: Like = None,
    limit: Hits = None,
    pad_s: Annotated[
        float | None,
        typer.Option("--pad", min=0, max=3600, metavar="SECONDS", help="For clips: before and after. Hits get 2."),
    ] = None,
    box: Annotated[bool, typer.Option("--box", help="For clips: draw the object's box.")] = False,
    time: Annotated[bool, typer.Option("--time", help="For clips: show the time below the picture.")] = False,
    pictures: Annotated[
        bool, typer.Option("--pictures", help="For coco: write the frames too, into a folder.")
    ] = False,
    every: Annotated[str | None, typer.Option(metavar="1s", help="For coco: take a frame only this often.")] = None,
    overwrite: Overwrite = False,
    device: Device = "auto",
    as_json: AsJson = False,
    verbose: Verbose = False,
) -> None:
    """Write the findings as WebVTT captions, COCO JSON, CSV, cut-out clips, MOTChallenge tracks or video-text pairs."""
    from tcam.export import EXPORTERS
    from tcam.export.cuts import LIST
    from tcam.export.targets import Targets
    from tcam.export.task import Task
    from tcam.io.times import parse_duration

    if kind != "clips":
        _refuse_flags({"--pad": pad_s, "--box": box, "--time": time}, only_for="clips")
    if kind != "coco":
        _refuse_flags({"--pictures": pictures, "--every": every}, only_for="coco")
    every_s = parse_duration(every) if every else 0.0
    if pad_s is None:
        pad_s = HITS_PAD_S if text or like else 0.0
    target = lasting(out)

    selection = _selected(opened(index, device), where, text, like, limit)
    if kind in ("coco", "mot", "video-text"):
        selection = _without_stills(selection)
    targets = Targets(selection.index, selection.archive, overwrite)
    targets.require_outside_index(target)
    with progress("Exporting", len(selection.videos)) as advance, targets:
        task = Task(
            selection=selection,
            out=target,
            targets=targets,
            advance=advance,
            pad_s=pad_s,
            draws_box=box,
            draws_time=time,
            with_pictures=pictures,
            every_s=every_s,
        )
        files = EXPORTERS[kind](task)
        selection.require_current()
        if (where or text or like) and not selection.findings:
            targets.require_earlier_files_kept()

    result: dict[str, Any] = {"files": files, "findings": len(selection.findings)}
    written = files[0] if len(files) == 1 else f"{len(files):,} files in {target}"
    if kind == "clips" and files:
        result["list"] = f"{target}/{LIST}"
        written += f" and {result['list']}"
    if as_json:
        print(json.dumps(result))
    else:
        print(printable(f"Findings: {result['findings']:,}. Wrote {written}"))


def _refuse_flags(flags: dict[str, object], only_for: str) -> None:
    for flag, value in flags.items():
        if value:
            raise UsageError(f"{flag} is only for --format {only_for}.")


def _without_stills(selection: "Selection") -> "Selection":
    """Leaves out the hits that belong to no entity, since they have no track to export."""
    entity_ids = selection.findings["entity_id"]
    if not entity_ids.null_count:
        return selection
    console.print(f"Hits that never move have no tracks, and are left out: {entity_ids.null_count:,}")
    return replace(selection, findings=selection.findings.filter(entity_ids.is_valid()))


def _selected(index: "Index", where: str | None, text: str | None, like: str | None, limit: int | None) -> "Selection":
    """Returns the findings that --where, --search, --like and --limit select."""
    from tcam.query.selection import Selection

    if text is None and like is None:
        if limit:
            raise UsageError("--limit is for the hits of --search or --like.")
        return Selection.of(index, where)
    if text is not None and like is not None:
        raise UsageError("Give either --search or --like.")

    from tcam.query.hits import HITS, LIKELY
    from tcam.query.search import likely_hits
    from tcam.query.similar import search_like

    with waiting("Searching"):
        if like is not None:
            return Selection.of_hits(index, search_like(index, like, limit or HITS, where))
        hits = likely_hits(index, text or "", limit, where)
    if not (limit or hits):
        console.print(f"No hit scores over {LIKELY}. --limit N takes the N best all the same.")
    return Selection.of_hits(index, hits)
