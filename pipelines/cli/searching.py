"""The commands that answer a question in words."""

import json
import posixpath
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pipelines.cli.options import (
    AsJson,
    Device,
    IndexPath,
    Like,
    Overwrite,
    Verbose,
    Video,
    Where,
    json_text,
    lasting,
    opened,
)
from pipelines.terminal import print_findings, printable, progress, results, waiting
from tcam.errors import UsageError

if TYPE_CHECKING:
    pass


def search(
    index: IndexPath,
    text: Annotated[
        str | None, typer.Argument(metavar="TEXT", help="What to find, such as 'dog running left'.")
    ] = None,
    like: Like = None,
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
    from tcam.export.counts import records

    with waiting("Searching"):
        store = open_index(index, device=device)
        find = store.search if like is None else store.search_like
        found = find(text or like or "", limit=limit, where=where)
    hits = records(found)
    if as_json:
        print(json_text(hits))
    elif hits:
        _print_hits(hits)
    else:
        print("No finding meets the condition." if where else "The index has no findings.")


def _print_hits(hits: list[dict[str, Any]]) -> None:
    """Prints the folder that the hits share, and then a table with their paths inside it."""
    from tcam.query.hits import LIKELY

    folder = posixpath.commonprefix([hit["uri"] for hit in hits]).rpartition("/")[0]
    results().print(printable(f"In {folder}/"))
    findings = []
    for hit in hits:
        text = f"{hit['text']}: {hit['description']}" if hit["description"] else hit["text"]
        findings.append(hit | {"text": text, "path": hit["uri"].removeprefix(f"{folder}/")})
    print_findings("caption", findings)
    if hits[0]["score"] < LIKELY:
        results().print("No score is over 0.5, so this is probably not in the archive.")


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
    store = opened(index, device)
    row = store.find_video(video)
    target = lasting(out)

    from tcam.export.marks import marked_frames
    from tcam.export.render import render_video, source_to_render
    from tcam.export.targets import Targets
    from tcam.index.changes import require_current
    from tcam.query.ground import ground_text

    targets = Targets(store, store.videos() if target else [], overwrite)
    source = source_to_render(targets, row, target) if target else None
    with progress("Grounding", row["duration_s"] or 0) as advance:
        found = ground_text(store, row, text, advance)
    if found and source and target:
        finding = {"entity_id": "", "text": text, "score": found.score, "track_ids": found.track_ids}
        regions = [region | {"expression_id": ""} for region in found.regions]
        marked = marked_frames(store.clips_of(row), {"": finding}, lambda *_: regions)
        with progress("Rendering", row["n_frames"]) as advance, targets:
            render_video(targets, source, marked, target, advance)
            require_current(store, [row])
    if as_json:
        nothing: dict[str, object] = {"score": 0.0, "start_s": None, "end_s": None, "track_ids": [], "regions": []}
        answer = vars(found) if found else nothing
        print(json.dumps({"uri": row["uri"], "text": text} | answer))
    elif found:
        box = "({x0:.0f}, {y0:.0f}) to ({x1:.0f}, {y1:.0f})".format_map(found.regions[0])
        print(f"From {found.start_s:.1f} to {found.end_s:.1f} s, with score {found.score:.2f}. It starts at {box}.")
        print(
            f"--json gives its {len(found.track_ids):,} tracks, and a box and a mask on {len(found.regions):,} frames."
        )
        print(f"Wrote {target}" if target else "--render OUT.mp4 draws it.")
    else:
        print("Nothing in this video fits that.")
