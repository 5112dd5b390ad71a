from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tcam.config.presets import Overrides
from tcam.errors import UsageError
from tcam.io.times import TimeReader, UnclearTimeError

CHRISTMAS = """2026-12-25_14-05 | 2026-12-25 14.05 | 1798207500000 | 1798207500 | 25-12-2026_14-05 | 20261225_1405
    | 12/25/2026 2:05 PM | 25.12.2026 14:05 | Dec 25 2026 14:05 | Fri, 25 Dec 2026 14:05:00 GMT | 202612251405
    | Fri Dec 25 14:05:00 2026 | 2026-12-25T15:05+01:00 | 2026-12-25 09:05-05:00 | 2026-12-25 15:05 UTC+1
    | 2026年12月25日14時05分 | 2026-12-25 at 14.05.00 | 2026-12-25-14h05m00s | December 25th, 2026 2:05 p.m."""
FORMS = ["%Y-%m-%d %H:%M:%S", "%Y%m%d%H%M%S", "%Y_%m_%d_%H_%M_%S", "%d %b %Y %I:%M:%S %p", "%Y/%-m/%-d %-H.%M.%S"]
UNSURE_FORMS = ["%d/%m/%Y %H:%M:%S", "%m-%d-%Y_%H-%M-%S", "%y%m%d_%H%M%S", "%d.%m.%y %H:%M:%S", "%d%m%Y%H%M%S"]


@pytest.mark.parametrize("text", [text.strip() for text in CHRISTMAS.split("|")])
def test_what_can_mean_only_one_time_is_read(text):
    assert TimeReader()(text) == datetime(2026, 12, 25, 14, 5, tzinfo=UTC)


@pytest.mark.parametrize(
    ("text", "time"),
    [("2026-1-2_14-05", "01-02 14:05"), ("2026/3/5 9:05", "03-05 09:05"), ("25.12.2026", "12-25 00:00")],
)
def test_digits_need_no_padding_and_a_date_no_clock(text, time):
    assert f"{TimeReader()(text):%Y-%m-%d %H:%M}" == f"2026-{time}"


@given(st.datetimes(datetime(2000, 1, 1), datetime(2035, 1, 1)), st.sampled_from(FORMS + UNSURE_FORMS))
def test_a_time_is_read_rightly_or_its_format_is_asked_for(time, form):
    text, time = time.strftime(form), time.replace(microsecond=0, tzinfo=UTC)
    assert TimeReader(form.replace("%-", "%"))(text) == time
    try:
        assert TimeReader()(text) == time
    except UnclearTimeError as error:
        assert (form in UNSURE_FORMS, "time_format" in str(error)) == (True, True)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("05/03/2026", "5 March 2026 or 3 May 2026"),
        ("260105_1405", "26 January 2005 or 5 January 2026"),
        ("2026-12-25 14:05 CST", "Set timezone"),
        *((text, "not a time") for text in ("14:05", "2026-25-12", "46381.5", "2026-12-25_1", "20261225-1405-0001")),
        *((text, "not a time") for text in ("12/25 14:05", "2026-12 14:05", "Dec 25 14:05")),
    ],
)
def test_nothing_is_guessed(text, cause):
    with pytest.raises(UnclearTimeError, match=cause):
        TimeReader()(text)


def test_local_time_follows_daylight_saving_and_yields_to_an_offset(warnings):
    read = TimeReader(zone="Europe/Berlin")
    times = ["2026-01-15 12:00", "2026-07-15 12:00", "2026-07-15 12:00Z", "2026-10-25 02:30 CET"]
    assert ([read(text).hour for text in times], warnings.getvalue()) == ([11, 10, 12, 1], "")


def test_a_time_in_the_repeated_hour_has_two_readings(warnings):
    reader = TimeReader(zone="Europe/Berlin")
    summer = datetime(2026, 10, 25, 0, 30, tzinfo=UTC)
    winter = datetime(2026, 10, 25, 1, 30, tzinfo=UTC)
    assert reader.readings("2026-10-25 02:30") == [summer, winter]
    assert reader("2026-10-25 02:30") == summer
    assert reader.readings("2026-10-25 02:30+01:00") == [winter]
    assert reader.readings("2026-10-25 03:30") == [datetime(2026, 10, 25, 2, 30, tzinfo=UTC)]
    assert warnings.getvalue() == ""


def test_a_time_in_the_skipped_hour_is_read_as_before_the_change(warnings):
    assert TimeReader(zone="Europe/Berlin").readings("2026-03-29 02:30") == [datetime(2026, 3, 29, 1, 30, tzinfo=UTC)]
    assert "skip" in warnings.getvalue()


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("timezone=Berlin", "Europe/Berlin"),
        ("timezone=Europe", "Europe/Berlin"),
        ("time_format=DD/MM/YYYY", "%d/%m/%Y"),
    ],
)
def test_a_wrong_setting_gets_an_example(setting, cause):
    with pytest.raises(UsageError, match=cause):
        Overrides(assignments=[setting]).over()
