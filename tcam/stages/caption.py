"""Captioning, which gives finished entities a free sentence.

an entity's crops ─ video-language model ─▶ answer ─ check ─▶ description
"""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from math import inf
from operator import itemgetter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tcam.captioning.config import DESCRIPTIONS
from tcam.captioning.descriptions import MeasuredObject, fits_appearance
from tcam.captioning.pixels import VideoPixels
from tcam.config.settings import DEFAULT_CAPTIONER
from tcam.index.descriptions import Description
from tcam.index.parquet import rows_of_video
from tcam.index.schemas import BOX_COLUMNS, schema_of
from tcam.index.staging import StagedVideo
from tcam.models.captioners import CaptionerChoice, VideoCaptioner
from tcam.models.encoders import load_encoder
from tcam.stages.extract import shared_decoder
from tcam.stages.faults import RetryableError, guarded
from tcam.types import Row
from tcam.video.isolated import DecoderProcess
from tcam.video.jpeg import decode_jpeg

ENTITIES_IN_A_JOB = 4  # they share the decoding, and are what an interruption loses in each worker
ENTITY_COLUMNS = ["video_id", "entity_id", "category", "start_s", "end_s"]
EXPRESSION_COLUMNS = ["video_id", "entity_id", "start_s", "direction", "moving"]


@dataclass(frozen=True)
class CaptionJob:
    staged: StagedVideo
    entities: list[Row]  # with `ENTITY_COLUMNS`
    deadline: float = inf


@dataclass(frozen=True)
class Shown:
    measured: MeasuredObject
    frames: list[np.ndarray]
    appearance: Row | None = None  # its row of `appearances`, if that has been made from crops


def caption_jobs(videos: dict[str, StagedVideo], entities: list[Row], deadline: float = inf) -> list[CaptionJob]:
    jobs = []
    for video_id, of_video in groupby(entities, itemgetter("video_id")):
        own = list(of_video)
        for first in range(0, len(own), ENTITIES_IN_A_JOB):
            jobs.append(CaptionJob(videos[video_id], own[first : first + ENTITIES_IN_A_JOB], deadline))
    return jobs


class Caption:
    def __init__(self, choice: CaptionerChoice, device: str, decoder: DecoderProcess | None = None) -> None:
        self._choice = choice
        self._device = device
        self._decoder = decoder or shared_decoder()

    @cached_property
    def _captioner(self) -> VideoCaptioner:
        return self._choice.build(self._device)

    def __call__(self, job: CaptionJob) -> Iterator[Description | RetryableError]:
        if time.time() > job.deadline:
            return
        shown = guarded(job.staged.row, self._look, job)
        if isinstance(shown, RetryableError):
            yield shown
            return
        for entity, own in zip(job.entities, shown, strict=True):
            yield guarded(job.staged.row, self._describe, entity, own)

    def _describe(self, entity: Row, shown: Shown) -> Description:
        settings = self._choice.settings
        text = shown.measured.description(self._captioner.answer(shown.frames, shown.measured.prompt))
        # The default model makes things up about an unclear object. A larger one may know more than the encoder does.
        if text and shown.appearance and settings.captioner_name == DEFAULT_CAPTIONER:
            [embedding] = load_encoder(settings, self._device).encode_texts([text])
            text = text if fits_appearance(embedding, shown.appearance) else None
        ids = {"video_id": entity["video_id"], "entity_id": entity["entity_id"]}
        return Description(**ids, text=text, captioner=settings.captioner_name)

    def _look(self, job: CaptionJob) -> list[Shown]:
        video = job.staged.row
        span_s = min(entity["start_s"] for entity in job.entities), max(entity["end_s"] for entity in job.entities)
        boxes = _read(job.staged, "boxes", None, time_s=span_s)
        expressions = _read(job.staged, "expressions", EXPRESSION_COLUMNS, start_s=span_s)
        objects = [_measured(entity, boxes, expressions) for entity in job.entities]
        crops = _read(job.staged, "crops", None, time_s=span_s)
        appearances = _read(job.staged, "appearances", None)
        stored = [_largest_crops(entity, crops) for entity in job.entities]

        size = video["width"], video["height"]
        cuts = [[] if own else measured.cuts(size) for measured, own in zip(objects, stored, strict=True)]
        pixels = VideoPixels(video, job.staged.file_of, self._choice.settings, self._decoder)
        images = iter(pixels.cut([cut for own in cuts for cut in own]) if any(cuts) else [])
        shown = []
        for entity, measured, own_crops, own_cuts in zip(job.entities, objects, stored, cuts, strict=True):
            if own_crops:
                [appearance] = appearances.filter(pc.field("entity_id") == entity["entity_id"]).to_pylist()
                shown.append(Shown(measured, own_crops, appearance))
            else:
                shown.append(Shown(measured, [next(images) for _ in own_cuts]))
        return shown


def _largest_crops(entity: Row, all_crops: pa.Table) -> list[np.ndarray]:
    """Returns them in the order of time."""
    crops = all_crops.filter(pc.field("entity_id") == entity["entity_id"]).to_pylist()
    largest = sorted(crops, key=lambda crop: crop["y0"] - crop["y1"])[: DESCRIPTIONS.frames]
    return [decode_jpeg(crop["jpeg"]) for crop in sorted(largest, key=itemgetter("time_s"))]


def _read(staged: StagedVideo, table: str, columns: list[str] | None, **bounds: tuple[float, float]) -> pa.Table:
    schema = schema_of(table, columns)
    if not dict(staged.row["n_rows"]).get(table):
        return schema.empty_table()
    parts = rows_of_video(staged.file_of(table, staged.row), schema, staged.video_id, **bounds)
    return pa.concat_tables([schema.empty_table(), *parts])


def _measured(entity: Row, all_boxes: pa.Table, all_expressions: pa.Table) -> MeasuredObject:
    is_own = pc.field("entity_id") == entity["entity_id"]
    boxes = all_boxes.filter(is_own).sort_by("time_s")
    expressions = all_expressions.filter(is_own).sort_by("start_s")
    return MeasuredObject(
        category=entity["category"],
        directions=expressions["direction"].drop_null().to_pylist(),
        rests=not all(expressions["moving"].to_pylist()),
        times_s=boxes["time_s"].to_numpy(),
        boxes_px=np.column_stack([boxes[name] for name in BOX_COLUMNS]).astype(float),
    )
