"""Reads times as people and recorders write them. All are kept in UTC."""

import logging
import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

from dateutil import parser

from tcam.errors import UsageError

YEARS = range(1850, 2200)

# dateutil misreads the separators that file names have, so a stamp is first taken apart.
_MARK, _MONTH = r"[\W_年月]", r"[a-z]{3,9}\.?"
_DATE = rf"""
    (?P<year_first>\d{{4}}{_MARK}\d\d?{_MARK}\d\d?) | \d{{8}} | \d{{6}}
    | \d\d?{_MARK}\ ?\d\d?{_MARK}\ ?(?:\d{{4}}|\d\d)
    | \d{{4}}{_MARK}?{_MONTH}{_MARK}?\d\d? | \d\d?(?:st|nd|rd|th|\.)?{_MARK}?{_MONTH},?{_MARK}?(?:\d{{4}}|\d\d)
    | {_MONTH}{_MARK}\d\d?(?:st|nd|rd|th)?,?{_MARK}\d{{4}}
"""
_CLOCK = r"""
    (?P<hour>\d\d?) (?: (?P<mark>[:._h時时 -]?) (?P<minute>\d\d)
        (?: (?:(?P=mark)|[m分]) (?P<second>\d\d) (?: [.,](?P<part>\d+) | [_-]?(?P<ms>\d{3}) )? )? [ms分秒]? )?
    \ ? (?P<half>[ap]\.?m\.?)?
"""
_ZONE = r"(?:(?:utc|gmt)?(?P<offset>[+-]\d\d?:?\d\d|(?:\+|(?<![\d])-|(?<=:\d\d)-)\d\d?)|(?P<zone>[a-z]{1,5}))"
_STAMP = re.compile(
    rf"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\W+)? (?P<date>{_DATE}) 日?"
    rf"(?: (?:[\W_]*(?:t|at)?[\W_]*) (?:(?<=\d{{6}})|(?<!\d)) {_CLOCK} \ ? {_ZONE}? )?",
    re.IGNORECASE | re.VERBOSE,
)
_CTIME = re.compile(rf"({_MONTH} \d\d?) (\d\d?:[\d:]+(?: [a-z]+)?) (\d{{4}})$", re.IGNORECASE)
_EPOCH = re.compile(r"(1\d{9})(?:\.(\d+)|(\d{3}|\d{6}|\d{9}))?(?:\.0+)?")  # from 2001 to 2033


class UnclearTimeError(ValueError):
    """The message goes on from the time's text, and names the remedy."""


def parse_time(value: str | datetime) -> datetime:
    """ISO 8601, as programs write it. A time with no zone is UTC."""
    time = datetime.fromisoformat(value.removesuffix(" UTC")) if isinstance(value, str) else value
    return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)


def parse_duration(text: str) -> float:
    """In seconds, from a text such as 15m or 2 hours."""
    units = {"s(ec(ond)?s?)?": 1, "m(in(ute)?s?)?": 60, "h(ours?|rs?)?": 3600, "d(ays?)?": 86_400, "w(eeks?)?": 604_800}
    for unit, seconds in units.items():
        found = re.fullmatch(rf"(\d{{0,6}}\.?\d+)? ?{unit}", text.strip(), re.IGNORECASE)
        if found and 0.001 <= (length_s := float(found[1] or 1) * seconds) <= 366 * 86_400:
            return length_s
    raise UsageError(f"{text!r} is no length of time up to a year. Write it as 30s, 15m, 1h, 1d or 1w.")


def local_time(recorded_at: datetime | None, time_s: float, zone: str) -> datetime | None:
    """Of a moment in a video, to a millisecond."""
    return recorded_at and (recorded_at + timedelta(seconds=round(time_s, 3))).astimezone(ZoneInfo(zone))


@dataclass(frozen=True)
class TimeReader:
    time_format: str | None = None  # tried first
    zone: str = "UTC"  # of a time that names none

    def __call__(self, text: str) -> datetime:
        """Returns the first of the text's readings."""
        return self.readings(text)[0]

    def readings(self, text: str) -> list[datetime]:
        """Returns the UTC time that the text names.

        A text with no offset, in an hour that the zone's clocks repeat, names two times. The earlier comes first.
        """
        try:
            time = self._as_written(text)
        except UnclearTimeError:
            raise
        except (ValueError, OverflowError) as error:
            remedy = (
                f"does not fit time_format={self.time_format}"
                if self.time_format
                else "is not a time that TCAM can read"
            )
            raise UnclearTimeError(f"{remedy}. Write it as 2026-03-31 14:05, or set time_format") from error
        if time.year not in YEARS:
            raise UnclearTimeError(f"would be in the year {time.year}. Set time_format")
        if time.tzinfo is not None:
            return [time.astimezone(UTC)]
        before_change = time.replace(tzinfo=ZoneInfo(self.zone), fold=0).astimezone(UTC)
        after_change = time.replace(tzinfo=ZoneInfo(self.zone), fold=1).astimezone(UTC)
        if before_change < after_change:
            return [before_change, after_change]
        if before_change > after_change:
            # Only a recorder that has not yet moved its clock forward can write such a time.
            warning = "%r falls in an hour that the clocks of %s skip. It is read as before the change."
            logging.getLogger(__name__).warning(warning, text, self.zone)
        return [before_change]

    def _as_written(self, text: str) -> datetime:
        if self.time_format:
            with suppress(ValueError):
                return datetime.strptime(text, self.time_format)
        text = _CTIME.sub(r"\1 \3 \2", " ".join(text.split()).strip("_-./' ").replace("\u2212", "-"))
        if epoch := _EPOCH.fullmatch(text):
            return datetime.fromtimestamp(float(f"{epoch[1]}.{epoch[2] or epoch[3] or 0}"), UTC)
        if not (stamp := _STAMP.fullmatch(text)) or _has_serial_number(stamp):
            raise ValueError(text)
        clock = f"{stamp['hour'] or 0}:{stamp['minute'] or 0:0>2}:{stamp['second'] or 0:0>2}"
        clock += f".{stamp['part'] or stamp['ms'] or 0} {(stamp['half'] or '').replace('.', '')}"
        time = datetime.combine(_date_of(stamp), parser.parse(clock).time())
        return time.replace(tzinfo=self._zone_of(stamp, time))

    def _zone_of(self, stamp: re.Match[str], time: datetime) -> tzinfo | None:
        if offset := stamp["offset"]:
            hours, minutes = (
                divmod(int(digits), 100) if len(digits := re.sub(r"\D", "", offset)) > 2 else (int(digits), 0)
            )
            return timezone((-1 if offset[0] == "-" else 1) * timedelta(hours=hours, minutes=minutes))
        if not (name := (stamp["zone"] or "").upper()) or name in ("Z", "UTC", "GMT"):
            return UTC if name else None
        for local in (time.replace(tzinfo=ZoneInfo(self.zone), fold=fold) for fold in (0, 1)):
            if local.tzname() == name:
                return timezone(local.utcoffset() or timedelta())
        raise UnclearTimeError(f"names the zone {name}, which several places use. Set timezone, as in Europe/Berlin")


def _has_serial_number(stamp: re.Match[str]) -> bool:
    """Such as the last part of 2026-03-31_1, which is no hour, or of 2026-03-31_14-05-0001, which is no offset."""
    if len(stamp["hour"] or "") == 1 and not (stamp["mark"] or stamp["half"]):
        return True
    return "-" in (stamp["offset"] or "") and not re.search(r":|\dT\d| -|UTC|GMT", stamp[0])


def _date_of(stamp: re.Match[str]) -> datetime:
    text = stamp["date"]
    if stamp["year_first"]:
        year, month, day = map(int, re.findall(r"\d+", text))
        return datetime(year, month, day)
    readings = set()
    if text.isdigit():
        year_code = "%Y" if len(text) == 8 else "%y"
        for form in (f"{year_code}%m%d", f"%d%m{year_code}", f"%m%d{year_code}"):
            with suppress(ValueError):
                readings.add(datetime.strptime(text, form))
        readings = {each for each in readings if each.year in YEARS}
    else:
        spaced = "-".join(re.findall(r"\d+|[a-zA-Z]{3,}", text))
        for day_first, year_first in ((False, False), (True, False), (False, True)):
            readings.add(parser.parse(spaced, dayfirst=day_first, yearfirst=year_first))
    if len(readings) > 1:
        dates = " or ".join(f"{each.day} {each:%B %Y}" for each in sorted(readings))
        raise UnclearTimeError(
            f"could be {dates}. Say which with time_format, as in --set 'time_format=%d/%m/%Y %H:%M'"
        )
    if not readings:
        raise ValueError(text)
    return readings.pop()
