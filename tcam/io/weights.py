"""Finds pretrained weights on this machine, in object storage or on the model hub."""

import posixpath
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from huggingface_hub import hf_hub_download, is_offline_mode
from huggingface_hub.errors import LocalEntryNotFoundError

from tcam.errors import TcamError
from tcam.io.credentials import redacted
from tcam.io.storage import cache_folder, digest, exists, is_folder, is_local, locate, read_bytes, replace_bytes

PAUSES_S = (1, 4, 12)  # before each new try at the hub
# So that a publisher's new upload never changes an archive's rows. `NAME@REVISION` chooses another.
REVISIONS = {
    "facebook/detr-resnet-50": "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b",
    "facebook/sam2.1-hiera-tiny": "de431c4043854a71d8101e17995dfe596bf101a5",
    "google/siglip-base-patch16-224": "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed",
    "timm/vit_base_patch32_clip_224.openai": "a6f597a30f7b82c51704746581f9a4e41421e878",
}


def find_weights(location: str, names: Sequence[str], what: str, remedy: str) -> Path:
    """A local folder with these files, given a folder, the URL of one, or a name on the hub."""
    try:
        return _from_storage(location, names) if exists(location) else _from_hub(location, names)
    except TcamError:
        raise
    except Exception as error:  # the hub's errors share no base class
        reason = error.__cause__ if isinstance(error, LocalEntryNotFoundError) and error.__cause__ else error
        cause = str(reason).strip().partition("\n")[0].rstrip(".")
        raise TcamError(redacted(f"Cannot get {what} ({type(reason).__name__}: {cause}). {remedy}")) from error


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
    repository, _, revision = repository.partition("@")
    revision = revision or REVISIONS.get(repository, "main")
    [folder] = {_hub_file(repository, name, revision).parent for name in names}
    return folder


def _hub_file(repository: str, name: str, revision: str) -> Path:
    """By its name, since a mirror may list no files. The cache comes first, so a full one contacts nothing."""
    download = partial(hf_hub_download, repository, name, revision=revision)
    with suppress(OSError):
        return Path(download(local_files_only=True))
    for pause_s in PAUSES_S:
        try:
            return Path(download())
        except Exception as error:  # the hub's errors share no base class
            if not _may_pass(error):
                raise
            time.sleep(pause_s)
    return Path(download())


def _may_pass(error: BaseException) -> bool:
    cause = error.__cause__ or error
    status = getattr(getattr(cause, "response", None), "status_code", None)
    return (
        status in (408, 429, *range(500, 600)) if status else not (is_offline_mode() or isinstance(cause, ValueError))
    )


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
