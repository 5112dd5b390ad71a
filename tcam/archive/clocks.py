"""Works out the times of recording that need more than a list or a path: a file's tags, or the files beside it."""

import posixpath
from collections import defaultdict
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from tcam.config.settings import Settings
from tcam.types import Row

FROM_TAG = "tag"
DAY_S = 86_400
CHAPTER_SLACK_S = 1.0
SAME_CLOCK = timedelta(minutes=15)  # two clocks of one recorder agree this well


def settle_times(videos: Iterable[Row], settings: Settings) -> list[Row]:
    """Returns the rows whose times change."""
    before = {video["video_id"]: video for video in videos if video["status"] == "ok"}
    rows = [_with_tag_time(video, settings) for video in before.values()]
    rows = _with_chapter_times(rows)
    rows = [_resolve_by_file_times(row, settings) for row in rows]
    rows = _resolve_by_name_order(rows)
    return [row for row in rows if row != before[row["video_id"]]]


def _tag_readings(video: Row, settings: Settings) -> list[datetime]:
    """Returns the UTC time that the tag names, or both if it is a local time in an hour that the clocks repeat."""
    if not video["time_tag"]:
        return []
    time = datetime.fromisoformat(video["time_tag"])
    is_local = time.tzinfo is None or (settings.tag_timezone and video["time_tag"].endswith("Z"))
    if not is_local:
        return [time.astimezone(UTC)]
    zone = ZoneInfo(settings.tag_timezone or settings.timezone)
    first = time.replace(tzinfo=zone).astimezone(UTC)
    second = time.replace(tzinfo=zone, fold=1).astimezone(UTC)
    return [first, second] if second > first else [first]


def _with_tag_time(video: Row, settings: Settings) -> Row:
    """Takes the time from the file's tag, unless a list or a path gave one, even one that could not be read."""
    has_no_time = not video["recorded_at"] and not video["recorded_at_from"]
    takes_tag = has_no_time or video["recorded_at_from"] == FROM_TAG
    if not video["time_tag"] or not takes_tag:
        return video
    first, *others = _tag_readings(video, settings)
    return video | {"recorded_at": first, "recorded_at_from": FROM_TAG, "alternative_at": max(others, default=None)}


def _camera(video: Row) -> tuple[str, int, int, int]:
    """Returns a key that the videos of one camera share."""
    source = video["source"] or posixpath.dirname(video["uri"])
    return source, video["stream"] or 0, video["width"], video["height"]


def _with_chapter_times(videos: list[Row]) -> list[Row]:
    """Action cameras split a recording into chapters that all have its tag. Their timecodes give their places."""
    recordings = defaultdict(list)
    settled = []
    for video in videos:
        if video["recorded_at_from"] == FROM_TAG and video["time_tag"] and video["timecode_s"] is not None:
            recordings[_camera(video), video["time_tag"]].append(video)
        else:
            settled.append(video)
    for chapters in recordings.values():
        # Midnight may lie between two timecodes, so they are measured from half a day before one of them.
        since_s = chapters[0]["timecode_s"] - DAY_S / 2
        chapters.sort(key=lambda video: (video["timecode_s"] - since_s) % DAY_S)
        first = chapters[0]
        for video in chapters:
            offset_s = (video["timecode_s"] - first["timecode_s"]) % DAY_S
            if offset_s >= first["duration_s"] - CHAPTER_SLACK_S:
                video = _later_by(video, timedelta(seconds=round(offset_s, 3)))
            settled.append(video)
    return settled


def _later_by(video: Row, offset: timedelta) -> Row:
    return video | {name: video[name] + offset for name in ("recorded_at", "alternative_at") if video[name]}


def _resolve_by_file_times(video: Row, settings: Settings) -> Row:
    """Settles a time in the repeated hour by a tag in UTC, or else by when the file was last written to."""
    if not video["alternative_at"]:
        return video
    witnesses = []
    readings = _tag_readings(video, settings)
    if len(readings) == 1:
        witnesses.append(readings[0])
    if video["modified_at"]:
        witnesses.append(video["modified_at"] - timedelta(seconds=video["duration_s"]))
    for witness in witnesses:
        for time in (video["recorded_at"], video["alternative_at"]):
            if abs(witness - time) <= SAME_CLOCK:
                return video | {"recorded_at": time, "alternative_at": None}
    return video


def _resolve_by_name_order(videos: list[Row]) -> list[Row]:
    """Of two files of one camera that name the same time in the repeated hour, one is from each hour."""
    twins = defaultdict(list)
    settled = []
    for video in videos:
        if video["alternative_at"]:
            twins[_camera(video), video["recorded_at"]].append(video)
        else:
            settled.append(video)
    for namesakes in twins.values():
        if len(namesakes) != 2:
            settled += namesakes
            continue
        # A recorder adds to the name of the second. The times of copies would tell nothing.
        first, second = sorted(namesakes, key=lambda video: (len(video["path"]), video["path"]))
        settled.append(first | {"alternative_at": None})
        settled.append(second | {"recorded_at": second["alternative_at"], "alternative_at": None})
    return settled
