"""Where exported files go."""

import posixpath
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from tcam.archive.lists import LIST_SUFFIXES
from tcam.errors import UsageError
from tcam.index.reader import OWN_NAMES, Index
from tcam.io.outputs import Outputs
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
        place, root = _resolved(uri), _resolved(self.index.root)
        if place == root or any(f"{place}/".startswith(f"{root}/{name}/") for name in OWN_NAMES):
            raise UsageError(f"{uri} belongs to the index. Name a place outside it.")

    def _require_free(self, uri: str, details: Details | None) -> None:
        self.require_outside_index(uri)
        if uri in self._sources or (details and self._is_source(uri)):
            raise UsageError(f"{uri} is a video or a list of the archive. Name another file to write.")
        super()._require_free(uri, details)

    def _is_source(self, uri: str) -> bool:
        """Or one of its frames, under any name: through a link, or in another case on a Mac."""
        is_frame = NUMBERED_PICTURE.fullmatch(posixpath.basename(uri))
        return any(_identity(each) in self._identities for each in (uri, posixpath.dirname(uri))[: 1 + bool(is_frame)])

    @cached_property
    def _sources(self) -> set[str]:
        archives = {video["archive"] for video in self.videos}
        return {video["uri"] for video in self.videos} | {
            uri for uri in archives if uri.lower().endswith(LIST_SUFFIXES)
        }

    @cached_property
    def _identities(self) -> set[object]:
        return set(map(_identity, self._sources))


def _resolved(uri: str) -> str:
    return str(Path(uri).resolve()) if is_local(uri) else uri.replace("s3a://", "s3://", 1)


def _identity(uri: str) -> object:
    with suppress(OSError):
        if is_local(uri) and (status := Path(uri).stat()).st_ino:
            return status.st_dev, status.st_ino
    return _resolved(uri)


def require_folder(out: str) -> None:
    if exists(out) and not is_folder(out):
        raise UsageError(f"{out} is a file. Name a folder to write into.")


def stems(videos: list[Row], out: str) -> dict[str, str]:
    """By id: a place in `out` like that in the archive, without its extension. No path leads out of the folder."""

    def stem(path: str) -> str:
        parts = (part for part in posixpath.splitext(path.rpartition("://")[2])[0].split("/") if part.strip("."))
        return "/".join(part.encode()[:LONGEST_NAME_BYTES].decode(errors="ignore") for part in parts)

    plain = {video["video_id"]: stem(video["path"]) for video in videos}
    uses = Counter(name.casefold() for name in plain.values())
    return {
        key: f"{out}/{name}" if name and uses[name.casefold()] == 1 else f"{out}/{name}-{key}"
        for key, name in plain.items()
    }
