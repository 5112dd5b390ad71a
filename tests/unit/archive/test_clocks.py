"""Times from tags, chapters, paths in parts, and the hour that the clocks repeat."""

from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tcam.archive.clocks import settle_times
from tcam.archive.listing import list_archive
from tcam.config.presets import Overrides
from tcam.config.settings import Settings
from tcam.errors import UsageError
from tcam.index.schemas import SCHEMAS
from tcam.video.probe import probe

from support import numbered

BERLIN = Settings(timezone="Europe/Berlin")
FIRST_HOUR = datetime(2026, 10, 25, 0, 30, tzinfo=UTC)
SECOND_HOUR = FIRST_HOUR + timedelta(hours=1)
REPEATED = {"recorded_at": FIRST_HOUR, "alternative_at": SECOND_HOUR, "recorded_at_from": "path"}


def video(name, **facts):
    known = {"video_id": name, "path": name, "uri": f"/card/{name}", "status": "ok", "duration_s": 60.0}
    return dict.fromkeys(SCHEMAS["videos"].names) | known | facts


def times(videos, settings=BERLIN):
    rows = {row["video_id"]: row for row in [*videos, *settle_times(videos, settings)]}
    assert settle_times(rows.values(), settings) == []
    return [f"{row['recorded_at']:%T}" for row in rows.values()]


@pytest.mark.parametrize(
    ("tag", "plain", "with_tag_timezone"),
    [
        ("2026-07-14T23:30:00", "21:30:00", "14:30:00"),
        ("2026-07-14T23:30:00Z", "23:30:00", "14:30:00"),
        ("2026-07-14T23:30:00+00:00", "23:30:00", "23:30:00"),
        ("2026-07-14T23:30:00+02:00", "21:30:00", "21:30:00"),
    ],
)
def test_a_tag_is_read_in_its_zone(tag, plain, with_tag_timezone):
    assert times([video("a", time_tag=tag)]) == [plain]
    tokyo = Settings(timezone="Europe/Berlin", tag_timezone="Asia/Tokyo")
    assert times([video("a", time_tag=tag)], tokyo) == [with_tag_timezone]


@pytest.mark.parametrize(
    ("tags", "time_tag"),
    [
        ({}, "2026-07-14T23:30:00Z"),
        ({"com.android.version": "15"}, "2026-07-14T23:29:58Z"),
        ({"com.apple.quicktime.creationdate": "2026-07-01T10:00:00+0200"}, "2026-07-01T10:00:00+02:00"),
    ],
)
def test_a_phones_tags_give_the_start_of_its_recording(tmp_path, tags, time_tag):
    def tag(stream):
        stream.container.metadata.update(tags, creation_time="2026-07-14T23:30:00Z")

    pictures = [numbered.picture(number) for number in range(60)]
    path = numbered.write(tmp_path / "a.mp4", pictures, prepare=tag, options={"movflags": "use_metadata_tags"})
    assert probe(str(path), 30).header.time_tag == time_tag


@given(st.integers(0, 86_399), st.lists(st.integers(1, 9), unique=True), st.randoms())
def test_chapters_follow_each_other_in_any_order_and_across_midnight(first_s, later, random):
    numbers = random.sample([0, *later], len(later) + 1)
    chapters = [
        video(f"GH{number}", time_tag="2026-06-01T10:00:00Z", timecode_s=(first_s + 60 * number) % 86_400)
        for number in numbers
    ]
    assert times(chapters) == [f"10:{number:02d}:00" for number in numbers]


def test_two_cameras_that_start_together_are_no_chapters():
    both = [video(name, time_tag="2026-06-01T10:00:00Z", timecode_s=code) for name, code in (("a", 0), ("b", 2))]
    assert times(both) == ["10:00:00", "10:00:00"]


@pytest.mark.parametrize(
    ("evidence", "time"),
    [
        ({}, "00:30:00"),
        ({"time_tag": "2026-10-25T01:30:01Z"}, "01:30:00"),
        ({"time_tag": "2026-10-25T02:30:00Z"}, "00:30:00"),
        ({"modified_at": SECOND_HOUR + timedelta(seconds=61)}, "01:30:00"),
        ({"modified_at": SECOND_HOUR + timedelta(days=9)}, "00:30:00"),
    ],
)
def test_a_time_in_the_repeated_hour_is_settled_by_the_file(evidence, time):
    assert times([video("a", **REPEATED, **evidence)]) == [time]


def test_twins_in_the_repeated_hour_are_one_from_each():
    assert times([video("02-30_1.mp4", **REPEATED), video("02-30.mp4", **REPEATED)]) == ["01:30:00", "00:30:00"]


@pytest.mark.parametrize(("date", "time_format"), [("2026-04-05", None), ("05.04.2026", "%d.%m.%Y")])
def test_a_cameras_name_may_stand_inside_the_time(tmp_path, date, time_format):
    (tmp_path / date / "7/front_door").mkdir(parents=True)
    (tmp_path / date / "7/front_door/06.56.mp4").touch()
    pattern = r"(?P<date>[^/]+)/(?P<hour>\d+)/(?P<source>[^/]+)/(?P<minute>\d+)\.(?P<second>\d+)"
    settings = Settings(path_pattern=pattern, time_format=time_format, timezone="Asia/Tokyo", path_timezone="UTC")
    [listed] = list_archive(str(tmp_path), settings).videos
    assert (listed.source, listed.recorded_at) == ("front_door", datetime(2026, 4, 5, 7, 6, 56, tzinfo=UTC))


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        ("(?P<hour>.)", "needs the group date"),
        ("(?P<date>.)(?P<second>.)", "needs the group hour"),
        ("(?P<date>.)(?P<recorded_at>.)", "whole or in parts"),
    ],
)
def test_a_pattern_with_half_a_time_is_refused(pattern, cause):
    with pytest.raises(UsageError, match=cause):
        Overrides(assignments=[f"path_pattern={pattern}"]).over()
