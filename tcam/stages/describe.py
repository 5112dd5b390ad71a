"""Takes one video through both stages in this process. It is staged in a temporary folder, and never published."""

import logging
import posixpath
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import partial
from typing import Any, cast

import pyarrow as pa

from tcam.archive.changes import find_changes
from tcam.archive.listing import named_video
from tcam.config.settings import Settings
from tcam.datasets.bank_sources import read_source
from tcam.devices import best_device
from tcam.encoders import load_encoder
from tcam.encoders.cache import save_embeddings
from tcam.errors import BadVideoError
from tcam.index.chunks import Chunks
from tcam.index.parquet import read_table
from tcam.index.reader import Index
from tcam.index.schemas import SCHEMAS
from tcam.index.staging import StagedVideo, extraction_id
from tcam.io.storage import existing
from tcam.models.header import ModelFile
from tcam.stages.annotate import Annotate
from tcam.stages.annotation_config import AnnotationConfig, choose_annotation
from tcam.stages.extract import Extract, Receipt, assemble, probe
from tcam.stages.faults import RetryableError
from tcam.video.isolated import DecoderProcess


def describe_video(location: str, settings: Settings, model: str | None, bank: str | None) -> dict[str, pa.Table]:
    uri = existing(location, "video")
    files = ModelFile.at(model) if model else None, read_source(bank) if bank else None
    with closing(DecoderProcess()) as decoder, tempfile.TemporaryDirectory(prefix="tcam-") as folder:
        config = choose_annotation(Index(folder), settings, *files, bank)
        return annotate_video(extract_video(uri, config.index, settings, decoder), config)


def extract_video(uri: str, index: Index, settings: Settings, decoder: DecoderProcess) -> StagedVideo:
    [row] = find_changes(uri, [named_video(posixpath.dirname(uri), uri)], []).new
    staged = StagedVideo(index, row, extraction_id(settings), new_clips=True)
    if not row["status"]:
        _complete(
            partial(Extract(settings, best_device(settings.device)), decoder=decoder),
            probe(staged, settings, decoder).jobs,
        )
        staged = assemble(staged, settings) or staged
    if staged.row["status"] != "ok":
        raise BadVideoError(staged.row["error"])
    if staged.row["error"]:
        logging.getLogger(__name__).warning("%s is %s", uri, staged.row["error"])
    if staged.row["warning"]:
        logging.getLogger(__name__).warning("In %s, %s", uri, staged.row["warning"])
    return staged


def annotate_video(staged: StagedVideo, config: AnnotationConfig) -> dict[str, pa.Table]:
    config.copy_in()
    device = best_device(config.settings.device)
    for texts, target in config.to_embed(sentences_too=config.uses_sentences):
        save_embeddings(load_encoder(config.settings, device), texts, target)
    chunks = Chunks(staged, config.annotation_id, config.movers_id, config.settings.segment_s)
    _complete(Annotate(config, device), chunks.jobs())
    done = cast(StagedVideo, chunks.outcome())
    tables = ("entities", "expressions", "regions")
    return {table: read_table(done.file_of(table, done.row), SCHEMAS[table]) for table in tables}


def _complete(stage: Callable[[Any], Iterator[Receipt]], jobs: Sequence[Any]) -> None:
    for receipt in (receipt for job in jobs for receipt in stage(job)):
        if isinstance(receipt, RetryableError):
            receipt.add_note(receipt.fault or "")
            raise receipt
