"""tables + labels + model -> figures, on Ray Data."""

from dataclasses import dataclass
from typing import Any

from pipelines.cluster import Resources, claim_device, ray_session, require_shared
from pipelines.datasets import Split, frame_rate_of
from pipelines.embedding import store_embeddings
from pipelines.messages import Message, pack, receive, send, unpack
from pipelines.terminal import console, progress
from tcam.datasets.catalogue import Source, open_data_set
from tcam.discovery.bank import Bank
from tcam.discovery.readers import open_reader
from tcam.discovery.sentence_bank import SentenceBank
from tcam.errors import UsageError
from tcam.evaluation.totals import Totals
from tcam.evaluation.video import Evaluator
from tcam.model.header import STARTER, ModelFile
from tcam.presets import Asked
from tcam.regions.makers import MASK_MAKERS
from tcam.storage import files_under, read_array, remove, require_writable, write_bytes
from tcam.tables.labelling import Labelling, choose_labelling


@dataclass(frozen=True, kw_only=True)
class Request:
    dataset: str
    asked: Asked
    split: str | None = None
    model: str | None = None
    bank: Bank | SentenceBank | None = None
    bank_name: str | None = None
    export: str | None = None
    tables: str | None = None
    verbose: bool = False


def evaluate(request: Request) -> dict[str, Any]:
    source, model = open_data_set(request.dataset, request.tables), ModelFile.at(request.model or STARTER)
    settings = request.asked.over(model.extraction, frame_rate_of(source))
    bank = request.bank or (SentenceBank(model.sentences) if model.sentences else _training_sentences(source))
    labelling = choose_labelling(Split.index_of(source, settings), settings, model, bank, request.bank_name)
    if request.export:
        if files_under(request.export):
            raise UsageError(f"{request.export} is not empty, and a submission must hold nothing else.")
        require_writable(request.export)
    name = request.split or source.reader.test_split
    split = Split.read(source, name, settings, masks=True)
    texts = split.sentences()

    totals = Totals(len(texts))
    with ray_session(request.verbose):
        if request.export:
            _require_shared_folder(request.export)
        pairs = split.extracted()
        labelling.copy_in()
        for each in labelling.to_embed(sentences_too=bank is not None):
            store_embeddings(*each, settings)
        arguments = labelling, texts, split.embed(texts), bank is not None, request.export
        pool = Resources.of_cluster().annotators(len(pairs))
        with progress("Evaluating", len(pairs)) as advance:
            for result in receive(send(pairs).map(Evaluate, fn_constructor_args=arguments, **pool.options())):
                totals.add(result)
                advance(1)
    return {
        "dataset": source.name,
        "split": name,
        "model": model.name,
        "tracker": settings.tracker,
        "encoder": settings.encoder_name,
        "videos": len(pairs),
        "expressions": sum(len(video.referrals) for video in split.videos),
        "bank_sentences": len(labelling.texts()) if bank else None,
        **totals.figures(),
        "export": request.export,
    }


def _training_sentences(source: Source) -> SentenceBank | None:
    try:
        return SentenceBank.of(source.reader.sentences("train"), "The training split")
    except UsageError as error:
        console.print(f"Discovery is not measured, as there is no --bank and no training split to make one of. {error}")
        return None


def _require_shared_folder(folder: str) -> None:
    write_bytes(trial := f"{folder}/trial", b"trial")
    try:
        require_shared(trial, "Export to a folder or URL that every node can write to.")
    finally:
        remove(trial)


class Evaluate:
    def __init__(
        self, labelling: Labelling, texts: list[str], embeddings_uri: str, has_bank: bool, export: str | None
    ) -> None:
        device, settings = claim_device(), labelling.settings
        reader, masks = open_reader(labelling, device), MASK_MAKERS[settings.masks](settings, device)
        split = reader.sentences(texts, read_array(embeddings_uri))
        bank = reader.sentences(*labelling.read_sentences()) if has_bank else None
        self.evaluator = Evaluator(labelling.index, reader, split, bank, masks, settings, export)

    def __call__(self, message: Message) -> Message:
        return pack(self.evaluator.evaluate(*unpack(message)))
