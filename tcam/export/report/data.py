"""What the report's scripts know of the videos, the findings and the areas."""

from collections.abc import Iterator
from datetime import UTC
from itertools import count

from tcam.export.counts import records
from tcam.export.overlay import mover_colour
from tcam.export.report.media import MEDIA, PART_S, Media, thumbnail_name
from tcam.index.schemas import BOX_COLUMNS
from tcam.io.times import local_time
from tcam.query.counts import counting
from tcam.query.counts.areas import Area
from tcam.query.selection import Selection
from tcam.text.english import plurals
from tcam.types import Row


def numbered(selection: Selection) -> Iterator[tuple[Row, list[Row]]]:
    """Each finding gets its `number` in the report, and that of its `mover` in the video. A still object gets ids."""
    numbers = count()
    for video, findings in selection.by_video():
        movers: dict[str, int] = {}
        for finding in findings:
            if finding["entity_id"] is None:
                place = "-".join(str(round(finding[name])) for name in ("start_s", *BOX_COLUMNS))
                finding |= dict.fromkeys(("entity_id", "object_id", "expression_id"), f"{video['video_id']}-at-{place}")
            finding |= {"number": next(numbers), "mover": movers.setdefault(finding["entity_id"], len(movers))}
        yield video, findings


def events_of(selection: Selection, areas: list[Area]) -> list[Row]:
    """Those of the selected entities."""
    if not areas:
        return []
    events = counting.count(selection.index, areas, None, None, as_events=True)
    return records(events[events.entity_id.isin(selection.findings["entity_id"].to_pylist())])


def page_data(media: list[Media], areas: list[Area], events: list[Row], zone: str) -> Row:
    findings = [_finding(finding, number) for number, each in enumerate(media) for finding in each.findings]
    nouns = {
        word
        for each in findings
        for name in ("label", "subject", "category")
        for word in (each[name] or "").lower().split()
    }
    return {
        "media": MEDIA,
        "partSeconds": PART_S,
        "videos": [_video(each, zone) for each in media],
        "findings": findings,
        "nouns": [
            *([plural, noun] for noun in sorted(nouns) for plural in plurals(noun)),
            *([noun] * 2 for noun in sorted(nouns)),
        ],
        "areas": [
            {"camera": each.camera, "name": each.name, "kind": each.kind, "points": each.points.tolist()}
            for each in areas
        ],
        "events": [
            {key: each[key] for key in ("area", "entity_id", "time_s", "direction", "duration_s")} for each in events
        ],
    }


def _video(media: Media, zone: str) -> Row:
    """`clock_s` is what a wall clock showed at its start, so that a reader's own zone changes nothing."""
    video, at = media.video, local_time(media.video["recorded_at"], 0, zone)
    own = {
        "name": media.name,
        "camera": video["source"] or video["path"],
        "clock_s": at and at.replace(tzinfo=UTC).timestamp(),
    }
    return own | {key: video[key] for key in ("video_id", "path", "duration_s", "width", "height")}


def _finding(finding: Row, video: int) -> Row:
    kept = {
        key: finding[key] for key in ("entity_id", "object_id", "text", "subject", "category", "action", "direction")
    }
    kept |= {key: round(finding[key], 3) for key in ("score", "start_s", "end_s")}
    kept |= {"video": video, "label": finding["label"] or finding["subject"] or "something"}
    kept |= {"picture": thumbnail_name(finding), "colour": "#" + bytes(mover_colour(finding["mover"])).hex()}
    return kept | ({} if finding.get("x0") is None else {"box": [round(finding[name]) for name in BOX_COLUMNS]})
