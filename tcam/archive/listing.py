"""Turns a file, a folder, a glob or a list into the videos that it stands for."""

import glob
import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from itertools import takewhile

from tcam.archive.lists import LIST_SUFFIXES, Listed, read_list
from tcam.archive.patterns import with_pattern
from tcam.archive.photos import are_photos
from tcam.archive.types import FROM_LIST, MISSING, ArchiveVideo
from tcam.archive.walking import BESIDE_RECORD, PASSED_OVER, as_uris, files_with_details
from tcam.config.settings import Settings
from tcam.errors import UsageError
from tcam.io.record import written_by_tcam
from tcam.io.storage import (
    Details,
    absolute,
    composed,
    details_of,
    digest,
    in_parallel,
    is_local,
    listed_location,
    locate,
    require_answer,
)
from tcam.io.times import TimeReader, parse_time
from tcam.video.folder import frame_names

VIDEO_NAME = re.compile(
    r".*\.(3g[2p]|asf|avc|avi|dav|divx|dv|f4v|flv|gif|h?26[45]|hevc|insv|ivf|m[124]v|m2ts?|mjpe?g|mkv|mod|mov|mp4|mpe?g"
    r"|mts|mxf|og[mv]|qt|rm|rmvb|tod|ts|vob|vro|webm|wmv|wtv|y4m)",
    re.IGNORECASE | re.DOTALL,
)
OWN_EXPORTS = "written by TCAM"
LIST_FOLDER_ABOVE = 50  # named files in one remote folder; a listing then costs less than a request for each


@dataclass(frozen=True)
class Listing:
    videos: list[ArchiveVideo]
    passed_over: Counter[str]  # how many other files there are, by extension
    no_videos: set[str] = field(default_factory=set)  # the photos' folders and the exports, which look like videos


def list_archive(location: str, settings: Settings | None = None, index: str | None = None) -> Listing:
    """The index may lie inside the archive."""
    require_answer(uri := absolute(location))
    settings, details = settings or Settings(), details_of(uri)
    if details and details["type"] == "directory":
        listing = _among(uri, files_with_details(uri, without=index))
    elif details and uri.lower().endswith(LIST_SUFFIXES):
        listing = Listing(_listed(uri, TimeReader(settings.time_format, settings.timezone)), Counter())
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
        videos = with_pattern(videos, settings)
    return replace(listing, videos=videos)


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
    passed_over = listing.passed_over + Counter({OWN_EXPORTS: len(exported)})
    folders = {posixpath.dirname(uri) for uri in exported} - {video.uri for video in listing.videos}
    return Listing(listing.videos, passed_over, listing.no_videos | exported | folders)


def _videos_among(root: str, files: dict[str, Details]) -> Listing:
    folders: dict[str, list[str]] = defaultdict(list)
    for uri in files:
        folder, _, name = uri.rpartition("/")
        folders[folder].append(name)
    videos = []
    series = {}
    for folder, names in folders.items():
        own = [f"{folder}/{name}" for name in names if VIDEO_NAME.fullmatch(name)]
        videos += [archive_video(root, uri, [files[uri]]) for uri in own]
        frames = [] if own else frame_names(names)  # pictures beside videos are their thumbnails
        if len(frames) > 1:
            series[folder] = frames
    taken = {uri for uri in files if VIDEO_NAME.fullmatch(uri)}
    albums = set()
    verdicts = in_parallel(lambda folder: are_photos(folder, series[folder]), list(series), root)
    for (folder, frames), is_album in zip(series.items(), verdicts, strict=True):
        if is_album:
            albums.add(folder)
            continue
        uris = [f"{folder}/{name}" for name in frames]
        videos.append(archive_video(root, folder, [files[uri] for uri in uris]))
        taken.update(uris)
    others = Counter(posixpath.splitext(uri)[1].lower() or "without extension" for uri in files if uri not in taken)
    return Listing(videos, others, albums)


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
        if entry.source:
            _require_one_value(uri, entry, "source", video.source, composed(entry.source))
            video = video.with_source(entry.source, FROM_LIST)
        if entry.times:
            _require_one_value(uri, entry, "recorded_at", video.recorded_at, entry.times[0])
            video = video.with_time(entry.times, FROM_LIST)
        videos[each] = video
    return list(videos.values())


def _require_one_value(uri: str, entry: Listed, name: str, earlier: object, value: object) -> None:
    if earlier not in (None, value):
        raise UsageError(f"{uri} gives {entry.location} two values of {name}. Keep one.")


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
    path = composed(posixpath.basename(printable) if uri == root else printable.removeprefix(f"{root}/"))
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
