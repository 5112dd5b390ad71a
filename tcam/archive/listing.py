"""Turns a file, a folder, a glob or a list into the videos that it stands for."""

import glob
import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import takewhile

from tcam.archive.lists import LIST_SUFFIXES, read_list
from tcam.archive.walking import PASSED_OVER, as_uris, files_with_details
from tcam.errors import UsageError
from tcam.io.storage import Details, absolute, details_of, digest, in_parallel, is_local, locate, require_answer
from tcam.io.times import parse_time
from tcam.video.folder import frame_names

VIDEO_NAME = re.compile(
    r".*\.(3gp|asf|avi|dav|dv|flv|gif|h26[45]|hevc|m2ts|m4v|mjpeg|mkv|mov|mp4|mpe?g|mts|mxf|ogv|ts|vob|webm|wmv)",
    re.IGNORECASE | re.DOTALL,
)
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
    problem: str | None = None  # known from the listing alone


def list_archive(location: str, path_pattern: str | None = None, index: str | None = None) -> list[ArchiveVideo]:
    """The index may lie inside the archive."""
    require_answer(uri := absolute(location))
    details = details_of(uri)
    if details and details["type"] == "directory":
        videos = list(_among(uri, files_with_details(uri, without=index)))
    elif details and uri.lower().endswith(LIST_SUFFIXES):
        videos = _listed(uri)
    elif details:
        videos = [named_video(posixpath.dirname(uri), uri)]
    elif glob.has_magic(location):
        videos = _matched(uri, index)
    else:
        raise UsageError(f"There is no file or folder {location}.")
    if not videos:
        raise UsageError(f"There is no video in {location}.")
    distinct = {video.uri: _with_pattern(video, path_pattern) for video in videos}
    return sorted(distinct.values(), key=lambda video: video.path)


def _matched(pattern: str, index: str | None) -> list[ArchiveVideo]:
    filesystem, path = locate(pattern)
    root = "/".join(takewhile(lambda part: not glob.has_magic(part), pattern.split("/")))
    found = filesystem.glob(path, detail=True)
    files, scheme = as_uris(pattern, found), pattern.removesuffix(path)
    folders = {name for name, details in found.items() if details["type"] == "directory"}
    for folder in folders:
        if posixpath.dirname(folder) not in folders:
            files |= files_with_details(scheme + folder, without=index)
    wanted = {uri: details for uri, details in files.items() if not PASSED_OVER.search(uri.removeprefix(root))}
    return list(_among(root, wanted))


def _among(root: str, files: dict[str, Details]) -> Iterator[ArchiveVideo]:
    folders: dict[str, list[str]] = defaultdict(list)
    for uri in files:
        folder, _, name = uri.rpartition("/")
        folders[folder].append(name)
    for folder, names in folders.items():
        videos = [f"{folder}/{name}" for name in names if VIDEO_NAME.fullmatch(name)]
        yield from (archive_video(root, uri, [files[uri]]) for uri in videos)
        # Pictures beside videos are their thumbnails.
        if not videos and len(frames := frame_names(names)) > 1:
            yield archive_video(root, folder, [files[f"{folder}/{name}"] for name in frames])


def _listed(uri: str) -> list[ArchiveVideo]:
    root, entries = posixpath.dirname(uri), read_list(uri)
    uris = [absolute(entry.location, root) for entry in entries]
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
    return [
        replace(known.get(each) or named_video(root, each), source=entry.source, recorded_at=entry.recorded_at)
        for each, entry in zip(uris, entries, strict=True)
    ]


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


def _with_pattern(video: ArchiveVideo, pattern: str | None) -> ArchiveVideo:
    """Fills in from the path what a list did not give."""
    if pattern is None or not (match := re.search(pattern, video.path)):
        return video
    groups, recorded_at = match.groupdict(), video.recorded_at
    if recorded_at is None and (stamp := groups.get("recorded_at")):
        digits = "".join(re.findall(r"\d", stamp))
        with suppress(ValueError):  # one oddly named file is no reason to stop; its time stays unknown
            recorded_at = parse_time(f"{digits[:8]}T{digits[8:14]:0<6}")
    return replace(video, source=video.source or groups.get("source"), recorded_at=recorded_at)
