"""`tcam count`."""

from typing import Annotated

import typer

from pipelines.cli.options import Areas, AsJson, IndexPath, Overwrite, Verbose, Where, lasting, opened, print_json
from pipelines.terminal import print_rows, printable, waiting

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
    from tcam.query.counts import counting
    from tcam.query.counts.areas import LINE, ZONE, by_name, gather_areas

    areas = gather_areas(by_name(lines or (), LINE), by_name(zones or (), ZONE), files or ())
    store, out, chart = opened(index), lasting(out), lasting(chart)
    targets = Targets(store, store.videos() if out or chart else [], overwrite)
    export.require_free(targets, out, chart)
    with waiting("Counting"), targets:
        table = counting.count(store, areas, every, where, as_events)
        if chart:
            totals = counting.count(store, areas, every, where, False) if as_events else table
            export.write_chart(targets, totals, chart)
        if out:
            export.write_counts(targets, table, out)
        if where and table.empty:
            targets.require_earlier_files_kept()
    if as_json:
        print_json(export.records(table))
        return
    if table.empty:
        print("Nothing crosses a line or visits a zone." if as_events else "There is no footage to count in.")
    elif not out:
        print_rows(export.records(table[:ROWS_SHOWN].drop(columns=["uri", "video_id", "object_id"], errors="ignore")))
        if len(table) > ROWS_SHOWN:
            print(f"And {len(table) - ROWS_SHOWN:,} more rows. --out and --json give them all.")
    for file in filter(None, (out, chart)):
        print(printable(f"Wrote {file}"))
