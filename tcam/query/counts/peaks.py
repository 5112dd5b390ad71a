"""Finds the busiest hour at each line and zone."""

from dataclasses import replace

import numpy as np
import pandas as pd

from tcam.query.counts.counting import Counts, joined
from tcam.query.counts.intervals import HOUR_S, Intervals
from tcam.types import Row

QUARTER_S = 900
SHORTEST_STEP_S = 60
COLUMNS = ["camera", "view", "area", "direction", "start", "end", "count", "footage_s", "peak_hour_factor"]
FULL_HOUR_S = 0.99 * HOUR_S  # recorders lose a moment between files


def peak_hours(counts: Counts) -> pd.DataFrame:
    """Finds the run of intervals, an hour long, that has the most events.

    Args:
        counts: A count in which all videos have clock times. If its intervals do not make up an hour, or it has none,
            quarters of an hour are used.

    Returns:
        A row for each camera, area and direction. A null `direction` stands for both of a line's, or for a zone.
        `peak_hour_factor` is the count over four times that of its busiest quarter, for an hour that was all filmed.

    Example:
        with counted(index, areas, "15m", None) as counts:
            peaks = peak_hours(counts)
    """
    step_s = counts.intervals.length_s if counts.intervals else QUARTER_S
    if step_s < SHORTEST_STEP_S or HOUR_S % step_s:
        step_s = QUARTER_S
    totals = joined(replace(counts, intervals=Intervals(step_s, counts.zone)).totals(by_label=False))

    peaks = []
    for _, rows in totals.groupby(["camera", "view", "area"], dropna=False, sort=False):
        keys = rows.iloc[0][["camera", "view", "area"]].to_dict()
        for direction, own in rows.groupby("direction"):
            peaks.append(keys | {"direction": direction} | _peak(own, step_s))
        both = rows.groupby("interval", as_index=False).agg({"count": "sum", "footage_s": "first"})
        peaks.append(keys | _peak(both, step_s))
    return pd.DataFrame([peak for peak in peaks if peak["count"]], columns=COLUMNS).astype({"view": "Int64"})


def _peak(rows: pd.DataFrame, step_s: float) -> Row:
    """Takes a row for each interval that has footage, in the order of time. Of equal hours, the first wins."""
    starts_s = pd.DatetimeIndex(rows.interval).as_unit("s").asi8
    stops = np.searchsorted(starts_s, starts_s + HOUR_S)
    running = np.r_[0, rows["count"].cumsum()]
    first = int(np.argmax(running[stops] - running[:-1]))

    hour = rows.iloc[first : stops[first]]
    start = hour.interval.iloc[0]
    peak = {"start": start, "end": start + pd.Timedelta(hours=1)}
    peak |= {"count": int(hour["count"].sum()), "footage_s": hour.footage_s.sum()}
    if step_s == QUARTER_S and peak["footage_s"] >= FULL_HOUR_S and peak["count"]:
        peak["peak_hour_factor"] = round(peak["count"] / (4 * hour["count"].max()), 2)
    return peak
