"""What `tcam count` does: objects' paths ─▶ events ─▶ totals."""

import pandas as pd

from tcam.errors import UsageError
from tcam.index.reader import Index
from tcam.io.storage import rereading
from tcam.io.times import parse_duration
from tcam.query.counts.areas import Area
from tcam.query.counts.events import COLUMNS, areas_by_camera, find_events
from tcam.query.counts.footage import TABLES, Footage
from tcam.query.counts.intervals import Intervals, clock_times
from tcam.query.counts.totals import require_clocks, totals
from tcam.query.sql import connect, explained


@rereading
def count(index: Index, areas: list[Area], every: str | None, where: str | None, as_events: bool) -> pd.DataFrame:
    if not areas:
        raise UsageError("Give a line, a zone or an areas file, as in --line gate=0.5,0,0.5,1.")
    zone = index.settings().timezone
    intervals = None if every is None else Intervals(parse_duration(every), zone)
    with connect(index, TABLES) as database, explained(index, TABLES):
        footage = Footage.of(index, database, where)
        own = areas_by_camera(areas, footage)
        if intervals:
            require_clocks(footage.videos, own, intervals)
        footage.warn_of_moving_cameras(database, set(own))
        events = find_events(database, footage, areas, set(own))
    if as_events:
        return events.assign(at=clock_times(events.axis_s.where(events.has_clock), zone))[COLUMNS]
    return totals(events, footage.videos, own, intervals)
