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
    lasting,
    opened,
    overrides_of,
    show,
)
from pipelines.terminal import printable
from tcam.errors import TcamError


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

    overrides = overrides_of(None, config, assignments)
    request = captioning.CaptionRequest(
        where=where, search=text, limit=limit, force=force, dry_run=dry_run, verbose=verbose
    )
    summary = captioning.caption(opened(lasting(index)), overrides, request)
    show(summary, as_json, _print_summary)
    if summary.get("postponed"):
        first = summary["postponed"][0]
        raise TcamError(
            f"Videos whose objects wait for the next run: {len(summary['postponed']):,}. "
            f"The first was {first['uri']!r}: {first['reason']} (--verbose shows more)"
        )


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
