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
    """Lists the videos at a location. The folder `index` is left out, since it may lie inside the archive."""
    uri = absolute(location)
    require_answer(uri)
    settings = settings or Settings()
    details = details_of(uri)
    if details and details["type"] == "directory":
        listing = _list_files(uri, files_with_details(uri, without=index))
    elif details and uri.lower().endswith(LIST_SUFFIXES):
        listing = Listing(_listed(uri, TimeReader(settings.time_format, settings.timezone)), Counter())
    elif details:
        listing = Listing([named_video(posixpath.dirname(uri), uri)], Counter())
    elif glob.has_magic(location):
        listing = _list_glob(uri, index)
    else:
        raise UsageError(f"There is no file or folder {location}.")
    if not listing.videos:
        others = f" It has only these files: {in_words(listing.passed_over)}." if listing.passed_over else ""
        raise UsageError(f"There is no video in {location}.{others}")
    by_uri = {video.uri: video for video in listing.videos}
    videos = sorted(by_uri.values(), key=lambda video: video.path)
    if settings.path_pattern is not None:
        videos = with_pattern(videos, settings)
    return replace(listing, videos=videos)


def in_words(passed_over: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {kind}" for kind, count in Counter(passed_over).most_common())


def _list_glob(pattern: str, index: str | None) -> Listing:
    """Lists the videos that a glob matches, including those inside the folders that it matches."""
    filesystem, path = locate(pattern)
    root = "/".join(takewhile(lambda part: not glob.has_magic(part), pattern.split("/")))
    found = filesystem.glob(path, detail=True)
    files = as_uris(pattern, found)
    scheme = pattern.removesuffix(path)
    folders = {name for name, details in found.items() if details["type"] == "directory"}
    for folder in folders:
        if posixpath.dirname(folder) not in folders:
            files |= files_with_details(scheme + folder, without=index)
    wanted = {uri: details for uri, details in files.items() if not PASSED_OVER.search(uri.removeprefix(root))}
    return _list_files(root, wanted)


def _list_files(root: str, files: dict[str, Details]) -> Listing:
    """Returns the videos among these files, without what TCAM has exported."""
    # A glob's matches do not tell whether their folders have a record.
    sizes = {uri: details["size"] for uri, details in files.items() if details.get(BESIDE_RECORD, True)}
    exported = written_by_tcam(sizes)
    listing = _videos_among(root, _without(files, exported))
    if not listing.videos:
        # A folder that has nothing but exported clips was named for their sake.
        exported = {uri for uri in exported if not VIDEO_NAME.fullmatch(uri)}
        listing = _videos_among(root, _without(files, exported))
    passed_over = listing.passed_over + Counter({OWN_EXPORTS: len(exported)})
    folders = {posixpath.dirname(uri) for uri in exported} - {video.uri for video in listing.videos}
    return Listing(listing.videos, passed_over, listing.no_videos | exported | folders)


def _without(files: dict[str, Details], uris: set[str]) -> dict[str, Details]:
    return {uri: details for uri, details in files.items() if uri not in uris}


def _videos_among(root: str, files: dict[str, Details]) -> Listing:
    """Returns the video files and the folders of frames among these files."""
    folders: dict[str, list[str]] = defaultdict(list)
    for uri in files:
        folder, _, name = uri.rpartition("/")
        folders[folder].append(name)
    videos = []
    series = {}
    for folder, names in folders.items():
        video_uris = [f"{folder}/{name}" for name in names if VIDEO_NAME.fullmatch(name)]
        videos += [archive_video(root, uri, [files[uri]]) for uri in video_uris]
        frames = [] if video_uris else frame_names(names)  # pictures beside videos are their thumbnails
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
    """Returns the videos that a list names, with the sources and times that it gives them."""
    root = posixpath.dirname(uri)
    entries = read_list(uri, read_time)
    video_uris = [listed_location(entry.location, root) for entry in entries]
    remote = _remote_videos(root, [video_uri for video_uri in video_uris if not is_local(video_uri)])
    videos: dict[str, ArchiveVideo] = {}
    for video_uri, entry in zip(video_uris, entries, strict=True):
        video = videos.get(video_uri) or remote.get(video_uri) or named_video(root, video_uri)
        if entry.source:
            _require_one_value(uri, entry, "source", video.source, composed(entry.source))
            video = video.with_source(entry.source, FROM_LIST)
        if entry.times:
            _require_one_value(uri, entry, "recorded_at", video.recorded_at, entry.times[0])
            video = video.with_time(entry.times, FROM_LIST)
        videos[video_uri] = video
    return list(videos.values())


def _remote_videos(root: str, uris: list[str]) -> dict[str, ArchiveVideo]:
    """Looks up remote files in few requests. The result may also have other files of their folders."""
    videos: dict[str, ArchiveVideo] = {}
    for folder, count in Counter(map(posixpath.dirname, uris)).items():
        if count > LIST_FOLDER_ABOVE:
            with suppress(OSError):  # reading may be allowed where listing is not
                for uri, details in _files_in(folder).items():
                    videos[uri] = archive_video(root, uri, [details])
    unknown = [uri for uri in uris if uri not in videos]
    looked_up = in_parallel(lambda uri: named_video(root, uri), unknown)
    videos.update(zip(unknown, looked_up, strict=True))
    return videos


def _files_in(folder: str) -> dict[str, Details]:
    """Returns the details of the files directly inside a folder, by URI."""
    filesystem, path = locate(folder)
    by_name = {details["name"]: details for details in filesystem.ls(path, detail=True)}
    return as_uris(folder, by_name)


def _require_one_value(uri: str, entry: Listed, name: str, earlier: object, value: object) -> None:
    if earlier not in (None, value):
        raise UsageError(f"{uri} gives {entry.location} two values of {name}. Keep one.")


def named_video(root: str, uri: str) -> ArchiveVideo:
    """Describes the file or the folder of frames at a URI.

    A video with a problem gets the fingerprint of no files, so it counts as changed once the problem has gone.
    """
    try:
        details = details_of(uri)
        if details and details["type"] == "file":
            return archive_video(root, uri, [details])
        if details and details["type"] == "directory":
            files = _files_in(uri)
            frames = frame_names(map(posixpath.basename, files))
            return archive_video(root, uri, [files[f"{uri}/{name}"] for name in frames])
        problem = "not a file, but a device or a pipe" if details else MISSING
    except OSError as error:
        problem = f"the storage refuses the file ({error.strerror or error})"
    return replace(archive_video(root, uri, []), problem=problem)


def stamp_of(details: Details) -> str:
    """Returns a text that changes whenever the file does."""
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
        if isinstance(time, int | float):
            return datetime.fromtimestamp(time, UTC)
        if time:
            return parse_time(time)
    return None
