"""Local paths and URLs, handled alike through fsspec."""

import hashlib
import json
import os
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import IO, Any

import fsspec
import numpy as np
import yaml
from fsspec import AbstractFileSystem

from tcam.errors import TcamError, UsageError


def is_local(uri: str) -> bool:
    return "://" not in uri


def absolute(location: str, folder: str | None = None) -> str:
    """The same place, named so that a worker in another directory finds it. A relative path starts at `folder`."""
    if folder and is_local(location) and not location.startswith(("/", "~")):
        location = f"{folder}/{location.removeprefix('./')}"
    location = location.removeprefix("file://")
    return os.path.normpath(Path(location).expanduser().absolute()) if is_local(location) else location.rstrip("/")


def locate(uri: str) -> tuple[AbstractFileSystem, str]:
    """The file system and the path in it. Unlike in `fsspec.open`, `*`, `[` and `::` are ordinary characters."""
    if is_local(uri):
        return fsspec.filesystem("file", auto_mkdir=True), uri
    protocol, path = uri.split("://", 1)
    try:
        # Other processes write too, so a remembered listing would be stale.
        return fsspec.filesystem(protocol, use_listings_cache=False), path
    except (ImportError, ValueError) as error:
        raise UsageError(f"Cannot open {uri}: {error}") from error


@contextmanager
def open_binary(uri: str, mode: str = "rb") -> Iterator[IO[bytes]]:
    filesystem, path = locate(uri)
    with filesystem.open(path, mode) as file:
        yield file


def read_bytes(uri: str) -> bytes:
    """In one request, since on S3 the file may be replaced between two."""
    filesystem, path = locate(uri)
    return filesystem.cat_file(path, max_concurrency=1)


def write_bytes(uri: str, data: bytes) -> None:
    with open_binary(uri, "wb") as file:
        file.write(data)


def replace_bytes(uri: str, data: bytes) -> None:
    """A reader sees the old file or the new one, even if this process dies."""
    if is_local(uri):
        write_bytes(partial := f"{uri}.{uuid.uuid4().hex[:8]}.partial", data)
        move(partial, uri)
    else:
        write_bytes(uri, data)


def read_text(uri: str) -> str:
    try:
        return read_bytes(uri).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise UsageError(f"{uri} is not UTF-8 text. Save it as UTF-8.") from error


def read_json(uri: str) -> Any:
    try:
        return json.loads(read_text(uri))
    except ValueError as error:
        raise UsageError(f"{uri} is not valid JSON: {error}") from error


def read_array(uri: str) -> np.ndarray:
    return np.load(BytesIO(read_bytes(uri)))


def parse_yaml(text: str, name: str) -> Any:
    try:
        return yaml.safe_load(text)
    except yaml.YAMLError as error:
        raise UsageError(f"{name} is not valid YAML: {' '.join(str(error).split())}") from error


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tcam"


def digest(data: bytes) -> str:
    """A short name that follows from the content."""
    return hashlib.sha256(data).hexdigest()[:16]


def exists(uri: str) -> bool:
    filesystem, path = locate(uri)
    return filesystem.exists(path)


def existing(location: str, kind: str) -> str:
    if not exists(uri := absolute(location)):
        raise UsageError(f"There is no {kind} {uri}.")
    return uri


def is_folder(uri: str) -> bool:
    filesystem, path = locate(uri)
    return filesystem.isdir(path)


def require_writable(folder: str) -> None:
    """Tries a write, and leaves nothing behind."""
    try:
        if is_local(folder):
            nearest = next(path for path in (Path(folder), *Path(folder).parents) if path.exists())
            tempfile.TemporaryFile(dir=nearest).close()
        else:
            write_bytes(trial := f"{folder}/{uuid.uuid4().hex}", b"trial")
            remove(trial)
    except OSError as error:
        raise TcamError(f"Cannot write to {folder}: {error.strerror or error}") from error


def files_under(uri: str) -> list[str]:
    filesystem, path = locate(uri)
    names = (name.removeprefix(path) for name in filesystem.find(path))
    return sorted(uri + name for name in names if name and not name.endswith("/"))  # some S3 servers list folders too


def move(source: str, target: str) -> None:
    """Replaces `target` in one step: a reader sees the old file or the new one."""
    filesystem, path = locate(source)
    if is_local(source):
        Path(target).parent.mkdir(parents=True, exist_ok=True)
        Path(source).replace(target)
    else:
        filesystem.cp_file(path, locate(target)[1])
        filesystem.rm_file(path)


def remove(uri: str) -> None:
    """A file, or a folder with all that is in it, if it is there."""
    filesystem, path = locate(uri)
    if not is_local(uri):
        for name in filesystem.find(path):
            filesystem.rm_file(name)
    elif filesystem.exists(path):
        filesystem.rm(path, recursive=True)
