"""`tcam count`."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pipelines.cli.options import Areas, AsJson, IndexPath, Overwrite, Verbose, Where, json_text, lasting
from pipelines.terminal import print_rows, printable, waiting

if TYPE_CHECKING:
    import pandas as pd

ROWS_SHOWN = 200


def count(
    index: IndexPath,
    lines: Annotated[
        list[str] | None, typer.Option("--line", metavar="NAME=X0,Y0,X1,Y1", help="A line; repeatable.")
    ] = None,
    zones: Annotated[
        list[str] | None, typer.Option("--zone", metavar="NAME=X,Y,X,Y,X,Y...", help="A polygon; repeatable.")
    ] = None,
    files: Areas = None,
    every: Annotated[str | None, typer.Option(metavar="15m", help="Count by intervals of clock time.")] = None,
    where: Where = None,
    as_events: Annotated[bool, typer.Option("--events", help="Give a row for each crossing or visit.")] = False,
    out: Annotated[str | None, typer.Option(metavar="FILE.csv", help="Write the rows to a file.")] = None,
    chart: Annotated[str | None, typer.Option(metavar="FILE.png", help="Draw the counts.")] = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
    verbose: Verbose = False,
) -> None:
    """Count what crosses lines and visits zones. Coordinates are shares of the picture, from its top left corner."""
    from tcam.export import counts as export
    from tcam.export.targets import Targets
    from tcam.index.reader import Index
    from tcam.query.counts import counting
    from tcam.query.counts.areas import LINE, ZONE, by_name, gather_areas

    areas = gather_areas(by_name(lines or (), LINE), by_name(zones or (), ZONE), files or ())
    store = Index.at(index)
    out = lasting(out)
    chart = lasting(chart)
    targets = Targets(store, store.videos() if out or chart else [], overwrite)
    export.require_free(targets, out, chart)
    with ExitStack() as stack:
        with waiting("Counting"), targets:
            counts = stack.enter_context(counting.counted(store, areas, every, where))
            parts = counts.events if as_events else counts.totals
            is_empty = next(parts()).empty
            if chart:
                export.write_chart(targets, counting.joined(counts.totals()), chart)
            if out:
                export.write_counts(targets, parts(), out)
            if where and is_empty:
                targets.require_earlier_files_kept()
        if as_json:
            _print_as_json(map(export.records, parts()))
            return
        if is_empty:
            print("Nothing crosses a line or visits a zone." if as_events else "There is no footage to count in.")
        elif not out:
            _print_first_rows(parts())
    for file in (out, chart):
        if file:
            print(printable(f"Wrote {file}"))


def _print_as_json(parts: Iterable[list[dict[str, Any]]]) -> None:
    """Prints one list, a part at a time."""
    separator = ""
    print("[", end="")
    for rows in parts:
        if rows:
            without_brackets = json_text(rows)[1:-1]
            print(separator, without_brackets, sep="", end="")
            separator = ", "
    print("]")


def _print_first_rows(parts: Iterator["pd.DataFrame"]) -> None:
    from tcam.export.counts import records

    first = next(parts)
    shown = first[:ROWS_SHOWN].drop(columns=["uri", "video_id", "object_id"], errors="ignore")
    print_rows(records(shown))
    total = len(first) + sum(len(part) for part in parts)
    if total > ROWS_SHOWN:
        print(f"And {total - ROWS_SHOWN:,} more rows. --out and --json give them all.")
