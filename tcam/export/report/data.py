"""Builds the data that the report's scripts show: the videos, the findings and the areas."""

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
from tcam.index.corrections.reading import corrected
from tcam.index.schemas import BOX_COLUMNS
from tcam.io.storage import composed
from tcam.io.times import local_time
from tcam.query.counts import counting
from tcam.query.counts.areas import EVERY_CAMERA, Area
from tcam.query.counts.setups import Setup
from tcam.query.selection import Selection
from tcam.query.sql import CAMERA, VIDEO_COLUMNS, select
from tcam.text.english import plurals
from tcam.types import Row


def numbered(selection: Selection) -> Iterator[tuple[Row, list[Row]]]:
    """Yields each video with its findings. Each finding gets its `number` in the report, and that of its `mover`."""
    numbers = count()
    for video, findings in selection.by_video():
        movers: dict[str, int] = {}
        for finding in findings:
            if finding["entity_id"] is None:
                _give_ids(finding, video)
            finding["number"] = next(numbers)
            finding["mover"] = movers.setdefault(finding["entity_id"], len(movers))
        yield video, findings


def _give_ids(still: Row, video: Row) -> None:
    """Gives a still object the ids that the page needs. They are made from its time and its box."""
    place = "-".join(str(round(still[name])) for name in ("start_s", *BOX_COLUMNS))
    for name in ("entity_id", "object_id", "expression_id"):
        still[name] = f"{video['video_id']}-at-{place}"


def events_of(selection: Selection, areas: list[Area]) -> list[Row]:
    """Returns the crossings and the visits of the selected entities. A whole report has the added crossings too."""
    if not (areas and selection.videos):
        return []
    video_ids = (duckdb.ConstantExpression(video["video_id"]) for video in selection.videos)
    where = str(duckdb.ColumnExpression("video_id").isin(*video_ids))
    events = counting.count(selection.index, areas, None, where, as_events=True)
    entity_ids = selection.findings["entity_id"].to_pylist()
    is_added = events.entity_id.isin([row["correction_id"] for row in corrected(selection.index).corrections.in_force])
    is_shown = events.entity_id.isin(entity_ids) | (is_added & selection.is_whole)
    return records(events.assign(is_added=is_added)[is_shown])


def areas_of(selection: Selection, areas: list[Area]) -> list[Area]:
    """Returns the areas that apply to the selected videos."""
    cameras = {_camera_of(video) for video in selection.videos}
    cameras.add(EVERY_CAMERA)
    return [area for area in areas if area.camera in cameras]


def failures_within(selection: Selection, where: str | None) -> list[Row]:
    """Returns the failed and damaged files of a narrowed report: its own videos, and files that meet its condition."""
    video_ids = {video["video_id"] for video in selection.videos}
    if where:
        with_cameras = f"SELECT video_id, uri, {VIDEO_COLUMNS}, {CAMERA} FROM videos"
        condition = f"video_id IN (SELECT video_id FROM ({with_cameras}) WHERE {where}\n)"
        # This fails if the condition also asks what was found, which is unknown for a failed file.
        with suppress(UsageError):
            matching = select(selection.index, "videos", ["video_id"], condition)
            video_ids.update(matching["video_id"].to_pylist())
    return [video for video in selection.archive if video["error"] and video["video_id"] in video_ids]


def page_data(written: list[tuple[Media, MediaFiles]], areas: list[Area], events: list[Row], zone: str) -> Row:
    """Returns the value that the scripts know as `REPORT`."""
    findings = []
    for number, (media, files) in enumerate(written):
        findings += [_finding(finding, number, files) for finding in media.findings]
    video_numbers = {media.video["video_id"]: number for number, (media, _) in enumerate(written)}
    for event in events:
        if event["is_added"]:
            findings.append(_added_finding(event, video_numbers[event["video_id"]]))
    cameras = {EVERY_CAMERA, *(area.camera for area in areas), *(_camera_of(media.video) for media, _ in written)}
    setups = areas[0].setups if areas else {}
    return {
        "media": MEDIA,
        "partSeconds": PART_S,
        "videos": [_video(media, files, zone) for media, files in written],
        "findings": findings,
        "nouns": _noun_forms(findings),
        "areas": [_area(area) for area in areas],
        "setups": [_setup(camera, setup) for camera, setup in setups.items() if camera in cameras],
        "events": [_event(event) for event in events],
    }


def _noun_forms(findings: list[Row]) -> list[list[str]]:
    """Returns pairs of a word and its singular, with which the page's filter finds a "car" for "cars"."""
    nouns: set[str] = set()
    for finding in findings:
        for name in ("label", "subject", "category"):
            nouns.update((finding[name] or "").lower().split())

    forms = []
    for noun in sorted(nouns):
        forms += [[plural, noun] for plural in plurals(noun)]
    forms += [[noun, noun] for noun in sorted(nouns)]
    return forms


def _area(area: Area) -> Row:
    data = {"camera": area.camera, "name": area.name, "kind": area.kind, "points": area.points.tolist()}
    return data | {"directions": area.named_directions}


def _setup(camera: str, setup: Setup) -> Row:
    """Returns a camera's ground and classes, so that an areas file that is saved from the page keeps them."""
    labels_by_class: dict[str, list[str]] = {}
    for label, name in setup.classes.items():
        labels_by_class.setdefault(name, []).append(label)
    ground = setup.ground.points.tolist() if setup.ground else None
    return {"camera": camera, "ground": ground, "classes": list(labels_by_class.items())}


def _event(event: Row) -> Row:
    return {key: event[key] for key in ("area", "entity_id", "time_s", "direction", "duration_s")}


def _camera_of(video: Row) -> str:
    return composed(video["source"] or video["path"])


def _video(media: Media, files: MediaFiles, zone: str) -> Row:
    video = media.video
    # `clock_s` is what a wall clock showed at the start, read as UTC, so that the reader's own zone changes nothing.
    started_at = local_time(video["recorded_at"], 0, zone)
    clock_s = started_at.replace(tzinfo=UTC).timestamp() if started_at else None
    return {
        "name": files.film,
        "marks": files.marks,
        "excerpts": [vars(excerpt) for excerpt in media.excerpts],
        "camera": _camera_of(video),
        "clock_s": clock_s,
        "video_id": video["video_id"],
        "path": video["path"],
        "duration_s": video["duration_s"],
        "width": video["width"],
        "height": video["height"],
    }


def _finding(finding: Row, video_number: int, files: MediaFiles) -> Row:
    data = {}
    for key in ("entity_id", "object_id", "text", "subject", "category", "action", "direction", "description"):
        data[key] = finding[key]
    for key in ("score", "start_s", "end_s"):
        data[key] = round(finding[key], 3)
    data["video"] = video_number
    data["label"] = finding["label"] or finding["subject"] or "something"
    data["picture"] = files.thumbnails.get(finding["number"])
    data["colour"] = "#" + bytes(mover_colour(finding["mover"])).hex()
    if finding.get("x0") is not None:  # only a still object has a box
        data["box"] = [round(finding[name]) for name in BOX_COLUMNS]
    return data


def _added_finding(event: Row, video_number: int) -> Row:
    """Returns a finding for a crossing that a person has added, since the page shows each event by one."""
    data: Row = dict.fromkeys(("category", "action", "direction", "description", "picture"))
    data |= {"entity_id": event["entity_id"], "object_id": event["object_id"], "video": video_number}
    data |= {"text": f"{event['label']}, added in review", "subject": event["label"], "label": event["label"]}
    data |= {"score": 1.0, "start_s": event["time_s"], "end_s": event["time_s"]}
    return data | {"colour": "#" + bytes(mover_colour(0)).hex()}
