"""The model and the bank that label an index. It keeps a copy of both, so that an upgrade relabels nothing."""

import json
import os
import tempfile
from contextlib import suppress
from dataclasses import asdict, dataclass
from io import BytesIO
from pathlib import Path

import numpy as np

from tcam.discovery.bank import BUILT_IN_BANK, Bank, parse_bank
from tcam.encoders.types import Encoder
from tcam.errors import UsageError
from tcam.settings import ANNOTATION_SETTINGS, Settings
from tcam.storage import absolute, digest, exists, locate, read_bytes, read_text
from tcam.tables.index import Index
from tcam.tables.writer import IndexWriter

STARTER, BUILT_IN = "starter", "built-in"


@dataclass(frozen=True)
class Labelling:
    """Paths inside the index."""

    model: str
    bank: str
    embeddings: str  # of the bank's prompts
    annotation_id: str

    def read_bank(self, index: Index) -> Bank:
        return parse_bank(read_text(f"{index.root}/{self.bank}"), self.bank)

    def read_embeddings(self, index: Index) -> np.ndarray:
        return np.load(BytesIO(read_bytes(f"{index.root}/{self.embeddings}")))


def choose_labelling(
    index: Index, settings: Settings, model: str | None, bank: str | None
) -> tuple[Labelling, dict[str, bytes]]:
    """What was asked for, else what the index has, else what TCAM ships. Also the files that the index must take in."""
    kept, files = index.manifest().get("labelling", {}), {}
    names = {kind: kept.get(kind) for kind in ("model", "bank")}
    for kind, asked, default, read, suffix in (
        ("model", model, STARTER, _read_model, "safetensors"),
        ("bank", bank, BUILT_IN, _read_bank, "yaml"),
    ):
        if asked or not kept:
            data = read(asked or default)
            names[kind] = f"{kind}s/{digest(data)}.{suffix}"
            files[names[kind]] = data
    recipe = names | settings.model_dump(include={"encoder", "encoder_weights", *ANNOTATION_SETTINGS})
    embeddings = f"banks/{digest(json.dumps([names['bank'], settings.encoder, settings.encoder_weights]).encode())}.npy"
    return Labelling(names["model"], names["bank"], embeddings, digest(json.dumps(recipe).encode())), files


def adopt_labelling(writer: IndexWriter, labelling: Labelling, files: dict[str, bytes]) -> None:
    for name, data in files.items():
        if not exists(f"{writer.index.root}/{name}"):
            writer.put(name, data)
    writer.record(labelling=asdict(labelling))


def embed_bank(writer: IndexWriter, labelling: Labelling, encoder: Encoder) -> None:
    """Puts the bank's embeddings in the index. They take a minute on a CPU, so the user's cache keeps them too."""
    prompts = labelling.read_bank(writer.index).prompts
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tcam"
    cached = folder / f"{digest(json.dumps([encoder.fetch(), prompts]).encode())}.npy"
    if cached.exists():
        writer.put(labelling.embeddings, cached.read_bytes())
        return
    np.save(buffer := BytesIO(), encoder.encode_texts(prompts))
    writer.put(labelling.embeddings, buffer.getvalue())
    with suppress(OSError):  # a read-only home only costs time
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=folder, delete=False) as file:
            file.write(buffer.getvalue())
        Path(file.name).replace(cached)


def _read_model(location: str) -> bytes:
    from tcam.model.network import MODEL_FILE, STARTER_MODEL, load_model  # a run with nothing to do needs no torch

    if location == STARTER:
        return STARTER_MODEL.read_bytes()
    uri = absolute(location)
    filesystem, path = locate(uri)
    data = read_bytes(_existing(f"{uri}/{MODEL_FILE}" if filesystem.isdir(path) else uri, "model"))
    load_model(data, location)
    return data


def _read_bank(location: str) -> bytes:
    text = (
        BUILT_IN_BANK.read_text("utf-8") if location == BUILT_IN else read_text(_existing(absolute(location), "bank"))
    )
    parse_bank(text, location)
    return text.encode()


def _existing(uri: str, kind: str) -> str:
    if not exists(uri):
        raise UsageError(f"There is no {kind} file {uri}.")
    return uri
