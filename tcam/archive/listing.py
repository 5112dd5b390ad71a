"""Turns a file, a folder, a glob or a list into the videos that it stands for."""

import glob
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import takewhile
from typing import Any

from tcam.archive.lists import LIST_SUFFIXES, parse_time, read_list
from tcam.errors import UsageError
from tcam.storage import absolute, digest, exists, is_local, locate
from tcam.video.folder import frame_names

VIDEO_NAME = re.compile(
    r".*\.(3gp|asf|avi|dav|dv|flv|gif|h26[45]|hevc|m2ts|m4v|mjpeg|mkv|mov|mp4|mpe?g|mts|mxf|ogv|ts|vob|webm|wmv)",
    re.IGNORECASE | re.DOTALL,
)

Details = dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class ArchiveVideo:
    video_id: str
    uri: str
    path: str  # inside the archive
    size: int
    fingerprint: str
    source: str | None = None
    recorded_at: datetime | None = None
    problem: str | None = None  # known from the listing alone


def list_archive(location: str, path_pattern: str | None = None) -> list[ArchiveVideo]:
    uri = absolute(location)
    filesystem, path = locate(uri)
    if filesystem.isdir(path):
        videos = list(_among(uri, files_with_details(uri)))
    elif exists(uri):
        videos = (
            list(_listed(uri)) if uri.lower().endswith(LIST_SUFFIXES) else [named_video(posixpath.dirname(uri), uri)]
        )
    elif glob.has_magic(location):
        root = "/".join(takewhile(lambda part: not glob.has_magic(part), uri.split("/")))
        found = filesystem.glob(path, detail=True)
        for folder in [name for name, details in found.items() if details["type"] == "directory"]:
            found |= filesystem.find(folder, detail=True)
        videos = list(_among(root, _details(uri, found)))
    else:
        raise UsageError(f"There is no file or folder {location}.")
    if not videos:
        raise UsageError(f"There is no video in {location}.")
    distinct = {video.uri: _with_pattern(video, path_pattern) for video in videos}
    return sorted(distinct.values(), key=lambda video: video.path)


def files_with_details(folder: str) -> dict[str, Details]:
    filesystem, path = locate(folder)
    return _details(folder, filesystem.find(path, detail=True))


def _details(like: str, found: dict[str, Details]) -> dict[str, Details]:
    """By URI. A link to a file counts as that file."""
    filesystem, _ = locate(like)
    scheme = "" if is_local(like) else like.split("://")[0] + "://"
    files = {}
    for name, details in found.items():
        with suppress(OSError):  # a link that leads nowhere
            details = filesystem.info(name) if details.get("islink") else details
            if details["type"] == "file":
                files[scheme + name] = details
    return files


def _among(root: str, files: dict[str, Details]) -> Iterator[ArchiveVideo]:
    folders: dict[str, list[str]] = defaultdict(list)
    for uri in files:
        if "/." not in uri.removeprefix(root):
            folders[posixpath.dirname(uri)].append(posixpath.basename(uri))
    for folder, names in folders.items():
        videos = [f"{folder}/{name}" for name in names if VIDEO_NAME.fullmatch(name)]
        yield from (archive_video(root, uri, [files[uri]]) for uri in videos)
        # Pictures beside videos are their thumbnails.
        if not videos and len(frames := frame_names(names)) > 1:
            yield archive_video(root, folder, [files[f"{folder}/{name}"] for name in frames])


def _listed(uri: str) -> Iterator[ArchiveVideo]:
    root = posixpath.dirname(uri)
    for entry in read_list(uri):
        yield replace(
            named_video(root, absolute(entry.location, root)), source=entry.source, recorded_at=entry.recorded_at
        )


def named_video(root: str, uri: str) -> ArchiveVideo:
    filesystem, path = locate(uri)
    if not filesystem.exists(path):
        return replace(archive_video(root, uri, []), problem="the file does not exist")
    details = filesystem.info(path)
    return archive_video(root, uri, filesystem.ls(path, detail=True) if details["type"] == "directory" else [details])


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
        size=sum(details["size"] for details in parts),
        fingerprint=digest("\n".join(stamps).encode()),
        problem=None if printable == uri else "the file's name is not UTF-8",
    )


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
