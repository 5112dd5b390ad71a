"""The grammar of clock times, dates and durations."""

import calendar
from collections.abc import Callable
from contextlib import suppress
from datetime import date, datetime, timedelta

from pyparsing import FollowedBy, Opt, ParserElement, ParseResults

from tcam.errors import UsageError
from tcam.query.language.conditions import Condition, Hours, Period, Weekdays, all_of, whole_days
from tcam.query.language.phrases import Duration
from tcam.query.language.terminals import meanings, names, number, skip, words

HOUR_S = 3600
DAY_S = 24 * HOUR_S
ABOUT_S = 15 * 60  # before and after a time that is named alone
LONG_S = 30.0  # "a long time"
BRIEF_S = 3.0
NIGHT = Hours(21 * HOUR_S, 6 * HOUR_S)
PARTS_OF_DAY = {
    "morning": Hours(5 * HOUR_S, 12 * HOUR_S),
    "afternoon": Hours(12 * HOUR_S, 18 * HOUR_S),
    "evening": Hours(17 * HOUR_S, 22 * HOUR_S),
    "night": NIGHT,
    "daytime": Hours(NIGHT.end_s, NIGHT.start_s),
}
UNITS_S = {
    "s|secs?|seconds?": 1,
    "mins?|minutes?": 60,
    "h|hrs?|hours?": HOUR_S,
    "days?": DAY_S,
    "weeks?": 7 * DAY_S,
}
MORE = "(?:for )?(?:more than|longer than|over|above|at least|no less than|>=?)"
LESS = "(?:for )?(?:less than|shorter than|under|below|at most|up to|no more than|no longer than|<=?)"
ABOUT = "about|around|roughly|approximately|circa"
UNTIL = "and|to|until|till|through|-"


def duration() -> ParserElement:
    """Matches "for more than 5 s", "under a minute" and "for 10 to 20 seconds"."""
    length = _length_s()
    between = Opt(skip("for")) + Opt(skip("between")) + number() + skip(UNTIL) + number() + meanings(UNITS_S)
    return (
        between.set_parse_action(lambda found: Duration(found[0] * found[2], found[1] * found[2]))
        | (skip(MORE) + length).set_parse_action(lambda found: Duration(least=found[0]))
        | (skip(LESS) + length).set_parse_action(lambda found: Duration(most=found[0]))
        | (skip(f"(?:for )?(?:{ABOUT})") + length).set_parse_action(lambda found: Duration(found[0] / 2, found[0] * 2))
        | (Opt(skip("for")) + length + skip("or less")).set_parse_action(lambda found: Duration(most=found[0]))
        | (Opt(skip("for")) + length + Opt(skip("or more|or longer"))).set_parse_action(
            lambda found: Duration(least=found[0])
        )
        | meanings({"for long|(?:for )?a (?:very )?long time|for a while": Duration(least=LONG_S)})
        | meanings({"briefly|for a moment": Duration(most=BRIEF_S)})
    )


def _length_s() -> ParserElement:
    amount = number() | meanings({"half an?": 0.5, "a few|several": 3.0, "a couple of": 2.0, "an?": 1.0})
    part = (amount + meanings(UNITS_S)).set_parse_action(lambda found: found[0] * found[1])
    return (part + Opt(part)).set_parse_action(lambda found: sum(found))  # as in "1 min 30 s"


def times(now: datetime) -> ParserElement:
    """Matches a time of day, a date or a range of either, and gives a condition."""
    return _periods(now) | _hours() | _days(now)


def _time_of_day(needs_mark: bool) -> ParserElement:
    """Gives seconds from midnight. A bare number, such as "8", is a time only where the words around it say so."""
    marked = r"(?P<hour>\d\d?)(?:[:.](?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d))?)?(?: (?P<half>am|pm|o'clock))?"

    def is_time(found: ParseResults) -> bool:
        has_mark = bool(found.half) or ":" in found[0]
        return int(found.hour) <= (12 if found.half in ("am", "pm") else 24) and (has_mark or not needs_mark)

    def seconds(found: ParseResults) -> int:
        hour = int(found.hour)
        if found.half in ("am", "pm"):
            hour = hour % 12 + (12 if found.half == "pm" else 0)
        return hour * HOUR_S + 60 * int(found.minute or 0) + int(found.second or 0)

    written = words(marked).add_condition(is_time).add_parse_action(seconds)
    spelt = (number() + meanings({"am|o'clock": 0, "pm": 12})).add_condition(lambda found: found[0] <= 12)
    spelt.add_parse_action(lambda found: int(found[0] % 12 + found[1]) * HOUR_S)
    late = skip("in the (?:afternoon|evening)")
    in_the_evening = (written + late).set_parse_action(lambda found: found[0] % (12 * HOUR_S) + 12 * HOUR_S)
    time = in_the_evening | written | spelt | meanings({"noon|midday": 12 * HOUR_S, "midnight": 0})
    return time if needs_mark else time + ~meanings(UNITS_S) + _ends_phrase()


def _ends_phrase() -> ParserElement:
    """Keeps "about 8 people" from being a time."""
    following = f"{UNTIL}|,|or|on|in|at|near|by|yesterday|today|this|last"
    return FollowedBy(words(following) | ~words(r"\S+"))


def _hours() -> ParserElement:
    marked = _time_of_day(needs_mark=True)
    time = marked | _time_of_day(needs_mark=False)
    # In "from 2 to 4 pm", the afternoon is meant both times.
    shared_half = Opt(skip("between|from")) + words(r"\d\d?") + skip(UNTIL) + words(r"\d\d?") + skip("pm")
    shared_half.add_condition(lambda found: 0 < int(found[0]) < int(found[1]) < 12)
    shared_half.add_parse_action(lambda found: Hours(*((int(hour) + 12) * HOUR_S for hour in found)))
    between = (skip("between|from") + time + skip(UNTIL) + time) | (marked + skip("to|until|till|-") + time)
    about = (skip(f"(?:at )?(?:{ABOUT})|at") + time) | marked
    part_of_day = Opt(skip("(?:at|in|during|by)(?: the)?")) + names(PARTS_OF_DAY)
    return (
        shared_half
        | between.set_parse_action(lambda found: Hours(found[0], found[1]))
        | (skip("after|since|from|later than") + time).set_parse_action(lambda found: Hours(found[0], DAY_S))
        | (skip("before|until|till|earlier than") + time).set_parse_action(lambda found: Hours(0, found[0] or DAY_S))
        | about.set_parse_action(lambda found: Hours((found[0] - ABOUT_S) % DAY_S, (found[0] + ABOUT_S) % DAY_S))
        | part_of_day
        | meanings({"overnight|after dark": NIGHT, "during the day|by day": PARTS_OF_DAY["daytime"]})
    )


def _date(today: date) -> ParserElement:
    months = {name.lower(): number for number, name in enumerate(calendar.month_name) if name}
    months |= {name[:3]: number for name, number in months.items()} | {"sept": 9}
    day = words(r"\d\d?").set_parse_action(lambda found: int(found[0])) + Opt(skip("st|nd|rd|th"))
    year = Opt(Opt(skip(",")) + words(r"(?:19|20)\d\d"), default=None)
    day_first = Opt(skip("the")) + day + Opt(skip("of")) + names(months) + year
    month_first = names(months) + Opt(skip("the")) + day + ~meanings(UNITS_S) + year
    return (
        words(r"\d{4}[-./]\d\d?[-./]\d\d?|\d\d?[./]\d\d?[./](?:\d\d){1,2}").set_parse_action(_numeric_date)
        | day_first.set_parse_action(lambda found: _named_date(found[0], found[1], found[2], today))
        | month_first.set_parse_action(lambda found: _named_date(found[1], found[0], found[2], today))
        | meanings({"today": today, "yesterday": today - timedelta(days=1)})
    )


def _numeric_date(found: ParseResults) -> date:
    text = found[0]
    first, middle, last = (int(part) for part in text.replace("-", "/").replace(".", "/").split("/"))
    year = last if last > 99 else 2000 + last
    orders = [(first, middle, last)] if first > 99 else [(year, middle, first), (year, first, middle)]
    readings = set()
    for order in orders[: 1 if "." in text else 2]:  # with dots, the day always comes first
        with suppress(ValueError):
            readings.add(date(*order))
    if len(readings) > 1:
        raise UsageError(f"{text} can be {' or '.join(map(str, sorted(readings)))}. Write it as one of those.")
    if not readings or not 1900 < min(readings).year < 2200:
        raise UsageError(f"There is no date {text}.")
    return readings.pop()


def _named_date(day: int, month: int, year: str | None, today: date) -> date:
    """A date with no year is the latest one that has begun."""
    is_still_to_come = (month, day) > (today.month, today.day)
    try:
        return date(int(year) if year else today.year - is_still_to_come, month, day)
    except ValueError:
        raise UsageError(f"There is no date {day} {calendar.month_name[month]}.") from None


def _periods(now: datetime) -> ParserElement:
    """Matches the ranges that have a date at one end or both."""
    day = _date(now.date())
    moment = (day + Opt(skip("at")) + _time_of_day(needs_mark=True)).set_parse_action(
        lambda found: _midnight(found[0]) + timedelta(seconds=found[1])
    )

    def edge(convert: Callable[[date], datetime]) -> ParserElement:
        return moment | day.copy().add_parse_action(lambda found: convert(found[0]))

    start = edge(_midnight)
    end = edge(lambda last: _midnight(last + timedelta(days=1)))
    between = (skip("between|from") + start + skip(UNTIL) + end) | (start + skip("to|until|till|-") + end)
    recent = skip("(?:(?:in|during|within|over) )?(?:the )?(?:last|past)") + (_length_s() | skip("hour"))
    recent.add_condition(lambda found: sum(found) < 36500 * DAY_S)
    return (
        between.set_parse_action(lambda found: Period(found[0], found[1]))
        | (skip("since|from") + start).set_parse_action(lambda found: Period(found[0], None))
        | (skip("after") + end).set_parse_action(lambda found: Period(found[0], None))
        | (skip("before") + start).set_parse_action(lambda found: Period(None, found[0]))
        | (skip("until|till") + end).set_parse_action(lambda found: Period(None, found[0]))
        | recent.add_parse_action(lambda found: Period(now - timedelta(seconds=sum(found) or HOUR_S), now))
    )


def _days(now: datetime) -> ParserElement:
    today = now.date()
    monday = today - timedelta(days=today.weekday())
    weekdays = {name.lower(): number for number, name in enumerate(calendar.day_name)}
    months = {name.lower(): number for number, name in enumerate(calendar.month_name) if name}
    relative: dict[str, Condition] = {
        "last night": Period(*(_midnight(today) + timedelta(seconds=s) for s in (NIGHT.start_s - DAY_S, NIGHT.end_s))),
        "tonight": Period(*(_midnight(today) + timedelta(seconds=s) for s in (NIGHT.start_s, NIGHT.end_s + DAY_S))),
        "this week": whole_days(monday, today),
        "last week": whole_days(monday - timedelta(days=7), monday - timedelta(days=1)),
        "(?:in )?the (?:last|past) week": Period(now - timedelta(days=7), now),
        "this month": whole_days(today.replace(day=1), today),
        "last month": _whole_month((today.month - 2) % 12 + 1, None, today),
        "(?:(?:at|on|over|during) )?(?:the |a )?weekends?": Weekdays((5, 6)),
        "(?:on )?(?:a )?weekdays?": Weekdays((0, 1, 2, 3, 4)),
    }
    for part, hours in PARTS_OF_DAY.items():
        relative[f"this {part}"] = all_of(whole_days(today, today), hours)
    for name, weekday in weekdays.items():
        latest = today - timedelta(days=(today.weekday() - weekday - 1) % 7 + 1)
        relative[f"last {name}"] = whole_days(latest, latest)
        relative[f"(?:on )?(?:a )?{name}s?"] = Weekdays((weekday,))
    month = skip("in|during") + names(months) + Opt(words(r"(?:19|20)\d\d"), default=None)
    return (
        (Opt(skip("on")) + _date(today)).set_parse_action(lambda found: whole_days(found[0], found[0]))
        | month.set_parse_action(lambda found: _whole_month(found[0], found[1], today))
        | meanings(relative)
    )


def _whole_month(month: int, year: str | None, today: date) -> Period:
    first = _named_date(1, month, year, today)
    return whole_days(first, first.replace(day=calendar.monthrange(first.year, month)[1]))


def _midnight(day: date) -> datetime:
    return datetime.fromordinal(day.toordinal())
