"""Finds the files below a folder, with what a listing tells of each."""

import logging
import os
import re
import stat
from collections import deque
from contextlib import suppress
from pathlib import Path

from tcam.io.record import RECORD_FOLDER
from tcam.io.storage import Details, is_local, locate

# Hidden names, and the folders in which Windows and network disks keep thumbnails and deleted files.
# The last is a report's copies of the videos.
PASSED_OVER = re.compile(
    r"(^|/)(\.|(@eaDir|@Recycle|#recycle|#snapshot|\$RECYCLE\.BIN|tcam-media)(/|$))", re.IGNORECASE
)
BESIDE_RECORD = "beside_record"  # a key of a file's details: whether TCAM has written into its folder


def files_with_details(folder: str, without: str | None = None) -> dict[str, Details]:
    """By URI. The folder `without` is left out."""
    if is_local(folder):
        return _walk(folder, without) if Path(folder).is_dir() else {}
    filesystem, path = locate(folder)
    files = as_uris(folder, filesystem.find(path, detail=True))
    inside = without and without.startswith(f"{folder}/")
    with_record = {uri.partition(f"/{RECORD_FOLDER}/")[0] for uri in files if f"/{RECORD_FOLDER}/" in uri}
    return {
        uri: details | {BESIDE_RECORD: uri.rpartition("/")[0] in with_record}
        for uri, details in files.items()
        if not PASSED_OVER.search(uri.removeprefix(folder)) and not (inside and uri.startswith(f"{without}/"))
    }


def as_uris(like: str, found: dict[str, Details]) -> dict[str, Details]:
    """The files of one of fsspec's listings. A link to a file counts as that file."""
    filesystem, _ = locate(like)
    scheme = "" if is_local(like) else like.split("://")[0] + "://"
    files = {}
    for name, details in found.items():
        with suppress(OSError):  # a link that leads nowhere
            details = filesystem.info(name) if details.get("islink") else details
            if details["type"] == "file" and not name.endswith("/"):
                files[scheme + name] = details
    return files


def _walk(root: str, without: str | None) -> dict[str, Details]:
    """Each folder once, under its own name where it has one. Links go last, and never up to where they came from."""
    files: dict[str, Details] = {}
    real = Path(root).resolve()
    seen = {*real.parents, *([Path(without).resolve()] if without else [])} - {real}
    folders = deque([root])
    while folders:
        if (real := Path(folder := folders.popleft()).resolve()) in seen:
            continue
        seen.add(real)
        try:
            entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
        except OSError as error:
            if folder == root:
                raise
            logging.getLogger(__name__).warning("Cannot list %r: %s", folder, error.strerror)
            continue
        has_record = any(entry.name == RECORD_FOLDER for entry in entries)
        for entry in entries:
            if PASSED_OVER.match(entry.name):
                continue
            uri = f"{folder.rstrip('/')}/{entry.name}"  # `entry.path` would have a backslash on Windows
            with suppress(OSError):  # a link that leads nowhere
                if stat.S_ISREG((status := entry.stat()).st_mode):
                    files[uri] = {"type": "file", "size": status.st_size, "mtime": status.st_mtime}
                    files[uri][BESIDE_RECORD] = has_record
                elif stat.S_ISDIR(status.st_mode):
                    (folders.append if entry.is_symlink() else folders.appendleft)(uri)
    return files
