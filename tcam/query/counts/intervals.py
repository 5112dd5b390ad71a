"""Intervals of clock time. Times are seconds since 1970."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

HOUR_S = 3600
MONDAY_S = 4 * 24 * HOUR_S  # the first of 1970, so that weeks begin on one


def clock_times(seconds: np.ndarray | pd.Series, zone: str) -> pd.DatetimeIndex:
    return pd.DatetimeIndex(
        pd.to_datetime(np.round(1000 * np.asarray(seconds, float)), unit="ms", utc=True)
    ).tz_convert(zone)


def _seconds(times: pd.DatetimeIndex) -> np.ndarray:
    return times.as_unit("ms").asi8 / 1000


@dataclass(frozen=True)
class Intervals:
    """They start on the hour and at midnight in the zone, so a day may have 23 hours or 25."""

    length_s: float
    zone: str

    def covering(self, starts_s: np.ndarray, ends_s: np.ndarray) -> np.ndarray:
        """The starts of those that overlap any of these spans."""
        step_s, lasts_s = min(self.length_s, HOUR_S), np.maximum(starts_s, ends_s - 1e-3)
        inner = (np.arange(start_s, last_s, step_s) for start_s, last_s in zip(starts_s, lasts_s, strict=True))
        return np.unique(self._start_of(np.concatenate([lasts_s, *inner])).round(3))

    def _start_of(self, times_s: np.ndarray) -> np.ndarray:
        times = clock_times(times_s, self.zone)
        on_the_wall_s = _seconds(times.tz_localize(None))
        since_s = (on_the_wall_s - MONDAY_S) % self.length_s
        if self.length_s <= HOUR_S:  # an hour that the clocks repeat is two intervals
            return _seconds(times) - since_s
        starts = clock_times(on_the_wall_s - since_s, "UTC").tz_localize(None)
        return _seconds(starts.tz_localize(self.zone, np.ones(len(starts), bool), "shift_forward"))
