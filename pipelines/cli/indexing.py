"""The commands that make an index and keep it up."""

from functools import partial
from typing import Annotated, Any

import typer

from pipelines.cli.options import (
    AsJson,
    Assignments,
    Bank,
    Config,
    DryRun,
    Force,
    IndexPath,
    Limit,
    MaxHours,
    Model,
    Preset,
    Prune,
    Reextract,
    RetryFailed,
    Strict,
    Verbose,
    Videos,
    lasting,
    overrides_of,
    show,
)
from tcam.runs.outcomes import require_any_indexed


def index(
    videos: Videos,
    index: IndexPath,
    model: Model = None,
    bank: Bank = None,
    preset: Preset = None,
    config: Config = None,
    assignments: Assignments = None,
    retry_failed: RetryFailed = False,
    prune: Prune = False,
    reextract: Reextract = False,
    dry_run: DryRun = False,
    limit: Limit = None,
    max_hours: MaxHours = None,
    strict: Strict = False,
    as_json: AsJson = False,
    verbose: Verbose = False,
) -> None:
    """Extract, then annotate, the videos that are new or changed."""
    _update_index(**locals())


def extract(
    videos: Videos,
    index: IndexPath,
    preset: Preset = None,
    config: Config = None,
    assignments: Assignments = None,
    retry_failed: RetryFailed = False,
    prune: Prune = False,
    reextract: Reextract = False,
    dry_run: DryRun = False,
    limit: Limit = None,
    max_hours: MaxHours = None,
    strict: Strict = False,
    as_json: AsJson = False,
    verbose: Verbose = False,
) -> None:
    """Decode videos into the tables of clips, tracks and features."""
    _update_index(**locals(), annotates=False)


def annotate(
    index: IndexPath,
    model: Model = None,
    bank: Bank = None,
    preset: Preset = None,
    config: Config = None,
    assignments: Assignments = None,
    force: Force = False,
    dry_run: DryRun = False,
    limit: Limit = None,
    max_hours: MaxHours = None,
    strict: Strict = False,
    as_json: AsJson = False,
    verbose: Verbose = False,
) -> None:
    """Find and caption what moves in an extracted index, without decoding again."""
    _update_index(**locals())


def _update_index(index: str, strict: bool, as_json: bool, **options: Any) -> None:
    """Runs `index`, `extract` or `annotate`. Apart from those for settings, each option is a field of `Request`."""
    from pipelines.runs.indexing import run
    from pipelines.runs.summary import print_plan, print_summary
    from tcam.runs.plan import Request

    overrides = overrides_of(options.pop("preset"), options.pop("config"), options.pop("assignments"))
    summary = run(Request(index=lasting(index), overrides=overrides, **options))
    show(summary, as_json, print_plan if options["dry_run"] else print_summary)
    if options["dry_run"]:
        return
    require_any_indexed(summary)
    if strict and (summary["failed"] or summary["postponed"]):
        raise typer.Exit(1)


def status(index: IndexPath, as_json: AsJson = False, verbose: Verbose = False) -> None:
    """Show an index's counts, its failures by reason, its last runs and its settings."""
    from pipelines.cli.status import print_status, status_of
    from tcam.index.reader import Index

    show(status_of(Index.at(index)), as_json, print_status)


def check(
    index: IndexPath,
    repair: Annotated[bool, typer.Option("--repair", help="Mend it, and redo only the videos concerned.")] = False,
    preset: Preset = None,
    config: Config = None,
    assignments: Assignments = None,
    as_json: AsJson = False,
    verbose: Verbose = False,
) -> None:
    """Read every file of an index, and name those that are missing, broken or out of place."""
    from pipelines.cli.status import print_check
    from pipelines.runs import checking
    from tcam.index.reader import Index

    result = checking.check(Index(lasting(index)), repair, overrides_of(preset, config, assignments), verbose)
    show(result, as_json, partial(print_check, has_repaired=repair))
    if result["damage"]:
        raise typer.Exit(1)
