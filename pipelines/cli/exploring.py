"""The commands that only read an index."""

import json
import posixpath
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from pipelines.cli.options import AsJson, Device, IndexPath, Overwrite, Verbose, Where, lasting
from pipelines.terminal import print_findings, printable, progress, results, waiting
from tcam.errors import UsageError

if TYPE_CHECKING:
    from tcam.index.reader import Index

Video = Annotated[str, typer.Argument(metavar="VIDEO", help="An id, a URI, a path inside the archive or a file name.")]


def search(
    index: IndexPath,
    text: Annotated[
        str | None, typer.Argument(metavar="TEXT", help="What to find, such as 'dog running left'.")
    ] = None,
    like: Annotated[
        str | None, typer.Option(metavar="ENTITY_ID|PICTURE", help="Find what looks like this, in place of a text.")
    ] = None,
    limit: Annotated[int, typer.Option(min=1, metavar="N", help="How many moments to give.")] = 20,
    where: Where = None,
    device: Device = "auto",
    as_json: AsJson = False,
    verbose: Verbose = False,
) -> None:
    """Rank the moments of an archive by how they look and move."""
    if (text is None) == (like is None):
        raise UsageError("Give either a text to search for, or --like with an entity's id or a picture.")

    from tcam.api import open_index

    with waiting("Searching"):
        opened = open_index(index, device=device)
        find = opened.search if like is None else opened.search_like
        found = find(text or like or "", limit=limit, where=where)
    hits = found.astype(object).where(found.notna(), None).to_dict("records")
    if as_json:
        print(json.dumps(hits))
    elif hits:
        folder = posixpath.commonprefix([hit["uri"] for hit in hits]).rpartition("/")[0]
        results().print(printable(f"In {folder}/"))
        print_findings("caption", (hit | {"path": hit["uri"].removeprefix(f"{folder}/")} for hit in hits))
        if hits[0]["score"] < 0.5:
            results().print("No score is over 0.5, so this is probably not in the archive.")
    else:
        print("No finding meets the condition." if where else "The index has no findings.")


def ground(
    index: IndexPath,
    video: Video,
    text: Annotated[str, typer.Argument(metavar="TEXT", help="Any sentence, such as 'the dog on the left'.")],
    out: Annotated[str | None, typer.Option("--render", metavar="OUT.mp4", help="Draw it on the video.")] = None,
    overwrite: Overwrite = False,
    device: Device = "auto",
    as_json: AsJson = False,
    verbose: Verbose = False,
) -> None:
    """Find what a sentence refers to in one video: its tracks, span, boxes and masks."""
    row, target = (store := _opened(index, device)).find_video(video), lasting(out)

    from tcam.export.marks import marked_frames
    from tcam.export.render import render_video, source_to_render
    from tcam.query.ground import ground_text

    source = source_to_render(store, row, target, overwrite) if target else None
    with progress("Grounding", row["duration_s"] or 0) as advance:
        found = ground_text(store, row, text, advance)
    if found and source and target:
        finding = {"entity_id": "", "text": text, "score": found.score, "track_ids": found.track_ids}
        regions = [region | {"expression_id": ""} for region in found.regions]
        with progress("Rendering", row["n_frames"]) as advance:
            render_video(source, marked_frames(store.clips_of(row), {"": finding}, lambda *_: regions), target, advance)
    if as_json:
        nothing: dict[str, object] = {"score": 0.0, "start_s": None, "end_s": None, "track_ids": [], "regions": []}
        print(json.dumps({"uri": row["uri"], "text": text} | (vars(found) if found else nothing)))
    elif found:
        first = "({x0:.0f}, {y0:.0f}) to ({x1:.0f}, {y1:.0f})".format_map(found.regions[0])
        print(f"From {found.start_s:.1f} to {found.end_s:.1f} s, with score {found.score:.2f}. It starts at {first}.")
        print(
            f"--json gives its {len(found.track_ids):,} tracks, and a box and a mask on {len(found.regions):,} frames."
        )
        print(f"Wrote {target}" if target else "--render OUT.mp4 draws it.")
    else:
        print("Nothing in this video fits that.")


def render(
    index: IndexPath,
    video: Video,
    out: Annotated[str, typer.Argument(metavar="OUT.mp4", help="The file to write.")],
    overwrite: Overwrite = False,
    as_json: AsJson = False,
    verbose: Verbose = False,
) -> None:
    """Draw a video's movers on it: trails, masks and captions."""
    row, target = (store := _opened(index)).find_video(video), lasting(out)

    from tcam.export.marks import stored_marks
    from tcam.export.render import render_video, source_to_render

    source = source_to_render(store, row, target, overwrite)
    with progress("Rendering", row["n_frames"]) as advance:
        frames = render_video(source, stored_marks(store, row), target, advance)
    print(json.dumps({"out": target, "frames": frames}) if as_json else f"Wrote {target}")


def report(
    index: IndexPath,
    out: Annotated[str, typer.Argument(metavar="OUT_DIR", help="The folder of the site.")],
    where: Where = None,
    as_json: AsJson = False,
    verbose: Verbose = False,
) -> None:
    """Write a site to browse the findings in, with a player for each video. It opens from disk."""
    from tcam.export.report import write_report
    from tcam.query.selection import Selection

    selection = Selection.of(_opened(index), where)
    with progress("Writing the report", sum(video["duration_s"] for video in selection.videos)) as advance:
        page = write_report(selection, where, lasting(out), advance)
    counts = {"videos": len(selection.videos), "findings": len(selection.findings)}
    print(json.dumps({"out": page} | counts) if as_json else f"Report: {page}")


def export(
    index: IndexPath,
    out: Annotated[str, typer.Argument(metavar="OUT", help="A file for csv and coco, and a folder for the others.")],
    kind: Annotated[Literal["vtt", "coco", "csv", "clips", "mot"], typer.Option("--format", help="What to write.")],
    where: Where = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
    verbose: Verbose = False,
) -> None:
    """Write the findings as WebVTT captions, COCO JSON, CSV, cut-out clips or MOTChallenge tracks."""
    from tcam.export import EXPORTERS
    from tcam.export.targets import Targets
    from tcam.query.selection import Selection

    selection = Selection.of(_opened(index), where)
    (targets := Targets(selection.index, selection.archive, overwrite)).require_outside_index(target := lasting(out))
    with progress("Exporting", len(selection.videos)) as advance:
        files = EXPORTERS[kind](selection, target, targets, advance)
    place = files[0] if len(files) == 1 else f"{len(files):,} files in {target}"
    findings = len(selection.findings)
    line = printable(f"Findings: {findings:,}. Wrote {place}")
    print(json.dumps({"files": files, "findings": findings}) if as_json else line)


def _opened(location: str, device: str = "auto") -> "Index":
    from tcam.index.reader import Index  # `--help` should not wait for Arrow
    from tcam.index.survey import require_sound

    require_sound(index := Index.at(location, device))
    return index
