"""Writes all of a command's files or none, and protects files that TCAM did not write or that were edited since."""

import errno
import hashlib
import os
import posixpath
import tempfile
import uuid
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Lock
from typing import IO, Self

from tcam.errors import UsageError
from tcam.io import record
from tcam.io.record import RECORD_FOLDER, Entry
from tcam.io.storage import Details, details_of, digest, in_parallel, is_local, move, remove, replacing

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class Draft:
    """A file that is being written, and is hashed on the way."""

    def __init__(self, file: IO[bytes], uri: str) -> None:
        self._file = file
        self._uri = uri
        self.hashed = hashlib.sha256()
        self.size = 0

    def write(self, data: bytes) -> None:
        with _naming_errors(self._uri):
            self._file.write(data)
        self.hashed.update(data)
        self.size += len(data)


class Outputs:
    """The files of one command. Each waits as a hidden draft, and all take their places when the block ends well.

    with Outputs() as outputs:
        outputs.require_free([uri])
        outputs.write(uri, slow_work())
    """

    def __init__(self, overwrite: bool = False) -> None:
        self.overwrite = overwrite
        self._id = uuid.uuid4().hex[:8]
        self._written: dict[str, Entry] = {}
        self._last: list[str] = []
        self._removed: list[str] = []
        self._checked_stamps: dict[str, object] = {}
        self._records: dict[str, set[Entry]] = {}
        self._reading_record = Lock()
        self._new_folders: set[Path] = set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        if error_type:
            self._discard()
            return
        try:
            self._put_in_place()
        except BaseException:
            self._discard()
            raise

    def require_free(self, uris: Sequence[str]) -> None:
        """Raises if one of these may not be replaced. Call it before the work, so that a refusal comes at once."""
        in_parallel(lambda uri: self._require_free(uri, details_of(uri)), uris)

    @contextmanager
    def open(self, uri: str, last: bool = False) -> Iterator[Draft]:
        """Opens the draft of a file. One that refers to the others is `last`, and takes its place after them."""
        draft_uri = self._draft_of(uri)
        if is_local(uri):
            for folder in Path(draft_uri).parents:
                if not folder.exists():
                    self._new_folders.add(folder)
        with _naming_errors(uri), replacing(draft_uri) as file:
            draft = Draft(file, uri)
            yield draft
        self._written[uri] = Entry(record.name_of(uri), draft.size, draft.hashed.hexdigest())
        if last:
            self._last.append(uri)

    def write(self, uri: str, data: bytes, last: bool = False) -> None:
        """Writes the draft of a file in one piece."""
        with self.open(uri, last) as draft:
            draft.write(data)

    def remove(self, uris: Sequence[str]) -> None:
        """Removes these files once the new ones are in place. What may not be replaced may not be removed."""
        self.require_free(uris)
        self._removed += uris

    def require_earlier_files_kept(self) -> None:
        """Raises if any file would change. Call it after writing an empty selection, which may come from a typo."""
        for uri in [*self._last, *self._written, *self._removed]:
            details = details_of(uri)
            if details and details["size"] and record.entry_of(uri) != self._written.get(uri):
                raise UsageError(
                    f"Nothing is selected, so {uri} is left as it was. "
                    "Check the condition, or name another place for the empty result."
                )

    def _require_free(self, uri: str, details: Details | None) -> None:
        if not details:
            return
        if details["type"] != "file":
            raise UsageError(f"{uri} is a folder, or a device. Name a file to write.")
        stamp = details["size"], details.get("ETag") or details.get("mtime")
        if self.overwrite or not details["size"] or self._checked_stamps.get(uri) == stamp:
            return
        entries = self._record_of(posixpath.dirname(uri))
        if not entries or record.entry_of(uri) not in entries:
            name = record.name_of(uri)
            if any(entry.name == name for entry in entries):
                reason = "has been changed since TCAM wrote it"
            else:
                reason = "is there already, and TCAM has no record of writing it"
            raise UsageError(f"{uri} {reason}. Name another place, or pass --overwrite.")
        self._checked_stamps[uri] = stamp

    def _record_of(self, folder: str) -> set[Entry]:
        with self._reading_record:
            if folder not in self._records:
                self._records[folder] = record.read_entries(folder)
            return self._records[folder]

    def _draft_of(self, uri: str) -> str:
        return posixpath.join(posixpath.dirname(uri), RECORD_FOLDER, f"{_draft_key(uri)}.{self._id}.draft")

    def _put_in_place(self) -> None:
        touched = [*self._written, *self._removed]
        # Someone may have edited a file while the work went on.
        self._records.clear()
        self.require_free(touched)
        by_folder = defaultdict(list)
        for uri in touched:
            by_folder[posixpath.dirname(uri)].append(uri)

        # The record gets the new versions before any file does. Wherever a kill comes, it knows each file.
        in_parallel(lambda folder: record.add_entries(folder, self._entries_of(by_folder[folder])), list(by_folder))
        in_parallel(self._move, [uri for uri in self._written if uri not in self._last])
        for uri in self._last:
            self._move(uri)
        in_parallel(remove, self._removed)
        in_parallel(lambda folder: self._tidy(folder, by_folder[folder]), list(by_folder))

    def _entries_of(self, uris: list[str]) -> set[Entry]:
        return {self._written[uri] for uri in uris if uri in self._written}

    def _move(self, uri: str) -> None:
        with _naming_errors(uri):
            move(self._draft_of(uri), uri)

    def _tidy(self, folder: str, uris: list[str]) -> None:
        """Shortens the record, and removes the drafts of these files that a killed command has left."""
        keys = set(map(_draft_key, uris))
        removed_names = {record.name_of(uri) for uri in uris if uri not in self._written}
        with suppress(OSError):  # the files are in place, and the next command tidies up
            record.merge_parts(folder, self._entries_of(uris), removed_names)
            for hidden in record.hidden_files(folder):
                if posixpath.basename(hidden).partition(".")[0] in keys:
                    remove(hidden)

    def _discard(self) -> None:
        with suppress(OSError):  # the error that led here matters more
            in_parallel(remove, [self._draft_of(uri) for uri in self._written])
        for folder in sorted(self._new_folders, reverse=True):
            with suppress(OSError):  # it is not empty
                folder.rmdir()


def remove_drafts(folder: str) -> None:
    """Removes what killed commands have left in a folder that no other command writes to."""
    drafts = [uri for uri in record.hidden_files(folder) if not uri.endswith(record.PART_SUFFIX)]
    in_parallel(remove, drafts)


@contextmanager
def scratch_file(uri: str) -> Iterator[Path]:
    """Gives a temporary path for work on the file `uri`. An error of writing there names both places."""
    with tempfile.TemporaryDirectory(prefix="tcam-") as folder:
        try:
            yield Path(folder, "scratch")
        except OSError as error:
            if error.errno not in NO_ROOM or not _is_about(error, folder):
                raise
            raise OSError(error.errno, f"{error.strerror} in the temporary folder {folder}", uri) from error


@contextmanager
def _naming_errors(uri: str) -> Iterator[None]:
    """Makes an error of writing a draft name the file that the user asked for."""
    try:
        yield
    except OSError as error:
        if not _is_about(error, posixpath.join(posixpath.dirname(uri), RECORD_FOLDER)):
            raise
        raise OSError(error.errno, error.strerror or str(error), uri) from error


def _is_about(error: OSError, place: str) -> bool:
    """Tells whether an error can be one of writing to this place. A failed `write` names no file."""
    return not error.filename or str(error.filename).startswith(place)


def _draft_key(uri: str) -> str:
    """Returns a short stand-in for a file's name, which may be as long as the disk allows."""
    return digest(os.fsencode(posixpath.basename(uri)))
