"""Turns a file, a folder, a glob or a list into the videos that it stands for."""

import glob
import logging
import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import takewhile
from typing import Any

from tcam.archive.lists import LIST_SUFFIXES, read_list
from tcam.archive.walking import BESIDE_RECORD, PASSED_OVER, as_uris, files_with_details
from tcam.config.settings import Settings
from tcam.errors import UsageError
from tcam.io.record import written_by_tcam
from tcam.io.storage import (
    Details,
    absolute,
    details_of,
    digest,
    in_parallel,
    is_local,
    listed_location,
    locate,
    require_answer,
)
from tcam.io.times import TimeReader, UnclearTimeError, parse_time
from tcam.video.folder import frame_names

VIDEO_NAME = re.compile(
    r".*\.(3g[2p]|asf|avc|avi|dav|divx|dv|f4v|flv|gif|h?26[45]|hevc|insv|ivf|m[124]v|m2ts?|mjpe?g|mkv|mod|mov|mp4|mpe?g"
    r"|mts|mxf|og[mv]|qt|rm|rmvb|tod|ts|vob|vro|webm|wmv|wtv|y4m)",
    re.IGNORECASE | re.DOTALL,
)
FROM_LIST, FROM_PATH, OWN_EXPORTS = "list", "path", "written by TCAM"
MISSING = "the file does not exist"
LIST_FOLDER_ABOVE = 50  # named files in one remote folder; a listing then costs less than a request for each


@dataclass(frozen=True, kw_only=True, slots=True)
class ArchiveVideo:
    video_id: str
    uri: str
    path: str  # inside the archive
    size_bytes: int
    fingerprint: str
    modified_at: datetime | None = None
    source: str | None = None
    recorded_at: datetime | None = None
    source_from: str | None = None
    recorded_at_from: str | None = None
    content_id: str | None = None  # only where it has been needed
    problem: str | None = None  # known from the listing alone


@dataclass(frozen=True)
class Listing:
    videos: list[ArchiveVideo]
    passed_over: Counter[str]  # how many other files there are, by extension


def list_archive(location: str, settings: Settings | None = None, index: str | None = None) -> Listing:
    """The index may lie inside the archive."""
    require_answer(uri := absolute(location))
    settings, details = settings or Settings(), details_of(uri)
    read_time = TimeReader(settings.time_format, settings.timezone)
    if details and details["type"] == "directory":
        listing = _among(uri, files_with_details(uri, without=index))
    elif details and uri.lower().endswith(LIST_SUFFIXES):
        listing = Listing(_listed(uri, read_time), Counter())
    elif details:
        listing = Listing([named_video(posixpath.dirname(uri), uri)], Counter())
    elif glob.has_magic(location):
        listing = _matched(uri, index)
    else:
        raise UsageError(f"There is no file or folder {location}.")
    if not listing.videos:
        others = f" It has only these files: {in_words(listing.passed_over)}." if listing.passed_over else ""
        raise UsageError(f"There is no video in {location}.{others}")
    videos = sorted({video.uri: video for video in listing.videos}.values(), key=lambda video: video.path)
    if settings.path_pattern is not None:
        videos = _with_pattern(videos, settings.path_pattern, read_time)
    return Listing(videos, listing.passed_over)


def in_words(passed_over: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {kind}" for kind, count in Counter(passed_over).most_common())


def _matched(pattern: str, index: str | None) -> Listing:
    filesystem, path = locate(pattern)
    root = "/".join(takewhile(lambda part: not glob.has_magic(part), pattern.split("/")))
    found = filesystem.glob(path, detail=True)
    files, scheme = as_uris(pattern, found), pattern.removesuffix(path)
    folders = {name for name, details in found.items() if details["type"] == "directory"}
    for folder in folders:
        if posixpath.dirname(folder) not in folders:
            files |= files_with_details(scheme + folder, without=index)
    wanted = {uri: details for uri, details in files.items() if not PASSED_OVER.search(uri.removeprefix(root))}
    return _among(root, wanted)


def _among(root: str, files: dict[str, Details]) -> Listing:
    """Returns the videos among these files, without what TCAM has exported."""
    # A glob's matches do not tell whether their folders have a record.
    sizes = {uri: details["size"] for uri, details in files.items() if details.get(BESIDE_RECORD, True)}
    exported = written_by_tcam(sizes)
    listing = _videos_among(root, {uri: details for uri, details in files.items() if uri not in exported})
    if not listing.videos:
        # A folder that has nothing but exported clips was named for their sake.
        exported = {uri for uri in exported if not VIDEO_NAME.fullmatch(uri)}
        listing = _videos_among(root, {uri: details for uri, details in files.items() if uri not in exported})
    return Listing(listing.videos, listing.passed_over + Counter({OWN_EXPORTS: len(exported)}))


def _videos_among(root: str, files: dict[str, Details]) -> Listing:
    folders: dict[str, list[str]] = defaultdict(list)
    for uri in files:
        folder, _, name = uri.rpartition("/")
        folders[folder].append(name)
    videos, others = [], Counter[str]()
    for folder, names in folders.items():
        taken = [name for name in names if VIDEO_NAME.fullmatch(name)]
        videos += [archive_video(root, f"{folder}/{name}", [files[f"{folder}/{name}"]]) for name in taken]
        # Pictures beside videos are their thumbnails.
        if not taken and len(frames := frame_names(names)) > 1:
            videos.append(archive_video(root, folder, [files[f"{folder}/{name}"] for name in frames]))
            taken = frames
        others.update(posixpath.splitext(name)[1].lower() or "without extension" for name in set(names) - set(taken))
    return Listing(videos, others)


def _listed(uri: str, read_time: TimeReader) -> list[ArchiveVideo]:
    root, entries = posixpath.dirname(uri), read_list(uri, read_time)
    uris = [listed_location(entry.location, root) for entry in entries]
    remote = [each for each in uris if not is_local(each)]
    known: dict[str, ArchiveVideo] = {}
    for folder, count in Counter(map(posixpath.dirname, remote)).items():
        if count > LIST_FOLDER_ABOVE:
            filesystem, path = locate(folder)
            with suppress(OSError):  # reading may be allowed where listing is not
                found = as_uris(folder, {details["name"]: details for details in filesystem.ls(path, detail=True)})
                known |= {each: archive_video(root, each, [details]) for each, details in found.items()}
    unknown = [each for each in remote if each not in known]
    known |= zip(unknown, in_parallel(lambda each: named_video(root, each), unknown), strict=True)
    videos: dict[str, ArchiveVideo] = {}
    for each, entry in zip(uris, entries, strict=True):
        video = videos.get(each) or known.get(each) or named_video(root, each)
        for name in ("source", "recorded_at"):
            if value := getattr(entry, name):
                if getattr(video, name) not in (None, value):
                    raise UsageError(f"{uri} gives {entry.location} two values of {name}. Keep one.")
                video = _told(video, name, value, FROM_LIST)
        videos[each] = video
    return list(videos.values())


def _told(video: ArchiveVideo, name: str, value: object, origin: str) -> ArchiveVideo:
    told: dict[str, Any] = {name: value, f"{name}_from": origin}
    return replace(video, **told)


def named_video(root: str, uri: str) -> ArchiveVideo:
    """One with a problem has the fingerprint of nothing, so it counts as changed once the problem has gone."""
    filesystem, path = locate(uri)
    try:
        details = details_of(uri)
        if details and details["type"] == "file":
            return archive_video(root, uri, [details])
        if details and details["type"] == "directory":
            files = as_uris(uri, {each["name"]: each for each in filesystem.ls(path, detail=True)})
            frames = frame_names(map(posixpath.basename, files))
            return archive_video(root, uri, [files[f"{uri}/{name}"] for name in frames])
        problem = "not a file, but a device or a pipe" if details else MISSING
    except OSError as error:
        problem = f"the storage refuses the file ({error.strerror or error})"
    return replace(archive_video(root, uri, []), problem=problem)


def stamp_of(details: Details) -> str:
    """Changes when the file does."""
    return f"{details['size']} {details.get('ETag') or details.get('mtime')}"


def archive_video(root: str, uri: str, parts: list[Details]) -> ArchiveVideo:
    printable = uri.encode(errors="backslashreplace").decode()
    path = posixpath.basename(printable) if uri == root else printable.removeprefix(f"{root}/")
    stamps = sorted(map(stamp_of, parts))
    return ArchiveVideo(
        video_id=digest(path.encode()),
        uri=printable,
        path=path,
        size_bytes=sum(details["size"] for details in parts),
        fingerprint=digest("\n".join(stamps).encode()),
        modified_at=max(filter(None, map(_modified_at, parts)), default=None),
        problem=None if printable == uri else "the file's name is not UTF-8",
    )


def _modified_at(details: Details) -> datetime | None:
    time = details.get("LastModified") or details.get("mtime")
    with suppress(ValueError, OverflowError):  # a camera with no clock can write any year
        return datetime.fromtimestamp(time, UTC) if isinstance(time, int | float) else time and parse_time(time)
    return None


def _with_pattern(videos: list[ArchiveVideo], pattern: str, read_time: TimeReader) -> list[ArchiveVideo]:
    """Fills in from the path what a list did not give. An oddly named file is no reason to stop, but is reported."""
    filled, unmatched, unclear = [], [], []
    for video in videos:
        groups = match.groupdict() if (match := re.search(pattern, video.path)) else {}
        unmatched += [] if match else [video.path]
        if groups.get("source") and not video.source:
            video = _told(video, "source", groups["source"], FROM_PATH)
        if (stamp := groups.get("recorded_at")) and not video.recorded_at:
            try:
                video = _told(video, "recorded_at", read_time(stamp), FROM_PATH)
            except UnclearTimeError as error:
                video = _told(video, "recorded_at", None, FROM_PATH)
                unclear.append(f"In {video.path!r}, {stamp!r} {error}")
        filled.append(video)
    warn = logging.getLogger(__name__).warning
    if unmatched:
        count = "none" if len(unmatched) == len(videos) else f"only {len(videos) - len(unmatched):,}"
        warn("path_pattern matches %s of the %s paths. It does not match %r.", count, f"{len(videos):,}", unmatched[0])
    if unclear:
        warn("Videos that get no time from path_pattern: %s. %s.", f"{len(unclear):,}", unclear[0])
    return filled
