"""Adds events up by camera, area, interval, label and direction. An interval that has footage has a row."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from tcam.errors import UsageError
from tcam.query.counts.areas import ZONE, Area
from tcam.query.counts.intervals import Intervals, clock_times

COLUMNS = ["camera", "area", "interval", "label", "direction", "count"]
COLUMNS += ["mean_stay_s", "max_stay_s", "mean_occupancy", "max_occupancy", "footage_s"]
MAX_INTERVALS = 1_000_000  # of all cameras' areas together


def require_clocks(videos: pd.DataFrame, areas: dict[str, list[Area]], intervals: Intervals) -> None:
    videos = videos[videos.camera.isin(areas)]
    if len(timeless := videos.path[~videos.has_clock]):
        raise UsageError(
            f"Intervals need clock times, and {len(timeless):,} of the {len(videos):,} videos have none, "
            f"such as {timeless.iloc[0]!r}. Index them with a path_pattern or a list that gives recorded_at, or leave "
            'them out with --where "recorded_at IS NOT NULL".'
        )
    if (count := videos.duration_s @ [len(areas[each]) for each in videos.camera] / intervals.length_s) > MAX_INTERVALS:
        raise UsageError(f"That makes {count:,.0f} intervals, and the limit is {MAX_INTERVALS:,}. Choose longer ones.")


def totals(
    events: pd.DataFrame, videos: pd.DataFrame, areas: dict[str, list[Area]], intervals: Intervals | None
) -> pd.DataFrame:
    columns = {name: events[name].to_numpy() for name in ("axis_s", "duration_s")}
    kinds: dict[tuple[str, str], dict[tuple[str, str], np.ndarray]] = {}
    named = events.fillna({"label": "", "direction": ""})
    for (camera, name, *kind), rows in sorted(named.groupby(["camera", "area", "label", "direction"]).indices.items()):
        kinds.setdefault((camera, name), {})[tuple(kind)] = rows

    def parts() -> Iterator[dict[str, np.ndarray]]:
        origins_s, ends_s = videos.origin_s.to_numpy(), (videos.origin_s + videos.duration_s).to_numpy()
        for camera, rows in sorted(videos.groupby("camera").indices.items()):
            spans_s = origins_s[rows], ends_s[rows]
            starts_s = intervals.covering(*spans_s) if intervals and camera in areas else spans_s[0][:1]
            edges_s = np.r_[starts_s, spans_s[1].max()]
            for area in areas.get(camera, ()):
                for (label, direction), own in kinds.get((camera, area.name), {("", ""): np.zeros(0, int)}).items():
                    keys = {"camera": camera, "area": area.name, "label": label or None, "direction": direction or None}
                    figures = _figures(area, edges_s, spans_s, columns["axis_s"][own], columns["duration_s"][own])
                    yield {key: np.full(len(starts_s), value, object) for key, value in keys.items()} | figures

    found = list(parts())
    table = pd.DataFrame({name: np.concatenate([part[name] for part in found] or [np.zeros(0)]) for name in COLUMNS})
    table = table.sort_values(["camera", "area", "interval"], kind="stable", ignore_index=True)
    table = table.astype({"count": int, "max_occupancy": "Int64"}).round(dict.fromkeys(COLUMNS[6:], 3))
    return (
        table.assign(interval=clock_times(table.interval, intervals.zone))
        if intervals
        else table.drop(columns="interval")
    )


def _figures(
    area: Area, edges_s: np.ndarray, footage_s: tuple[np.ndarray, np.ndarray], times_s: np.ndarray, stays_s: np.ndarray
) -> dict[str, np.ndarray]:
    """A visit counts where it begins, and occupies every interval that it lasts into."""
    size, filmed_s = len(edges_s) - 1, _seconds_between(edges_s, *footage_s)
    bins = (np.searchsorted(edges_s[:-1], times_s, "right") - 1).clip(0)
    figures = {name: np.full(size, np.nan) for name in COLUMNS[6:]}
    figures |= {"interval": edges_s[:-1], "count": (counts := np.bincount(bins, minlength=size)), "footage_s": filmed_s}
    if area.kind == ZONE:
        np.divide(np.bincount(bins, stays_s, size), counts, figures["mean_stay_s"], where=counts > 0)
        np.fmax.at(figures["max_stay_s"], bins, stays_s)
        ends_s = np.sort(times_s + np.maximum(stays_s, 1e-3))
        figures["mean_occupancy"] = _seconds_between(edges_s, times_s, ends_s) / np.maximum(filmed_s, 1e-3)
        moments_s = np.r_[edges_s[:-1], times_s]
        present = np.searchsorted(np.sort(times_s), moments_s, "right") - np.searchsorted(ends_s, moments_s + 5e-4)
        np.fmax.at(figures["max_occupancy"], np.r_[np.arange(size), bins], present)
    return figures


def _seconds_between(edges_s: np.ndarray, starts_s: np.ndarray, ends_s: np.ndarray) -> np.ndarray:
    """How much of all the spans together lies between each edge and the next."""

    def elapsed(since_s: np.ndarray) -> np.ndarray:
        since_s, until_s = np.sort(since_s) - edges_s[0], edges_s - edges_s[0]
        passed = np.searchsorted(since_s, until_s)
        return passed * until_s - np.r_[0, since_s.cumsum()][passed]

    return np.diff(elapsed(starts_s) - elapsed(ends_s))
