"""Arranges the counts of one view of a camera as the tables of a traffic survey."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from tcam.export.counts import records
from tcam.query.counts.areas import LINE, Area
from tcam.query.counts.counting import Counts, joined
from tcam.query.counts.intervals import Intervals
from tcam.query.counts.peaks import QUARTER_S, peak_hours
from tcam.query.counts.totals import Site

ALL_CLASSES = "All classes"
UNNAMED = "something"
_TOTALS = {
    "area": "Line or zone",
    "direction": "Direction",
    "label": "Class",
    "count": "Count",
    "mean_speed_km_h": "Mean speed (km/h)",
    "p85_speed_km_h": "85th percentile (km/h)",
    "mean_stay_s": "Mean stay (s)",
    "max_stay_s": "Longest stay (s)",
    "mean_occupancy": "Mean occupancy",
    "max_occupancy": "Highest occupancy",
}
_PEAKS = {
    "area": "Line or zone",
    "direction": "Direction",
    "start": "From",
    "end": "To",
    "count": "Count",
    "footage_s": "Footage (s)",
    "peak_hour_factor": "Peak hour factor",
}
_OF_A_ZONE = {"count": "Visits", "mean_occupancy": "Mean occupancy", "max_occupancy": "Highest occupancy"}
_WHEN = ["From", "Clock", "Footage (s)"]


@dataclass(frozen=True)
class Table:
    title: str
    headings: Sequence[Sequence[str | None]] = ()  # one or more rows of them
    rows: Sequence[Sequence[Any]] = ()
    sums: set[int] = field(default_factory=set)  # the positions of the rows that add others up
    note: str | None = None


@dataclass(frozen=True)
class _Figures:
    """One kind of result, by class and for all classes together."""

    by_class: pd.DataFrame
    together: pd.DataFrame


class SurveyTables:
    """The tables of all sites of a count that was made with movements."""

    def __init__(self, counts: Counts) -> None:
        whole = replace(counts, intervals=None)
        self._totals = _Figures(joined(whole.totals()), joined(whole.totals(by_label=False)))
        self._movements = joined(whole.movements())

        timed_sites = [site for site in counts.sites if site.has_clock]
        timed = replace(counts, sites=timed_sites, intervals=counts.intervals or Intervals(QUARTER_S, counts.zone))
        self._intervals = _Figures(joined(timed.totals()), joined(timed.totals(by_label=False)))
        self._movement_intervals = joined(timed.movements())
        self._peaks = peak_hours(timed)

    def of(self, site: Site) -> Iterator[Table]:
        yield _totals(_of_site(self._totals.by_class, site), _of_site(self._totals.together, site))
        if site.has_clock:
            yield _peaks(_of_site(self._peaks, site), site)
        else:
            yield Table("Peak hour and intervals", note="These need clock times, which some of the videos lack.")
        yield from _matrices(_of_site(self._movements, site), site)
        if not site.has_clock:
            return
        by_class = _of_site(self._intervals.by_class, site)
        together = _of_site(self._intervals.together, site)
        for area in site.areas:
            yield _intervals(area, by_class[by_class.area == area.name], together[together.area == area.name])
        movements = _of_site(self._movement_intervals, site)
        if len(movements):
            yield _movement_intervals(movements)


def _of_site(rows: pd.DataFrame, site: Site) -> pd.DataFrame:
    rows = rows[(rows.camera == site.camera) & (rows.view.fillna(0) == (site.view or 0))]
    if "label" in rows:
        rows = rows.assign(label=rows.label.astype(object).fillna(UNNAMED))
    return rows


def _plain_table(title: str, rows: pd.DataFrame, headings: dict[str, str], sums: set[int]) -> Table:
    """Returns a table with those of the columns that have any values."""
    names = [name for name in headings if rows[name].notna().any()]
    values = [[row[name] for name in names] for row in records(rows[names])]
    return Table(title, [[headings[name] for name in names]], values, sums)


def _totals(by_class: pd.DataFrame, together: pd.DataFrame) -> Table:
    has_any = (by_class["count"] > 0) | (by_class.max_occupancy.fillna(0) > 0)
    parts = [by_class[has_any].assign(is_sum=False), together.assign(label=ALL_CLASSES, is_sum=True)]
    rows = pd.concat(parts).sort_values(["area", "direction", "is_sum", "label"], ignore_index=True)
    return _plain_table("Totals", rows, _TOTALS, set(rows.index[rows.is_sum]))


def _peaks(rows: pd.DataFrame, site: Site) -> Table:
    if rows.empty:
        return Table("Peak hour", note="Nothing was counted.")
    line_names = [area.name for area in site.areas if area.kind == LINE]
    is_both = rows.direction.isna() & rows.area.isin(line_names)
    rows = rows.assign(direction=rows.direction.astype(object).mask(is_both, "Both directions"))
    return _plain_table("Peak hour", rows, _PEAKS, {number for number, is_sum in enumerate(is_both) if is_sum})


def _matrices(movements: pd.DataFrame, site: Site) -> Iterator[Table]:
    """Yields the matrix of all classes, and then that of each."""
    names = [area.name for area in site.areas]
    if len(names) < 2:
        return
    yield _matrix(f"Movements: {ALL_CLASSES.lower()}", movements, names)
    for label, own in movements.groupby("label"):
        yield _matrix(f"Movements: {label}", own, names)


def _matrix(title: str, movements: pd.DataFrame, names: list[str]) -> Table:
    counts = movements.groupby(["from", "to"])["count"].sum().to_dict()
    rows = []
    for origin in names:
        rows.append([origin, *(counts.get((origin, goal), 0) for goal in names)])
    return Table(title, [["From ↓  To →", *names]], rows)


def _when(rows: pd.DataFrame) -> list[list[Any]]:
    """Returns the first cells of each interval's row. The clock's name tells apart an hour that it repeats."""
    intervals = rows.drop_duplicates("interval").sort_values("interval")
    return [[row.interval, row.interval.tzname(), row.footage_s] for row in intervals.itertuples()]


def _interval_table(title: str, rows: pd.DataFrame, columns: list[tuple[str | None, str, pd.Series]]) -> Table:
    """Takes each column's group, its heading, and its values in the order of time."""
    groups = [None] * len(_WHEN) + [group for group, _, _ in columns]
    headings = _WHEN + [heading for _, heading, _ in columns]
    values = zip(*(column.astype(object).where(column.notna(), None) for _, _, column in columns), strict=True)
    return Table(title, [groups, headings], [[*when, *own] for when, own in zip(_when(rows), values, strict=True)])


def _intervals(area: Area, by_class: pd.DataFrame, together: pd.DataFrame) -> Table:
    columns: list[tuple[str | None, str, pd.Series]] = []
    if area.kind == LINE:
        for direction, sums in together.groupby("direction"):
            for label, own in by_class[by_class.direction == direction].groupby("label"):
                columns.append((direction, label, own["count"]))
            columns.append((direction, ALL_CLASSES, sums["count"]))
            for name in ("mean_speed_km_h", "p85_speed_km_h"):
                if sums[name].notna().any():
                    columns.append((direction, _TOTALS[name], sums[name]))
        columns.append(("Both directions", ALL_CLASSES, together.groupby("interval")["count"].sum()))
    else:
        for name, group in _OF_A_ZONE.items():
            for label, own in by_class.groupby("label"):
                if own.max_occupancy.any():
                    columns.append((group, label, own[name]))
            columns.append((group, ALL_CLASSES, together[name]))
    return _interval_table(f"Intervals: {area.name}", together, columns)


def _movement_intervals(movements: pd.DataFrame) -> Table:
    columns: list[tuple[str | None, str, pd.Series]] = []
    for (origin, goal, label), own in movements.groupby(["from", "to", "label"]):
        columns.append((f"{origin} → {goal}", label, own["count"]))
    return _interval_table("Intervals: movements", movements, columns)
