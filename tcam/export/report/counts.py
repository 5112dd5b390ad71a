"""Counts a report's objects at its lines and zones, since its page cannot."""

from tcam.export.count_views import for_review, placed_events, tables_by_camera
from tcam.export.counts import records
from tcam.export.sheet import csv_lines
from tcam.index.corrections.reading import corrected
from tcam.query.catalogue import Catalogue
from tcam.query.counts.areas import Area
from tcam.query.counts.counting import counted
from tcam.query.counts.totals import COLUMNS
from tcam.query.selection import Selection
from tcam.query.sql import among
from tcam.types import Row

_CSV_COLUMNS = [name for name in COLUMNS if name != "interval"]


def counts_of(selection: Selection, areas: list[Area], catalogue: Catalogue) -> list[Row]:
    """Returns each camera's totals, movements and events. A narrowed report counts only its own entities."""
    if not (areas and selection.videos):
        return []
    where = None
    if not selection.is_whole:
        videos = among("video_id", (video["video_id"] for video in selection.videos))
        entities = among("entity_id", selection.findings["entity_id"].unique().to_pylist())
        where = f"{videos} AND {entities}"

    index = corrected(selection.index)
    with counted(index, areas, None, where, with_movements=True) as counts:
        tables = tables_by_camera(counts)
        for camera, own in tables.items():
            own |= {"camera": camera, "events": [], "csv": "".join(csv_lines(_CSV_COLUMNS, own["totals"]))}
        for part in placed_events(counts, catalogue):
            for event in records(for_review(index, part)):
                tables[event["camera"]]["events"].append(event)
    return list(tables.values())
