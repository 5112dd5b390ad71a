"""Decides where exported files go, and keeps them from replacing the archive or the index."""

import posixpath
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from tcam.archive.lists import LIST_SUFFIXES
from tcam.errors import UsageError
from tcam.index.reader import OWN_NAMES, Index, visible_files
from tcam.io.outputs import Outputs
from tcam.io.record import name_of, read_entries
from tcam.io.storage import Details, exists, is_folder, is_local
from tcam.types import Row
from tcam.video.folder import NUMBERED_PICTURE

LONGEST_NAME_BYTES = 160  # leaves room for what is added to it


class Targets(Outputs):
    """Outputs that never replace a source or a file of the index, not even with `overwrite`."""

    def __init__(self, index: Index, videos: Sequence[Row], overwrite: bool = False) -> None:
        super().__init__(overwrite)
        self.index = index
        self.videos = videos

    def require_outside_index(self, uri: str) -> None:
        """Fails if a place is the index's folder, or is or lies in one of the index's own files and folders."""
        place = _resolved(uri)
        root = _resolved(self.index.root)
        is_inside = any(f"{place}/".startswith(f"{root}/{name}/") for name in OWN_NAMES)
        if place == root or is_inside:
            raise UsageError(f"{uri} belongs to the index. Name a place outside it.")

    def reserve_folder(self, folder: str, uris: list[str], what: str, is_empty: bool) -> None:
        """Makes sure that a folder will hold only these files. It takes `overwrite` to remove an earlier export's."""
        others = sorted(set(visible_files(folder, "")) - set(uris))
        recorded = {entry.name for entry in read_entries(folder)}
        for uri in others:
            if posixpath.dirname(uri) != folder or name_of(uri) not in recorded:
                raise UsageError(f"{folder} has files that are not TCAM's, such as {uri}. Name a new folder.")
        if others and is_empty:
            raise UsageError(f"Nothing is selected, so {folder} is left as it was. Check the condition.")
        if others and not self.overwrite:
            raise UsageError(
                f"{folder} has {what} of an earlier export that this one leaves out ({len(others):,}). "
                "Name a new folder, or pass --overwrite to replace that export."
            )
        self.remove(others)
        self.require_free(uris)

    def _require_free(self, uri: str, details: Details | None) -> None:
        self.require_outside_index(uri)
        if uri in self._sources or (details and self._is_source(uri)):
            raise UsageError(f"{uri} is a video or a list of the archive. Name another file to write.")
        super()._require_free(uri, details)

    def _is_source(self, uri: str) -> bool:
        """Tells whether a file is a source or a frame of one, even through a link or in another case on a Mac."""
        if _identity(uri) in self._identities:
            return True
        if not NUMBERED_PICTURE.fullmatch(posixpath.basename(uri)):
            return False
        return _identity(posixpath.dirname(uri)) in self._identities

    @cached_property
    def _sources(self) -> set[str]:
        """The URIs of the videos, and of the lists that they were indexed from."""
        archives = {video["archive"] for video in self.videos}
        lists = {uri for uri in archives if uri.lower().endswith(LIST_SUFFIXES)}
        videos = {video["uri"] for video in self.videos}
        return videos | lists

    @cached_property
    def _identities(self) -> set[object]:
        return {_identity(uri) for uri in self._sources}


def _resolved(uri: str) -> str:
    if is_local(uri):
        return str(Path(uri).resolve())
    return uri.replace("s3a://", "s3://", 1)


def _identity(uri: str) -> object:
    """Returns a value that is equal for all names of one file: its inode if it has one, or else its resolved URI."""
    if is_local(uri):
        with suppress(OSError):
            status = Path(uri).stat()
            if status.st_ino:
                return status.st_dev, status.st_ino
    return _resolved(uri)


def require_folder(out: str) -> None:
    if exists(out) and not is_folder(out):
        raise UsageError(f"{out} is a file. Name a folder to write into.")


def stems(videos: list[Row], out: str) -> dict[str, str]:
    """Returns, by video id, a path in `out` that mirrors the video's path in the archive, without its extension.

    If a name would be empty, or two would differ only in case or not at all, the video's id is added to it.
    """
    names = {video["video_id"]: _relative_stem(video["path"]) for video in videos}
    uses = Counter(name.casefold() for name in names.values())
    paths = {}
    for video_id, name in names.items():
        is_unique = name and uses[name.casefold()] == 1
        paths[video_id] = f"{out}/{name}" if is_unique else f"{out}/{name}-{video_id}"
    return paths


def _relative_stem(path: str) -> str:
    """Returns a path without its scheme and extension, and without any part that could lead out of a folder."""
    without_scheme = path.rpartition("://")[2]
    stem, _ = posixpath.splitext(without_scheme)
    parts = []
    for part in stem.split("/"):
        if not part.strip("."):  # "", "." or ".."
            continue
        shortened = part.encode()[:LONGEST_NAME_BYTES]
        parts.append(shortened.decode(errors="ignore"))
    return "/".join(parts)
