"""The record of the files that TCAM has written into a folder, which lies in a hidden folder beside them.

A record is made of parts, which are never edited. A command adds a part under a new name, and removes only parts
whose entries it has copied. So two commands at once lose no entry, even on S3, which has no locks.
"""

import hashlib
import json
import posixpath
import uuid
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import NamedTuple

from tcam.io.storage import composed, in_parallel, locate, open_binary, read_bytes, remove, replace_bytes

RECORD_FOLDER = ".tcam-written"
PART_SUFFIX = ".json"
CHUNK_BYTES = 2**23


class Entry(NamedTuple):
    """One version of one file."""

    name: str
    size: int
    sha256: str


def name_of(uri: str) -> str:
    """Returns a file's name as the record spells it. A Mac may list the same name with its accents stored apart."""
    return composed(posixpath.basename(uri))


def entry_of(uri: str) -> Entry:
    """Reads a file, and returns the entry that describes it as it is now."""
    hashed = hashlib.sha256()
    size = 0
    with open_binary(uri) as file:
        while chunk := file.read(CHUNK_BYTES):
            hashed.update(chunk)
            size += len(chunk)
    return Entry(name_of(uri), size, hashed.hexdigest())


def hidden_files(folder: str) -> list[str]:
    """Returns all that lies in a folder's hidden folder: the parts of its record, and any drafts."""
    hidden = posixpath.join(folder, RECORD_FOLDER)
    filesystem, path = locate(hidden)
    try:
        paths = filesystem.ls(path, detail=False)
    except (FileNotFoundError, NotADirectoryError):
        return []
    return [f"{hidden}/{posixpath.basename(path)}" for path in paths]


def read_entries(folder: str) -> set[Entry]:
    """Returns the record of a folder, which is empty if TCAM has written nothing there."""
    return set().union(*_read_parts(folder).values())


def add_entries(folder: str, entries: Iterable[Entry]) -> str:
    """Adds a part to the record of a folder, and returns its URI."""
    uri = posixpath.join(folder, RECORD_FOLDER, uuid.uuid4().hex + PART_SUFFIX)
    replace_bytes(uri, json.dumps([entry._asdict() for entry in sorted(entries)]).encode())
    return uri


def merge_parts(folder: str, current: set[Entry], removed_names: set[str]) -> None:
    """Merges all parts into one, leaving out the removed files and earlier versions of the current ones."""
    parts = _read_parts(folder)
    settled_names = removed_names | {entry.name for entry in current}
    # A file that is not there keeps its entry, since another command may be about to put it in place.
    entries = set(current)
    for part in parts.values():
        entries.update(entry for entry in part if entry.name not in settled_names)
    add_entries(folder, entries)
    for uri in parts:
        remove(uri)


def written_by_tcam(sizes: Mapping[str, int]) -> set[str]:
    """Takes the sizes of files by URI, and returns those that TCAM wrote. It reads only the records."""
    by_folder = defaultdict(list)
    for uri in sizes:
        by_folder[posixpath.dirname(uri)].append(uri)

    def written_in(folder: str) -> list[str]:
        with suppress(OSError):  # an archive's owner may keep a record from its other readers
            known = {(entry.name, entry.size) for entry in read_entries(folder)}
            return [uri for uri in by_folder[folder] if (name_of(uri), sizes[uri]) in known]
        return []

    return set().union(*in_parallel(written_in, list(by_folder)))


def _read_parts(folder: str) -> dict[str, set[Entry]]:
    uris = _parts_in(folder)
    while True:
        try:
            return {uri: _read_part(uri) for uri in uris}
        except FileNotFoundError:
            # Another command has just merged that part into a new one.
            earlier_uris = uris
            uris = _parts_in(folder)
            if uris == earlier_uris:
                raise


def _parts_in(folder: str) -> set[str]:
    return {uri for uri in hidden_files(folder) if uri.endswith(PART_SUFFIX)}


def _read_part(uri: str) -> set[Entry]:
    """Returns no entries for a damaged part. Its files then count as someone else's, so nothing is lost."""
    try:
        return {Entry(entry["name"], entry["size"], entry["sha256"]) for entry in json.loads(read_bytes(uri))}
    except (ValueError, TypeError, KeyError):
        return set()
