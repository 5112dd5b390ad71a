"""What `tcam evaluate` does: extracts a labelled split, and scores a model on it."""

from dataclasses import dataclass
from typing import Any

from pipelines.runs.splits import Split, frame_rate_of
from pipelines.terminal import TerminalReporter, console, progress
from tcam.config.presets import NO_DETECTOR, PRESETS, Overrides
from tcam.datasets.catalogue import Source, open_data_set
from tcam.errors import UsageError
from tcam.evaluation.totals import Totals
from tcam.evaluation.video import Evaluate
from tcam.io.storage import files_under, remove, require_writable, write_bytes
from tcam.models.motion.header import STARTER, ModelFile
from tcam.runs.executor import Executor
from tcam.runs.weights import store_embeddings
from tcam.stages.annotation_config import choose_annotation
from tcam.text.bank import BUILT_IN, Bank, built_in_bank
from tcam.text.sentence_bank import SentenceBank


@dataclass(frozen=True, kw_only=True)
class Request:
    dataset: str
    overrides: Overrides
    split: str | None = None
    model: str | None = None
    bank: Bank | SentenceBank | None = None
    bank_name: str | None = None
    export: str | None = None
    tables: str | None = None
    verbose: bool = False


def evaluate(request: Request) -> dict[str, Any]:
    """Returns the model's figures for grounding, retrieval and discovery."""
    source = open_data_set(request.dataset, request.tables)
    model = ModelFile.at(request.model or STARTER)
    if model.is_of_actions:
        raise UsageError(f"{model.name} is a model of actions. Evaluate it on actions:PATH.")
    extraction = model.extraction or PRESETS["light"]
    settings = request.overrides.over(extraction, frame_rate_of(source), kept=NO_DETECTOR if model.encoder else None)
    bank = request.bank or (SentenceBank(model.sentences) if model.sentences else _training_sentences(source))
    annotation = choose_annotation(Split.index_of(source, settings), settings, model, bank, request.bank_name)
    if request.export:
        if files_under(request.export):
            raise UsageError(f"{request.export} is not empty, and a submission must hold nothing else.")
        require_writable(request.export)
    split_name = request.split or source.reader.test_split
    split = Split.read(source, split_name, settings, masks=True, actions=not model.encoder)
    texts = split.sentences()

    totals = Totals(len(texts))
    with split.executor(request.verbose) as executor:
        if request.export:
            _require_shared_folder(executor, request.export)
        # The starter grounds among stored objects, which the built-in bank has named.
        objects = None if model.encoder else choose_annotation(split.index, settings, model, built_in_bank(), BUILT_IN)
        pairs = split.extracted(executor, objects)
        annotation.copy_in()
        has_bank = bank is not None
        for bank_texts, uri in annotation.to_embed(sentences_too=has_bank):
            store_embeddings(executor, settings, bank_texts, uri, TerminalReporter())
        embeddings_uri = split.embed(executor, texts)
        arguments = (annotation, texts, embeddings_uri, has_bank, request.export)
        with progress("Evaluating", len(pairs)) as advance:
            for result in executor.run(Evaluate, arguments, pairs):
                totals.add(result)
                advance(1)
    return {
        "dataset": source.name,
        "split": split_name,
        "model": model.name,
        "tracker": settings.tracker,
        "encoder": settings.encoder_name,
        "videos": len(pairs),
        "expressions": sum(len(video.expressions) for video in split.videos),
        "bank_sentences": len(annotation.texts()) if bank else None,
        **totals.figures(),
        "export": request.export,
    }


def _training_sentences(source: Source) -> SentenceBank | None:
    try:
        return SentenceBank.of(source.reader.sentences("train"), "The training split")
    except UsageError as error:
        console.print(f"Discovery is not measured, as there is no --bank and no training split to make one of. {error}")
        return None


def _require_shared_folder(executor: Executor, folder: str) -> None:
    trial = f"{folder}/trial"
    write_bytes(trial, b"trial")
    try:
        executor.require_shared(trial, "Export to a folder or URL that every node can write to.")
    finally:
        remove(trial)
