"""What the report's scripts know of the videos, the findings and the areas."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC
from itertools import count

import duckdb

from tcam.errors import UsageError
from tcam.export.counts import records
from tcam.export.overlay import mover_colour
from tcam.export.report.folder import MEDIA
from tcam.export.report.media import PART_S, Media, MediaFiles
from tcam.index.schemas import BOX_COLUMNS
from tcam.io.storage import composed
from tcam.io.times import local_time
from tcam.query.counts import counting
from tcam.query.counts.areas import EVERY_CAMERA, Area
from tcam.query.selection import Selection
from tcam.query.sql import CAMERA, VIDEO_COLUMNS, select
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
    if not (areas and selection.videos):
        return []
    video_ids = (duckdb.ConstantExpression(video["video_id"]) for video in selection.videos)
    where = str(duckdb.ColumnExpression("video_id").isin(*video_ids))
    events = counting.count(selection.index, areas, None, where, as_events=True)
    return records(events[events.entity_id.isin(selection.findings["entity_id"].to_pylist())])


def areas_of(selection: Selection, areas: list[Area]) -> list[Area]:
    """Returns the areas that apply to the selected videos."""
    cameras = {EVERY_CAMERA, *map(_camera_of, selection.videos)}
    return [area for area in areas if area.camera in cameras]


def failures_within(selection: Selection, where: str | None) -> list[Row]:
    """Returns the failed and damaged files of a narrowed report: its own videos, and files that meet its condition."""
    video_ids = {video["video_id"] for video in selection.videos}
    if where:
        with_cameras = f"SELECT video_id, uri, {VIDEO_COLUMNS}, {CAMERA} FROM videos"
        condition = f"video_id IN (SELECT video_id FROM ({with_cameras}) WHERE {where}\n)"
        with suppress(UsageError):  # it also asks what was found, which nobody knows of a failed file
            video_ids.update(select(selection.index, "videos", ["video_id"], condition)["video_id"].to_pylist())
    return [video for video in selection.archive if video["error"] and video["video_id"] in video_ids]


def page_data(written: list[tuple[Media, MediaFiles]], areas: list[Area], events: list[Row], zone: str) -> Row:
    findings = []
    for number, (media, files) in enumerate(written):
        findings += [_finding(finding, number, files) for finding in media.findings]
    nouns = {
        word
        for each in findings
        for name in ("label", "subject", "category")
        for word in (each[name] or "").lower().split()
    }
    return {
        "media": MEDIA,
        "partSeconds": PART_S,
        "videos": [_video(media, files, zone) for media, files in written],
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


def _camera_of(video: Row) -> str:
    return composed(video["source"] or video["path"])


def _video(media: Media, files: MediaFiles, zone: str) -> Row:
    """`clock_s` is what a wall clock showed at its start, so that a reader's own zone changes nothing."""
    video, at = media.video, local_time(media.video["recorded_at"], 0, zone)
    own = {
        "name": files.film,
        "marks": files.marks,
        "excerpts": [vars(excerpt) for excerpt in media.excerpts],
        "camera": _camera_of(video),
        "clock_s": at and at.replace(tzinfo=UTC).timestamp(),
    }
    return own | {key: video[key] for key in ("video_id", "path", "duration_s", "width", "height")}


def _finding(finding: Row, video: int, files: MediaFiles) -> Row:
    kept = {
        key: finding[key] for key in ("entity_id", "object_id", "text", "subject", "category", "action", "direction")
    }
    kept |= {key: round(finding[key], 3) for key in ("score", "start_s", "end_s")}
    kept |= {"video": video, "label": finding["label"] or finding["subject"] or "something"}
    kept["picture"] = files.thumbnails.get(finding["number"])
    kept["colour"] = "#" + bytes(mover_colour(finding["mover"])).hex()
    return kept | ({} if finding.get("x0") is None else {"box": [round(finding[name]) for name in BOX_COLUMNS]})
