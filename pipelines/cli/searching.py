"""The commands that answer a question in words."""

import json
import posixpath
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pipelines.cli.options import (
    Areas,
    AsJson,
    Assignments,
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
    overrides_of,
)
from pipelines.terminal import console, print_findings, print_notes, printable, progress, results, waiting
from tcam.errors import UsageError

if TYPE_CHECKING:
    pass


def search(
    index: IndexPath,
    text: Annotated[
        str | None, typer.Argument(metavar="TEXT", help="What to find, such as 'a white van at the gate after 18:00'.")
    ] = None,
    like: Like = None,
    limit: Annotated[int, typer.Option(min=1, metavar="N", help="How many moments to give.")] = 20,
    where: Where = None,
    files: Areas = None,
    verify: Annotated[bool, typer.Option("--verify", help="Have the captioner's model check each hit.")] = False,
    assignments: Assignments = None,
    device: Device = "auto",
    as_json: AsJson = False,
    verbose: Verbose = False,
) -> None:
    """Answer a question about an archive, or find what looks like an example."""
    if (text is None) == (like is None):
        raise UsageError("Give either a text to search for, or --like with an entity's id or a picture.")
    if like is not None and (verify or files):
        raise UsageError("--verify and --areas are for a text, and not for --like.")
    if assignments and not verify:
        raise UsageError("--set chooses the captioner for --verify.")

    from tcam.export.counts import records
    from tcam.index.reader import Index
    from tcam.models.captioners import CaptionerChoice
    from tcam.query.counts.areas import gather_areas
    from tcam.query.hits import SHOWN
    from tcam.query.search import search as search_text
    from tcam.query.similar import search_like

    store = Index.at(index, device)
    with waiting("Searching"):
        if text is None:
            found = search_like(store, str(like), limit, where)
            notes = []
        else:
            overrides = overrides_of(None, None, assignments)
            verifier = CaptionerChoice.on_request(store.settings(), overrides) if verify else None
            answer = search_text(store, text, limit, where, gather_areas({}, {}, files or ()), verifier)
            found = answer.hits
            notes = answer.notes
    print_notes(notes)
    hits = records(found.select(SHOWN).to_pandas())
    if as_json:
        print(json_text(hits))
    elif hits:
        _print_hits(hits)
    _print_verdict(hits, is_by_example=text is None, to_stderr=as_json)


def _print_verdict(hits: list[dict[str, Any]], is_by_example: bool, to_stderr: bool) -> None:
    from tcam.query.matching.config import LIKELY

    output = console if to_stderr else results()
    if not hits:
        output.print("No finding matches.")
    elif hits[0]["score"] <= LIKELY and is_by_example:
        output.print("No score is over 0.5, so nothing is close to the example.")
    elif hits[0]["score"] <= LIKELY:
        output.print("No score is over 0.5, so this is probably not in the archive.")


def _print_hits(hits: list[dict[str, Any]]) -> None:
    """Prints the folder that the hits share, and then a table with their paths inside it."""
    folder = posixpath.commonprefix([hit["uri"] for hit in hits]).rpartition("/")[0]
    results().print(printable(f"In {folder}/"))
    findings = []
    for hit in hits:
        text = f"{hit['text']}: {hit['description']}" if hit["description"] else hit["text"]
        if hit["reason"]:
            text += f" ({hit['reason']})"
        findings.append(hit | {"text": text, "path": hit["uri"].removeprefix(f"{folder}/")})
    print_findings("caption", findings)


def ground(
    index: IndexPath,
    video: Video,
    text: Annotated[str, typer.Argument(metavar="TEXT", help="Any sentence, such as 'the dog on the left'.")],
    out: Annotated[str | None, typer.Option("--render", metavar="OUT.mp4", help="Draw it on the video.")] = None,
    files: Areas = None,
    overwrite: Overwrite = False,
    device: Device = "auto",
    as_json: AsJson = False,
    verbose: Verbose = False,
) -> None:
    """Find what a sentence refers to in one video: its objects, span, boxes and masks."""
    store = opened(index, device)
    row = store.find_video(video)
    target = lasting(out)

    from tcam.export.marks import marked_frames
    from tcam.export.render import render_video, source_to_render
    from tcam.export.targets import Targets
    from tcam.index.changes import require_current
    from tcam.query.counts.areas import gather_areas
    from tcam.query.grounding.answer import ground_text

    targets = Targets(store, store.videos() if target else [], overwrite)
    source = source_to_render(targets, row, target) if target else None
    with progress("Grounding", row["duration_s"] or 0) as advance:
        answer = ground_text(store, row, text, gather_areas({}, {}, files or ()), advance)
    print_notes(answer.notes)
    found = answer.found
    if found and source and target:
        finding = {"entity_id": "", "text": text, "score": found.score, "track_ids": found.track_ids}
        regions = [region | {"expression_id": ""} for region in found.regions]
        marked = marked_frames(store.clips_of(row), {"": finding}, lambda *_: regions)
        with progress("Rendering", row["n_frames"]) as advance, targets:
            render_video(targets, source, marked, target, advance)
            require_current(store, [row])
    if as_json:
        nothing: dict[str, object] = {"score": 0.0, "start_s": None, "end_s": None}
        nothing |= {"entity_ids": [], "track_ids": [], "regions": []}
        print(json.dumps({"uri": row["uri"], "text": text} | (vars(found) if found else nothing)))
    elif found:
        box = "({x0:.0f}, {y0:.0f}) to ({x1:.0f}, {y1:.0f})".format_map(found.regions[0])
        print(f"From {found.start_s:.1f} to {found.end_s:.1f} s, with score {found.score:.2f}. It starts at {box}.")
        if found.entity_ids:
            print(f"Entities: {', '.join(found.entity_ids)}")
        print(
            f"--json gives its {len(found.track_ids):,} tracks, and a box and a mask on {len(found.regions):,} frames."
        )
        print(f"Wrote {target}" if target else "--render OUT.mp4 draws it.")
    else:
        print("Nothing in this video fits that.")
