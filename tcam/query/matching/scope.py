"""Matches the conditions on footage: its camera, and its clock times."""

from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from tcam.query.language.conditions import Cameras, Hours, Period, Scope, Weekdays
from tcam.query.language.times import DAY_S
from tcam.query.matching.candidates import Candidates, is_among
from tcam.query.matching.fit import Fit

_WEEK_S = 7 * DAY_S
_FIRST_MONDAY_S = 4 * DAY_S  # of 1970


def scope_fit(scope: Scope, candidates: Candidates, zone: str) -> Fit:
    if isinstance(scope, Cameras):
        is_named = is_among(candidates.videos["camera"], scope.names)
        return Fit(is_named[candidates.video_rows[candidates.owners]].astype(float))
    if isinstance(scope, Period):
        from_s = _timestamp_s(scope.start, zone, -np.inf) - candidates.clocks_s
        return _within(candidates, from_s, _timestamp_s(scope.end, zone, np.inf) - candidates.clocks_s)
    if isinstance(scope, Hours):
        length_s = (scope.end_s - scope.start_s) % DAY_S or DAY_S
        return _recurring(candidates, zone, scope.start_s, length_s, DAY_S)
    if isinstance(scope, Weekdays):
        return _recurring(
            candidates, zone, _FIRST_MONDAY_S + scope.numbers[0] * DAY_S, len(scope.numbers) * DAY_S, _WEEK_S
        )
    return Fit(np.isnan(candidates.clocks_s).astype(float))


def _timestamp_s(local: datetime | None, zone: str, default: float) -> float:
    return local.replace(tzinfo=ZoneInfo(zone)).timestamp() if local else default


def _recurring(candidates: Candidates, zone: str, start_s: float, length_s: float, every_s: float) -> Fit:
    """Matches a window that comes back every day or week. Each finding gets the first that ends after it starts."""
    instants = pd.to_datetime(candidates.clocks_s + candidates.starts_s, unit="s", utc=True)
    local_s = (instants.tz_convert(zone).tz_localize(None) - pd.Timestamp(0)).total_seconds().to_numpy()
    to_s = candidates.starts_s + every_s - (local_s - start_s - length_s) % every_s
    return _within(candidates, to_s - length_s, to_s)


def _within(candidates: Candidates, from_s: np.ndarray, to_s: np.ndarray) -> Fit:
    """The times are NaN where a video has no clock, and nothing is within those."""
    is_within = (from_s < candidates.ends_s) & (candidates.starts_s < to_s)
    return Fit(is_within.astype(float), np.where(is_within, from_s, -np.inf), np.where(is_within, to_s, np.inf))
