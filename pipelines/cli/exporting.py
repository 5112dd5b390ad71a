"""The commands that write videos, sites and files for other tools."""

import json
from typing import Annotated, Any, Literal

import typer

from pipelines.cli.options import (
    Areas,
    AsJson,
    Blur,
    Device,
    Hits,
    IndexPath,
    Like,
    Overwrite,
    Search,
    Verbose,
    Video,
    Where,
)
from pipelines.terminal import TerminalReporter, printable


def render(
    index: IndexPath,
    video: Video,
    out: Annotated[str, typer.Argument(metavar="OUT.mp4", help="The file to write.")],
    overwrite: Overwrite = False,
    as_json: AsJson = False,
    verbose: Verbose = False,
) -> None:
    """Draw a video's movers on it: trails, masks and captions."""
    from tcam.export import render as rendering
    from tcam.index.reader import Index

    target, frames = rendering.render(Index.at(index), video, out, overwrite, TerminalReporter())
    print(json.dumps({"out": target, "frames": frames}) if as_json else f"Wrote {target}")


def report(
    index: IndexPath,
    out: Annotated[str, typer.Argument(metavar="OUT_DIR", help="The folder of the site.")],
    where: Where = None,
    text: Search = None,
    like: Like = None,
    limit: Hits = None,
    files: Areas = None,
    blur: Blur = False,
    overwrite: Overwrite = False,
    device: Device = "auto",
    as_json: AsJson = False,
    verbose: Verbose = False,
) -> None:
    """Write a site to browse the findings in, with a player for each video. It opens from disk."""
    from tcam.export.choosing import Narrowing
    from tcam.export.report.site import write_report
    from tcam.index.reader import Index
    from tcam.query.counts.areas import gather_areas

    areas = gather_areas({}, {}, files or ())
    narrowing = Narrowing(where, text, like, limit)
    written = write_report(Index.at(index, device), out, narrowing, areas, blur, overwrite, TerminalReporter())
    result = {"out": written.page, "videos": written.n_videos, "findings": written.n_findings}
    print(json.dumps(result) if as_json else f"Report: {written.page}")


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
    area_files: Areas = None,
    pad_s: Annotated[
        float | None,
        typer.Option("--pad", min=0, max=3600, metavar="SECONDS", help="For clips: before and after. Hits get 2."),
    ] = None,
    box: Annotated[bool, typer.Option("--box", help="For clips: draw the object's box and caption.")] = False,
    no_caption: Annotated[bool, typer.Option("--no-caption", help="With --box: draw the box alone.")] = False,
    time: Annotated[bool, typer.Option("--time", help="For clips: show the time below the picture.")] = False,
    pictures: Annotated[
        bool, typer.Option("--pictures", help="For coco: write the frames too, into a folder.")
    ] = False,
    every: Annotated[str | None, typer.Option(metavar="1s", help="For coco: take a frame only this often.")] = None,
    blur: Blur = False,
    overwrite: Overwrite = False,
    device: Device = "auto",
    as_json: AsJson = False,
    verbose: Verbose = False,
) -> None:
    """Write the findings as WebVTT captions, COCO JSON, CSV, cut-out clips, MOTChallenge tracks or video-text pairs."""
    from tcam.export import formats
    from tcam.export.choosing import Narrowing
    from tcam.export.cuts import LIST
    from tcam.export.task import Options
    from tcam.index.reader import Index
    from tcam.io.times import parse_duration
    from tcam.query.counts.areas import gather_areas

    every_s = parse_duration(every) if every else 0.0
    options = Options(
        pad_s=pad_s, box=box, caption=not no_caption, time=time, pictures=pictures, every_s=every_s, blur=blur
    )
    narrowing = Narrowing(where, text, like, limit, gather_areas({}, {}, area_files or ()))
    exported = formats.export(Index.at(index, device), out, kind, narrowing, options, overwrite, TerminalReporter())

    files = exported.files
    result: dict[str, Any] = {"files": files, "findings": exported.n_findings}
    written = files[0] if len(files) == 1 else f"{len(files):,} files in {exported.out}"
    if kind == "clips" and files:
        result["list"] = f"{exported.out}/{LIST}"
        written += f" and {result['list']}"
    if as_json:
        print(json.dumps(result))
    else:
        print(printable(f"Findings: {result['findings']:,}. Wrote {written}"))
