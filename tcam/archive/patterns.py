"""Takes a video's source and time from its path, by the setting `path_pattern`."""

import logging
import re
from dataclasses import replace

from tcam.archive.types import FROM_PATH, ArchiveVideo
from tcam.config.settings import TIME_GROUPS, Settings
from tcam.io.times import TimeReader, UnclearTimeError


def with_pattern(videos: list[ArchiveVideo], settings: Settings) -> list[ArchiveVideo]:
    """Fills in what a list did not give. An oddly named file is no reason to stop, but is reported."""
    read_time = TimeReader(settings.time_format, settings.path_timezone or settings.timezone)
    pattern = re.compile(settings.path_pattern or "")
    filled = []
    unmatched = []
    unclear = []
    for video in videos:
        match = pattern.search(video.path)
        if match is None:
            unmatched.append(video.path)
            filled.append(video)
            continue
        groups = match.groupdict()
        if groups.get("source") and not video.source:
            video = video.with_source(groups["source"], FROM_PATH)
        stamp = _stamp_in(groups)
        if stamp and not video.recorded_at:
            try:
                video = video.with_time(read_time.readings(_readable(groups, read_time)), FROM_PATH)
            except UnclearTimeError as error:
                video = replace(video, recorded_at_from=FROM_PATH)
                unclear.append(f"In {video.path!r}, {stamp!r} {error}")
        filled.append(video)
    _warn_of_failures(len(videos), unmatched, unclear)
    return filled


def _warn_of_failures(n_videos: int, unmatched: list[str], unclear: list[str]) -> None:
    warn = logging.getLogger(__name__).warning
    if unmatched:
        n_matched = n_videos - len(unmatched)
        count = f"only {n_matched:,}" if n_matched else "none"
        warn("path_pattern matches %s of the %s paths. It does not match %r.", count, f"{n_videos:,}", unmatched[0])
    if unclear:
        warn("Videos that get no time from path_pattern: %s. %s.", f"{len(unclear):,}", unclear[0])


def _stamp_in(groups: dict[str, str | None]) -> str:
    return groups.get("recorded_at") or " ".join(groups.get(name) or "" for name in TIME_GROUPS).strip()


def _readable(groups: dict[str, str | None], read_time: TimeReader) -> str:
    """Returns the time as one text. If it comes in parts, `time_format` describes the date alone."""
    if groups.get("recorded_at"):
        return str(groups["recorded_at"])
    read_date = replace(read_time, zone="UTC")
    date = read_date(groups.get("date") or "")
    hour, minute, second = ((groups.get(name) or "0").zfill(2) for name in TIME_GROUPS[1:])
    return f"{date:%Y-%m-%d} {hour}:{minute}:{second}"
