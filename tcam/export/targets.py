"""Where exported files go."""

import posixpath
from collections import Counter
from collections.abc import Iterable

from tcam.errors import UsageError
from tcam.index.reader import OWN_NAMES, Index
from tcam.io.storage import exists, is_folder
from tcam.types import Row

LONGEST_NAME_BYTES = 160  # leaves room for what is added to it


def require_harmless(index: Index, target: str, videos: Iterable[Row]) -> None:
    if any(target in (video["uri"], video["archive"]) for video in videos) and not is_folder(target):
        raise UsageError(f"{target} is a video or a list of the archive. Name another file to write.")
    if target == index.root or any(f"{target}/".startswith(f"{index.root}/{name}/") for name in OWN_NAMES):
        raise UsageError(f"{target} belongs to the index. Name a place outside it.")


def require_folder(out: str) -> None:
    if exists(out) and not is_folder(out):
        raise UsageError(f"{out} is a file. Name a folder to write into.")


def one_file(out: str, default_name: str) -> str:
    return f"{out}/{default_name}" if is_folder(out) else out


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
