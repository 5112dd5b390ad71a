"""The model and the bank that label an index. It keeps a copy of both, so that an upgrade relabels nothing."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from io import BytesIO

import numpy as np

from tcam.discovery.bank import BUILT_IN, BUILT_IN_BANK, Bank, dump_bank, parse_bank
from tcam.discovery.sentence_bank import SentenceBank
from tcam.model.header import STARTER, ModelFile, require_fit
from tcam.settings import ANNOTATION_SETTINGS, Settings
from tcam.storage import digest, exists, read_array, read_bytes, read_text, replace_bytes
from tcam.tables.index import Index
from tcam.tables.writer import IndexWriter


@dataclass(frozen=True, kw_only=True)
class Copies:
    """As `index.json` records them. Paths are inside the index."""

    model: str
    model_encoder: str | None  # set where the model has learnt from labelled videos
    subjects: str  # a factored bank: the one in force, or else the built-in one, to name things by
    sentences: str | None  # a flat bank
    outlining: str  # the built-in bank, which tells a mover from its wake whatever bank names it
    bank_was_named: bool  # if not, the bank follows the model


@dataclass(frozen=True)
class Labelling:
    index: Index
    copies: Copies
    settings: Settings
    new_files: dict[str, bytes] = field(default_factory=dict, compare=False)

    @classmethod
    def of(cls, index: Index) -> "Labelling":
        """The one in force, in an index that has been annotated."""
        return cls(index, Copies(**index.require()["labelling"]), index.settings())

    @property
    def annotation_id(self) -> str:
        used = [self.movers_id, self.copies.subjects, self.copies.sentences]
        return digest(json.dumps([used, self.settings.model_dump(include=set(ANNOTATION_SETTINGS))]).encode())

    @property
    def movers_id(self) -> str:
        return digest(json.dumps([self.copies.model, self.copies.outlining, self.settings.encoder_name]).encode())

    @property
    def uses_sentences(self) -> bool:
        """A model that has learnt from sentences reads a factored bank spelt out."""
        return bool(self.copies.sentences or self.copies.model_encoder)

    def copy_in(self) -> None:
        """The names follow from the content, so this needs no lock."""
        while self.new_files:
            name, data = self.new_files.popitem()
            if not exists(self._uri(name)):
                replace_bytes(self._uri(name), data)

    def adopt(self, writer: IndexWriter) -> None:
        """Later runs inherit it."""
        self.copy_in()
        writer.record(labelling=asdict(self.copies))

    def to_embed(self, sentences_too: bool) -> Iterator[tuple[list[str], str]]:
        """Texts whose embeddings are not there yet, and where they go."""
        for name in () if self.copies.model_encoder else {self.copies.outlining, self.copies.subjects}:
            if not exists(uri := self._uri(self._embeddings_name("prompts", name))):
                yield self.read_lexicon(name).prompts, uri
        if sentences_too and not exists(uri := self._uri(self.sentences_name)):
            yield self.texts(), uri

    def read_model(self) -> ModelFile:
        return ModelFile.at(self._uri(self.copies.model))

    def read_lexicon(self, name: str | None = None) -> Bank:
        return parse_bank(read_text(self._uri(name := name or self.copies.subjects)), name)

    def read_subjects(self, name: str | None = None) -> tuple[Bank, np.ndarray]:
        embeddings = read_array(self._uri(self._embeddings_name("prompts", name or self.copies.subjects)))
        return self.read_lexicon(name), embeddings.astype(np.float32)

    def read_sentences(self) -> tuple[list[str], np.ndarray]:
        return self.texts(), read_array(self._uri(self.sentences_name))

    @property
    def sentences_name(self) -> str:
        return self._embeddings_name("sentences", self.copies.sentences or self.copies.subjects)

    def _embeddings_name(self, kind: str, bank: str) -> str:
        return f"banks/{digest(json.dumps([kind, bank, self.settings.encoder_name]).encode())}.npy"

    def texts(self) -> list[str]:
        if name := self.copies.sentences:
            return SentenceBank.parse(read_bytes(self._uri(name)), name).texts
        return SentenceBank.of(self.read_lexicon().sentences(), "The bank").texts

    def _uri(self, name: str) -> str:
        return f"{self.index.root}/{name}"


def choose_labelling(
    index: Index, settings: Settings, model: ModelFile | None, bank: Bank | SentenceBank | None, bank_name: str | None
) -> Labelling:
    """What was asked for, else what the index has, else the starter and the model's own bank."""
    values, files = dict(index.manifest().get("labelling", {})), {}

    def copy(folder: str, data: bytes, suffix: str) -> str:
        files[name := f"{folder}/{digest(data)}.{suffix}"] = data
        return name

    if model or not values:
        model = model or ModelFile.at(STARTER)
        if (name := copy("models", model.data, "safetensors")) != values.get("model") and model.name != STARTER:
            from tcam.model.files import load_model  # a run with nothing to do needs no torch

            load_model(model)
        values |= {"model": name, "model_encoder": model.encoder}
    require_fit(f"The model {model.name if model else values['model']}", values["model_encoder"], settings.encoder_name)

    if "outlining" not in values or bank_name == BUILT_IN:
        values["outlining"] = copy("banks", BUILT_IN_BANK.read_bytes(), "yaml")
    values["bank_was_named"] = bank is not None or values.get("bank_was_named", False)
    if isinstance(bank, Bank):
        values |= {"subjects": copy("banks", dump_bank(bank), "yaml"), "sentences": None}
    elif bank or (model and not values["bank_was_named"]):
        texts = bank.texts if bank else model.sentences if model else []
        if bank or "subjects" not in values:
            values["subjects"] = copy("banks", BUILT_IN_BANK.read_bytes(), "yaml")
        values["sentences"] = copy("banks", SentenceBank(texts).dump(), "parquet") if texts else None
    labelling = Labelling(index, Copies(**values), settings, files)
    if isinstance(bank, SentenceBank) and bank.embeddings is not None:
        require_fit(f"The bank {bank_name}", bank.encoder, settings.encoder_name)
        np.save(buffer := BytesIO(), bank.embeddings)
        files[labelling.sentences_name] = buffer.getvalue()
    return labelling
