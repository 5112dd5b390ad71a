"""Counts as CSV, and as a chart."""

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

MAX_PANELS, MAX_TICKS, MAX_BARS_APART = 24, 8, 100


def records(table: pd.DataFrame) -> list[Row]:
    """With None for what is missing."""
    return table.astype(object).where(table.notna(), None).to_dict("records")


def require_free(targets: Targets, sheet: str | None, chart: str | None) -> None:
    if chart and not chart.lower().endswith(".png"):
        raise UsageError(f"A chart is a PNG file, so give {chart} a name that ends in .png.")
    if sheet and (sheet == chart or sheet.lower().endswith((".json", ".xlsx", ".parquet", ".png"))):
        raise UsageError(f"--out writes CSV, so give {sheet} a name that ends in .csv. --json prints JSON.")
    targets.require_free([uri for uri in (sheet, chart) if uri])


def write_counts(targets: Targets, parts: Iterator[pd.DataFrame], uri: str) -> None:
    first = next(parts)
    write_csv(targets, uri, list(first.columns), chain.from_iterable(map(records, chain([first], parts))))


def write_chart(targets: Targets, table: pd.DataFrame, uri: str) -> None:
    """Of totals, with a panel for each camera's area."""
    from matplotlib import rc_context  # slow to import
    from matplotlib.figure import Figure

    cameras = table.camera.astype(str) + (", view " + table.view.astype("string")).fillna("")
    panels = table.assign(camera=cameras).groupby(["camera", "area"])
    if not 0 < len(panels) <= MAX_PANELS:
        raise UsageError(
            f"A chart shows from 1 to {MAX_PANELS} lines and zones, and all cameras together have {len(panels):,}. "
            "Choose cameras with --where."
        )
    # Names are text, not formulas. One in a script that the font lacks is no reason to stop.
    with rc_context({"text.parse_math": False}), warnings.catch_warnings(action="ignore"):
        figure = Figure(figsize=(9, 2.8 * len(panels)), layout="constrained")
        for axes, ((camera, area), rows) in zip(figure.subplots(len(panels), squeeze=False).flat, panels, strict=True):
            kinds = (rows.label.fillna("nothing") + " " + rows.direction.fillna("")).str.strip()
            (_over_time if "interval" in rows else _by_kind)(axes, rows.assign(kind=kinds))
            axes.set_title(f"{camera}: {area}", loc="left")
            axes.set_ylabel("visits" if rows.mean_occupancy.notna().any() else "crossings")
            axes.set_ylim(0, max(1, axes.get_ylim()[1]))
            axes.locator_params(axis="y", integer=True)
            axes.spines[["top", "right"]].set_visible(False)
        figure.savefig(picture := BytesIO(), format="png", dpi=110)
    targets.write(uri, picture.getvalue())


def _by_kind(axes: "Axes", rows: pd.DataFrame) -> None:
    axes.bar_label(axes.bar(range(len(rows)), rows["count"], 0.6, tick_label=rows.kind.tolist()))
    axes.tick_params(axis="x", labelrotation=45 if len(rows) > MAX_TICKS else 0)
    axes.margins(y=0.15)


def _over_time(axes: "Axes", rows: pd.DataFrame) -> None:
    """Stacked, with a gap wherever there is no footage."""
    counts = rows.pivot_table("count", "interval", "kind", "sum", fill_value=0)
    steps_s = np.diff(counts.index.as_unit("ms").asi8) / 1000
    places = np.r_[0, np.cumsum(1 + (steps_s > 1.5 * steps_s.min(initial=np.inf)))]
    layers = np.zeros((len(counts.columns) + 1, places[-1] + 1))
    layers[1:, places] = counts.to_numpy().T.cumsum(axis=0)
    stacks = [axes.stairs(top, baseline=below, fill=True) for below, top in pairwise(layers)]
    if len(places) <= MAX_BARS_APART:
        axes.vlines(places, 0, layers.max(), "white", linewidth=2)
    axes.legend(stacks, list(counts.columns), loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    shown, form = slice(None, None, -(-len(places) // MAX_TICKS)), "%H:%M:%S" if counts.index.second.any() else "%H:%M"
    axes.set_xticks(places[shown], counts.index[shown].strftime(f"{form}\n%Y-%m-%d"), fontsize="small")
    axes.set_xlabel(f"start of interval, {counts.index.tz}")
