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

# Date libraries refuse or misread the separators in file names. So this pattern finds the date, the clock and the
# zone, and dateutil then reads the first two.
_GAP = r"[\W_年月]"
_MONTH = r"[a-z]{3,9}\.?"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_NO_HOUR = r"(?!(?<=[ ])\d\d?:)"  # the 14 is no part of the date in 12/25 14:05 or in 2026-12 14:05
_YEAR = rf"{_NO_HOUR}(?:\d{{4}}|\d\d)"
_STAMP = re.compile(
    rf"""
    (?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\W+)?
    (?P<date>
        \d{{4}} {_GAP} \d\d? {_GAP} {_NO_HOUR} \d\d?          # 2026-12-25
      | \d{{8}} | \d{{6}}                                     # 20261225
      | \d\d? {_GAP}\ ? \d\d? {_GAP}\ ? {_YEAR}               # 25.12.2026
      | \d{{4}} {_GAP}? {_MONTH} {_GAP}? \d\d?                # 2026-Dec-25
      | {_DAY}\.? {_GAP}? {_MONTH},? {_GAP}? {_YEAR}          # 25 Dec 2026
      | {_MONTH} {_GAP} {_DAY},? {_GAP} \d{{4}}               # December 25th, 2026
    ) 日?
    (?:
        [\W_]* (?:t|at)? [\W_]* (?:(?<=\d{{6}})|(?<!\d))      # only a date with no gaps runs into its clock
        (?P<hour>\d\d?)
        (?:
            (?P<mark>[:._h時时 -]?) (?P<minute>\d\d)
            (?: (?:(?P=mark)|[m分]) (?P<second>\d\d) (?: [.,](?P<fraction>\d+) | [_-]?(?P<ms>\d{{3}}) )? )?
            [ms分秒]?
        )?
        \ ? (?P<half>[ap]\.?m\.?)? \ ?
        (?:
            (?:utc|gmt)? (?P<offset> [+-]\d\d?:?\d\d | (?:\+|(?<!\d)-|(?<=:\d\d)-)\d\d? )
          | (?P<zone>[a-z]{{1,5}})
        )?
    )?
    """,
    re.IGNORECASE | re.VERBOSE,
)
_YEAR_LAST = re.compile(rf"({_MONTH} \d\d?) (\d\d?:[\d:]+(?: [a-z]+)?) (\d{{4}})$", re.IGNORECASE)  # as `date` prints
_EPOCH = re.compile(r"(1\d{9})(?:\.(\d+)|(\d{3}|\d{6}|\d{9}))?(?:\.0+)?")  # from 2001 to 2033


_SECONDS_PER_UNIT = {
    "s(ec(ond)?s?)?": 1,
    "m(in(ute)?s?)?": 60,
    "h(ours?|rs?)?": 3600,
    "d(ays?)?": 86_400,
    "w(eeks?)?": 604_800,
}


class UnclearTimeError(ValueError):
    """A time cannot be read for certain. The message is written to follow the time's text, and names the remedy."""


def parse_time(value: str | datetime) -> datetime:
    """Reads ISO 8601, as programs write it. A time with no zone is UTC."""
    time = datetime.fromisoformat(value.removesuffix(" UTC")) if isinstance(value, str) else value
    return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)


def parse_duration(text: str) -> float:
    """Returns the seconds in a text such as 15m or 2 hours."""
    for unit, seconds in _SECONDS_PER_UNIT.items():
        found = re.fullmatch(rf"(\d{{0,6}}\.?\d+)? ?{unit}", text.strip(), re.IGNORECASE)
        length_s = float(found[1] or 1) * seconds if found else 0
        if 0.001 <= length_s <= 366 * 86_400:
            return length_s
    raise UsageError(f"{text!r} is no length of time up to a year. Write it as 30s, 15m, 1h, 1d or 1w.")


def local_time(recorded_at: datetime | None, time_s: float, zone: str) -> datetime | None:
    """Returns the clock time of a moment in a video, to a millisecond."""
    if recorded_at is None:
        return None
    time = recorded_at + timedelta(seconds=round(time_s, 3))
    return time.astimezone(ZoneInfo(zone))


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
            if self.time_format:
                problem = f"does not fit time_format={self.time_format}"
            else:
                problem = "is not a time that TCAM can read"
            raise UnclearTimeError(f"{problem}. Write it as 2026-03-31 14:05, or set time_format") from error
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
        text = " ".join(text.split()).strip("_-./' ").replace("\u2212", "-")
        epoch = _EPOCH.fullmatch(text)
        if epoch:
            fraction = epoch[2] or epoch[3] or 0
            return datetime.fromtimestamp(float(f"{epoch[1]}.{fraction}"), UTC)
        stamp = _STAMP.fullmatch(_YEAR_LAST.sub(r"\1 \3 \2", text))
        if not stamp or _has_serial_number(stamp):
            raise ValueError(text)
        parts = stamp.groupdict("")
        clock = f"{parts['hour']:0>2}:{parts['minute']:0>2}:{parts['second']:0>2}"
        clock += f".{parts['fraction'] or parts['ms'] or 0} {parts['half'].replace('.', '')}"
        time = datetime.combine(_only_date(parts["date"]), parser.parse(clock).time())
        if parts["offset"]:
            return time.replace(tzinfo=_fixed_zone(parts["offset"]))
        if parts["zone"]:
            return time.replace(tzinfo=self._named_zone(parts["zone"].upper(), time))
        return time

    def _named_zone(self, name: str, time: datetime) -> tzinfo:
        if name in ("Z", "UTC", "GMT"):
            return UTC
        for fold in (0, 1):
            local = time.replace(tzinfo=ZoneInfo(self.zone), fold=fold)
            if local.tzname() == name:
                return timezone(local.utcoffset() or timedelta())
        raise UnclearTimeError(f"names the zone {name}, which several places use. Set timezone, as in Europe/Berlin")


def _fixed_zone(offset: str) -> tzinfo:
    """Returns the zone of an offset such as +1, -0500 or +5:30."""
    digits = offset[1:].replace(":", "")
    if len(digits) > 2:
        hours, minutes = divmod(int(digits), 100)
        ahead = timedelta(hours=hours, minutes=minutes)
    else:
        ahead = timedelta(hours=int(digits))
    return timezone(-ahead if offset.startswith("-") else ahead)


def _has_serial_number(stamp: re.Match[str]) -> bool:
    """Tells whether the last part is a counter, and not an hour or offset: 2026-03-31_1, 2026-03-31_14-05-0001."""
    if len(stamp["hour"] or "") == 1 and not (stamp["mark"] or stamp["half"]):
        return True
    return "-" in (stamp["offset"] or "") and not re.search(r":|\dT\d| -|UTC|GMT", stamp[0])


def _only_date(text: str) -> datetime:
    dates = sorted(_possible_dates(text))
    if not dates:
        raise ValueError(text)
    if len(dates) > 1:
        choices = " or ".join(f"{date.day} {date:%B %Y}" for date in dates)
        raise UnclearTimeError(
            f"could be {choices}. Say which with time_format, as in --set 'time_format=%d/%m/%Y %H:%M'"
        )
    return dates[0]


def _possible_dates(text: str) -> set[datetime]:
    """Reads a date with its year, its day and its month first in turn."""
    if text.isdigit():
        year = "%Y" if len(text) == 8 else "%y"
        dates = set()
        for form in (f"{year}%m%d", f"%d%m{year}", f"%m%d{year}"):
            with suppress(ValueError):
                dates.add(datetime.strptime(text, form))
        return {date for date in dates if date.year in YEARS}
    dashed = "-".join(re.findall(r"\d+|[a-zA-Z]{3,}", text))
    if re.match(r"\d{4}", dashed):
        return {parser.parse(dashed, yearfirst=True)}
    return {parser.parse(dashed, yearfirst=True), parser.parse(dashed, dayfirst=True), parser.parse(dashed)}
