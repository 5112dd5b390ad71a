"""Takes videos through all stages in this process. Each is staged in a temporary folder, and never published."""

import glob
import logging
import tempfile
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import cache, partial
from typing import Any, cast

import pyarrow as pa

from tcam.archive.changes import find_changes
from tcam.archive.clocks import settle_times
from tcam.archive.listing import list_archive
from tcam.archive.streams import streams_to_extract
from tcam.config.settings import Settings
from tcam.datasets.bank_sources import read_source
from tcam.devices import best_device
from tcam.errors import BadVideoError, UsageError
from tcam.index.descriptions import with_descriptions
from tcam.index.parquet import read_table
from tcam.index.reader import Index
from tcam.index.schemas import SCHEMAS
from tcam.index.staging import StagedVideo, extraction_id
from tcam.io.storage import existing, remove
from tcam.models.captioners import CaptionerChoice
from tcam.models.encoders import load_encoder
from tcam.models.encoders.cache import save_embeddings
from tcam.models.motion.header import ModelFile
from tcam.stages.annotate import Annotate, chunks_of
from tcam.stages.annotation_config import AnnotationConfig, choose_annotation
from tcam.stages.caption import ENTITY_COLUMNS, Caption, caption_jobs
from tcam.stages.extract import Extract, assemble, probe
from tcam.stages.faults import RetryableError
from tcam.types import Row
from tcam.video.isolated import DecoderProcess

TABLES = ("entities", "expressions", "regions")


def describe_videos(
    locations: list[str], settings: Settings, model: str | None, bank: str | None
) -> dict[str, pa.Table]:
    """Returns the videos' tables. Among several videos, one that cannot be read gets a warning and a `failed` row."""
    queue = deque(_listed(locations, settings))
    is_alone = len(queue) == 1
    videos: dict[str, Row] = {}
    parts = []
    model_file = ModelFile.at(model) if model else None
    loaded_bank = read_source(bank) if bank else None
    with closing(DecoderProcess()) as decoder, tempfile.TemporaryDirectory(prefix="tcam-") as folder:
        caption = None
        if settings.captioner != "none":
            caption = Caption(CaptionerChoice.of(settings), best_device(settings.device), decoder)
        config = choose_annotation(Index(folder), settings, model_file, loaded_bank, bank)
        extract = Extract(settings, best_device(settings.device))
        annotator = cache(lambda: annotator_for(config, decoder))
        while queue:
            staged = extract_video(queue.popleft(), config.index, extract, decoder)
            if staged.row["status"] == "ok":
                staged = annotate_video(staged, annotator())
                part = {table: read_table(staged.file_of(table, staged.row), SCHEMAS[table]) for table in TABLES}
                if caption:
                    part["entities"] = _captioned(staged, part["entities"], caption)
                parts.append(part)
                queue.extendleft(reversed(streams_to_extract(staged.row, {})))
            elif is_alone and not videos:
                raise BadVideoError(staged.row["error"])
            else:
                logging.getLogger(__name__).warning("%s failed: %s", staged.row["uri"], staged.row["error"])
            videos[staged.video_id] = staged.row
            remove(staged.home)
    videos |= {row["video_id"]: row for row in settle_times(videos.values(), settings)}
    tables = {name: pa.concat_tables([SCHEMAS[name].empty_table(), *(part[name] for part in parts)]) for name in TABLES}
    return tables | {"videos": pa.Table.from_pylist(list(videos.values()), SCHEMAS["videos"])}


def _listed(locations: list[str], settings: Settings) -> list[Row]:
    """Each location is what `tcam index` takes. Two files of one name get ids of their own."""
    if not locations:
        raise UsageError("Give at least one video to describe.")
    uris = [location if glob.has_magic(location) else existing(location, "video") for location in locations]
    videos = {video.uri: video for uri in uris for video in list_archive(uri, settings).videos}
    return find_changes(uris[0], list(videos.values()), []).new


def extract_video(row: Row, index: Index, extract: Extract, decoder: DecoderProcess) -> StagedVideo:
    staged = StagedVideo(index, row, extraction_id(extract.settings), new_clips=True)
    if not row["status"]:
        _complete(partial(extract, decoder=decoder), probe(staged, extract.settings, decoder).jobs)
        staged = assemble(staged, extract.settings) or staged
    if staged.row["status"] == "ok" and staged.row["error"]:
        logging.getLogger(__name__).warning("%s is %s", row["uri"], staged.row["error"])
    if staged.row["warning"]:
        logging.getLogger(__name__).warning("In %s, %s", row["uri"], staged.row["warning"])
    return staged


def annotator_for(config: AnnotationConfig, decoder: DecoderProcess | None = None) -> Annotate:
    config.copy_in()
    device = best_device(config.settings.device)
    for texts, target in config.to_embed(sentences_too=config.uses_sentences):
        save_embeddings(load_encoder(config.settings, device), texts, target)
    return Annotate(config, device, decoder)


def annotate_video(staged: StagedVideo, annotate: Annotate) -> StagedVideo:
    chunks = chunks_of(staged, annotate.parts.config)
    _complete(annotate, chunks.tracking_jobs())
    _complete(annotate, chunks.describing_jobs())
    return cast(StagedVideo, chunks.outcome())


def _captioned(staged: StagedVideo, entities: pa.Table, caption: Caption) -> pa.Table:
    jobs = caption_jobs({staged.video_id: staged}, entities.select(ENTITY_COLUMNS).to_pylist())
    return with_descriptions(entities, _complete(caption, jobs))


def _complete(stage: Callable[[Any], Iterator[Any]], jobs: Sequence[Any]) -> list[Any]:
    """Returns what a stage gives for the jobs, and raises the first error among it."""
    results = []
    for job in jobs:
        for result in stage(job):
            if isinstance(result, RetryableError):
                result.add_note(result.fault or "")
                raise result
            results.append(result)
    return results
