"""Finds pretrained weights on this machine, in object storage or on the model hub."""

import posixpath
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from huggingface_hub import hf_hub_download, snapshot_download
from huggingface_hub.errors import HfHubHTTPError, LocalEntryNotFoundError
from tenacity import retry, retry_if_exception, stop_after_attempt, wait_exponential

from tcam.errors import TcamError
from tcam.io.credentials import redacted
from tcam.io.storage import (
    cache_folder,
    digest,
    exists,
    files_under,
    is_folder,
    is_local,
    locate,
    read_bytes,
    replace_bytes,
)

# So that a publisher's new upload never changes an archive's rows. `NAME@REVISION` chooses another.
REVISIONS = {
    "HuggingFaceTB/SmolVLM2-500M-Video-Instruct": "4cde9d208e19519c36917aa170fffc7e381aa0ad",
    "facebook/detr-resnet-50": "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b",
    "facebook/sam2.1-hiera-tiny": "de431c4043854a71d8101e17995dfe596bf101a5",
    "google/siglip-base-patch16-224": "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed",
    "microsoft/xclip-base-patch32": "a2e27a78a2b5d802e894b8a1ef14f3a8ce490963",
    "timm/vit_base_patch32_clip_224.openai": "a6f597a30f7b82c51704746581f9a4e41421e878",
}
MODEL_SUFFIXES = (".json", ".safetensors", ".jinja", ".txt", ".model")


def find_weights(location: str, names: Sequence[str], what: str, remedy: str) -> Path:
    """Returns a local folder with these files. `location` is a folder, the URL of one, or a name on the hub."""
    with _explained(what, remedy):
        if exists(location):
            return _from_storage(location, names)
        repository, revision = _repository_and_revision(location)
        [folder] = {_hub_file(repository, name, revision).parent for name in names}
        return folder


def find_model_folder(location: str, what: str, remedy: str) -> Path:
    """Does the same for a model whose files are not known beforehand. It takes no code and no pickle."""
    with _explained(what, remedy):
        if exists(location):
            names = [uri.removeprefix(f"{location.rstrip('/')}/") for uri in files_under(location)]
            return _from_storage(location, sorted({"config.json", *filter(_is_model_file, names)}))
        repository, revision = _repository_and_revision(location)
        patterns = [f"*{suffix}" for suffix in MODEL_SUFFIXES]
        download = partial(
            snapshot_download, repository, revision=revision, allow_patterns=patterns, ignore_patterns="*/*"
        )
        with suppress(OSError):
            return Path(str(download(local_files_only=True)))
        return Path(str(download()))


def _is_model_file(name: str) -> bool:
    return "/" not in name and name.endswith(MODEL_SUFFIXES)


@contextmanager
def _explained(what: str, remedy: str) -> Iterator[None]:
    try:
        yield
    except TcamError:
        raise
    except Exception as error:  # the hub's errors share no base class
        reason = error.__cause__ if isinstance(error, LocalEntryNotFoundError) and error.__cause__ else error
        cause = str(reason).strip().partition("\n")[0].rstrip(".")
        raise TcamError(redacted(f"Cannot get {what} ({type(reason).__name__}: {cause}). {remedy}")) from error


def find_weights_file(location: str, name: str, what: str, remedy: str) -> Path:
    """Returns a local weights file. `location` is the file itself, or a place that holds it under `name`."""
    if exists(location) and not is_folder(location):
        location, name = posixpath.split(location)
    return find_weights(location, [name], what, remedy) / name


def version_of(file: Path) -> str:
    return f"{file.resolve()} {file.stat().st_mtime}"


def _from_storage(location: str, names: Sequence[str]) -> Path:
    _require(location, names)
    return Path(location) if is_local(location) else _download(location, names)


def _repository_and_revision(name: str) -> tuple[str, str]:
    if name.startswith(("/", ".", "~")) or "://" in name:  # the hub would complain of the name's form
        raise FileNotFoundError("no such file or folder")
    repository, _, revision = name.partition("@")
    return repository, revision or REVISIONS.get(repository, "main")


def _is_server_error(error: BaseException) -> bool:
    return isinstance(error, HfHubHTTPError) and error.response.is_server_error


# The hub's client retries every other passing fault itself, but not a server's error on the download proper.
@retry(retry=retry_if_exception(_is_server_error), wait=wait_exponential(2), stop=stop_after_attempt(4), reraise=True)
def _hub_file(repository: str, name: str, revision: str) -> Path:
    """Fetches a file by its name, since a mirror may list none. A file that is in the cache needs no network."""
    with suppress(OSError):
        return Path(hf_hub_download(repository, name, revision=revision, local_files_only=True))
    return Path(hf_hub_download(repository, name, revision=revision))


def _require(folder: str, names: Sequence[str]) -> None:
    missing = [name for name in names if not exists(posixpath.join(folder, name))]
    if missing:
        raise FileNotFoundError(f"no {', '.join(missing)}")


def _download(url: str, names: Sequence[str]) -> Path:
    filesystem, path = locate(url)
    versions = [filesystem.ukey(f"{path}/{name}") for name in names]
    folder = cache_folder() / "weights" / digest(" ".join([url, *versions]).encode())
    for name in names:
        if not (folder / name).exists():
            replace_bytes(str(folder / name), read_bytes(f"{url}/{name}"))
    return folder
