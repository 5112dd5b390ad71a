"""Finds pretrained weights on this machine, in object storage or on the model hub."""

import posixpath
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from huggingface_hub import snapshot_download

from tcam.storage import cache_folder, digest, exists, is_folder, is_local, locate, read_bytes, replace_bytes


def find_weights(location: str, names: Sequence[str]) -> Path | None:
    """A local folder with these files, given a folder, the URL of one, or a name on the hub."""
    if exists(location):
        if not all(exists(f"{location}/{name}") for name in names):
            return None
        return Path(location) if is_local(location) else _download(location, names)
    # The cache comes first, so that a machine that has the weights contacts nothing.
    for local_only in (True, False):
        with suppress(Exception):  # the hub's errors share no base class, and all have one remedy
            folder = Path(snapshot_download(location, allow_patterns=list(names), local_files_only=local_only))
            if all((folder / name).is_file() for name in names):
                return folder
    return None


def find_weights_file(location: str, name: str) -> Path | None:
    """`location` is the file itself, or a place that holds it under `name`."""
    if exists(location) and not is_folder(location):
        location, name = posixpath.split(location)
    folder = find_weights(location, [name])
    return folder / name if folder else None


def version_of(file: Path) -> str:
    return f"{file.resolve()} {file.stat().st_mtime}"


def _download(url: str, names: Sequence[str]) -> Path:
    filesystem, path = locate(url)
    versions = [filesystem.ukey(f"{path}/{name}") for name in names]
    folder = cache_folder() / "weights" / digest(" ".join([url, *versions]).encode())
    for name in names:
        if not (folder / name).exists():
            replace_bytes(str(folder / name), read_bytes(f"{url}/{name}"))
    return folder
