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
from tcam.query.counts.setups import Setup
from tcam.types import Row

ZONE_FIGURES = ["mean_stay_s", "max_stay_s", "mean_occupancy", "max_occupancy"]
FIGURES = [*ZONE_FIGURES, "footage_s"]
SPEED_FIGURES = ["mean_speed_km_h", "p85_speed_km_h"]
_TOTALS = pa.schema(
    {
        "camera": pa.string(),
        "area": pa.string(),
        "interval": pa.float64(),
        "label": pa.string(),
        "direction": pa.string(),
        "count": pa.int64(),
        **dict.fromkeys(FIGURES, pa.float64()),
        "view": pa.int64(),
        **dict.fromkeys(SPEED_FIGURES, pa.float64()),
    }
)
COLUMNS = _TOTALS.names
MAX_INTERVALS = 1_000_000  # of all cameras' areas together
ROWS_AT_ONCE = 2**16
SHORTEST_STAY_S = 1e-3

Kind = tuple[str, str]  # a label and a direction, each empty where there is none


@dataclass(frozen=True)
class Site:
    """One view of one camera."""

    number: int  # which its events have as their `site`
    camera: str
    view: int | None
    areas: list[Area]
    spans_s: np.ndarray  # (spans, 2): the start and the end of each part of its footage
    video_id: str  # of the video with the most boxes, which is likely to show the view by day
    has_clock: bool  # whether the time of all its videos is known

    @property
    def name(self) -> str:
        return self.camera if self.view is None else f"{self.camera}, view {self.view}"

    @property
    def footage_s(self) -> float:
        return float(np.diff(self.spans_s).sum())

    @property
    def setup(self) -> Setup:
        return self.areas[0].setup_of(self.camera) if self.areas else Setup()


def sites_of(videos: list[Row], areas: dict[str, list[Area]]) -> list[Site]:
    """Groups the videos into sites, and gives each video the number of its `site`."""
    grouped = defaultdict(list)
    for video in videos:
        grouped[video["camera"], video["view"] or 0].append(video)

    sites = []
    for number, (camera, view) in enumerate(sorted(grouped)):
        own = grouped[camera, view]
        spans_s = []
        for video in own:
            video["site"] = number
            spans_s += video["spans_s"]
        site_areas = sorted(areas[camera], key=lambda area: area.name)
        busiest = max(own, key=lambda video: video["n_boxes"])
        has_clock = all(video["recorded_at"] for video in own)
        sites.append(Site(number, camera, view or None, site_areas, np.array(spans_s), busiest["video_id"], has_clock))
    return sites


def require_clocks(videos: list[Row], areas: dict[str, list[Area]], intervals: Intervals) -> None:
    """Fails if a video has no clock time, or if the footage would make too many intervals."""
    timeless = [video["path"] for video in videos if not video["recorded_at"]]
    if timeless:
        raise UsageError(
            f"Intervals need clock times, and {len(timeless):,} of the {len(videos):,} videos have none, "
            f"such as {timeless[0]!r}. Index them with a path_pattern or a list that gives recorded_at, or leave "
            'them out with --where "recorded_at IS NOT NULL".'
        )
    watched_s = 0.0  # summed over all areas
    for video in videos:
        footage_s = np.diff(video["spans_s"]).sum()
        watched_s += footage_s * len(areas[video["camera"]])
    count = watched_s / intervals.length_s
    if count > MAX_INTERVALS:
        raise UsageError(f"That makes {count:,.0f} intervals, and the limit is {MAX_INTERVALS:,}. Choose longer ones.")


def totals(events: Iterable[pd.DataFrame], sites: list[Site], intervals: Intervals | None) -> Iterator[pd.DataFrame]:
    """Yields the totals in one or more parts. The events have to come in the order of their sites and of time."""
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
    """Yields the tally of each site once all of its events are in it. A site without events has one too."""
    upcoming = (_SiteTally(site, intervals) for site in sites)
    tally = next(upcoming, None)
    for batch in events:
        all_events = _Events.of(batch)
        keys = batch.fillna({"label": "", "direction": ""})  # grouping would drop the rows with a missing key
        groups = keys.groupby(["site", "area", "label", "direction"]).indices
        for (site, area, label, direction), rows in sorted(groups.items()):
            assert tally is not None
            while tally.site.number < site:
                yield tally
                tally = next(upcoming)
            tally.add(area, (label, direction), all_events[rows])
    if tally:
        yield tally
    yield from upcoming


def _table(parts: list[dict[str, np.ndarray]], intervals: Intervals | None) -> pd.DataFrame:
    """Joins parts of the columns into a data frame."""
    columns = []
    for field in _TOTALS:
        values = np.concatenate([part[field.name] for part in parts]) if parts else np.zeros(0, object)
        columns.append(pa.array(values, field.type))
    table = pa.table(columns, _TOTALS).to_pandas()
    table = table.astype({"max_occupancy": "Int64", "view": "Int64"})
    table = table.round(dict.fromkeys(FIGURES, 3) | dict.fromkeys(SPEED_FIGURES, 2))
    if intervals is None:
        return table.drop(columns="interval")
    return table.assign(interval=clock_times(table.interval, intervals.zone))


@dataclass(frozen=True)
class _Events:
    starts_s: np.ndarray
    stays_s: np.ndarray
    speeds_km_h: np.ndarray
    is_parked: np.ndarray  # what is parked occupies a zone, but makes no visit

    @classmethod
    def of(cls, rows: pd.DataFrame) -> "_Events":
        return cls(*(rows[name].to_numpy() for name in ("axis_s", "duration_s", "speed_km_h", "is_parked")))

    def __getitem__(self, chosen: np.ndarray) -> "_Events":
        return _Events(self.starts_s[chosen], self.stays_s[chosen], self.speeds_km_h[chosen], self.is_parked[chosen])


class _SiteTally:
    """The tallies of one site, by area and by kind of event. Without intervals, all of its footage is one interval."""

    def __init__(self, site: Site, intervals: Intervals | None) -> None:
        self.site = site
        starts_s, ends_s = site.spans_s.T
        firsts_s = intervals.covering(starts_s, ends_s) if intervals else [starts_s.min()]
        self._edges_s = np.r_[firsts_s, ends_s.max()]
        self._filmed_s = _seconds_between(self._edges_s, starts_s, ends_s)
        self._areas = {area.name: area for area in site.areas}
        self._tallies: dict[str, dict[Kind, _Tally]] = {area.name: {} for area in site.areas}

    def add(self, area: str, kind: Kind, events: _Events) -> None:
        if kind not in self._tallies[area]:
            self._tallies[area][kind] = _Tally(self._areas[area], self._edges_s)
        self._tallies[area][kind].add(events)

    def rows(self) -> Iterator[dict[str, np.ndarray]]:
        """Yields the site's rows in parts, each as a mapping of columns, in the order of area, interval and kind."""
        for area in self.site.areas:
            tallies = dict(sorted(self._tallies[area.name].items()))
            if not tallies:
                tallies["", ""] = _Tally(area, self._edges_s)  # an area without events still has its rows
            step = max(1, ROWS_AT_ONCE // len(tallies))
            for first in range(0, len(self._filmed_s), step):
                chosen = slice(first, first + step)
                by_kind = [self._columns(area, kind, tally, chosen) for kind, tally in tallies.items()]
                yield _interleaved(by_kind)

    def _columns(self, area: Area, kind: Kind, tally: "_Tally", chosen: slice) -> dict[str, np.ndarray]:
        """Returns the columns of one kind of event, with a row for each of the chosen intervals."""
        label, direction = kind
        filmed_s = self._filmed_s[chosen]
        keys = {
            "camera": self.site.camera,
            "view": self.site.view,
            "area": area.name,
            "label": label or None,
            "direction": direction or None,
        }
        columns = {name: np.full(len(filmed_s), value, object) for name, value in keys.items()}
        columns["interval"] = self._edges_s[:-1][chosen]
        columns["footage_s"] = filmed_s
        columns.update(tally.figures(chosen, filmed_s))
        return columns


def _interleaved(tables: list[dict[str, np.ndarray]]) -> dict[str, np.ndarray]:
    """Returns the first row of every table, then the second row of every table, and so on."""
    columns = {}
    for name in COLUMNS:
        side_by_side = np.column_stack([table[name] for table in tables])
        columns[name] = side_by_side.ravel()
    return columns


class _Tally:
    """The figures of one kind of event. A visit counts where it begins, and occupies each interval of its stay."""

    def __init__(self, area: Area, edges_s: np.ndarray) -> None:
        self._edges_s = edges_s
        self._is_zone = area.kind == ZONE
        size = len(edges_s) - 1
        self._counts = np.zeros(size, np.int32)
        self._speeds: dict[int, list[np.ndarray]] = defaultdict(list)  # by interval. A percentile needs them all
        if self._is_zone:
            self._stayed_s = np.zeros(size)
            self._longest_s = np.full(size, np.nan)
            self._occupied_s = np.zeros(size)
            self._present_at_start = np.zeros(size, np.int32)
            self._most_present = np.zeros(size, np.int32)
            self._open_ends_s = np.zeros(0)  # of the visits that had not ended when the latest began

    def add(self, events: _Events) -> None:
        """Adds events, which have to come in the order of time."""
        starts_s = events.starts_s
        stays_s = events.stays_s
        bins = (np.searchsorted(self._edges_s[:-1], starts_s, "right") - 1).clip(0)
        is_counted = ~events.is_parked
        np.add.at(self._counts, bins[is_counted], 1)
        if not self._is_zone:
            self._add_speeds(bins, events.speeds_km_h)
            return
        np.add.at(self._stayed_s, bins[is_counted], stays_s[is_counted])
        np.fmax.at(self._longest_s, bins[is_counted], stays_s[is_counted])
        ends_s = np.sort(starts_s + np.maximum(stays_s, SHORTEST_STAY_S))
        self._occupied_s += _seconds_between(self._edges_s, starts_s, ends_s)
        self._present_at_start += _present(self._edges_s[:-1], starts_s, ends_s)

        # Occupancy peaks when a visit begins. Visits that were added earlier may still be under way then.
        all_starts_s = np.r_[np.full(len(self._open_ends_s), -np.inf), starts_s]
        all_ends_s = np.sort(np.r_[self._open_ends_s, ends_s])
        np.maximum.at(self._most_present, bins, _present(starts_s, all_starts_s, all_ends_s))
        self._open_ends_s = all_ends_s[all_ends_s > starts_s[-1]]

    def _add_speeds(self, bins: np.ndarray, speeds_km_h: np.ndarray) -> None:
        is_known = ~np.isnan(speeds_km_h)
        own_bins, firsts = np.unique(bins[is_known], return_index=True)
        by_bin = np.split(speeds_km_h[is_known].astype(np.float32), firsts)[1:]
        for own_bin, speeds in zip(own_bins.tolist(), by_bin, strict=True):
            self._speeds[own_bin].append(speeds)

    def figures(self, chosen: slice, filmed_s: np.ndarray) -> dict[str, np.ndarray]:
        """Returns the columns of figures for the chosen intervals. A line has only a count and speeds."""
        counts = self._counts[chosen]
        figures = {name: np.full(len(counts), np.nan) for name in (*ZONE_FIGURES, *SPEED_FIGURES)}
        figures["count"] = counts
        for own_bin, parts in self._speeds.items():
            if chosen.start <= own_bin < chosen.stop:
                speeds = np.concatenate(parts).astype(float)
                figures["mean_speed_km_h"][own_bin - chosen.start] = speeds.mean()
                figures["p85_speed_km_h"][own_bin - chosen.start] = np.percentile(speeds, 85)
        if self._is_zone:
            np.divide(self._stayed_s[chosen], counts, out=figures["mean_stay_s"], where=counts > 0)
            figures["max_stay_s"] = self._longest_s[chosen]
            figures["mean_occupancy"] = self._occupied_s[chosen] / np.maximum(filmed_s, SHORTEST_STAY_S)
            figures["max_occupancy"] = np.maximum(self._present_at_start[chosen], self._most_present[chosen])
        return figures


def _present(moments_s: np.ndarray, starts_s: np.ndarray, ends_s: np.ndarray) -> np.ndarray:
    """Returns how many visits are under way at each moment. Their starts and their ends are each sorted."""
    n_started = np.searchsorted(starts_s, moments_s, "right")
    n_ended = np.searchsorted(ends_s, moments_s + SHORTEST_STAY_S / 2)
    return n_started - n_ended


def _seconds_between(edges_s: np.ndarray, starts_s: np.ndarray, ends_s: np.ndarray) -> np.ndarray:
    """Returns how many seconds of all the spans together lie between each edge and the next."""
    seconds_before_edges = _elapsed_since(starts_s, edges_s) - _elapsed_since(ends_s, edges_s)
    return np.diff(seconds_before_edges)


def _elapsed_since(moments_s: np.ndarray, edges_s: np.ndarray) -> np.ndarray:
    """Returns, for each edge, the sum of the times that have elapsed since each of the moments before it."""
    # Count from the first edge, since sums of seconds since 1970 would lose precision.
    origin_s = edges_s[0]
    moments_s = np.sort(moments_s) - origin_s
    edges_s = edges_s - origin_s
    n_before = np.searchsorted(moments_s, edges_s)
    running_sums_s = np.r_[0, moments_s.cumsum()]
    return n_before * edges_s - running_sums_s[n_before]
