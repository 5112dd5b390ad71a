"""Extracts and annotates one video in this process, a clip at a time."""

import math
import posixpath
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import replace

import pyarrow as pa

from tcam.annotation import Annotator
from tcam.archive.listing import named_video
from tcam.devices import best_device
from tcam.discovery.sources import read_source
from tcam.encoders import ENCODERS
from tcam.encoders.cache import save_embeddings
from tcam.encoders.types import Encoder
from tcam.extraction import ExtractedClip, encode_keyframes, track_clip
from tcam.model.header import ModelFile
from tcam.settings import Settings
from tcam.storage import existing
from tcam.tables.index import Index, Row
from tcam.tables.labelling import choose_labelling
from tcam.tables.schemas import SCHEMAS
from tcam.tracking import TRACKERS
from tcam.tracking.types import Tracker
from tcam.video.clips import Segment
from tcam.video.isolated import DecoderProcess
from tcam.video.types import Clip, VideoInfo

TABLES = ("entities", "expressions", "regions")


def describe_video(location: str, settings: Settings, model: str | None, bank: str | None) -> dict[str, pa.Table]:
    uri, device = existing(location, "video"), best_device()
    with closing(DecoderProcess()) as decoder, tempfile.TemporaryDirectory(prefix="tcam-") as folder:
        video, encoder = decoder.probe(uri, settings), ENCODERS[settings.encoder](settings, device)
        files = ModelFile.at(model) if model else None, read_source(bank) if bank else None
        (labelling := choose_labelling(Index(folder), settings, *files, bank)).copy_in()
        for texts, target in labelling.to_embed(sentences_too=labelling.uses_sentences):
            save_embeddings(encoder, texts, target)
        decoded = (each for each in decoder.clips(Segment(video, 0, 0, math.inf), settings) if isinstance(each, Clip))
        clips = extract_in_order(decoded, video, TRACKERS[settings.tracker](settings, device), encoder, settings)
        rows: dict[str, list[Row]] = {table: [] for table in SCHEMAS}
        video_id = named_video(posixpath.dirname(uri), uri).video_id
        for table, part in Annotator.of(labelling, device, encoder).annotate(video_id, uri, clips):
            rows[table] += part
    return {table: pa.Table.from_pylist(rows[table], SCHEMAS[table]) for table in TABLES}


def extract_in_order(
    clips: Iterable[Clip], video: VideoInfo, tracker: Tracker, encoder: Encoder, settings: Settings
) -> Iterator[ExtractedClip]:
    """Shots and tracks are numbered through the video."""
    shot = tracks = 0
    for number, clip in enumerate(clips):
        [extracted] = encode_keyframes(encoder, [track_clip(tracker, clip, video, settings, number)])
        shot += extracted.shot
        yield replace(extracted, shot=shot, track_ids=tracks + extracted.track_ids)
        tracks += len(extracted.track_ids)
