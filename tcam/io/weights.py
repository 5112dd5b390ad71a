"""Finds pretrained weights on this machine, in object storage or on the model hub."""

import posixpath
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from huggingface_hub import snapshot_download

from tcam.errors import TcamError
from tcam.io.credentials import redacted
from tcam.io.storage import cache_folder, digest, exists, is_folder, is_local, locate, read_bytes, replace_bytes


def find_weights(location: str, names: Sequence[str], what: str, remedy: str) -> Path:
    """A local folder with these files, given a folder, the URL of one, or a name on the hub."""
    try:
        return _from_storage(location, names) if exists(location) else _from_hub(location, names)
    except TcamError:
        raise
    except Exception as error:  # the hub's errors share no base class
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise TcamError(redacted(f"Cannot get {what} ({type(error).__name__}: {cause}). {remedy}")) from error


def find_weights_file(location: str, name: str, what: str, remedy: str) -> Path:
    """`location` is the file itself, or a place that holds it under `name`."""
    if exists(location) and not is_folder(location):
        location, name = posixpath.split(location)
    return find_weights(location, [name], what, remedy) / name


def version_of(file: Path) -> str:
    return f"{file.resolve()} {file.stat().st_mtime}"


def _from_storage(location: str, names: Sequence[str]) -> Path:
    _require(location, names)
    return Path(location) if is_local(location) else _download(location, names)


def _from_hub(repository: str, names: Sequence[str]) -> Path:
    if repository.startswith(("/", ".", "~")) or "://" in repository:  # the hub would complain of the name's form
        raise FileNotFoundError("no such file or folder")
    # The cache comes first, so that a machine that has the weights contacts nothing.
    with suppress(Exception):
        return _snapshot(repository, names, cached_only=True)
    return _snapshot(repository, names, cached_only=False)


def _snapshot(repository: str, names: Sequence[str], cached_only: bool) -> Path:
    folder = snapshot_download(repository, allow_patterns=list(names), local_files_only=cached_only)
    _require(folder, names)
    return Path(folder)


def _require(folder: str, names: Sequence[str]) -> None:
    if missing := [name for name in names if not exists(posixpath.join(folder, name))]:
        raise FileNotFoundError(f"no {', '.join(missing)}")


def _download(url: str, names: Sequence[str]) -> Path:
    filesystem, path = locate(url)
    versions = [filesystem.ukey(f"{path}/{name}") for name in names]
    folder = cache_folder() / "weights" / digest(" ".join([url, *versions]).encode())
    for name in names:
        if not (folder / name).exists():
            replace_bytes(str(folder / name), read_bytes(f"{url}/{name}"))
    return folder
