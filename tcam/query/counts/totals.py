"""Adds events up by camera, view, area, interval, label and direction. An interval that has footage has a row."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from tcam.errors import UsageError
from tcam.query.counts.areas import ZONE, Area
from tcam.query.counts.intervals import Intervals, clock_times
from tcam.types import Row

FIGURES = ["mean_stay_s", "max_stay_s", "mean_occupancy", "max_occupancy", "footage_s"]
_TOTALS = pa.schema(
    {"camera": pa.string(), "area": pa.string(), "interval": pa.float64(), "label": pa.string()}
    | {"direction": pa.string(), "count": pa.int64()}
    | dict.fromkeys(FIGURES, pa.float64())
    | {"view": pa.int64()}
)
COLUMNS = _TOTALS.names
MAX_INTERVALS = 1_000_000  # of all cameras' areas together
ROWS_AT_ONCE = 2**16
SHORTEST_STAY_S = 1e-3

Kind = tuple[str, str]  # a label and a direction, each empty where there is none


@dataclass(frozen=True)
class Site:
    """One view of one camera."""

    camera: str
    view: int | None
    areas: list[Area]
    spans_s: np.ndarray  # (spans, 2): the start and the end of each part of its footage


def sites_of(videos: list[Row], areas: dict[str, list[Area]]) -> list[Site]:
    """Also gives each video the number of its `site`."""
    grouped = defaultdict(list)
    for video in videos:
        grouped[video["camera"], video["view"] or 0].append(video)
    sites: list[Site] = []
    for (camera, view), own in sorted(grouped.items()):
        for video in own:
            video["site"] = len(sites)
        spans_s = np.array([span_s for video in own for span_s in video["spans_s"]])
        sites.append(Site(camera, view or None, sorted(areas[camera], key=lambda area: area.name), spans_s))
    return sites


def require_clocks(videos: list[Row], areas: dict[str, list[Area]], intervals: Intervals) -> None:
    timeless = [video["path"] for video in videos if not video["recorded_at"]]
    if timeless:
        raise UsageError(
            f"Intervals need clock times, and {len(timeless):,} of the {len(videos):,} videos have none, "
            f"such as {timeless[0]!r}. Index them with a path_pattern or a list that gives recorded_at, or leave "
            'them out with --where "recorded_at IS NOT NULL".'
        )
    count = sum(np.diff(video["spans_s"]).sum() * len(areas[video["camera"]]) for video in videos) / intervals.length_s
    if count > MAX_INTERVALS:
        raise UsageError(f"That makes {count:,.0f} intervals, and the limit is {MAX_INTERVALS:,}. Choose longer ones.")


def totals(events: Iterable[pd.DataFrame], sites: list[Site], intervals: Intervals | None) -> Iterator[pd.DataFrame]:
    """Takes events in the order of their sites and of time. Yields the rows in one or more parts."""
    parts = []
    size = 0
    for tally in _tallies(events, sites, intervals):
        for part in tally.rows():
            parts.append(part)
            size += len(part["count"])
            if size >= ROWS_AT_ONCE:
                yield _table(parts, intervals)
                parts = []
                size = 0
    yield _table(parts, intervals)


def _tallies(events: Iterable[pd.DataFrame], sites: list[Site], intervals: Intervals | None) -> Iterator["_SiteTally"]:
    coming = (_SiteTally(site, intervals) for site in sites)
    tally = next(coming, None)
    number = 0
    for batch in events:
        named = batch.fillna({"label": "", "direction": ""})
        starts_s = batch.axis_s.to_numpy()
        stays_s = batch.duration_s.to_numpy()
        groups = named.groupby(["site", "area", "label", "direction"]).indices
        for (site, area, label, direction), rows in sorted(groups.items()):
            assert tally is not None
            while number < site:
                yield tally
                tally = next(coming)
                number += 1
            tally.add(area, (label, direction), starts_s[rows], stays_s[rows])
    if tally:
        yield tally
    yield from coming


def _table(parts: list[dict[str, np.ndarray]], intervals: Intervals | None) -> pd.DataFrame:
    columns = {name: np.concatenate([part[name] for part in parts] or [np.zeros(0, object)]) for name in COLUMNS}
    table = pa.table([pa.array(columns[field.name], field.type) for field in _TOTALS], _TOTALS).to_pandas()
    table = table.astype({"max_occupancy": "Int64", "view": "Int64"}).round(dict.fromkeys(FIGURES, 3))
    if intervals is None:
        return table.drop(columns="interval")
    return table.assign(interval=clock_times(table.interval, intervals.zone))


class _SiteTally:
    def __init__(self, site: Site, intervals: Intervals | None) -> None:
        self._site = site
        starts_s, ends_s = site.spans_s.T
        firsts_s = intervals.covering(starts_s, ends_s) if intervals else [starts_s.min()]
        self._edges_s = np.r_[firsts_s, ends_s.max()]
        self._filmed_s = _seconds_between(self._edges_s, starts_s, ends_s)
        self._areas = {area.name: area for area in site.areas}
        self._tallies: dict[str, dict[Kind, _Tally]] = {area.name: {} for area in site.areas}

    def add(self, area: str, kind: Kind, starts_s: np.ndarray, stays_s: np.ndarray) -> None:
        if kind not in self._tallies[area]:
            self._tallies[area][kind] = _Tally(self._areas[area], self._edges_s)
        self._tallies[area][kind].add(starts_s, stays_s)

    def rows(self) -> Iterator[dict[str, np.ndarray]]:
        """Yields columns, in the order of area, interval and kind."""
        for area in self._site.areas:
            tallies = dict(sorted(self._tallies[area.name].items())) or {("", ""): _Tally(area, self._edges_s)}
            step = max(1, ROWS_AT_ONCE // len(tallies))
            for first in range(0, len(self._filmed_s), step):
                chosen = slice(first, first + step)
                columns = [self._columns(area, kind, tally, chosen) for kind, tally in tallies.items()]
                yield {name: np.column_stack([own[name] for own in columns]).ravel() for name in COLUMNS}

    def _columns(self, area: Area, kind: Kind, tally: "_Tally", chosen: slice) -> dict[str, np.ndarray]:
        filmed_s = self._filmed_s[chosen]
        keys = {"camera": self._site.camera, "view": self._site.view, "area": area.name}
        keys |= {"label": kind[0] or None, "direction": kind[1] or None}
        columns = {name: np.full(len(filmed_s), value, object) for name, value in keys.items()}
        return (
            columns | {"interval": self._edges_s[:-1][chosen], "footage_s": filmed_s} | tally.figures(chosen, filmed_s)
        )


class _Tally:
    """The figures of one kind of event. A visit counts where it begins, and occupies each interval of its stay."""

    def __init__(self, area: Area, edges_s: np.ndarray) -> None:
        self._edges_s = edges_s
        self._is_zone = area.kind == ZONE
        size = len(edges_s) - 1
        self._counts = np.zeros(size, np.int32)
        if self._is_zone:
            self._stayed_s = np.zeros(size)
            self._longest_s = np.full(size, np.nan)
            self._occupied_s = np.zeros(size)
            self._present_at_start = np.zeros(size, np.int32)
            self._most_present = np.zeros(size, np.int32)
            self._open_ends_s = np.zeros(0)  # of the visits that had not ended when the latest began

    def add(self, starts_s: np.ndarray, stays_s: np.ndarray) -> None:
        """Takes events in the order of time."""
        bins = (np.searchsorted(self._edges_s[:-1], starts_s, "right") - 1).clip(0)
        np.add.at(self._counts, bins, 1)
        if not self._is_zone:
            return
        np.add.at(self._stayed_s, bins, stays_s)
        np.fmax.at(self._longest_s, bins, stays_s)
        ends_s = np.sort(starts_s + np.maximum(stays_s, SHORTEST_STAY_S))
        self._occupied_s += _seconds_between(self._edges_s, starts_s, ends_s)
        self._present_at_start += _present(self._edges_s[:-1], starts_s, ends_s)

        all_starts_s = np.r_[np.full(len(self._open_ends_s), -np.inf), starts_s]
        all_ends_s = np.sort(np.r_[self._open_ends_s, ends_s])
        np.maximum.at(self._most_present, bins, _present(starts_s, all_starts_s, all_ends_s))
        self._open_ends_s = all_ends_s[all_ends_s > starts_s[-1]]

    def figures(self, chosen: slice, filmed_s: np.ndarray) -> dict[str, np.ndarray]:
        counts = self._counts[chosen]
        figures = {name: np.full(len(counts), np.nan) for name in FIGURES[:-1]} | {"count": counts}
        if self._is_zone:
            np.divide(self._stayed_s[chosen], counts, figures["mean_stay_s"], where=counts > 0)
            figures["max_stay_s"] = self._longest_s[chosen]
            figures["mean_occupancy"] = self._occupied_s[chosen] / np.maximum(filmed_s, SHORTEST_STAY_S)
            figures["max_occupancy"] = np.maximum(self._present_at_start[chosen], self._most_present[chosen])
        return figures


def _present(moments_s: np.ndarray, starts_s: np.ndarray, ends_s: np.ndarray) -> np.ndarray:
    """Returns how many visits are under way at each moment. Their starts and their ends are each sorted."""
    return np.searchsorted(starts_s, moments_s, "right") - np.searchsorted(ends_s, moments_s + SHORTEST_STAY_S / 2)


def _seconds_between(edges_s: np.ndarray, starts_s: np.ndarray, ends_s: np.ndarray) -> np.ndarray:
    """How much of all the spans together lies between each edge and the next."""

    def elapsed(since_s: np.ndarray) -> np.ndarray:
        since_s, until_s = np.sort(since_s) - edges_s[0], edges_s - edges_s[0]
        passed = np.searchsorted(since_s, until_s)
        return passed * until_s - np.r_[0, since_s.cumsum()][passed]

    return np.diff(elapsed(starts_s) - elapsed(ends_s))
