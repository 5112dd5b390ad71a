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
    """Returns the details of all files below a folder, by URI. The folder `without` is left out."""
    if is_local(folder):
        return _walk(folder, without) if Path(folder).is_dir() else {}
    filesystem, path = locate(folder)
    files = as_uris(folder, filesystem.find(path, detail=True))
    excludes_subfolder = without and without.startswith(f"{folder}/")
    with_record = {uri.partition(f"/{RECORD_FOLDER}/")[0] for uri in files if f"/{RECORD_FOLDER}/" in uri}
    kept = {}
    for uri, details in files.items():
        if PASSED_OVER.search(uri.removeprefix(folder)):
            continue
        if excludes_subfolder and uri.startswith(f"{without}/"):
            continue
        parent = uri.rpartition("/")[0]
        kept[uri] = details | {BESIDE_RECORD: parent in with_record}
    return kept


def as_uris(like: str, found: dict[str, Details]) -> dict[str, Details]:
    """Returns the files of an fsspec listing by URI, with the scheme of `like`. A link counts as its file."""
    filesystem, _ = locate(like)
    scheme = "" if is_local(like) else like.split("://")[0] + "://"
    files = {}
    for name, details in found.items():
        with suppress(OSError):  # a link that leads nowhere
            if details.get("islink"):
                details = filesystem.info(name)
            if details["type"] == "file" and not name.endswith("/"):
                files[scheme + name] = details
    return files


def _walk(root: str, without: str | None) -> dict[str, Details]:
    """Visits each local folder once. Links go last, so that a folder is found under its own name if it has one."""
    files: dict[str, Details] = {}
    real_root = Path(root).resolve()
    seen = set(real_root.parents)  # so that no link leads back up
    if without:
        seen.add(Path(without).resolve())
    seen.discard(real_root)
    folders = deque([root])
    while folders:
        folder = folders.popleft()
        real_folder = Path(folder).resolve()
        if real_folder in seen:
            continue
        seen.add(real_folder)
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
                status = entry.stat()
                if stat.S_ISREG(status.st_mode):
                    files[uri] = {"type": "file", "size": status.st_size, "mtime": status.st_mtime}
                    files[uri][BESIDE_RECORD] = has_record
                elif stat.S_ISDIR(status.st_mode):
                    if entry.is_symlink():
                        folders.append(uri)
                    else:
                        folders.appendleft(uri)
    return files
