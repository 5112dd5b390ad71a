"""Writes counts as CSV, and as a chart."""

import math
import warnings
from collections.abc import Iterator
from io import BytesIO
from itertools import chain, pairwise
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from tcam.errors import UsageError
from tcam.export.sheet import write_csv
from tcam.export.targets import Targets
from tcam.types import Row

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_PANELS = 24
MAX_TICKS = 8
MAX_BARS_APART = 100  # with more bars than this, no white line separates them


def records(table: pd.DataFrame) -> list[Row]:
    """Returns the rows of a table as dictionaries, with None for each missing value."""
    return table.astype(object).where(table.notna(), None).to_dict("records")


def is_workbook(uri: str | None) -> bool:
    return uri is not None and uri.lower().endswith(".xlsx")


def require_free(targets: Targets, sheet: str | None, chart: str | None, paths: str | None) -> None:
    """Checks that the table, the chart and the picture of paths have fitting names, and that all may be written."""
    for picture, what in ((chart, "A chart"), (paths, "The picture of paths")):
        if picture and not picture.lower().endswith(".png"):
            raise UsageError(f"{what} is a PNG file, so give {picture} a name that ends in .png.")
    if chart and chart == paths:
        raise UsageError(f"--chart and --paths both name {chart}. Give each a file of its own.")
    if sheet and sheet.lower().endswith((".json", ".xls", ".xlsm", ".ods", ".parquet", ".png")):
        raise UsageError(f"--out needs a name that ends in .csv or .xlsx, unlike {sheet}. --json prints JSON.")
    targets.require_free([uri for uri in (sheet, chart, paths) if uri])


def write_counts(targets: Targets, parts: Iterator[pd.DataFrame], uri: str) -> None:
    """Writes a table, which comes in one or more parts, as CSV."""
    first = next(parts)

    def rows() -> Iterator[Row]:
        for part in chain([first], parts):
            yield from records(part)

    write_csv(targets, uri, list(first.columns), rows())


def write_chart(targets: Targets, table: pd.DataFrame, uri: str) -> None:
    """Writes a chart of totals as a PNG, with a panel for each area of each camera."""
    from matplotlib import rc_context  # slow to import
    from matplotlib.figure import Figure

    view_suffixes = (", view " + table.view.astype("string")).fillna("")
    cameras = table.camera.astype(str) + view_suffixes
    panels = table.assign(camera=cameras).groupby(["camera", "area"])
    if not 0 < len(panels) <= MAX_PANELS:
        raise UsageError(
            f"A chart shows from 1 to {MAX_PANELS} lines and zones, and all cameras together have {len(panels):,}. "
            "Choose cameras with --where."
        )
    picture = BytesIO()
    # Names are text, not formulas. One in a script that the font lacks is no reason to stop.
    with rc_context({"text.parse_math": False}), warnings.catch_warnings(action="ignore"):
        figure = Figure(figsize=(9, 2.8 * len(panels)), layout="constrained")
        all_axes = figure.subplots(len(panels), squeeze=False).flat
        for axes, ((camera, area), rows) in zip(all_axes, panels, strict=True):
            _draw_panel(axes, rows, title=f"{camera}: {area}")
        figure.savefig(picture, format="png", dpi=110)
    targets.write(uri, picture.getvalue())


def _draw_panel(axes: "Axes", rows: pd.DataFrame, title: str) -> None:
    kinds = rows.label.fillna("nothing") + " " + rows.direction.fillna("")
    rows = rows.assign(kind=kinds.str.strip())
    if "interval" in rows:
        _draw_over_time(axes, rows)
    else:
        _draw_by_kind(axes, rows)

    is_zone = rows.mean_occupancy.notna().any()
    axes.set_title(title, loc="left")
    axes.set_ylabel("visits" if is_zone else "crossings")
    _, top = axes.get_ylim()
    axes.set_ylim(0, max(1, top))
    axes.locator_params(axis="y", integer=True)
    axes.spines[["top", "right"]].set_visible(False)


def _draw_by_kind(axes: "Axes", rows: pd.DataFrame) -> None:
    """Draws one bar for each label and direction."""
    bars = axes.bar(range(len(rows)), rows["count"], width=0.6, tick_label=rows.kind.tolist())
    axes.bar_label(bars)
    axes.tick_params(axis="x", labelrotation=45 if len(rows) > MAX_TICKS else 0)
    axes.margins(y=0.15)


def _draw_over_time(axes: "Axes", rows: pd.DataFrame) -> None:
    """Draws a stacked bar for each interval, with a gap wherever there is no footage."""
    counts = rows.pivot_table(values="count", index="interval", columns="kind", aggfunc="sum", fill_value=0)
    positions = _bar_positions(counts.index)
    levels = np.zeros((len(counts.columns) + 1, positions[-1] + 1))  # the baseline, then the top of each kind
    levels[1:, positions] = counts.to_numpy().T.cumsum(axis=0)
    stacks = [axes.stairs(top, baseline=bottom, fill=True) for bottom, top in pairwise(levels)]
    if len(positions) <= MAX_BARS_APART:
        axes.vlines(positions, 0, levels.max(), "white", linewidth=2)
    axes.legend(stacks, list(counts.columns), loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    _label_intervals(axes, positions, counts.index)


def _bar_positions(starts: pd.DatetimeIndex) -> np.ndarray:
    """Returns the position of each interval's bar. One position stays empty wherever intervals are missing."""
    steps_s = np.diff(starts.as_unit("ms").asi8) / 1000
    is_gap = steps_s > 1.5 * steps_s.min(initial=np.inf)
    advances = np.where(is_gap, 2, 1)
    return np.r_[0, np.cumsum(advances)]


def _label_intervals(axes: "Axes", positions: np.ndarray, starts: pd.DatetimeIndex) -> None:
    step = math.ceil(len(positions) / MAX_TICKS)
    time_format = "%H:%M:%S" if starts.second.any() else "%H:%M"
    labels = starts[::step].strftime(f"{time_format}\n%Y-%m-%d")
    axes.set_xticks(positions[::step], labels, fontsize="small")
    axes.set_xlabel(f"start of interval, {starts.tz}")
