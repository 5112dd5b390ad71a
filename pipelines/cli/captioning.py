"""The command that writes free sentences."""

from typing import Annotated, Any

import typer

from pipelines.cli.options import (
    AsJson,
    Assignments,
    Config,
    DryRun,
    IndexPath,
    Search,
    Verbose,
    Where,
    overrides_of,
    show,
)
from pipelines.terminal import printable
from tcam.runs.caption_request import CaptionRequest
from tcam.runs.outcomes import require_none_postponed


def caption(
    index: IndexPath,
    where: Where = None,
    text: Search = None,
    limit: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Take only the N best hits, or the N surest objects.")
    ] = None,
    force: Annotated[
        bool, typer.Option("--force", help="Also ask about the objects that have been described.")
    ] = False,
    config: Config = None,
    assignments: Assignments = None,
    dry_run: DryRun = False,
    as_json: AsJson = False,
    verbose: Verbose = False,
) -> None:
    """Have a video-language model write a sentence about each object."""
    from pipelines.runs import captioning
    from tcam.index.reader import Index

    overrides = overrides_of(None, config, assignments)
    request = CaptionRequest(where=where, search=text, limit=limit, force=force, dry_run=dry_run, verbose=verbose)
    summary = captioning.caption(Index.at(index), overrides, request)
    show(summary, as_json, _print_summary)
    require_none_postponed(summary)


def _print_summary(summary: dict[str, Any]) -> None:
    if summary.get("dry_run"):
        print(printable(summary["cost"]))
    elif not summary["objects"]:
        print("No chosen object is waiting for a sentence. --force asks about those that have been described.")
    else:
        print(
            f"Sentences written: {summary['described']:,}. "
            f"Left out as empty or against the track: {summary['dropped']:,}."
        )
